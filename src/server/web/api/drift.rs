use axum::Json;
use axum::extract::{Path, State};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::activity::{self, Activity};
use super::list::Paging;
use super::nullable;
use crate::analysis::classify::{DriftEnd, Routine};
use crate::analysis::vocabulary::{Effect, Severity};
use crate::analysis::{observe, plan, severity};
use crate::clock;
use crate::server::error::Result;
use crate::server::service::drift::DriftChange;
use crate::server::store::activity::Subject;
use crate::server::store::{drifts, workspaces};
use crate::server::web::App;
use crate::server::web::caller::{Member, Reader, Viewer};
use crate::server::web::query::{JsonBody, Query};
use crate::server::web::site::Site;
use crate::wire::List;
use crate::wire::rating::Rating;

/// One change outside Terraform, however many plans showed it.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Drift {
    id: i64,
    url: String,
    workspace: String,
    address: String,
    provider: String,
    /// The object was deleted.
    gone: bool,
    /// A finding explains it, a rule names it, or it is routine.
    flaps: bool,
    /// The rule that it lies under.
    rule: Option<i64>,
    routine: Option<Routine>,
    #[serde(flatten)]
    rating: Rating,
    attributes: Vec<DriftedAttribute>,
    /// Some values are cut: in a list, or because the plan is past the retention period.
    partial: bool,
    /// Whether the next apply would undo it. Null if no plan has shown that.
    reverts: Option<bool>,
    assignee: Option<String>,
    /// The last plan that refreshed all resources and did not show it.
    last_run_without: Option<i64>,
    began_at: DateTime<Utc>,
    began_run: i64,
    ended_at: Option<DateTime<Utc>>,
    ended_run: Option<i64>,
    ending: Option<DriftEnd>,
}

/// In a list, long values are cut to the stretch around their first difference.
#[derive(Serialize, utoipa::ToSchema)]
pub struct DriftedAttribute {
    attribute: String,
    saved: Value,
    remote: Value,
    /// Before any rule.
    severity: Severity,
    effects: Vec<Effect>,
}

impl Drift {
    fn new(row: drifts::Drift, values: Vec<(plan::Path, Value, Value)>, partial: bool, site: &Site) -> Self {
        let attribute = |((path, saved, remote), own): ((plan::Path, _, _), &observe::DriftedAttribute)| {
            let severity::Rating { severity, effects, .. } = severity::Rating::of(&own.impact);
            DriftedAttribute { attribute: path.to_string(), saved, remote, severity, effects: effects.into() }
        };
        Self {
            id: row.id,
            url: site.link(format_args!("/drift/{}", row.id)),
            ending: row.ending(),
            routine: row.routine(),
            attributes: values.into_iter().zip(&row.what.attributes).map(attribute).collect(),
            rating: row.rating.0.into(),
            workspace: row.workspace,
            address: row.what.address.to_string(),
            gone: row.what.gone,
            provider: row.what.0.provider,
            flaps: row.flaps,
            rule: row.rule_id,
            partial,
            reverts: row.reverts,
            assignee: row.assignee,
            last_run_without: row.last_run_without,
            began_at: clock::moment(row.began_at),
            began_run: row.began_run,
            ended_at: row.ended_at.map(clock::moment),
            ended_run: row.ended_run,
        }
    }

    async fn whole(app: &App, row: drifts::Drift, site: &Site) -> Result<Json<Self>> {
        let values = app.service.drift_values(&mut app.read().await?, std::slice::from_ref(&row)).await?.remove(0);
        Ok(Json(Self::new(row, values.attributes, !values.are_whole, site)))
    }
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
    /// `false` gives only real drift. By default, both.
    flaps: Option<bool>,
    /// Only what lies under this rule.
    rule: Option<i64>,
    severity: Option<Severity>,
    /// Only what began at or after this time, RFC 3339.
    since: Option<String>,
}

/// List drift, newest first.
#[utoipa::path(get, path = "/api/v1/drift", tag = "drift", params(Parameters, Paging), responses((status = 200, description = "A page", body = List<Drift>)))]
pub async fn list_drift(
    State(app): State<App>,
    caller: Reader,
    site: Site,
    Query(given): Query<Parameters>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Drift>>> {
    app.service.finish_backfills(&caller.scope, given.workspace.as_deref(), i64::MAX).await?;
    let conn = &mut app.read().await?;
    let scope = caller.narrowed(conn, given.team.as_deref(), given.prefix.as_deref()).await?;
    let filter = drifts::Filter {
        workspace: workspaces::id_filter(conn, given.workspace.as_deref()).await?,
        address: given.address.as_deref(),
        provider: given.provider.as_deref(),
        open: given.open,
        flaps: given.flaps,
        rule: given.rule,
        severity: given.severity,
        order: drifts::Order::NewestFirst,
        began_since: given.since.map(|since| clock::parse("since", &since)).transpose()?,
        before: paging.after()?,
        ..Default::default()
    };
    let drift = |row: drifts::Drift| {
        let (values, partial) = (row.what.values(None), row.what.is_cut());
        Drift::new(row, values, partial, &site)
    };
    let rows = drifts::list(conn, &scope, &filter, paging.wanted()).await?;
    Ok(Json(paging.list(rows, |row| (row.began_at, row.id), drift)))
}

/// Get a drift, with every attribute and whole values.
#[utoipa::path(get, path = "/api/v1/drift/{id}", tag = "drift", params(("id" = i64, Path)), responses((status = 200, description = "The drift", body = Drift)))]
pub async fn get_drift(State(app): State<App>, caller: Reader, site: Site, Path(id): Path<i64>) -> Result<Json<Drift>> {
    let row = caller.drift(&mut app.read().await?, id).await?;
    Drift::whole(&app, row, &site).await
}

/// What is left out stays as it is.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DriftTriage {
    /// A person's name or e-mail address, or a team. Null for nobody.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    assignee: Option<Option<String>>,
    /// Is added to the activity.
    note: Option<String>,
}

/// Assign a drift, or give it a note.
#[utoipa::path(patch, path = "/api/v1/drift/{id}", tag = "drift", params(("id" = i64, Path)), request_body = DriftTriage,
    responses((status = 200, description = "The drift as it now is", body = Drift)))]
pub async fn triage_drift(
    State(app): State<App>,
    caller: Member,
    site: Site,
    Path(id): Path<i64>,
    JsonBody(DriftTriage { assignee, note }): JsonBody<DriftTriage>,
) -> Result<Json<Drift>> {
    let assignee = assignee.map(|name| name.filter(|name| !name.trim().is_empty()));
    let row = app.service.change_drift(&caller, id, DriftChange { assignee, note }).await?;
    Drift::whole(&app, row, &site).await
}

/// List what people have done about a drift, newest first.
#[utoipa::path(get, path = "/api/v1/drift/{id}/activity", tag = "drift", params(("id" = i64, Path), Paging), responses((status = 200, description = "A page", body = List<Activity>)))]
pub async fn list_drift_activity(
    State(app): State<App>,
    caller: Viewer,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Activity>>> {
    let conn = &mut app.read().await?;
    let subject = Subject::Drift(caller.drift(conn, id).await?.id);
    activity::page(conn, &caller.scope, subject, &paging).await
}
