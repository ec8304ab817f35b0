use axum::Router;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;

use super::App;

pub fn router() -> Router<App> {
    Router::new()
}

pub async fn render_failures(request: Request, next: Next) -> Response {
    next.run(request).await
}

pub fn resource_path(workspace: &i64, address: &str) -> String {
    let address: String = url::form_urlencoded::byte_serialize(address.as_bytes()).collect();
    format!("/workspaces/{workspace}/resource?address={address}")
}
