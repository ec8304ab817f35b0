//! Tells real drift from flaps, and stores what people decide about it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::Service;
use super::accounts::Caller;
use super::contents::StoredPlan;
use super::decisions::{assignee_name, long_text};
use super::summary::MAX_FINDINGS;
use crate::analysis::finding::{DriftCover, DriftCovers};
use crate::analysis::observe;
use crate::analysis::plan::Path;
use crate::analysis::rules::Rules;
use crate::analysis::triage::ActivityKind;
use crate::analysis::verdict;
use crate::server::error::Result;
use crate::server::store::activity::{self, Subject};
use crate::server::store::drifts::{self, Drift};
use crate::server::store::findings::{self, Stored};
use crate::server::store::{self, Conn, Scope, runs};

/// The most stored plans that are read for one list of drifts.
const MAX_PLANS: usize = 25;

/// For each address, the drift that findings explain, labelled with their ids.
fn covers<'a>(findings: impl IntoIterator<Item = &'a Stored>) -> HashMap<&'a str, DriftCovers<i64>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for stored in findings.into_iter().filter(|one| one.listed) {
        let labelled = stored.finding.drift_covers.iter().map(|cover| (cover.clone(), stored.id));
        all.entry(stored.finding.address.as_str()).or_default().extend(labelled);
    }
    all.into_iter().map(|(address, covers)| (address, DriftCovers::new(covers))).collect()
}

/// Decides whether each drift flaps, for new drift and for the drift of resources whose findings changed.
/// `new` begins with the rows of `old`.
pub(super) async fn mark_flaps(
    conn: &mut Conn,
    workspace: i64,
    new: &[Stored],
    old: &[Stored],
    rules: &Rules,
) -> store::Result<()> {
    fn explained(one: Option<&Stored>) -> Option<(&str, &[(Path, DriftCover)])> {
        let finding = &one.filter(|one| one.listed && !one.finding.drift_covers.is_empty())?.finding;
        Some((finding.address.as_str(), &finding.drift_covers))
    }
    let pairs = (0..new.len()).map(|at| [explained(new.get(at)), explained(old.get(at))]);
    let changed: BTreeSet<_> = pairs.filter(|[now, then]| now != then).flatten().flatten().map(|(at, _)| at).collect();
    compare(conn, workspace, &Vec::from_iter(changed), new, rules).await
}

/// Compares each new drift, and each drift of these addresses, with the workspace's findings and rules.
pub(super) async fn compare(
    conn: &mut Conn,
    workspace: i64,
    addresses: &[&str],
    findings: &[Stored],
    rules: &Rules,
) -> store::Result<()> {
    let mut batch = drifts::to_compare(conn, workspace, addresses).await?;
    let covers = if batch.is_empty() { return Ok(()) } else { covers(findings) };
    while !batch.is_empty() {
        for drift in &mut batch {
            let own = covers.get(drift.what.address.as_str());
            drift.rating.0 = verdict::rate_drift(&drift.what, rules);
            drift.rule_id = rule_of(&drift.what, own, rules);
            drift.flaps =
                own.is_some_and(|own| own.explain(&drift.what)) || drift.routine().is_some() || drift.rule_id.is_some();
        }
        drifts::set_flaps(conn, &batch).await?;
        batch = drifts::to_compare(conn, workspace, &[]).await?;
    }
    Ok(())
}

/// The first rule that names a part of a drift, if rules and findings together account for all of it.
fn rule_of(drift: &observe::Drift, covers: Option<&DriftCovers<i64>>, rules: &Rules) -> Option<i64> {
    let mut first = None;
    for attribute @ observe::DriftedAttribute { path, saved, remote, .. } in
        drift.attributes.iter().filter(|_| !drift.gone && !rules.is_empty())
    {
        match rules.naming_sides(&drift.address, path, [saved, remote]) {
            Some(matched) => first = first.or(matched.first().map(|one| one.by.id)),
            None => _ = covers?.of_attribute(attribute)?,
        }
    }
    first
}

/// The findings that explain a drift, or some of it.
pub async fn explaining(conn: &mut Conn, drift: &Drift) -> Result<Vec<Stored>> {
    let address = drift.what.address.as_str();
    let filter = findings::Filter { workspace: Some(drift.workspace_id), address: Some(address), ..Default::default() };
    let mut found = findings::worst(conn, &Scope::default(), &filter, MAX_FINDINGS).await?;
    let Some(own) = covers(&found).remove(address).filter(|_| drift.flaps) else { return Ok(Vec::new()) };
    let of_attributes = drift.what.attributes.iter().filter_map(|one| own.of_attribute(one));
    let ids: HashSet<_> = of_attributes.chain(own.of_deletion().filter(|_| drift.what.gone)).collect();
    found.retain(|one| ids.contains(&one.id));
    Ok(found)
}

/// A drift's attributes, each with its saved and its remote value.
pub struct DriftValues {
    pub attributes: Vec<(Path, Value, Value)>,
    /// False if some values are truncated, because the plan with the full values was not loaded.
    pub are_whole: bool,
}

/// Fields that are `None` are left unchanged.
#[derive(Default)]
pub struct DriftChange {
    /// `Some(None)` clears the assignee.
    pub assignee: Option<Option<String>>,
    pub note: Option<String>,
}

impl Service {
    /// The values of each drift, in order.
    pub async fn drift_values(&self, conn: &mut Conn, drifts: &[Drift]) -> Result<Vec<DriftValues>> {
        let mut cut = BTreeMap::<_, HashSet<_>>::new();
        for drift in drifts.iter().filter(|drift| drift.what.is_cut()) {
            cut.entry(drift.began_run).or_default().insert(drift.what.address.to_string());
        }
        let mut whole = HashMap::new();
        for (id, addresses) in cut.into_iter().rev().take(MAX_PLANS) {
            let Some(run) = runs::get(conn, id).await? else { continue };
            let plan = StoredPlan::load(conn, &run, addresses).await?;
            whole.insert(id, self.compute(plan.size(), || plan.values()).await?.drift);
        }
        let values = |drift: &Drift| {
            let sides = whole.get(&drift.began_run).and_then(|all| all.get(drift.what.address.as_str()));
            DriftValues { attributes: drift.what.values(sides), are_whole: sides.is_some() || !drift.what.is_cut() }
        };
        Ok(tokio::task::block_in_place(|| drifts.iter().map(values).collect()))
    }

    pub async fn change_drift(&self, caller: &Caller, id: i64, change: DriftChange) -> Result<Drift> {
        let note = long_text("note", change.note)?;
        let workspace = caller.drift(&mut self.read().await?, id).await?.workspace_id;
        let (mut conn, _) = self.lock(workspace).await?;
        let mut drift = caller.drift(&mut conn, id).await?;
        let entry = |kind, detail| activity::New::by(&caller.name, Subject::Drift(id), kind, detail);
        let assignee = match change.assignee {
            Some(Some(name)) => Some(assignee_name(&mut conn, &name).await?),
            Some(None) => None,
            None => drift.assignee.clone(),
        };
        if assignee != drift.assignee {
            drifts::assign(&mut conn, id, &assignee).await?;
            activity::add(&mut conn, &entry(ActivityKind::Assigned, assignee.as_deref().unwrap_or_default())).await?;
        }
        if let Some(note) = &note {
            activity::add(&mut conn, &entry(ActivityKind::Noted, note)).await?;
        }
        conn.commit().await?;
        drift.assignee = assignee;
        Ok(drift)
    }
}
