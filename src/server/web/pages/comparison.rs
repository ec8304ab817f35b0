//! The page that compares the changes of two runs.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::parts::*;
use super::run::present;
use super::{Frame, Page, render};
use crate::analysis::comparison::Footprints;
use crate::server::error::Error;
use crate::server::service::contents::RunContents;
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "comparison.html")]
struct Comparison {
    frame: Frame,
    /// The run that was asked for, and the other.
    sides: Vec<Side>,
    /// How many changes are the same in both runs.
    shared: usize,
    pager: Pager,
}

struct Side {
    run: Run,
    /// This page's part of the changes that the other run lacks, or has with other values.
    own: Vec<PlannedChange>,
    count: usize,
}

#[derive(Deserialize)]
pub struct Other {
    with: Option<i64>,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(other): Query<Other>,
    Query(page): Query<PageNumber>,
) -> Page {
    let conn = &mut app.read().await?;
    let run = caller.run(conn, id).await?;
    let is_first = || Error::NotFound(format!("Run {id} is its workspace's first. Name a run to compare it with."));
    let other = match other.with {
        Some(other) => caller.run(conn, other).await?,
        None => runs::latest(conn, run.workspace_id, Wanted::Before(run.position)).await?.ok_or_else(is_first)?,
    };
    let plans = [Arc::new(RunContents::load(conn, &run).await?), Arc::new(RunContents::load(conn, &other).await?)];
    let all = plans.each_ref().map(|plan| Footprints::of(&plan.changes, &plan.observation));
    let (page, is_itself, mut sides) = (page.get(), run.id == other.id, Vec::new());
    for (at, run) in [run, other].into_iter().enumerate() {
        let mut own = plans[at].reviewed();
        own.retain(|change| !is_itself && !all[1 - at].has(&all[at], change.index));
        let on_page = own.chunks(PER_PAGE).nth(page - 1).unwrap_or_default();
        sides.push(Side { own: present(&app, conn, &frame, &run, &plans[at], on_page).await?, count: own.len(), run });
    }
    let pager = Pager::numbered(&frame, page, sides.iter().any(|side| side.count > page * PER_PAGE));
    render(&Comparison { frame, shared: plans[0].changes.len() - sides[0].count, sides, pager })
}
