use axum::Json;
use axum::extract::State;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::list::Paging;
use crate::analysis::classify::DriftEnd;
use crate::clock;
use crate::server::error::Result;
use crate::server::store::{drifts, workspaces};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;
use crate::wire::List;

/// One change outside Terraform, however many plans showed it.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Drift {
    workspace: String,
    address: String,
    provider: String,
    /// The object was deleted.
    gone: bool,
    attributes: Vec<DriftedAttribute>,
    began_at: DateTime<Utc>,
    began_run: i64,
    ended_at: Option<DateTime<Utc>>,
    ended_run: Option<i64>,
    ending: Option<DriftEnd>,
}

/// Long values are cut to the stretch around their first difference.
#[derive(Serialize, utoipa::ToSchema)]
pub struct DriftedAttribute {
    attribute: String,
    saved: Value,
    remote: Value,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Parameters {
    team: Option<String>,
    prefix: Option<String>,
    workspace: Option<String>,
    address: Option<String>,
    provider: Option<String>,
    /// By default, both.
    open: Option<bool>,
    /// Only what began at or after this time, RFC 3339.
    since: Option<String>,
}

/// List drift, newest first.
#[utoipa::path(get, path = "/api/v1/drift", tag = "drift", params(Parameters, Paging), responses((status = 200, description = "A page", body = List<Drift>)))]
pub async fn list_drift(
    State(app): State<App>,
    caller: Reader,
    Query(given): Query<Parameters>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Drift>>> {
    let conn = &mut app.read().await?;
    let scope = caller.narrowed(conn, given.team.as_deref(), given.prefix.as_deref()).await?;
    let filter = drifts::Filter {
        workspace: workspaces::id_filter(conn, given.workspace.as_deref()).await?,
        address: given.address.as_deref(),
        provider: given.provider.as_deref(),
        open: given.open,
        since: given.since.map(|since| clock::parse("since", &since)).transpose()?,
        before: paging.after()?,
    };
    let drift = |row: drifts::Drift| Drift {
        ending: row.ending(),
        workspace: row.workspace,
        address: row.what.address.to_string(),
        gone: row.what.gone,
        provider: row.what.0.provider,
        attributes: row
            .what
            .0
            .attributes
            .into_iter()
            .map(|(path, saved, remote)| DriftedAttribute {
                attribute: path.to_string(),
                saved: saved.value,
                remote: remote.value,
            })
            .collect(),
        began_at: clock::moment(row.began_at),
        began_run: row.began_run,
        ended_at: row.ended_at.map(clock::moment),
        ended_run: row.ended_run,
    };
    Ok(Json(paging.list(
        drifts::list(conn, &scope, &filter, paging.wanted()).await?,
        |row| (row.began_at, row.id),
        drift,
    )))
}
