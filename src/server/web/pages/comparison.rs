//! The page that compares the changes of two runs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::parts::*;
use super::run::present;
use super::{Frame, Page, render};
use crate::analysis::diff::Reviewed;
use crate::analysis::observe::Change;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::Action;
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

/// What each change does, in a form that is equal for equal changes. `None` where that is not known.
fn digests(contents: &RunContents) -> Vec<(Reviewed<'_>, Option<Digest>)> {
    let outputs: HashMap<_, _> =
        contents.observation.outputs.iter().map(|one| (format!("output.{}", one.name), one.values)).collect();
    let of_resource = |change: &Change| {
        let differences: Vec<_> =
            change.differences.iter().map(|one| (&one.path, one.remote.exact, one.wanted.exact)).collect();
        let object = (change.action != Action::Update || change.is_import).then_some((
            &change.wanted,
            change.created,
            &change.identity.id,
        ));
        let manner =
            (change.manner(), &change.previous_address, change.is_import, change.is_deposed, &change.deposed_key);
        Digest::of_text(&format!("{differences:?}{object:?}{manner:?}"))
    };
    let digest = |one: &Reviewed<'_>| {
        let (address, action) = (&one.classified.address, one.classified.action);
        let values =
            one.observed.map(of_resource).or(outputs.get(address).copied().unwrap_or(Some(Digest::default())))?;
        Some(Digest::of_all([Digest::of_text(&format!("{address} {action}")), values]))
    };
    contents.reviewed().into_iter().map(|one| (one, digest(&one))).collect()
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
    let (all, page, is_itself) = ([digests(&plans[0]), digests(&plans[1])], page.get(), run.id == other.id);
    let mut sides = Vec::new();
    for (at, run) in [run, other].into_iter().enumerate() {
        let theirs: HashSet<_> = all[1 - at].iter().filter_map(|(_, digest)| *digest).collect();
        let own = all[at].iter().filter(|(_, digest)| !is_itself && digest.is_none_or(|one| !theirs.contains(&one)));
        let own: Vec<_> = own.map(|(change, _)| *change).collect();
        let on_page = own.chunks(PER_PAGE).nth(page - 1).unwrap_or_default();
        sides.push(Side { own: present(&app, conn, &frame, &run, &plans[at], on_page).await?, count: own.len(), run });
    }
    let pager = Pager::numbered(&frame, page, sides.iter().any(|side| side.count > page * PER_PAGE));
    render(&Comparison { frame, shared: plans[0].changes.len() - sides[0].count, sides, pager })
}
