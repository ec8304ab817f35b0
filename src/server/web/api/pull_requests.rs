use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;

use super::list::Paging;
use crate::analysis::vocabulary::PullRequestState;
use crate::server::error::Result;
use crate::server::store::pull_requests::{self, PullRequest};
use crate::server::web::App;
use crate::server::web::caller::{Poster, Reader};
use crate::server::web::query::{JsonBody, Query};
use crate::wire::List;
use crate::wire::pull_requests::{FixPullRequest, PullRequestReport};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Parameters {
    /// By default, all.
    state: Option<PullRequestState>,
}

/// List the pull requests that fix problems, once for each workspace.
#[utoipa::path(get, path = "/api/v1/pull-requests", tag = "problems", params(Parameters, Paging), responses((status = 200, description = "A page", body = List<FixPullRequest>)))]
pub async fn list_pull_requests(
    State(app): State<App>,
    caller: Reader,
    Query(given): Query<Parameters>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<FixPullRequest>>> {
    let (conn, after) = (&mut app.read().await?, paging.after()?.unwrap_or_default());
    let rows = pull_requests::list(conn, &caller.scope, given.state, after, paging.wanted()).await?;
    let item = |row: PullRequest| FixPullRequest {
        problem: row.problem_id,
        workspace: row.workspace,
        url: row.url,
        state: row.state.into(),
    };
    Ok(Json(paging.list(rows, |row| (row.problem_id, row.workspace_id), item)))
}

/// Link a problem's page to the pull request that fixes it. It replaces any earlier one of these workspaces.
#[utoipa::path(put, path = "/api/v1/problems/{id}/pull-request", tag = "problems", params(("id" = i64, Path)), request_body = PullRequestReport,
    responses((status = 204, description = "Linked")))]
pub async fn link_pull_request(
    State(app): State<App>,
    caller: Poster,
    Path(id): Path<i64>,
    JsonBody(report): JsonBody<PullRequestReport>,
) -> Result<StatusCode> {
    report.workspaces.iter().try_for_each(|name| caller.may_post_to(name))?;
    app.service.link_pull_request(id, &report).await.map(|()| StatusCode::NO_CONTENT)
}
