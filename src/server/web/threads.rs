//! Runs each read-only request on its own thread, so that a slow page or list does not delay other requests.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tracing::Instrument;

use crate::server::error::Error;

/// Far below tokio's limit of blocking threads, because a request may need another for its work.
pub const MAX_THREADS: usize = 64;

pub async fn read_on_own_thread(State(threads): State<Arc<Semaphore>>, request: Request, next: Next) -> Response {
    if !request.method().is_safe() {
        return next.run(request).await;
    }
    let permit = threads.acquire_owned().await;
    // If the client disconnects, this future and the sender are dropped, which cancels the work on the thread.
    let (_waiting, abandoned) = oneshot::channel::<()>();
    let respond = async move {
        let _permit = permit;
        tokio::select! {
            response = next.run(request) => response,
            _ = abandoned => Error::Busy.into_response(),
        }
    };
    let respond = respond.in_current_span();
    match tokio::task::spawn_blocking(|| Handle::current().block_on(respond))
        .await
        .map_err(|failed| failed.try_into_panic())
    {
        Ok(response) => response,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_cancelled)) => Error::Busy.into_response(),
    }
}
