//! The change is applied, and the next plan wants it again.

use crate::analysis::classify::model::{Arrival, Differed, Event, Failure, Movement, Outcome, Saved, Subject};
use crate::analysis::conventions;
use crate::analysis::finding::{Edit, FailedRead};
use crate::analysis::plan::Configured;
use crate::analysis::vocabulary::{Action, Cause};

/// How many plans must repeat a change before it is suspected, in a workspace that reports no applies.
const STOOD_FOR_PLANS: u32 = 3;

/// Terraform's own error says that the apply left another value.
pub fn inconsistent(subject: &Subject<'_>) -> Option<Cause> {
    (subject.timeline.is_open() && subject.timeline.has_failed_as(Failure::Inconsistent))
        .then_some(Cause::InconsistentApply)
}

pub fn confirmed(subject: &Subject<'_>) -> Option<Cause> {
    let (timeline, difference) = (subject.timeline, subject.difference());
    if !timeline.is_open() || difference.is_withheld() {
        return None;
    }
    if timeline.new_values().any(|one| one.after == Outcome::Done) && volatility(subject) == Some(Volatility::Proven) {
        return Some(Cause::VolatileValue);
    }
    let (survived, is_edit) = (timeline.survived(Outcome::Done), timeline.began_as_edit());
    let likely_survived = if is_edit { 0 } else { timeline.survived(Outcome::Likely) };
    // Drift back to the value that an edit replaced may be someone undoing it by hand.
    let is_replaced_value = |first: &Differed| {
        first.arrival != Arrival::Created
            && first.saved == Saved::Remote
            && first.remote.exact == difference.remote.exact
    };
    let may_be_undone = difference.saved.is_some()
        && !difference.is_unknown()
        && is_edit
        && timeline.series().next().is_some_and(is_replaced_value);
    let is_proven = match subject.candidate.latest.read {
        None if may_be_undone => survived >= 2,
        Some(FailedRead::Gone) => survived > 0 || timeline.has_failed_as(Failure::AlreadyExists),
        Some(_) => false,
        // A printed plan hides so much that an update may look empty, or an unknown look like a root.
        None if difference.path.is_whole() || (difference.is_unknown() && difference.inputs.is_none()) => {
            survived > usize::from(is_edit)
        }
        // A failed apply does not count: a refused edit, such as `1.3` to `1.30`, can look like another spelling.
        None if difference.is_spelling() || difference.is_unknown() => {
            survived + likely_survived > 0 || timeline.arrival() == Some(Arrival::Created)
        }
        // One apply followed by a third value from outside is one-off drift.
        None => survived >= 2 || (timeline.kept_by_apply().is_some() && (survived > 0 || likely_survived >= 2)),
    };
    is_proven.then(|| cause(subject))
}

pub fn suspected(subject: &Subject<'_>, reports_applies: bool) -> Option<Cause> {
    let (timeline, difference) = (subject.timeline, subject.difference());
    if !timeline.is_open() || subject.candidate.latest.read.is_some() {
        return None;
    }
    if volatility(subject).is_some() {
        return Some(Cause::VolatileValue);
    }
    let (survived, is_edit) = (timeline.survived(Outcome::Done), timeline.began_as_edit());
    // A value that changed by itself after a clean plan is drift, until it seems to have outlasted an apply.
    let is_known_drift = timeline.came_after_clean_plan()
        && difference.saved.is_some()
        && survived + timeline.survived(Outcome::Likely) == 0;
    let has_stood = timeline.series().map(|one| one.plans).sum::<u32>() >= STOOD_FOR_PLANS;
    let is_suspect = (difference.is_spelling() && !(is_edit && reports_applies) && !difference.is_withheld())
        || (!reports_applies && has_stood && !is_known_drift)
        || (difference.is_withheld() && survived >= 2);
    is_suspect.then(|| match cause(subject) {
        // `NotPersisted` needs evidence that the value was applied.
        Cause::NotPersisted if is_edit && survived == 0 => Cause::Unexplained,
        cause => cause,
    })
}

#[derive(PartialEq)]
enum Volatility {
    Suspected,
    Proven,
}

