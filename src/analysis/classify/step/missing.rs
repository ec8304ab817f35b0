//! Updates the tracks whose difference a plan does not show.

use super::Step;
use crate::analysis::classify::planned::Applied;
use crate::analysis::classify::revision::Edit;
use crate::analysis::classify::track::{FailedRead, Track};
use crate::analysis::compare;
use crate::analysis::observe::Change;
use crate::analysis::plan::Address;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::Action;

impl Step<'_> {
    pub fn miss(&self, address: &Address, track: &mut Track) {
        let (run, change) = (self.run, self.changes.get(address));
        // A printed plan may have lost its `Refreshing state` lines, and then lists only changes.
        let is_listed =
            run.inventory.has(address) || (run.observation.printed && run.is_complete() && change.is_none());
        if !is_listed {
            if run.is_complete() && change.is_none() {
                (track.is_open, track.has_stopped) = (false, true);
                track.quiet_plans += 1;
                track.absent_plans += 1;
            }
            return;
        }
        track.absent_plans = 0;
        let is_unsaid = |change: &&Change| {
            matches!(change.action, Action::Replace | Action::Delete | Action::Forget)
                || (!track.path().is_whole()
                    && track.last.difference.key_prefix.is_none()
                    && change.touches(track.path()))
        };
        if change.is_some_and(is_unsaid) {
            return;
        }
        if track.is_open {
            let upgrade = self.upgrade_of(&track.provider);
            let applied = self.applied_before_clean(address, track);
            track.clear(run.moment, applied, upgrade.is_none() && self.went_back(address, track));
            track.evidence.ended_with = upgrade;
        } else if !std::mem::take(&mut track.counters.just_disturbed)
            && track.counters.triggers.iter().any(|(at, path)| self.applied(at, path) == Applied::Done)
        {
            track.counters.harmless_triggers += 1;
        }
        // An undetected `-refresh=false` looks like a clean plan, so require two unless the mode was reported.
        track.quiet(run.moment, self.history.plans, if run.context.mode.is_some() { 1 } else { 2 });
    }

    fn applied_before_clean(&self, address: &Address, track: &Track) -> Applied {
        let applied = self.applied(address, track.path());
        // A re-created object would have a new id.
        let id = track.identity.id.as_deref().filter(|id| compare::is_generated_id(id));
        let is_same_object = track.last.action != Action::Update
            && id.is_some_and(|id| self.run.inventory.id(address) == Some(Digest::of_text(id)));
        let could_not_be_applied = track.last.read == Some(FailedRead::TriedToDelete);
        if could_not_be_applied || (is_same_object && applied != Applied::Done) { Applied::No } else { applied }
    }

    /// Whether the difference disappeared because the values reverted, rather than because of an edit.
    fn went_back(&self, address: &Address, track: &Track) -> bool {
        let last = &track.last;
        let is_unedited = self.revision.edit_since(&last.revision) == Edit::RuledOut;
        let still_drifts = self.drift.get(address).is_some_and(|drift| drift.touches(track.path()));
        match &last.read {
            Some(FailedRead::Gone | FailedRead::TriedToDelete) => true,
            Some(FailedRead::BlankSource(read)) => self.run.inventory.was_filled(read),
            Some(FailedRead::Blank) => {
                is_unedited
                    || self.revision.has_commit_of(&last.revision)
                    || (self.run.observation.lists_drift && !still_drifts)
            }
            None if self.history.just_applied || last.difference.is_unknown() || last.difference.path.is_whole() => {
                false
            }
            None if last.difference.is_drift() => self.run.observation.lists_drift && !still_drifts,
            None => is_unedited && track.streak.began_unedited,
        }
    }
}
