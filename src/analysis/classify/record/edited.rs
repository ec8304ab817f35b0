//! Did people change it? When they do, the wanted value moves and the remote value is the one that was wanted before.
//! When it flaps, the wanted value stays and the remote value comes back.

use super::new_plan::NewPlan;
use crate::analysis::classify::model::{
    Arrival, Edited, Event, LastWrite, Outcome, Planned, Reason, Seen, Sighting, Timeline,
};
use crate::analysis::finding::{Edit, Pair, Revision};
use crate::analysis::observe::{Change, Difference};
use crate::analysis::plan::value::is_blank;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::{Action, Cause};

/// How a root came to be in the plan, and the edit behind it if there is one.
pub fn arrival(plan: &NewPlan<'_>, change: &Change, timeline: &Timeline, now: &Sighting) -> (Arrival, Option<Edited>) {
    // Terraform's error gives only a part of the values, so they cannot be compared.
    let then = timeline.latest().filter(|_| !timeline.is_just_disturbed());
    let moved_from = then.filter(|then| !has_same_wanted_value(&then.difference, &now.difference));
    let planned = plan.planned(&change.address);
    let is_created = plan.outcome(&change.address) == Outcome::Done
        && planned.is_some_and(|one| one.makes_an_object() && was_planned_before(plan, one, change, &now.difference));
    let arrival = match (timeline.is_open(), moved_from) {
        (true, None) => return (Arrival::Again, None),
        (true, Some(then)) if let Some(arrival) = new_value(plan, change, timeline, then, now) => {
            return (arrival, None);
        }
        _ if looks_edited(plan, change, timeline, now) => {
            if change.is_import {
                Arrival::Imported
            } else {
                Arrival::Edited
            }
        }
        _ if is_created => Arrival::Created,
        (false, None) if let Some(outcome) = then.and(ending(timeline)) => Arrival::Returned(outcome),
        _ => Arrival::Appeared,
    };
    let difference = &*now.difference;
    // Drift hides an edit of the same value, but the state then holds neither the remote value nor the wanted one.
    let saved = difference
        .saved
        .filter(|_| arrival == Arrival::Appeared && !difference.is_drift() && may_be_edited(plan, change, difference));
    let edited = (arrival.may_be_edit() || moved_from.is_some() || saved.is_some()).then(|| {
        let was_wanted =
            saved.is_some() || (arrival == Arrival::Edited && remote_was_wanted(plan, change, timeline, difference));
        let sides =
            moved_from.map(|then| &then.difference.wanted).into_iter().chain(was_wanted.then_some(&difference.remote));
        let saved = saved.map(|normalized| Seen { exact: normalized, normalized, text: None });
        Edited {
            former: saved.into_iter().chain(sides.map(Seen::of)).collect(),
            is_elsewhere: plan.edit_since_last_plan() == Some(Edit::RuledOut),
            was_clean: arrival == Arrival::Edited && planned.is_none_or(|one| one.pair_at(&difference.path).is_none()),
            looks_harmless: difference.cause().is_some_and(Cause::is_harmless),
        }
    });
    (arrival, edited)
}

/// Whether the resource was there before, and nothing shows that it wanted this value then.
fn may_be_edited(plan: &NewPlan<'_>, change: &Change, difference: &Difference) -> bool {
    let planned = plan.planned(&change.address);
    let was_planned = |planned: &Planned| {
        // A printed plan shows other parts of a value each time, so two digests that differ prove no edit.
        (difference.wanted.partial && difference.is_spelling() && planned.writes(&difference.path))
            || (!difference.path.is_whole() && was_planned_before(plan, planned, change, difference))
    };
    let is_ruled_out = difference.saved.is_some() && plan.edit_since_last_plan() == Some(Edit::RuledOut);
    (planned.is_some() || plan.was_there(change)) && !planned.is_some_and(was_planned) && !is_ruled_out
}

