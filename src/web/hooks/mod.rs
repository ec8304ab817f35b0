//! The routes of the integrations.

use axum::Router;
use utoipa_axum::router::OpenApiRouter;

use super::App;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
}

pub fn pages() -> Router<App> {
    Router::new()
}
