//! The API's replies that the client reads.
//!
//! A newer server may add fields and words. Fields are ignored, and words are kept as [`Word`]s.

pub mod briefs;
pub mod distinct;
pub mod drift;
pub mod findings;
mod list;
pub mod location;
pub mod posting;
pub mod pull_requests;
pub mod rating;
pub mod repository;
pub mod rules;
pub mod runs;
mod word;

pub use self::list::List;
pub use self::word::Word;
