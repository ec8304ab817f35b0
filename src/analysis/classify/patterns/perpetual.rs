//! The change is applied, and the next plan wants it again.

use crate::analysis::classify::track::{FailedRead, Track};
use crate::analysis::observe::Difference;
use crate::analysis::plan::Configured;
use crate::analysis::vocabulary::{Action, Cause};

/// How many plans must repeat a change before it is suspected, in a workspace that reports no applies.
const STOOD_FOR_PLANS: u32 = 3;
/// Common page sizes of list APIs.
const PAGE_SIZES: [usize; 9] = [10, 20, 25, 30, 50, 100, 200, 500, 1000];

pub fn confirmed_inconsistent(track: &Track) -> Option<Cause> {
    (track.is_open && track.streak.inconsistent).then_some(Cause::InconsistentApply)
}

pub fn confirmed(track: &Track) -> Option<Cause> {
    let (streak, difference) = (&track.streak, &track.last.difference);
    if !track.is_open || difference.is_withheld() {
        return None;
    }
    if track.moves.applied && is_volatile(track) {
        return Some(Cause::VolatileValue);
    }
    let is_proven = match track.last.read {
        Some(FailedRead::Gone) => streak.survived > 0 || streak.already_exists,
        Some(_) => false,
        // A printed plan hides so much that an update may look empty, or an unknown look like a root.
        None if difference.path.is_whole() || difference.is_unknown() && difference.inputs.is_none() => {
            streak.survived >= 2 || (streak.survived == 1 && !streak.began_as_edit)
        }
        // A failed apply does not count: a refused edit, such as `1.3` to `1.30`, can look like another spelling.
        None if difference.is_spelling() || difference.is_unknown() => {
            streak.survived > 0 || streak.after_create || (streak.likely_survived > 0 && !streak.began_as_edit)
        }
        // One apply followed by a third value from outside is one-off drift.
        None => {
            streak.survived >= 2
                || (streak.remote_after_apply.is_some()
                    && (streak.survived > 0 || (streak.likely_survived >= 2 && !streak.began_as_edit)))
        }
    };
    is_proven.then(|| cause(track))
}

pub fn suspected(track: &Track, reports_applies: bool) -> Option<Cause> {
    let (streak, difference) = (&track.streak, &track.last.difference);
    if !track.is_open || track.last.read.is_some() {
        return None;
    }
    if (is_volatile(track) || track.moves.unapplied >= 2 || track.moves.unseen >= 3)
        && !difference.follows_other_state()
    {
        return Some(Cause::VolatileValue);
    }
    let is_known_edit = streak.began_as_edit && reports_applies;
    // A value that changed by itself after a clean plan is drift, until it seems to have survived an apply.
    let is_known_drift =
        track.came_after_clean_plan && difference.saved.is_some() && streak.survived + streak.likely_survived == 0;
    let is_suspect = (difference.is_spelling() && !is_known_edit && !difference.is_withheld())
        || (!reports_applies && streak.plans >= STOOD_FOR_PLANS && !is_known_drift)
        || (difference.is_withheld() && streak.survived >= 2);
    is_suspect.then(|| match cause(track) {
        // `NotPersisted` needs evidence that the value was applied.
        Cause::NotPersisted if streak.began_as_edit && streak.survived == 0 => Cause::Unexplained,
        cause => cause,
    })
}

/// Whether the value is new in each plan with no edit. A data source may legitimately change twice.
fn is_volatile(track: &Track) -> bool {
    let (moves, difference) = (&track.moves, &track.last.difference);
    let needed = if difference.source.is_some() && moves.unapplied == 0 { 3 } else { 2 };
    // A data source's values do not depend on the commit.
    let outruns_applies = difference.source.is_some() && moves.unapplied >= 2 && moves.wanted.len() >= 4;
    (moves.proven >= needed || outruns_applies) && !difference.follows_other_state()
}

fn cause(track: &Track) -> Cause {
    let (streak, difference) = (&track.streak, &track.last.difference);
    let keeps_moving = streak.moved_alone
        || ((difference.saved.is_some() || !track.last.lists_drift)
            && track.counters.remotes.len() > 1
            && streak.remote_after_apply.is_none());
    match difference.cause() {
        _ if track.last.read.is_some() => Cause::ReadFailure,
        _ if difference.path.is_whole() => Cause::Unexplained,
        None if is_configured(track) => Cause::VolatileValue,
        None => Cause::AlwaysUnknown,
        Some(cause) if cause.is_spelling() => cause,
        // Triggers exist only in the state, so no remote side can have changed them.
        Some(_) if difference.path.is_trigger() => Cause::VolatileValue,
        Some(Cause::ServerDefault) if is_added_from_outside(track) => Cause::ExternalWriter,
        Some(_) if keeps_moving && streak.remote_after_apply != Some(difference.remote.normalized_hash) => {
            Cause::ExternalWriter
        }
        Some(Cause::NotPersisted) if is_first_page(difference) => Cause::ReadFailure,
        Some(cause) => cause,
    }
}

/// A server adds its default on every write. An addition listed as drift comes from an outside writer if it was once
/// absent, or if it differs from what the write left.
fn is_added_from_outside(track: &Track) -> bool {
    let difference = &track.last.difference;
    let is_on_top = !difference.is_drift()
        || track.counters.usual_remote.is_some_and(|usual| usual != difference.remote.normalized_hash);
    difference.saved.is_some() && (track.came_after_clean_plan || is_on_top || difference.key_prefix.is_some())
}

fn is_configured(track: &Track) -> bool {
    match track.last.difference.configured {
        Configured::Yes => true,
        Configured::No => false,
        // An expression leaves a value in the state, and rarely the same value twice.
        Configured::Maybe => {
            let is_steady =
                track.streak.survived > 0 && track.counters.remotes.len() == 1 && !track.streak.began_as_edit;
            !track.last.difference.remote.value.is_null() && (track.last.action == Action::Replace || !is_steady)
        }
    }
}

fn is_first_page(difference: &Difference) -> bool {
    difference.only_lacks && difference.remote.value.as_array().is_some_and(|items| PAGE_SIZES.contains(&items.len()))
}
