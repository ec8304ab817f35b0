//! Every route, and what wraps them all.

use axum::Router;
use axum::extract::{DefaultBodyLimit, MatchedPath, Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::trace::TraceLayer;

use super::pages::*;
use super::{App, api, assets, failure};
use crate::error::Result;
use crate::store::settings as stored_settings;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

fn pages() -> Router<App> {
    Router::new()
        .route("/", get(overview::show))
        .route("/problems", get(problems::list).post(problems::decide))
        .route("/problems.csv", get(problems::csv))
        .route("/problems/{id}", get(problem::show).post(problem::decide))
        .route("/findings/{id}", get(problem::show_finding))
        .route("/drift", get(drift::list))
        .route("/workspaces", get(workspaces::list))
        .route("/workspaces/{id}", get(workspace::show).post(workspace::change))
        .route("/workspaces/{id}/delete", post(workspace::delete))
        .route("/workspaces/{id}/resource", get(resource::show))
        .route("/runs/{id}", get(run::show))
        .route("/runs/{id}/compare", get(comparison::show))
        .route("/runs/{id}/delete", post(run::delete))
        .route("/search", get(search::show))
        .route("/explain", get(explain::form).post(explain::show).layer(DefaultBodyLimit::disable()))
        .route("/reviews", get(reviews::list).post(reviews::start))
        .route("/reviews/{id}", get(reviews::show).post(reviews::finish))
        .route("/reviews/{id}/minutes.md", get(reviews::minutes))
        .route("/settings", get(settings::show))
        .route("/settings/password", post(settings::change_password))
        .route("/settings/people", post(settings::invite))
        .route("/settings/people/{id}", post(settings::change_person))
        .route("/settings/tokens", post(settings::create_token))
        .route("/settings/tokens/{id}/revoke", post(settings::revoke_token))
        .route("/settings/teams", post(settings::save_team))
        .route("/settings/teams/{id}/delete", post(settings::delete_team))
        .route("/manual", get(manual::index))
        .route("/manual/{word}", get(manual::show))
        .route("/sign-in", get(sign_in::form).post(sign_in::submit))
        .route("/sign-in/link/{secret}", get(sign_in::follow_link).post(sign_in::choose_password))
        .route("/sign-out", post(sign_in::sign_out))
}

pub fn router(app: App) -> Router {
    let mut same_origin = CsrfLayer::new();
    if let Some(url) = &app.settings.public_url {
        same_origin = same_origin.add_trusted_origin(&url.0).expect("a public URL is an origin");
    }
    Router::new()
        .route("/healthz", get(health))
        .route("/static/{*name}", get(assets::serve))
        .merge(api::router())
        .merge(pages())
        .layer(same_origin)
        .layer(CatchPanicLayer::custom(|_| failure::internal()))
        .layer(map_response(failure::uniform))
        .layer(from_fn(render_failures))
        .layer(map_response(protect))
        .layer(CompressionLayer::new())
        .layer(TraceLayer::new_for_http().make_span_with(span).on_failure(()))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .with_state(app)
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    stored_settings::get(&mut app.read().await?, "").await?;
    Ok("ok\n")
}

/// Logs name the route, never the path: a sign-in link is a secret.
fn span(request: &Request) -> tracing::Span {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let id = request.headers().get("x-request-id").and_then(|id| id.to_str().ok());
    tracing::info_span!("request", id, method = %request.method(), route)
}

async fn protect(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