/// For an edit: whether the remote value is what the configuration wanted before, or a flap's rendering of that.
fn remote_was_wanted(plan: &NewPlan<'_>, change: &Change, timeline: &Timeline, now: &Difference) -> bool {
    if let Some(then) = timeline.latest().filter(|_| timeline.is_open()).map(|then| &*then.difference) {
        let differs_in_more =
            !now.causes.is_subset(&then.causes) || now.removed.iter().any(|one| !then.removed.contains(one));
        return [then, now].iter().all(|one| one.cause().is_some_and(Cause::is_harmless))
            && then.remote.exact == now.remote.exact
            && differs_in_more;
    }
    match plan.planned(&change.address).filter(|planned| planned.writes(&now.path)) {
        // What looks like an edit after a create may be a value that was unknown then.
        Some(planned) if planned.makes_an_object() && !now.is_literal => match now.path.0.len() {
            1 => planned.wanted.get(now.path.top()) == Some(now.remote.normalized_hash),
            _ => plan.revision.has_other_literals_than(&planned.revision),
        },
        _ => true,
    }
}

/// Unset and empty are the same, unless someone has edited the one into the other.
fn has_same_wanted_value(then: &Difference, now: &Difference) -> bool {
    then.wanted.normalized_hash == now.wanted.normalized_hash
        && (then.wanted.exact == now.wanted.exact || then.inputs == now.inputs)
}

/// The outcome with which the last series ended, unless an edit or a destroy may have ended it.
fn ending(timeline: &Timeline) -> Option<Outcome> {
    let since = timeline.events.rsplit(|event| event.root().is_some()).next()?;
    let first =
        since.iter().find_map(Event::agreed).filter(|one| matches!(one.reason, Reason::Settled | Reason::Vanished));
    first.filter(|_| !since.iter().any(Event::is_absence)).map(|one| one.after)
}

/// Whether the configuration moved away from what the remote side has.
fn looks_edited(plan: &NewPlan<'_>, change: &Change, timeline: &Timeline, now: &Sighting) -> bool {
    let difference = &*now.difference;
    let is_drifted = difference.saved.is_some();
    if now.read.is_some() || difference.is_drift() || (is_drifted && plan.upgrade_of(&change.provider).is_some()) {
        return false;
    }
    // An open timeline gets here only with a new wanted value.
    if change.is_import || timeline.is_open() {
        return true;
    }
    let is_back = timeline
        .latest()
        .is_some_and(|then| then.difference.wanted.normalized_hash == difference.wanted.normalized_hash);
    let may_be_unlisted_drift = !now.lists_drift && (is_back || plan.has_commit_of_last_plan());
    !is_drifted && !may_be_unlisted_drift && may_be_edited(plan, change, difference)
}

/// The arrival of a wanted value that may have changed by itself.
fn new_value(
    plan: &NewPlan<'_>,
    change: &Change,
    timeline: &Timeline,
    then: &Sighting,
    now: &Sighting,
) -> Option<Arrival> {
    let (was, is) = (&then.difference, &now.difference);
    let is_stamp = was.is_plan_time && is.is_plan_time;
    let edit = if is_stamp { Edit::RuledOut } else { now.revision.edit_since(&then.revision) };
    if edit == Edit::Proven
        || was.inputs != is.inputs
        || is.is_literal
        || is.is_echo
        || is.is_unknown()
        || was.is_unknown()
    {
        return None;
    }
    // A data source that has moved behind a local value is an edit made elsewhere.
    if is.source.is_none() && !is_stamp && is.reads.differs_from(&was.reads) {
        return None;
    }
    let mut earlier = timeline.events.iter().rev().filter_map(Event::root).take(timeline.new_values().count() + 1);
    let swings = earlier.any(|one| one.wanted.normalized == is.wanted.normalized_hash);
    let is_by_itself = if swings {
        let is_applied = plan.outcome_at(&change.address, &is.path) == Outcome::Done;
        edit == Edit::RuledOut && is_applied && is.wanted.normalized_hash == was.remote.normalized_hash
    } else {
        // Once the value is known to change by itself, a new commit does not make it an edit.
        edit != Edit::Possible || is.source.is_some() || timeline.new_values().any(|one| !one.arrival.may_be_edit())
    };
    is_by_itself.then_some(Arrival::NewValue { edit, swings })
}

