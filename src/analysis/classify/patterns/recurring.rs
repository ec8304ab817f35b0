//! Applying settles it, but it has come back at least twice with no edit.

use super::spelling_or;
use crate::analysis::classify::track::{FailedRead, Track};
use crate::analysis::vocabulary::Cause;

/// A streak that survives this many applies is perpetual, regardless of earlier streaks.
const NO_LONGER_SETTLES: u32 = 3;

pub fn confirmed(track: &Track) -> Option<Cause> {
    let counters = &track.counters;
    // A fast outside writer restores its value before any clean plan is made.
    let at_once =
        if track.last.difference.is_drift() && !track.last.difference.is_spelling() { counters.survived } else { 0 };
    (counters.returns > 0 && counters.returns + at_once >= 2 && track.streak.survived < NO_LONGER_SETTLES)
        .then(|| cause(track))?
}

pub fn suspected(track: &Track) -> Option<Cause> {
    (track.counters.returns + track.counters.unproven_returns >= 2).then(|| cause(track))?
}

fn cause(track: &Track) -> Option<Cause> {
    let difference = &track.last.difference;
    match track.last.read {
        Some(FailedRead::Gone) if track.streak.already_exists => Some(Cause::ReadFailure),
        Some(FailedRead::Gone) => Some(Cause::ExternalWriter),
        // The resource's attributes have their own tracks.
        Some(_) => None,
        None if difference.is_unknown() || difference.is_withheld() || difference.path.is_whole() => None,
        // No outside writer can put a value in the state.
        None if track.last.lists_drift && difference.saved.is_none() && !track.counters.triggers.is_empty() => None,
        None => Some(spelling_or(track, Cause::ExternalWriter)),
    }
}
