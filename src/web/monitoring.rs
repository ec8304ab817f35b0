//! What an orchestrator and a monitoring system ask.

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::get;

use super::App;
use crate::error::Result;
use crate::store::settings;

pub fn router() -> Router<App> {
    Router::new().route("/healthz", get(readiness))
}

async fn readiness(State(app): State<App>) -> Result<&'static str> {
    settings::get(&mut app.read().await?, "").await?;
    Ok("ok\n")
}

pub async fn measure(State(_): State<App>, request: Request, next: Next) -> Response {
    next.run(request).await
}
