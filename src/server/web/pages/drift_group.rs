//! The page of a group of alike drifts, on which they are decided together.

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::parts::*;
use super::{Frame, Page, render};
use crate::server::store::drifts::{self, Filter};
use crate::server::store::workspaces;
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

#[derive(Template)]
#[template(path = "drift_group.html")]
struct GroupPage {
    frame: Frame,
    key: i64,
    /// `None` once all of its drifts have ended.
    title: Option<String>,
    latest: DriftList,
    members: DriftTable,
    assignees: Vec<String>,
}

#[derive(Deserialize)]
pub struct Parameters {
    team: Option<String>,
    prefix: Option<String>,
    workspace: Option<String>,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(key): Path<i64>,
    Query(given): Query<Parameters>,
) -> Page {
    let conn = &mut app.read().await?;
    let scope = caller.narrowed(conn, given.team.as_deref(), given.prefix.as_deref()).await?;
    let workspace = workspaces::id_filter(conn, given.workspace.as_deref()).await?;
    let filter = Filter { group: Some(key), workspace, ..Filter::open_and_real() };
    let group = drifts::groups(conn, &scope, &filter, 1).await?.pop();
    render(&GroupPage {
        key,
        title: group.as_ref().map(drifts::Group::title),
        latest: DriftList::load(&app, conn, &frame, Vec::from_iter(group.map(|group| group.lead))).await?,
        members: DriftTable::load(conn, &frame, &scope, &filter).await?,
        assignees: if frame.may_triage() { caller.assignees(conn).await? } else { Vec::new() },
        frame,
    })
}
