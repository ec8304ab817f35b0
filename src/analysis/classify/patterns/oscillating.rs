//! Applies take turns: one undoes what the one before did.

use crate::analysis::classify::rivalry::can_be_contested;
use crate::analysis::classify::track::Track;
use crate::analysis::vocabulary::{Cause, Confidence};

pub fn confirmed(track: &Track) -> Option<Cause> {
    let has_rival = track.rivalry.as_ref().is_some_and(|rivalry| rivalry.confidence == Confidence::Confirmed);
    if has_rival && can_be_contested(track) {
        return Some(Cause::CompetingOwner);
    }
    // A to B to A, with no edit: the value is computed from what the last apply left.
    (track.moves.swings >= 2 && !track.last.difference.follows_other_state()).then_some(Cause::VolatileValue)
}

pub fn suspected(track: &Track) -> Option<Cause> {
    track.rivalry.as_ref().map(|_| Cause::CompetingOwner)
}
