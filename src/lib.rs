//! Driftline finds the changes in Terraform and OpenTofu plans that nobody made.
//!
//! The product is the `driftline` command and its HTTP API. `docs/architecture.md` maps the modules.

mod analysis;
mod cli;
mod client;
mod clock;
mod server;

pub use self::cli::run;
#[cfg(fuzzing)]
pub use self::analysis::input::fuzzing;
