//! An apply of something else disturbed this attribute; the next apply repairs it.

use crate::analysis::classify::track::{FailedRead, Track};
use crate::analysis::vocabulary::Cause;

pub fn confirmed(track: &Track) -> Option<Cause> {
    // Only an apply can correct a wrong value in the state, so no apply report is needed.
    let has_returned = track.counters.returns > 0 || was_saved(track);
    (is_repaired(track) && (track.counters.reported_disturbed || (has_returned && follows_a_trigger_again(track))))
        .then_some(Cause::InconsistentApply)
}

pub fn suspected(track: &Track) -> Option<Cause> {
    (is_repaired(track) && track.counters.unproven_returns > 0 && follows_a_trigger_again(track))
        .then_some(Cause::InconsistentApply)
}

fn is_repaired(track: &Track) -> bool {
    track.streak.survived == 0 && !track.streak.began_as_edit
}

/// Without drift, the apply itself saved the wrong value.
fn was_saved(track: &Track) -> bool {
    track.last.lists_drift && track.last.difference.saved.is_none() && track.last.read.is_none()
}

fn follows_a_trigger_again(track: &Track) -> bool {
    let (counters, difference) = (&track.counters, &track.last.difference);
    // Drift could come from an outside writer that happens to run between deployments, so the remote value must be the
    // same every time.
    let is_alike = was_saved(track) || (counters.remotes.len() == 1 && counters.harmless_triggers == 0);
    let is_damage = if difference.path.is_whole() {
        track.last.read == Some(FailedRead::Gone) && counters.vanishings.iter().all(|(_, is_proven)| !is_proven)
    } else {
        !difference.is_unknown() && !difference.is_withheld()
    };
    counters.triggered >= 2 && !counters.triggers.is_empty() && is_alike && is_damage
}
