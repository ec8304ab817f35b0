//! A pipeline's environment: its CI system, checkout, saved plans and pull requests.

pub mod comment;
pub mod forge;
pub mod git;
mod job;
pub mod location;
pub mod module_files;
pub mod redacted;
pub mod saved;
mod systems;

pub use self::job::{Environment, Job};
