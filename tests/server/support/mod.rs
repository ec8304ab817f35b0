//! Starts the binary and talks to it as CI would.

mod database;
pub mod plans;
mod server;

pub use self::database::Place;
pub use self::server::{ADMIN_TOKEN, Reply, SECRET_KEY, Send, Server, driftline};
