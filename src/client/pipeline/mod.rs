//! What a pipeline has around it: its CI system, its checkout, saved plans and pull requests.

pub mod comment;
pub mod forge;
pub mod git;
mod job;
pub mod module_files;
pub mod redacted;
pub mod saved;
mod systems;

pub use self::job::{Environment, Job};
