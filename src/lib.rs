//! Driftline finds the changes in Terraform and OpenTofu plans that nobody made.

pub mod classify;
pub mod compare;
pub mod observe;
pub mod plan;
pub mod redact;
pub mod remedy;
#[cfg(test)]
mod testing;
pub mod text;
pub mod vocabulary;
