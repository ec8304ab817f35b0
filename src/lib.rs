//! Driftline finds the changes in Terraform and OpenTofu plans that nobody made.
//!
//! The product is the `driftline` command and its HTTP API. `docs/architecture.md` maps the modules.

mod access;
mod classify;
mod cli;
mod clock;
mod compare;
mod demo;
mod error;
mod explain;
mod ingest;
mod integrations;
mod manual;
mod observe;
mod pipeline;
mod plan;
mod redact;
mod remedy;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod triage;
mod vocabulary;
mod web;

pub use self::cli::run;
#[cfg(fuzzing)]
pub use self::plan::fuzzing;
