//! The one write path: read, redact, observe, store, classify.
//!
//! The slow work is done before the transaction. In it come the workspace's lock, and then, for as
//! short a time as can be, the fleet's.

pub mod accounts;
pub mod channels;
pub mod cipher;
pub mod maintenance;
pub mod reviews;
pub mod summary;
pub mod teams;
mod accepted;
mod acknowledge;
mod announce;
mod apply;
pub mod triage;
mod redaction;
mod workspaces;
mod origin;
mod plan;
mod prepare;
mod publish;
mod regroup;
mod replay;
mod upgrade;

use std::sync::{Arc};

use tokio::sync::{Semaphore};

pub use self::apply::{ApplyReport, Reported};
pub use self::redaction::Handout;
pub use self::workspaces::WorkspaceChange;
pub use self::origin::{Origin, is_same_repository, repository_name, workspace_name};
use crate::analysis::redact::{Key};
use super::store::{Database};




#[derive(Clone)]
pub struct Ingest {
    pub database: Database,
    key: Key,
    /// The most bytes of one body, once unpacked.
    pub limit: usize,
    readers: Arc<Semaphore>,
}

impl Ingest {
    pub fn new(database: Database, key: Key, limit: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { database, key, limit, readers: Arc::new(Semaphore::new(cores)) }
    }

    /// A key for another purpose than fingerprints.
    pub fn derived_key(&self, purpose: &str) -> [u8; 32] {
        self.key.digest(purpose, &[]).into()
    }

    /// Runs work that takes time and memory, no more at once than there are cores.
    pub async fn read<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = Arc::clone(&self.readers).acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        done.await.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
    }
}