/// Whether an earlier change wanted the same value for the attribute as `change` does.
pub fn was_planned_before(plan: &NewPlan<'_>, planned: &Planned, change: &Change, difference: &Difference) -> bool {
    // A normalized hash does not show an edit from unset to empty.
    let may_be_respelled = difference.remote.normalized_hash == difference.wanted.normalized_hash
        && plan.revision.has_other_literals_than(&planned.revision);
    let name = difference.path.top();
    (planned.wanted.get(name) == change.wanted.get(name) && !may_be_respelled)
        || (planned.action != Action::Update
            && (difference.is_drift() || plan.revision.edit_since(&planned.revision) == Edit::RuledOut))
}

/// For a difference that an earlier change did not show: whether applying it is known to have written this value.
pub fn was_written(plan: &NewPlan<'_>, planned: &Planned, change: &Change, difference: &Difference) -> bool {
    let name = difference.path.top();
    // A normalized hash does not show an edit from unset to empty, and an unknown shows no edit at all.
    let may_hide_an_edit = difference.remote.normalized_hash == difference.wanted.normalized_hash
        || difference.cause() == Some(Cause::NullVsEmpty)
        || difference.may_be_configured_unknown();
    (planned.wanted.get(name) == change.wanted.get(name) || difference.is_drift())
        && !(may_hide_an_edit && plan.revision.has_other_literals_than(&planned.revision))
}

/// The known roots that the resource's last change did not have.
pub fn edited_roots<'c>(plan: &NewPlan<'_>, change: &'c Change) -> Vec<&'c Path> {
    let wanted = |path| plan.planned(&change.address).and_then(|planned| planned.wanted_at(path));
    let is_new = |one: &&'c Difference| !one.is_unknown() && wanted(&one.path) != Some(one.wanted.normalized_hash);
    change.roots().filter(is_new).map(|one| &one.path).collect()
}

/// Whether the wanted value is the one last applied, last seen clean, or saved in the state. Unlike [`arrival`], this
/// asks for proof that there was no edit.
pub fn is_unedited(plan: &NewPlan<'_>, address: &Address, timeline: &Timeline, difference: &Difference) -> bool {
    let (pair, planned) = (Pair::of(difference), plan.planned(address));
    let is_applied = plan.outcome(address) == Outcome::Done;
    let written = timeline.last_write().filter(|one| !one.is_superseded);
    // Another value in the state, with other code, may come from an apply that nobody reported.
    let may_revert = |one: &LastWrite| {
        plan.run.observation.lists_drift
            && !difference.is_drift()
            && !one.has_returned(&pair)
            && !plan.revision.has_literals_of(&one.write.revision)
    };
    // Of the last plan: whether it wanted the same value, and whether that was unedited.
    let before = timeline.last_differed().filter(|_| planned.is_some_and(|one| one.pair_at(&pair.path).is_some()));
    let before = before.map(|one| (one.wanted.exact == pair.wanted, one.is_unedited));
    // A refresh can save the remote value in the state, and an edit can then want that value.
    let is_edit_seen = matches!(before, Some((false, true) | (true, false)))
        || written.as_ref().is_some_and(|one| !one.is_wanted_by(&pair));

    // The values of a clean plan and of a create are not kept, so their inputs are compared instead.
    let is_same = |then: &Revision| plan.revision.has_literals_of(then) && difference.is_literal;
    let has_same_inputs = match (planned, &plan.earlier.last) {
        // The remote side has added something that the same code does not set.
        (Some(planned), _) if is_applied && is_blank(&difference.wanted.value) && difference.source.is_none() => {
            plan.revision.edit_since(&planned.revision) == Edit::RuledOut || is_same(&planned.revision)
        }
        (Some(planned), _) => (is_applied || !planned.writes(&pair.path)) && is_same(&planned.revision),
        (None, last) => last.as_ref().is_some_and(|last| last.inventory.has(address) && is_same(&last.revision)),
    };
    written.as_ref().is_some_and(|one| one.is_wanted_by(&pair) && !may_revert(one))
        || (before == Some((true, true)) && !(is_applied && written.as_ref().is_some_and(may_revert)))
        || (difference.is_drift() && !(is_edit_seen && plan.earlier.reports_applies))
        || has_same_inputs
}
