use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::analysis::classify;
use crate::analysis::verdict::Acknowledgement;
use crate::analysis::vocabulary::Action;
use crate::server::error::Result;
use crate::server::store::acknowledgements;
use crate::server::web::App;
use crate::server::web::caller::{Member, Reader};
use crate::server::web::query::JsonBody;
use crate::server::web::site::Site;
use crate::wire::List;
use crate::wire::runs::Run;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAcknowledgement {
    /// Of the change that is a hazard. Without it, all the run's hazards are meant.
    address: Option<String>,
    /// Why it is safe to apply.
    reason: String,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct AcknowledgedHazard {
    address: String,
    action: Action,
    /// Why it was a hazard.
    note: String,
    acknowledgement: Acknowledgement,
}

/// Acknowledge a hazard.
///
/// It is then `real`, in this run and in later plans, until it is applied or goes away. A change with `stops_apply` is
/// acknowledged in the same way, and keeps its class.
#[utoipa::path(post, path = "/api/v1/runs/{id}/acknowledgements", tag = "runs", params(("id" = i64, Path)),
    request_body = NewAcknowledgement, responses((status = 201, description = "The run as it now is", body = Run)))]
pub async fn acknowledge(
    State(app): State<App>,
    caller: Member,
    site: Site,
    Path(id): Path<i64>,
    JsonBody(given): JsonBody<NewAcknowledgement>,
) -> Result<(StatusCode, Json<Run>)> {
    let run = caller.run(&mut app.read().await?, id).await?;
    let (run, changes) = app.service.acknowledge(&run, given.address.as_deref(), &given.reason, &caller.name).await?;
    Ok((StatusCode::CREATED, Json(Run::new(run, changes, &site))))
}

/// List the acknowledgements that were made on a run, oldest first.
#[utoipa::path(get, path = "/api/v1/runs/{id}/acknowledgements", tag = "runs", params(("id" = i64, Path)),
    responses((status = 200, description = "All of them", body = List<AcknowledgedHazard>)))]
pub async fn list_acknowledgements(
    State(app): State<App>,
    caller: Reader,
    Path(id): Path<i64>,
) -> Result<Json<List<AcknowledgedHazard>>> {
    let conn = &mut app.read().await?;
    let run = caller.run(conn, id).await?;
    let shown = |classify::AcknowledgedHazard { address, action, note, acknowledgement, .. }| AcknowledgedHazard {
        address,
        action,
        note,
        acknowledgement,
    };
    Ok(Json(List::whole(acknowledgements::of_run(conn, run.id).await?.into_iter().map(shown))))
}
