//! Turns plans into findings, verdicts and workarounds.
//!
//! This module has no I/O, clock, database or async code, so the server, `explain` and the tests all share it.

pub mod audit;
pub mod classify;
mod compact;
pub mod compare;
pub mod comparison;
pub mod conventions;
pub mod diff;
pub mod distinct;
pub mod explain;
pub mod finding;
pub mod input;
mod lookup;
pub mod observe;
pub mod pattern;
pub mod plan;
#[cfg(any(test, feature = "server"))]
pub mod recording;
pub mod redact;
pub mod remedy;
pub mod rules;
pub mod severity;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod triage;
pub mod verdict;
pub mod vocabulary;
