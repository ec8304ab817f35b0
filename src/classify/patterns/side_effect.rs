//! An apply of something else disturbed this attribute; the next apply repairs it.

use crate::classify::track::Track;
use crate::vocabulary::Cause;

pub fn confirmed(track: &Track) -> Option<Cause> {
    let (tally, last) = (&track.tally, &track.last);
    // Without drift, the apply itself saved the wrong value. With drift it could be an outside
    // writer that happens to run between deployments, so the damage must be the same every time.
    let was_saved = last.lists_drift && last.difference.saved.is_none();
    let is_alike = was_saved || (tally.remotes.len() == 1 && tally.spared == 0);
    // Only an apply puts right what was saved wrong, so that needs no report.
    let has_returned = tally.returns > 0 || was_saved;
    let happened_twice = tally.appearances >= 2 && has_returned && !tally.triggers.is_empty() && is_alike;
    let is_attribute =
        !last.difference.path.is_whole() && !last.difference.is_unknown() && !last.difference.is_withheld();
    let is_repaired = track.streak.survived == 0;
    (is_repaired && !track.streak.began_as_edit && (tally.reported_disturbed || (happened_twice && is_attribute)))
        .then_some(Cause::InconsistentApply)
}
