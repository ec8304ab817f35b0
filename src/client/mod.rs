//! What runs in a CI job or on a laptop. A file or a folder for each command.

mod api;
pub mod exec;
pub mod explain;
pub mod fix;
pub mod import;
mod pipeline;
pub mod push;
pub mod report;
mod terraform;
