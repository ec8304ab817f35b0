//! The rules that confirm or suspect a pattern. Those of `perpetual` have a file of their own.

use super::{perpetual, rivals};
use crate::analysis::classify::model::{Arrival, Diagnosis, Event, Failure, Outcome, Reason, Subject, Triggers, What};
use crate::analysis::classify::record::added_keys;
use crate::analysis::conventions;
use crate::analysis::finding::FailedRead;
use crate::analysis::plan::value::is_blank;
use crate::analysis::vocabulary::{Cause, Confidence, Pattern};

/// A difference that outlasts this many applies in a row is perpetual, whatever it did before.
const NO_LONGER_SETTLES: usize = 3;

/// The first that fits wins, so the rules that explain more come first.
pub fn confirmed(subject: &Subject<'_>) -> Option<Diagnosis> {
    let found =
        |pattern, rule: fn(&Subject<'_>) -> Option<Cause>| rule(subject).map(|cause| Diagnosis { pattern, cause });
    may_flap(subject).then_some(())?;
    found(Pattern::Oscillating, oscillating)
        .or_else(|| found(Pattern::Phantom, phantom_misread))
        .or_else(|| found(Pattern::Perpetual, perpetual::inconsistent))
        .or_else(|| found(Pattern::SideEffect, side_effect))
        .or_else(|| found(Pattern::Recurring, recurring))
        .or_else(|| found(Pattern::Perpetual, perpetual::confirmed))
        .or_else(|| found(Pattern::Phantom, phantom))
}

pub fn suspected(subject: &Subject<'_>, reports_applies: bool) -> Option<Diagnosis> {
    may_flap(subject).then_some(())?;
    let timeline = subject.timeline;
    let may_have_returned = timeline.returns(Outcome::Unknown..=Outcome::Perhaps) > 0;
    let (pattern, cause) = if subject.candidate.rival.is_some() {
        (Pattern::Oscillating, Cause::CompetingOwner)
    } else if is_repaired(subject) && may_have_returned && follows_a_trigger_again(subject) {
        (Pattern::SideEffect, Cause::InconsistentApply)
    } else if is_misread(subject) && timeline.times_vanished(Outcome::Unknown) > 0 {
        (Pattern::Phantom, Cause::ReadFailure)
    } else if let Some(cause) = (timeline.returns(Outcome::Unknown..) >= 2).then(|| recurring_cause(subject)).flatten()
    {
        (Pattern::Recurring, cause)
    } else {
        (Pattern::Perpetual, perpetual::suspected(subject, reports_applies)?)
    };
    Some(Diagnosis { pattern, cause })
}

/// A key prefix needs several different sets of keys. A resource that expires by design is meant to be made again.
fn may_flap(subject: &Subject<'_>) -> bool {
    match subject.place.key_prefix {
        Some(_) => subject.timeline.remotes().len() >= added_keys::NEEDED,
        None => {
            subject.candidate.latest.read != Some(FailedRead::Gone)
                || !conventions::expires(subject.address.resource_type())
        }
    }
}

/// The spelling cause that the values show, or else `circumstance`.
fn spelling_or(subject: &Subject<'_>, circumstance: Cause) -> Cause {
    subject.difference().cause().filter(|cause| cause.is_spelling()).unwrap_or(circumstance)
}

/// Applies take turns: one undoes what the one before did.
fn oscillating(subject: &Subject<'_>) -> Option<Cause> {
    let has_rival = subject.candidate.rival.as_ref().is_some_and(|rival| rival.1 == Confidence::Confirmed);
    if has_rival && rivals::can_be_contested(subject) {
        return Some(Cause::CompetingOwner);
    }
    // A to B to A, with no edit: the value is computed from what the last apply left.
    let swings =
        subject.timeline.new_values().filter(|one| matches!(one.arrival, Arrival::NewValue { swings: true, .. }));
    (swings.count() >= 2 && !subject.difference().may_be_published()).then_some(Cause::VolatileValue)
}

/// A resource that was read as gone or blank is a phantom once it has recovered with no apply.
fn phantom_misread(subject: &Subject<'_>) -> Option<Cause> {
    (is_misread(subject) && subject.timeline.times_vanished(Outcome::No) > 0).then_some(Cause::ReadFailure)
}

/// Any other difference must vanish twice, because someone may have changed a value and put it back.
fn phantom(subject: &Subject<'_>) -> Option<Cause> {
    let difference = subject.difference();
    let is_switched_elsewhere = difference.saved.is_none() && difference.may_be_published();
    (subject.timeline.times_vanished(Outcome::No) >= 2 && !is_switched_elsewhere).then(|| match difference.saved {
        None => spelling_or(subject, Cause::VolatileValue),
        Some(_) if difference.only_lacks => spelling_or(subject, Cause::ReadFailure),
        Some(_) => spelling_or(subject, Cause::ExternalWriter),
    })
}

/// Only top-level blanks count, because one missing map key is more often a manual change.
fn is_misread(subject: &Subject<'_>) -> bool {
    let difference = subject.difference();
    let is_blanked = difference.is_drift() && is_blank(&difference.remote.value) && !difference.is_spelling();
    let is_elsewhere = || conventions::lives_on_runner(subject.address.resource_type());
    (subject.candidate.latest.read.is_some() && !is_elsewhere()) || (is_blanked && difference.path.0.len() == 1)
}

/// Applying settles it, but it has come back at least twice with no edit.
fn recurring(subject: &Subject<'_>) -> Option<Cause> {
    let (timeline, difference) = (subject.timeline, subject.difference());
    let (returns, survived) = (
        timeline.returns(Outcome::Likely..),
        timeline.differences_since_edit().filter(|one| one.survived(Outcome::Done)).count(),
    );
    // A fast outside writer restores its value before any clean plan is made.
    let at_once = if difference.is_drift() && !difference.is_spelling() { survived } else { 0 };
    let in_a_row = if difference.is_spelling() { survived } else { timeline.survived(Outcome::Done) };
    (returns > 0 && returns + at_once >= 2 && in_a_row < NO_LONGER_SETTLES).then(|| recurring_cause(subject))?
}

fn recurring_cause(subject: &Subject<'_>) -> Option<Cause> {
    let difference = subject.difference();
    match subject.candidate.latest.read {
        Some(FailedRead::Gone) if subject.timeline.has_failed_as(Failure::AlreadyExists) => Some(Cause::ReadFailure),
        Some(FailedRead::Gone) => Some(Cause::ExternalWriter),
        // The resource's attributes have their own timelines.
        Some(_) => None,
        None if difference.is_unknown() || difference.is_withheld() || difference.path.is_whole() => None,
        // No outside writer can put a value in the state.
        None if was_saved(subject) && subject.triggers().next().is_some() => None,
        None => Some(spelling_or(subject, Cause::ExternalWriter)),
    }
}

/// An apply of something else disturbed this attribute, and the next apply repairs it.
fn side_effect(subject: &Subject<'_>) -> Option<Cause> {
    let timeline = subject.timeline;
    let is_reported = timeline.events_since_edit().iter().any(|event| matches!(event.what, What::Disturbed));
    // Only an apply can correct a wrong value in the state, so no report is needed.
    let has_returned = timeline.returns(Outcome::Likely..) > 0 || was_saved(subject);
    (is_repaired(subject) && (is_reported || (has_returned && follows_a_trigger_again(subject))))
        .then_some(Cause::InconsistentApply)
}

fn is_repaired(subject: &Subject<'_>) -> bool {
    subject.timeline.survived(Outcome::Done) == 0 && !subject.timeline.began_as_edit()
}

/// Without drift, the apply itself saved the wrong value.
fn was_saved(subject: &Subject<'_>) -> bool {
    let latest = &subject.candidate.latest;
    latest.lists_drift && latest.difference.saved.is_none() && latest.read.is_none()
}

fn follows_a_trigger_again(subject: &Subject<'_>) -> bool {
    let (timeline, difference, events) = (subject.timeline, subject.difference(), subject.timeline.events_since_edit());
    // Drift could come from an outside writer that happens to run between deployments, so the remote value must be the
    // same every time.
    let was_undisturbed = events.iter().filter_map(Event::agreed).any(|one| one.reason == Reason::Undisturbed);
    let is_alike = || was_saved(subject) || (timeline.remotes().len() == 1 && !was_undisturbed);
    let is_damage = || match difference.path.is_whole() {
        true => subject.candidate.latest.read == Some(FailedRead::Gone) && timeline.times_vanished(Outcome::No) == 0,
        false => !difference.is_unknown() && !difference.is_withheld(),
    };
    events.iter().filter(|event| Triggers::are_noted_for(event)).count() >= 2
        && is_alike()
        && is_damage()
        && subject.triggers().next().is_some()
}
