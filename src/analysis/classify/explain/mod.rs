//! Stage 4: puts findings, timelines and decisions into words.

mod finding;
pub mod notes;
pub mod timeline;
