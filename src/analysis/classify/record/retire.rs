//! Drops what can no longer lead to a finding or change a verdict, so that a history does not grow with its runs.

use std::collections::HashSet;

use super::new_plan::NewPlan;
use crate::analysis::classify::model::{Arrival, Event, Outcome, Resource, Resources, Timeline, What};
use crate::analysis::plan::Address;

/// A timeline with no confirmed finding is emptied this many plans after its attribute last differed.
const REMEMBERED_FOR_PLANS: u32 = 500;
/// How many complete plans must lack a resource before it counts as gone.
const GONE_AFTER_PLANS: u32 = 10;
/// How many of the most recently removed resources keep their timelines.
const KEPT_GONE: usize = 50;

pub fn retire(plan: &NewPlan<'_>, resources: &mut Resources) {
    for resource in resources.values_mut() {
        resource.timelines.0.retain_mut(|(_, timeline)| keep(timeline, plan.earlier.plans));
        if !resource.triggers.0.is_empty() {
            let used =
                HashSet::<_>::from_iter(resource.timelines.values().flat_map(|one| &one.events).map(|one| one.plan));
            resource.triggers.0.retain(|plan, _| used.contains(plan));
        }
    }
    let may_differ = |address: &Address| {
        plan.changes.contains_key(address) || resources.get(address).is_some_and(|resource| resource.has_candidates())
    };
    let is_needed = |address: &Address, resource: &Resource| {
        !plan.run.is_complete()
            || may_differ(address)
            || resource.follows.iter().any(may_differ)
            || (plan.covers(address) && resource.timelines.values().flat_map(|one| &one.events).any(is_easily_mistaken))
    };
    let unneeded = resources.iter().filter(|(address, one)| one.timelines.0.is_empty() || !is_needed(address, one));
    for address in Vec::from_iter(unneeded.map(|(address, _)| address).chain(long_gone(resources)).cloned()) {
        resources.remove(&address);
    }
}

fn keep(timeline: &mut Timeline, plans: u32) -> bool {
    if timeline.is_open() || timeline.candidate.as_ref().is_some_and(|one| one.confirmed.is_some()) {
        return true;
    }
    // An import stays a candidate, because the object's other owner may undo what it set.
    let was_only_an_edit = timeline.arrival().is_some_and(|one| one.may_be_edit() && one != Arrival::Imported)
        && timeline.times_vanished(Outcome::Unknown) == 0
        && !timeline.differences_since_edit().any(|one| one.survived(Outcome::Done));
    timeline.candidate.take_if(|_| was_only_an_edit);
    let last = timeline
        .events
        .iter()
        .rfind(|event| matches!(event.what, What::Differed(_) | What::Applied(..) | What::Disturbed));
    if last.is_none_or(|last| {
        plans.saturating_sub(last.plan + last.differed().map_or(0, |one| one.plans)) > REMEMBERED_FOR_PLANS
    }) {
        timeline.candidate = None;
        timeline.events.retain(is_easily_mistaken);
    }
    !timeline.events.is_empty()
}

/// If such an edit does not take, only its event tells it from a flap. So it is kept while its resource exists.
fn is_easily_mistaken(event: &Event) -> bool {
    event.edited().is_some_and(|edited| edited.looks_harmless)
}

/// For each resource type and attribute with a confirmed flap, the most recently removed resource is kept, so that the
/// problem stays listed as resolved.
fn long_gone(resources: &Resources) -> Vec<&Address> {
    let absence = |timeline: &Timeline| match timeline.events.last() {
        Some(Event { what: What::Absent(plans), .. }) => *plans,
        _ => 0,
    };
    let absences = resources.iter().filter_map(|(address, resource)| {
        Some((resource.subjects(address).map(|one| absence(one.timeline)).min()?, address))
    });
    let mut gone = Vec::from_iter(absences.filter(|(plans, _)| *plans >= GONE_AFTER_PLANS));
    gone.sort_unstable();
    let (mut kinds, mut retired) = (HashSet::new(), Vec::new());
    for (rank, (_, address)) in gone.into_iter().enumerate() {
        let known = kinds.len();
        let confirmed = resources[address].subjects(address).filter(|one| one.candidate.confirmed.is_some());
        kinds.extend(confirmed.map(|one| (address.resource_type(), one.place.path.top())));
        retired.extend((rank >= KEPT_GONE && kinds.len() == known).then_some(address));
    }
    retired
}
