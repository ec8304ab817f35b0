//! Notices of what one plan shows: hazards, real drift, and that it failed.

use std::collections::{BTreeSet, HashSet};

use super::{channels_for, grouping, is_fresh, queue_once_a_day};
use crate::analysis::text::shortened;
use crate::analysis::verdict::ClassifiedChange;
use crate::analysis::vocabulary::{Class, Verdict};
use crate::server::store::drifts::{self, Drift};
use crate::server::store::notices::{About, Drifted, Hazard, NoticeContent, NoticeTopic};
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Result, blobs};

/// The most hazards, and the most drifts, that one notice names.
const MAX_HAZARDS: usize = 5;
const MAX_DRIFTS: usize = 100;

/// Queues a notice of a plan's hazards, unless the previous plan had all of them.
pub async fn hazards(conn: &mut Conn, workspace: &Workspace, run: &Run, changes: &[ClassifiedChange]) -> Result<()> {
    let at = run.position.at;
    if run.verdict != Verdict::Hazard || !is_fresh(at) || workspace.last_at.is_some_and(|last| last > at) {
        return Ok(());
    }
    let earlier: Vec<ClassifiedChange> = match runs::latest(conn, workspace.id, Wanted::Before(run.position)).await? {
        Some(before) if before.verdict == Verdict::Hazard => blobs::get(conn, before.changes_blob).await?,
        _ => Vec::new(),
    };
    let is_hazard = |change: &&ClassifiedChange| change.class == Class::Hazard;
    let known: HashSet<_> = earlier.iter().filter(is_hazard).map(|change| &change.address).collect();
    let mut hazards: Vec<_> = changes.iter().filter(is_hazard).collect();
    if hazards.iter().all(|change| known.contains(&change.address)) {
        return Ok(());
    }
    let addresses: Vec<_> = hazards.iter().map(|change| change.address.as_str()).collect();
    let subject = format!("hazard {} {}", workspace.id, blake3::hash(addresses.join("\n").as_bytes()));
    // List new hazards first, and a cause before its consequences.
    hazards.sort_by_key(|change| (known.contains(&change.address), change.is_consequence()));
    let named = |change: &&ClassifiedChange| Hazard {
        address: shortened(&change.address, 300).into(),
        action: change.action,
        note: change.note.clone(),
    };
    let about = About::Hazards { first: hazards.iter().take(MAX_HAZARDS).map(named).collect(), count: hazards.len() };
    let news = NoticeContent::new(NoticeTopic::Hazard, at, &workspace.name, about);
    for channel in channels_for(conn, &news).await? {
        queue_once_a_day(conn, channel, run.id, &subject, &news).await?;
    }
    Ok(())
}

/// Queues one notice of all the real drift that begins with a plan.
pub async fn drift(conn: &mut Conn, run: &Run, changes: &[ClassifiedChange]) -> Result<()> {
    if !is_fresh(run.position.at) || run.pull_request.is_some() {
        return Ok(());
    }
    let mut found = drifts::take_unannounced(conn, run).await?;
    // A blank read is most likely a failed read. Skip it if it is already announced as a hazard.
    let hazards: HashSet<_> =
        changes.iter().filter(|one| one.class == Class::Hazard).map(|one| &*one.address).collect();
    found.retain(|Drift { what, .. }| !(what.is_blank_read() && hazards.contains(what.address.as_str())));
    if found.is_empty() {
        return Ok(());
    }
    found.sort_by_key(|drift| (drift.rating.severity, !drift.what.gone, drift.reverts != Some(true)));
    // One change across many workspaces has the same resource types and attributes in each.
    let mut changed = BTreeSet::new();
    for Drift { what, .. } in &found {
        changed.insert(what.address.resource_type().to_string());
        changed.extend(what.attributes.iter().map(|one| one.path.without_indexes().to_string()));
    }
    let likeness = blake3::hash(Vec::from_iter(changed).join("\n").as_bytes()).to_string();
    let named = |drift: &Drift| Drifted {
        id: drift.id,
        address: drift.what.address.to_string(),
        title: drift.what.title(),
        reverts: drift.reverts,
    };
    let count = HashSet::<_>::from_iter(found.iter().map(|drift| &drift.what.address)).len();
    let about = About::Drift { first: found.iter().take(MAX_DRIFTS).map(named).collect(), count };
    grouping::queue(
        conn,
        run.id,
        &likeness,
        &NoticeContent::new(NoticeTopic::Drift, run.position.at, &run.workspace, about),
    )
    .await
}

/// Queues a notice when a workspace's plans begin to fail, and one when they pass again.
/// `before` is the workspace as it was before the run.
pub async fn failure(conn: &mut Conn, before: &Workspace, run: &Run) -> Result<()> {
    let at = run.position.at;
    let is_latest = before.last_at.is_none_or(|last| last <= at) && run.pull_request.is_none();
    if !is_latest || run.errored == before.failure_announced || (run.errored && !is_fresh(at)) {
        return Ok(());
    }
    workspaces::set_failure_announced(conn, before.id, run.errored).await?;
    if !is_fresh(at) {
        return Ok(());
    }
    let topic = if run.errored { NoticeTopic::Failing } else { NoticeTopic::Recovered };
    let about = About::Workspace { id: before.id, since: before.failing_since.unwrap_or(at) };
    grouping::queue(conn, run.id, "", &NoticeContent::new(topic, at, &before.name, about)).await
}
