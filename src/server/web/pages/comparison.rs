//! How does this plan differ from that one?

use std::collections::HashMap;

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::parts::*;
use super::run::{contents, link_up};
use super::{Frame, Page, render};
use crate::analysis::classify::ClassifiedChange;
use crate::analysis::observe::Observation;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::Action;
use crate::server::error::Error;
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const MAX_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "comparison.html")]
struct Comparison {
    frame: Frame,
    /// The run that was asked for, and the other.
    sides: Vec<Side>,
    /// How many changes both have alike.
    shared: usize,
}

struct Side {
    run: Run,
    /// The first of the changes that the other run lacks, or has with other values.
    own: Vec<PlannedChange>,
    count: usize,
}

#[derive(Deserialize)]
pub struct Other {
    with: Option<i64>,
}

/// What each change does, in a form that is equal for equal changes.
fn substance(observation: &Observation) -> HashMap<(&str, Action), Digest> {
    let digest = |change: &crate::analysis::observe::Change| {
        let differences: Vec<_> =
            change.differences.iter().map(|one| (&one.path, one.remote.exact, one.wanted.exact)).collect();
        let created = (change.action == Action::Create).then_some(&change.wanted);
        Digest::of_text(&format!("{differences:?}{created:?}"))
    };
    observation.changes.iter().map(|change| ((change.address.as_str(), change.action), digest(change))).collect()
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(other): Query<Other>,
) -> Page {
    let conn = &mut app.read().await?;
    let run = caller.run(conn, id).await?;
    let is_first = || Error::NotFound(format!("Run {id} is its workspace's first. Name a run to compare it with."));
    let other = match other.with {
        Some(other) => caller.run(conn, other).await?,
        None => runs::latest(conn, run.workspace_id, Wanted::Before(run.position)).await?.ok_or_else(is_first)?,
    };
    let plans = [contents(conn, &run).await?, contents(conn, &other).await?];
    let substances = plans.each_ref().map(|(_, observation)| substance(observation));
    let mut sides = Vec::new();
    for (at, run) in [run, other].into_iter().enumerate() {
        let ((judged, observation), (theirs, _)) = (&plans[at], &plans[1 - at]);
        let is_own = |change: &&ClassifiedChange| {
            let key = (change.address.as_str(), change.action);
            match substances[at].get(&key) {
                Some(substance) => substances[1 - at].get(&key) != Some(substance),
                // An output, whose values are not kept.
                None => !theirs.iter().any(|other| (other.address.as_str(), other.action) == key),
            }
        };
        let own: Vec<_> = judged.iter().filter(is_own).collect();
        let mut shown = PlannedChange::all(own.iter().copied().take(MAX_SHOWN).cloned(), observation);
        link_up(conn, &frame, &run, &mut shown).await?;
        sides.push(Side { run, own: shown, count: own.len() });
    }
    render(&Comparison { frame, shared: plans[0].0.len() - sides[0].count, sides })
}
