//! Collects a body. A large JSON plan is parsed and hashed while it arrives.

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use super::Service;
use super::buffer::Buffer;
use super::compute::SMALL;
use crate::analysis::input::{self, JSON_PLAN_START};
use crate::analysis::plan::{Outline, ReadError};

/// How many chunks may wait for each thread. Then the upload is slowed down.
const QUEUE_LENGTH: usize = 3;
/// A plan is parsed in steps of this many bytes, which is one huge page.
const STEP: usize = 2 << 20;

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
    /// It has been given the first `hashed_length` bytes.
    pub sha256: Sha256,
    pub hashed_length: usize,
}

/// A body that is still arriving. Dropping it ends its threads.
pub struct Receiving<'a> {
    service: &'a Service,
    length: Option<usize>,
    state: State,
}

enum State {
    Empty,
    Buffered(Buffer),
    Parsing { parser: Consumer<(Buffer, Outline)>, hasher: Consumer<(Sha256, usize)>, last_chunk: Bytes },
}

impl Service {
    /// `length` is the body's, if it is known.
    pub fn receive(&self, length: Option<usize>) -> Receiving<'_> {
        Receiving { service: self, length, state: State::Empty }
    }

    /// Receives what a compressed body unpacks to. It blocks, so it is for a worker's thread.
    pub(super) fn receive_unpacked(&self, packed: &[u8]) -> Result<Body, ReadError> {
        Handle::current().block_on(async {
            let mut receiving = self.receive(None);
            for chunk in input::unpack_in_chunks(packed, self.limit)? {
                receiving.push(chunk?.into()).await;
            }
            Ok(receiving.finish().await)
        })
    }
}

impl Receiving<'_> {
    pub async fn push(&mut self, chunk: Bytes) {
        match &mut self.state {
            State::Empty => self.state = self.begin(chunk),
            State::Buffered(buffer) => buffer.push(&chunk),
            State::Parsing { parser, hasher, last_chunk } => {
                parser.send(chunk.clone()).await;
                // The hash stays one chunk behind, because the newline after a plan is not part of it.
                hasher.send(std::mem::replace(last_chunk, chunk)).await;
            }
        }
    }

    /// Uploads have their own threads, so a slow one holds no worker. With none free, a plan is parsed once it has arrived.
    fn begin(&self, first_chunk: Bytes) -> State {
        let mut buffer = Buffer::new(self.length, self.service.limit);
        buffer.push(&first_chunk);
        let is_large_plan =
            self.length.is_none_or(|length| length > SMALL) && first_chunk.starts_with(JSON_PLAN_START.as_bytes());
        let Some(permit) = is_large_plan.then(|| self.service.workers.try_reserve_upload()).flatten() else {
            return State::Buffered(buffer);
        };
        let parser = Consumer::spawn((buffer, Outline::default()), move |(buffer, outline), chunk| {
            let _held = &permit;
            buffer.push(chunk);
            if buffer.len() % STEP < chunk.len() {
                std::thread::scope(|threads| {
                    threads.spawn(|| buffer.prefault(STEP + chunk.len()));
                    outline.advance(buffer);
                });
            }
        });
        let hasher = Consumer::spawn((Sha256::new(), 0), |(sha256, hashed_length), chunk| {
            sha256.update(chunk);
            *hashed_length += chunk.len();
        });
        State::Parsing { parser, hasher, last_chunk: first_chunk }
    }

    pub async fn finish(self) -> Body {
        match self.state {
            State::Empty => Body::default(),
            State::Buffered(buffer) => buffer.finish().into(),
            State::Parsing { parser, hasher, .. } => {
                let ((buffer, outline), (sha256, hashed_length)) = tokio::join!(parser.finish(), hasher.finish());
                Body { bytes: buffer.finish(), progress: Progress { outline, sha256, hashed_length } }
            }
        }
    }
}

/// A thread that updates its state with each chunk.
struct Consumer<T> {
    chunks: mpsc::Sender<Bytes>,
    state: oneshot::Receiver<T>,
}

impl<T: Send + 'static> Consumer<T> {
    fn spawn(mut state: T, update: impl Fn(&mut T, &[u8]) + Send + 'static) -> Self {
        let ((chunks, mut queue), (done, result)) = (mpsc::channel::<Bytes>(QUEUE_LENGTH), oneshot::channel());
        // A new thread frees its memory when it ends. One from a pool would keep it.
        std::thread::spawn(move || {
            while let Some(chunk) = queue.blocking_recv() {
                update(&mut state, &chunk);
            }
            let _ = done.send(state);
        });
        Self { chunks, state: result }
    }

    async fn send(&self, chunk: Bytes) {
        // This fails only if the thread has panicked, which `finish` reports.
        let _ = self.chunks.send(chunk).await;
    }

    async fn finish(self) -> T {
        drop(self.chunks);
        self.state.await.expect("the thread did not panic")
    }
}
