//! The memory for request bodies. Past it, the server sheds load instead of growing.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What is left for everyone else while the largest body is held.
const HEADROOM: usize = 64 << 20;

#[derive(Clone)]
pub struct MemoryBudget {
    bytes: Arc<Semaphore>,
    size: usize,
}

/// One body's share, which is given back when this is dropped.
#[derive(Default)]
pub struct Reservation(Option<OwnedSemaphorePermit>);

impl MemoryBudget {
    pub fn for_bodies_up_to(limit: usize) -> Self {
        Self { bytes: Arc::new(Semaphore::new(limit + HEADROOM)), size: limit + HEADROOM }
    }

    pub fn held(&self) -> usize {
        self.size - self.bytes.available_permits()
    }

    /// Returns whether there was that much.
    pub fn grow(&self, share: &mut Reservation, bytes: usize) -> bool {
        let more = bytes.try_into().ok().and_then(|bytes| Arc::clone(&self.bytes).try_acquire_many_owned(bytes).ok());
        match (&mut share.0, more) {
            (_, None) => return false,
            (Some(held), Some(more)) => held.merge(more),
            (none, more) => *none = more,
        }
        true
    }
}
