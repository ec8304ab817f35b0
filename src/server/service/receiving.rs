//! Collects a body. A large JSON plan is parsed and hashed while it arrives.

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::Service;
use super::buffer::Buffer;
use super::compute::{self, SMALL};
use crate::analysis::input::JSON_PLAN_START;
use crate::analysis::plan::Outline;

/// How many chunks may wait for each thread. Then the upload is slowed down.
const QUEUE_LENGTH: usize = 4;

/// The bytes of a request or a file, with the work that has been done on them.
#[derive(Default)]
pub struct Body {
    pub bytes: Bytes,
    pub(super) progress: Progress,
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self { bytes: bytes.into(), progress: Progress::default() }
    }
}

#[derive(Default)]
pub(super) struct Progress {
    pub outline: Outline,
    /// Of the first `hashed` bytes.
    pub sha256: Sha256,
    pub hashed: usize,
}

/// A body that is still arriving. Dropping it ends its threads.
pub enum Receiving {
    Buffered(Buffer),
    Parsed { parser: Consumer<(Buffer, Outline)>, hasher: Consumer<(Sha256, usize)>, last_chunk: Bytes },
}

impl Service {
    /// `length` is the body's, if it is known. A slow upload holds none of the workers that other plans need: with no
    /// thread free to parse it now, a plan is parsed once it has arrived.
    pub fn begin_receiving(&self, first_chunk: Bytes, length: Option<usize>) -> Receiving {
        let mut buffer = Buffer::new(length, self.limit);
        buffer.push(&first_chunk);
        let is_large_plan =
            length.is_none_or(|length| length > SMALL) && first_chunk.starts_with(JSON_PLAN_START.as_bytes());
        let Some(permit) = is_large_plan.then(|| self.workers.try_reserve_upload()).flatten() else {
            return Receiving::Buffered(buffer);
        };
        let parser = Consumer::spawn((buffer, Outline::default()), move |(buffer, outline), chunk| {
            let _held = &permit;
            buffer.push(chunk);
            outline.advance(buffer);
        });
        let hasher = Consumer::spawn((Sha256::new(), 0), |(sha256, hashed), chunk| {
            sha256.update(chunk);
            *hashed += chunk.len();
        });
        Receiving::Parsed { parser, hasher, last_chunk: first_chunk }
    }
}

impl Receiving {
    pub async fn push(&mut self, chunk: Bytes) {
        match self {
            Self::Buffered(buffer) => buffer.push(&chunk),
            Self::Parsed { parser, hasher, last_chunk } => {
                parser.send(chunk.clone()).await;
                // The hash stays one chunk behind, because the newline after a plan is not part of it.
                hasher.send(std::mem::replace(last_chunk, chunk)).await;
            }
        }
    }

    pub async fn finish(self) -> Body {
        match self {
            Self::Buffered(buffer) => buffer.finish().into(),
            Self::Parsed { parser, hasher, .. } => {
                let ((buffer, outline), (sha256, hashed)) = tokio::join!(parser.finish(), hasher.finish());
                Body { bytes: buffer.finish(), progress: Progress { outline, sha256, hashed } }
            }
        }
    }
}

/// A thread that updates its state with each chunk.
pub struct Consumer<T> {
    chunks: mpsc::Sender<Bytes>,
    state: JoinHandle<T>,
}

impl<T: Send + 'static> Consumer<T> {
    fn spawn(mut state: T, update: impl Fn(&mut T, &[u8]) + Send + 'static) -> Self {
        let (chunks, mut queue) = mpsc::channel::<Bytes>(QUEUE_LENGTH);
        let state = spawn_blocking(move || {
            while let Some(chunk) = queue.blocking_recv() {
                update(&mut state, &chunk);
            }
            state
        });
        Self { chunks, state }
    }

    async fn send(&self, chunk: Bytes) {
        // This fails only if the thread has panicked, which `finish` passes on.
        let _ = self.chunks.send(chunk).await;
    }

    async fn finish(self) -> T {
        drop(self.chunks);
        compute::joined(self.state).await
    }
}
