//! Every failure as `application/problem+json` (RFC 9457). Pages render the same as HTML.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::analysis::plan::ReadError;
use crate::server::error::Error;

#[derive(Clone, Serialize, utoipa::ToSchema)]
#[schema(as = Error)]
pub struct Failure {
    #[serde(rename = "type")]
    kind: &'static str,
    pub title: &'static str,
    pub status: u16,
    /// The cause and the remedy.
    pub detail: String,
}

pub fn failure(status: StatusCode, detail: String) -> Response {
    let failure = Failure {
        kind: "about:blank",
        title: status.canonical_reason().unwrap_or("Error"),
        status: status.as_u16(),
        detail,
    };
    let mut response = (status, Json(&failure)).into_response();
    let mut set = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
    set(header::CONTENT_TYPE, "application/problem+json");
    match status {
        StatusCode::UNAUTHORIZED => set(header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::SERVICE_UNAVAILABLE => set(header::RETRY_AFTER, "2"),
        StatusCode::TOO_MANY_REQUESTS => set(header::RETRY_AFTER, "900"),
        _ => None,
    };
    response.extensions_mut().insert(failure);
    response
}

pub fn internal() -> Response {
    let detail = "Driftline failed, and nothing was changed. Its log says why under this response's X-Request-Id; please report it.";
    failure(StatusCode::INTERNAL_SERVER_ERROR, detail.into())
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Unreadable(ReadError::TooLarge(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unreadable(_) | Self::Mismatch(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Store(error) if error.is_transient() => {
                tracing::warn!(%error, "the database is not available");
                let detail = "The database is unreachable, busy or out of space. Send the request again shortly.";
                return failure(StatusCode::SERVICE_UNAVAILABLE, detail.into());
            }
            Self::Store(error) => {
                tracing::error!(%error, "the database failed");
                return internal();
            }
        };
        failure(status, self.to_string())
    }
}

/// Converts the error responses of axum and its middleware to our format.
pub async fn uniform(response: Response) -> Response {
    let status = response.status();
    let is_ours =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| !kind.as_bytes().starts_with(b"text/plain"));
    if !status.is_client_error() || is_ours {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
    let detail = match status {
        StatusCode::NOT_FOUND => "There is nothing at this path. /api/v1/openapi.json lists the API's routes.".into(),
        StatusCode::METHOD_NOT_ALLOWED => {
            "This path does not take that method. The Allow header lists those that it does.".into()
        }
        StatusCode::FORBIDDEN => {
            "The request came from another site, and was refused. Behind a proxy, set DRIFTLINE_PUBLIC_URL.".into()
        }
        _ => format!("{}. Correct the request and send it again.", String::from_utf8_lossy(&text)),
    };
    let mut response = failure(status, detail);
    response.headers_mut().extend(parts.headers.get(header::ALLOW).map(|allow| (header::ALLOW, allow.clone())));
    response
}
