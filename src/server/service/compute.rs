//! Runs CPU-heavy work off the async threads. Small jobs have their own threads, so they never wait for large ones.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Service;
use crate::analysis::input;

/// The most bytes of input that a small job reads.
pub(super) const SMALL: usize = 2 << 20;
/// About how many times larger a compressed plan is once unpacked.
pub const PACKING_RATIO: usize = 20;

pub(super) struct Workers {
    large: Arc<Semaphore>,
    small: Arc<Semaphore>,
    small_threads: ThreadPool,
    /// Separate from `large`, because tasks that wait for `large` may hold the connections that a replay needs.
    replays: Arc<Semaphore>,
    /// For plans that are parsed while they arrive.
    uploads: Arc<Semaphore>,
}

impl Workers {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let small_threads = ThreadPoolBuilder::new().num_threads(cores).build().expect("threads can be started");
        let one_per_core = || Arc::new(Semaphore::new(cores));
        Self {
            large: one_per_core(),
            small: one_per_core(),
            small_threads,
            replays: one_per_core(),
            uploads: one_per_core(),
        }
    }

    pub fn try_reserve_upload(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.uploads).try_acquire_owned().ok()
    }

    /// At most one long replay runs per core, which bounds their memory.
    pub async fn reserve_replay(&self) -> OwnedSemaphorePermit {
        reserve(&self.replays).await
    }
}

async fn reserve(permits: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    Arc::clone(permits).acquire_owned().await.expect("the semaphore is never closed")
}

pub fn unpacked_size(body: &[u8]) -> usize {
    body.len() * if input::is_packed(body) { PACKING_RATIO } else { 1 }
}

impl Service {
    /// `bytes` estimates how much input the work reads.
    pub async fn compute<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (workers, is_small) = (Arc::clone(&self.workers), bytes <= SMALL);
        let permit = reserve(if is_small { &workers.small } else { &workers.large }).await;
        let work: Box<dyn FnOnce() -> T + Send> = Box::new(work);
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            if is_small { workers.small_threads.install(work) } else { work() }
        });
        done.await.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
    }
}
