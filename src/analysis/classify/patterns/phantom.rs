//! A plan shows the change and a later plan does not, with no apply and no edit between them.

use super::spelling_or;
use crate::analysis::classify::track::Track;
use crate::analysis::plan::value::is_blank;
use crate::analysis::vocabulary::Cause;

/// A resource read as gone or blank confirms the pattern by recovering once.
pub fn confirmed_misread(track: &Track) -> Option<Cause> {
    (is_misread(track) && proven_vanishings(track) > 0).then_some(Cause::ReadFailure)
}

/// Any other difference must vanish twice, because someone may have changed a value and put it back.
pub fn confirmed(track: &Track) -> Option<Cause> {
    let difference = &track.last.difference;
    (proven_vanishings(track) >= 2).then(|| match difference.saved {
        None => spelling_or(track, Cause::VolatileValue),
        Some(_) if difference.only_lacks => spelling_or(track, Cause::ReadFailure),
        Some(_) => spelling_or(track, Cause::ExternalWriter),
    })
}

pub fn suspected(track: &Track) -> Option<Cause> {
    (is_misread(track) && !track.counters.vanishings.is_empty()).then_some(Cause::ReadFailure)
}

fn proven_vanishings(track: &Track) -> usize {
    track.counters.vanishings.iter().filter(|(_, is_proven)| *is_proven).count()
}

/// Only top-level blanks count, because one missing map key is more often a manual change.
fn is_misread(track: &Track) -> bool {
    let difference = &track.last.difference;
    let is_blanked = difference.is_drift() && is_blank(&difference.remote.value) && !difference.is_spelling();
    track.last.read.is_some() || (is_blanked && difference.path.0.len() == 1)
}
