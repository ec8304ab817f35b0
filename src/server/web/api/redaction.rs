use axum::extract::{State};
use axum::http::{header};
use axum::response::{IntoResponse};
use axum::{Json};
use serde::{Deserialize, Serialize};

use crate::analysis::redact::{Traces};
use crate::server::error::{Result};
use crate::server::service::{ApplyReport, Handout};
use crate::server::web::caller::{Poster};
use crate::server::web::query::{Query};
use crate::server::web::{App};
use super::posting::{pull_request};



#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Parameters {
    /// It need not exist yet.
    workspace: String,
    /// The run whose traces are wanted. By default the workspace's last.
    run: Option<i64>,
    plan_sha256: Option<String>,
    commit: Option<String>,
    pull_request: Option<String>,
}

/// What a client needs to take the secrets out of a plan or a log before it sends them.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Redaction {
    /// Keys this workspace's fingerprints, and no other's. 64 hex digits.
    pub key: String,
    /// The run that an apply with these parameters would be given to.
    #[schema(required)]
    pub run: Option<i64>,
    /// Keyed digests by which an earlier plan's secrets are found in printed text.
    #[schema(value_type = Vec<Vec<u64>>)]
    pub traces: Traces,
}

/// Get a workspace's key for redaction.
///
/// It is for those who may post there: `driftline push` and `driftline exec` ask for it.
#[utoipa::path(get, path = "/api/v1/redaction", tag = "posting", params(Parameters),
    responses((status = 200, description = "The key", body = Redaction)))]
pub async fn get_redaction(
    State(app): State<App>,
    caller: Poster,
    Query(given): Query<Parameters>,
) -> Result<impl IntoResponse> {
    caller.may_post_to(&given.workspace)?;
    let report = ApplyReport {
        pull_request: pull_request(given.pull_request.as_deref())?,
        workspace: given.workspace,
        run: given.run,
        plan_sha256: given.plan_sha256,
        commit: given.commit,
        ..ApplyReport::default()
    };
    let Handout { key, run, traces } = app.ingest.handout(&report).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(Redaction { key: key.to_hex(), run, traces })))
}
