//! Driftline finds the changes in Terraform and OpenTofu plans that nobody made.

pub mod plan;
pub mod text;
pub mod vocabulary;
