//! Records that a plan does not show a difference that an earlier one did.

use super::new_plan::NewPlan;
use crate::analysis::classify::model::{Agreed, Event, Outcome, Reason, Sighting, Timeline, Triggers, What};
use crate::analysis::finding::{Edit, FailedRead};
use crate::analysis::plan::Address;
use crate::analysis::vocabulary::{Action, Pattern};

pub fn add(plan: &NewPlan<'_>, address: &Address, provider: &str, triggers: &Triggers, timeline: &mut Timeline) {
    let Some(candidate) = &timeline.candidate else { return };
    let (latest, path) = (&candidate.latest, &candidate.latest.difference.path);
    if !plan.covers(address) {
        match timeline.events.last_mut() {
            _ if !plan.run.is_complete() => {}
            Some(Event { what: What::Absent(plans), .. }) => *plans += 1,
            _ => plan.add(timeline, What::Absent(1)),
        }
        return;
    }
    let says_nothing = plan.changes.get(address).is_some_and(|change| {
        change.action != Action::Update
            || (!path.is_whole() && latest.difference.key_prefix.is_none() && change.touches(path))
    });
    if says_nothing {
        return;
    }

    let (mut after, upgrade, was_open) = (Outcome::No, plan.upgrade_of(provider), timeline.is_open());
    let reason = if was_open {
        if latest.read != Some(FailedRead::TriedToDelete) {
            after = plan.outcome_at(address, path);
        }
        let is_perpetual = candidate
            .confirmed()
            .is_some_and(|(found, by)| found.pattern == Pattern::Perpetual && by.moment == latest.moment);
        let may_vanish = upgrade.is_none() && !is_perpetual && !latest.is_part_of_misread;
        match after {
            Outcome::No | Outcome::Unknown if may_vanish && went_back(plan, address, timeline, latest) => {
                Reason::Vanished
            }
            Outcome::No | Outcome::Unknown => Reason::Other,
            _ => Reason::Settled,
        }
    } else if !plan.outcomes.is_empty()
        && !timeline.is_just_disturbed()
        && triggers.of(address, timeline).any(|(at, path)| plan.outcome_at(at, path) == Outcome::Done)
    {
        Reason::Undisturbed
    } else {
        Reason::Other
    };
    match timeline.events.last_mut() {
        Some(Event { what: What::Agreed(last), .. }) if reason == Reason::Other => last.plans += 1,
        _ => plan.add(timeline, What::Agreed(Agreed { plans: 1, after, reason })),
    }
    if let Some(candidate) = timeline.candidate.as_mut().filter(|_| was_open) {
        candidate.evidence.ended_with = upgrade;
    }
}

/// Whether the difference is gone because the values went back, and not because of an edit.
fn went_back(plan: &NewPlan<'_>, address: &Address, timeline: &Timeline, last: &Sighting) -> bool {
    let difference = &last.difference;
    let is_unedited = plan.revision.edit_since(&last.revision) == Edit::RuledOut;
    let drift_has_ended = plan.run.observation.lists_drift
        && !plan.drift.get(address).is_some_and(|drift| drift.touches(&difference.path));
    let was_edited_here =
        timeline.events_since_edit().first().and_then(Event::edited).is_some_and(|one| !one.is_elsewhere);
    match &last.read {
        Some(FailedRead::Gone | FailedRead::TriedToDelete) => true,
        Some(FailedRead::BlankSource(read)) => plan.run.inventory.was_filled(read),
        Some(FailedRead::Blank) => is_unedited || plan.revision.has_commit_of(&last.revision) || drift_has_ended,
        None if plan.earlier.just_applied || difference.is_unknown() || difference.path.is_whole() => false,
        None if difference.is_drift() => drift_has_ended,
        None if timeline.began_as_edit() => is_unedited && !was_edited_here,
        None => is_unedited && difference.saved.is_some(),
    }
}
