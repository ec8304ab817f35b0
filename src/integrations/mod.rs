//! A file or a folder for each outside system that the server talks to.

pub mod oidc;

use crate::ingest::Ingest;

#[derive(Clone, Default, clap::Args)]
pub struct Options {}

/// Runs for as long as the server does.
pub async fn work(_: Ingest, _: Options) {}
