//! Stage 1: adds what a plan or an apply shows to the timelines. It draws no conclusion about flaps.
//!
//! `applied.rs` alone answers "was it applied?", and `edited.rs` alone answers "did people change it?".

pub mod added_keys;
mod agreed;
mod applied;
mod differed;
mod edited;
mod new_plan;
mod report;
mod retire;
mod sightings;
mod triggers;

use std::collections::{BTreeMap, HashSet};

pub use self::applied::carried_out;
pub use self::new_plan::NewPlan;
pub use self::report::report;
pub use self::retire::retire;
pub use self::triggers::trigger;
use super::model::{Earlier, LastPlan, Outcome, Planned, Resource, Resources, Run, rename};
use crate::analysis::finding::{FailedRead, Place};
use crate::analysis::observe::{Change, Drift};
use crate::analysis::plan::Address;
use crate::analysis::vocabulary::Mode;

/// Renames what is known of the resources that the plan moves, and returns the moves.
pub fn follow_moves<'r>(
    earlier: &mut Earlier,
    resources: &mut Resources,
    run: &Run<'r>,
) -> Vec<(&'r Address, &'r Address)> {
    let all = run.observation.changes.iter().filter_map(|one| Some((one.previous_address.as_ref()?, &one.address)));
    let is_new = |to| run.mode().compares() && earlier.planned.get(to).is_none_or(|planned| !planned.has_moved);
    let moves = Vec::from_iter(all.filter(|(_, to)| is_new(*to)));
    rename(resources, &moves);
    rename(&mut earlier.planned, &moves);
    moves
}

/// `deletes` are those that the provider attempted while it was planning.
pub fn read<'a>(earlier: &'a Earlier, resources: &Resources, run: &'a Run<'a>, deletes: &'a [Change]) -> NewPlan<'a> {
    let mut plan = NewPlan::new(earlier, run, deletes);
    plan.outcomes = applied::outcomes(&plan, resources);
    plan
}

pub fn plan(plan: &NewPlan<'_>, resources: &mut Resources) {
    let may_differ = |address: &Address| {
        plan.changes.contains_key(address) || resources.get(address).is_some_and(|one| one.has_candidates())
    };
    // What an apply wrote is kept for a resource that is clean now, if it follows from one that may differ again.
    let followers = plan.earlier.planned.iter().filter(|(_, planned)| planned.follows.iter().any(may_differ));
    let changing = plan.changes.values().filter(|change| sightings::has_roots(plan, change));
    let applied = plan.changes.keys().copied().chain(followers.map(|(address, _)| address));
    let applied = applied.filter(|address| plan.outcome(address) == Outcome::Done);
    for address in Vec::from_iter(changing.map(|change| &change.address).chain(applied)) {
        resources.entry(address.clone()).or_default();
    }
    resources.iter_mut().for_each(|(address, resource)| update(plan, address, resource));
    triggers::note(plan, resources);
}

fn update(plan: &NewPlan<'_>, address: &Address, resource: &mut Resource) {
    let change = plan.changes.get(address).copied();
    let mut shown = change.map_or_else(BTreeMap::new, |change| sightings::of(plan, change));
    let written = plan.planned(address).filter(|_| plan.outcome(address) == Outcome::Done && plan.covers(address));
    if let Some(planned) = written {
        resource.follows.clone_from(&planned.follows);
    }
    let roots = Vec::from_iter(shown.iter().filter(|(_, one)| one.is_root).map(|(place, _)| place));
    if let Some(change) = change.filter(|_| !roots.is_empty()) {
        resource.describe(change);
    }
    report::follow_disturbed(resource, &roots);
    let after_apply = written.into_iter().flat_map(|planned| {
        let others = shown.keys().filter(|place| planned.writes(&place.path)).cloned();
        planned.pairs.iter().map(|pair| Place::at(&pair.path)).chain(others)
    });
    resource.timelines.start(roots.into_iter().cloned().chain(after_apply));

    let edits = change.map_or_else(Vec::new, |change| edited::edited_roots(plan, change));
    for (place, timeline) in &mut resource.timelines.0 {
        let now = change.zip(shown.remove(place));
        let difference = now.as_ref().map(|(change, now)| (*change, &*now.sighting.difference));
        applied::add(plan, address, &place.path, timeline, difference);
        match now {
            Some((change, now)) => {
                differed::add(plan, change, timeline, now, edits.iter().any(|edited| **edited != place.path));
            }
            None => agreed::add(plan, address, &resource.provider, &resource.triggers, timeline),
        }
    }
}

/// The changes of a plan, as the next plan needs them.
pub fn planned(plan: &NewPlan<'_>) -> BTreeMap<Address, Box<Planned>> {
    let planned = |change: &Change| {
        let blank_source = match plan.failed_read(change) {
            Some(FailedRead::TriedToDelete) => return None,
            Some(FailedRead::BlankSource(read)) => Some(read.into()),
            _ => None,
        };
        let planned = Planned { absent_at: plan.absent_at(change), blank_source, ..Planned::of(change, plan.run) };
        Some((change.address.clone(), Box::new(planned)))
    };
    plan.changes.values().copied().filter_map(planned).collect()
}

/// Makes the plan one of the earlier ones.
pub fn finish(earlier: &mut Earlier, run: &Run<'_>, mut planned: BTreeMap<Address, Box<Planned>>) {
    earlier.is_destroyed = false;
    if let Some(state) = &run.context.state {
        match earlier.state.as_ref().map(|known| (state.is_later_than(known), known.is_later_than(state))) {
            Some((true, _)) => (earlier.state, earlier.unreported_write) = (Some(state.clone()), Some(earlier.plans)),
            Some((false, true)) => {}
            _ => earlier.state = Some(state.clone()),
        }
    }
    if run.mode() == Mode::RefreshOnly {
        let saved =
            |drift: &Drift| drift.attributes.iter().map(|one| (one.path.clone(), one.saved.normalized_hash)).collect();
        earlier.before_refresh.extend(run.observation.drift.iter().map(|drift| (drift.address.clone(), saved(drift))));
    }
    if !run.mode().compares() {
        return;
    }
    let changing = HashSet::<_>::from_iter(run.observation.changes.iter().map(|change| &change.address));
    earlier.before_refresh.retain(|address, _| changing.contains(address));
    earlier.planned.retain(|address, _| !run.is_complete() && !run.inventory.has(address));
    earlier.planned.append(&mut planned);
    if run.is_complete() {
        let (inventory, providers) = (run.inventory.clone(), run.context.providers.clone());
        let (plan, revision) = (earlier.plans, run.revision());
        earlier.last = Some(LastPlan { plan, moment: run.moment, revision, inventory, providers });
        earlier.seen_since = Default::default();
    } else {
        earlier.seen_since.add(run.inventory);
    }
    (earlier.plans, earlier.just_applied) = (earlier.plans + 1, false);
}
