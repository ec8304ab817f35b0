//! Plans in; findings, verdicts and workarounds out.
//!
//! It does no I/O and has no clock, database or async code, so that the server, `explain` and the
//! tests all run the same.

pub mod classify;
pub mod compare;
pub mod explain;
pub mod input;
pub mod observe;
pub mod plan;
#[cfg(any(test, feature = "server"))]
pub mod recording;
pub mod redact;
pub mod remedy;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod triage;
pub mod vocabulary;
