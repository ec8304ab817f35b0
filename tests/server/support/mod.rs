//! Starts the binary and talks to it as CI would.

mod contents;
mod database;
pub mod plans;
mod server;
pub mod service;
mod waiting;

pub use self::database::Place;
pub use self::server::{ADMIN_TOKEN, Reply, SECRET_KEY, Send, Server, driftline};
pub use self::waiting::{eventually, fails, succeeds};