/// Whether the wanted value is new in plan after plan with no edit.
fn volatility(subject: &Subject<'_>) -> Option<Volatility> {
    let difference = subject.difference();
    let moves = Vec::from_iter(subject.timeline.new_values().map_while(|one| match one.arrival {
        Arrival::NewValue { edit, swings: false } => Some((edit, one.after)),
        _ => None,
    }));
    let count = |edit| moves.iter().filter(|one| one.0 == edit).count();
    let has_source = difference.source.is_some();
    let unapplied =
        moves.iter().filter(|(edit, after)| (*edit != Edit::Possible || has_source) && *after != Outcome::Done).count();
    // Releases that are applied one after another look the same, but a published value stands still at times.
    let stands_still = |event: &Event| {
        event.agreed().is_some() || event.root().is_some_and(|one| one.plans > 1 || one.arrival == Arrival::Again)
    };
    let may_be_releases =
        difference.may_be_published() && (unapplied < 2 || subject.timeline.events.iter().any(stands_still));
    if may_be_releases || difference.source_type().is_some_and(|name| conventions::publishes_releases(&name)) {
        None
    } else if count(Edit::RuledOut) >= 2 || (has_source && unapplied >= 2 && moves.len() >= 4) {
        Some(Volatility::Proven)
    } else {
        (unapplied >= 2 || count(Edit::Unlikely) >= 3).then_some(Volatility::Suspected)
    }
}

fn cause(subject: &Subject<'_>) -> Cause {
    let (timeline, latest, difference) = (subject.timeline, &subject.candidate.latest, subject.difference());
    let keeps_moving = || {
        let kept = timeline.kept_by_apply().map(|one| one.remote.normalized);
        let moved_alone = timeline
            .series()
            .any(|one| one.survived(Outcome::No) && one.is_drifted() && one.movement != Movement::Stayed);
        let may_be_drift = difference.saved.is_some() || !latest.lists_drift;
        kept != Some(difference.remote.normalized_hash)
            && (moved_alone || (may_be_drift && kept.is_none() && timeline.remotes().len() > 1))
    };
    let is_first_page = || {
        let length = difference.remote.value.as_array().map(Vec::len);
        difference.only_lacks && length.is_some_and(conventions::is_page_size)
    };
    match difference.cause() {
        _ if timeline.has_failed_as(Failure::AlreadyExists) && latest.read.is_some() => Cause::ReadFailure,
        // Each create succeeded, so the object really was gone.
        _ if latest.read.is_some() => Cause::ExternalWriter,
        _ if difference.path.is_whole() => Cause::Unexplained,
        None if is_configured(subject) => Cause::VolatileValue,
        None => Cause::AlwaysUnknown,
        Some(cause) if cause.is_spelling() => cause,
        // Triggers exist only in the state, so no remote side can have changed them.
        Some(_) if difference.path.is_trigger() => Cause::VolatileValue,
        Some(Cause::ServerDefault) if is_added_from_outside(subject) => Cause::ExternalWriter,
        Some(_) if keeps_moving() => Cause::ExternalWriter,
        Some(Cause::NotPersisted) if is_first_page() => Cause::ReadFailure,
        Some(cause) => cause,
    }
}

/// A server adds its default on every write. An addition listed as drift comes from an outside writer if it was once
/// absent, or if it differs from what the write left.
fn is_added_from_outside(subject: &Subject<'_>) -> bool {
    let (timeline, difference) = (subject.timeline, subject.difference());
    let is_on_top = !difference.is_drift()
        || timeline.usual_remote().is_some_and(|usual| usual != difference.remote.normalized_hash);
    difference.saved.is_some() && (timeline.came_after_clean_plan() || is_on_top || difference.key_prefix.is_some())
}

/// Whether an unknown comes from an expression, and not from the provider.
fn is_configured(subject: &Subject<'_>) -> bool {
    let (timeline, difference) = (subject.timeline, subject.difference());
    match difference.configured {
        Configured::Yes => true,
        Configured::No => false,
        // An expression leaves a value in the state, and rarely the same value twice.
        Configured::Maybe => {
            let is_steady =
                timeline.survived(Outcome::Done) > 0 && timeline.remotes().len() == 1 && !timeline.began_as_edit();
            !difference.remote.value.is_null() && (subject.candidate.latest.action == Action::Replace || !is_steady)
        }
    }
}
