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
    for channel in channels_for(conn, news.topic, &news.workspace).await? {
        queue_once_a_day(conn, channel.id, run.id, &subject, &news).await?;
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
    for channel in channels_for(conn, NoticeTopic::Drift, &run.workspace).await? {
        let own = &found[..found.partition_point(|drift| drift.rating.severity <= channel.severity)];
        let groups = BTreeSet::from_iter(own.iter().map(|drift| drift.group_key));
        let likeness = blake3::hash(format!("{groups:?}").as_bytes()).to_string();
        let named = |drift: &Drift| Drifted {
            id: drift.id,
            address: drift.what.address.to_string(),
            title: drift.title(),
            reverts: drift.reverts,
            severity: drift.rating.severity,
        };
        let count = HashSet::<_>::from_iter(own.iter().map(|drift| &drift.what.address)).len();
        let about = About::Drift { first: own.iter().take(MAX_DRIFTS).map(named).collect(), count };
        let news = NoticeContent::new(NoticeTopic::Drift, run.position.at, &run.workspace, about);
        if count > 0 {
            grouping::queue_for(conn, channel.id, run.id, &likeness, &news).await?;
        }
    }
    Ok(())
}

/// Queues a notice when an apply fails, unless the one before it had failed too. `before` is the workspace as it was.
pub async fn failed_apply(conn: &mut Conn, before: &Workspace) -> Result<()> {
    let now = workspaces::get(conn, before.id).await?.filter(|_| before.failed_apply_run.is_none());
    let Some((run, at)) = now.and_then(|now| now.failed_apply_run.zip(now.failed_apply_at)) else { return Ok(()) };
    let news =
        NoticeContent::new(NoticeTopic::FailedApply, at, &before.name, About::Workspace { id: before.id, since: at });
    if is_fresh(at) { grouping::queue(conn, run, &news).await } else { Ok(()) }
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
    grouping::queue(conn, run.id, &NoticeContent::new(topic, at, &before.name, about)).await
}
