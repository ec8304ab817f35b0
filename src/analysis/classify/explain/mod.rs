//! Stage 4: puts timelines and decisions into words.

pub mod notes;
pub mod timeline;
