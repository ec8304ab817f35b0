use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::parts::*;
use super::pull_requests::PullRequestList;
use super::{Frame, Page, render, resource_path};
use crate::server::store::problems::{self, Order};
use crate::server::store::resources::{self, Resource};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{drifts, proposals};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const PER_PAGE: i64 = 25;
const SHOWN: i64 = 8;

#[derive(Template)]
#[template(path = "search.html")]
struct Search<'a> {
    frame: Frame,
    text: &'a str,
    workspaces: Vec<Workspace>,
    problems: ProblemTable,
    drift: DriftList,
    pull_requests: PullRequestList,
    resources: Vec<(String, Resource)>,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Parameters {
    q: Option<String>,
    team: Option<String>,
    after: Option<i64>,
}

pub async fn show(State(app): State<App>, caller: Reader, frame: Frame, Query(given): Query<Parameters>) -> Page {
    let conn = &mut app.read().await?;
    let scope = caller.narrowed(conn, given.team.as_deref(), None).await?;
    let text = given.q.as_deref().unwrap_or_default().trim();
    let filter = problems::Filter { scope: scope.clone(), search: Some(text), ..Default::default() };
    let problems =
        if frame.sees_fleet() { problems::list(conn, &filter, Order::Harm, 0, SHOWN).await? } else { Vec::new() };
    let mut resources = resources::search(conn, &scope, text, given.after.unwrap_or(0), PER_PAGE + 1).await?;
    let named = drifts::Filter { remote_name: Some(text), flaps: Some(false), ..Default::default() };
    let drift = if text.is_empty() { Vec::new() } else { drifts::list(conn, &scope, &named, SHOWN).await? };
    let matching = proposals::Wanted::Matching(text);
    let proposed = if text.is_empty() { Vec::new() } else { proposals::list(conn, &scope, matching, 0, SHOWN).await? };
    render(&Search {
        text,
        pull_requests: PullRequestList::load(conn, &scope, proposed).await?,
        drift: DriftList::load(&app, conn, &frame, drift).await?,
        workspaces: workspaces::list(
            conn,
            &scope,
            &workspaces::Filter { search: Some(text), archived: Some(false), ..Default::default() },
            SHOWN,
        )
        .await?,
        problems: ProblemTable::load(conn, &frame, &scope, problems).await?,
        pager: Pager::after(&frame, "after", &mut resources, PER_PAGE, |resource| resource.id.to_string()),
        resources: resources
            .into_iter()
            .map(|one| (resource_path(one.workspace_id, &one.address, frame.team()), one))
            .collect(),
        frame,
    })
}
