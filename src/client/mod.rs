//! The commands that run in a CI job or on a laptop. Each has its own file or folder.

mod api;
mod configuration;
pub mod exec;
pub mod explain;
pub mod fix;
pub mod import;
mod pipeline;
mod private_copy;
pub mod push;
pub mod report;
pub mod rules;
mod summary;
mod terraform;
