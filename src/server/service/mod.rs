//! The server's operations, each with its rules and its transaction.
//!
//! Pages, the API, webhooks, jobs and commands all call this layer, and nothing else writes. Slow work happens before
//! the transaction. A transaction takes the workspace lock first, then the fleet lock.

mod accepted;
pub mod accounts;
mod acknowledge;
pub mod alerts;
mod announce;
mod apply;
mod channels;
pub mod cipher;
pub mod contents;
pub mod decisions;
pub mod drift;
mod judging;
mod maintenance;
mod origin;
mod plan;
mod prepare;
mod publish;
mod pull_requests;
mod queues;
mod redaction;
mod regroup;
mod replay;
pub mod reviews;
pub mod rules;
pub mod secret_key;
mod status;
pub mod summary;
mod teams;
mod upgrade;
mod workspaces;

use std::sync::Arc;

use tokio::sync::Semaphore;

pub use self::apply::{ApplyReport, Reported};
pub use self::channels::{ChannelChange, NewChannel};
use self::cipher::SecretCipher;
pub use self::origin::{Origin, repository_name, workspace_name};
pub use self::redaction::RedactionContext;
pub use self::teams::TeamChange;
pub use self::workspaces::WorkspaceChange;
use super::error::Result;
use super::store::{Conn, Database};
use crate::analysis::redact::Key;

#[derive(Clone)]
pub struct Service {
    database: Database,
    key: Key,
    /// The most bytes of one body, once unpacked.
    pub limit: usize,
    readers: Arc<Semaphore>,
}

impl Service {
    pub fn new(database: Database, key: Key, limit: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { database, key, limit, readers: Arc::new(Semaphore::new(cores)) }
    }

    /// A connection that cannot write.
    pub async fn read(&self) -> Result<Conn> {
        Ok(self.database.read().await?)
    }

    pub fn cipher(&self) -> SecretCipher {
        SecretCipher::new(&self.key)
    }

    /// Runs CPU- and memory-heavy work, at most one task per core.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = Arc::clone(&self.readers).acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        done.await.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
    }
}
