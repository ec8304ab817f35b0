//! A drift that has begun, and the rules for when it ends.

use serde::{Deserialize, Serialize};

use super::refresh::{DriftedValue, Refresh, Writes};
use super::{DriftEnd, Routine};
use crate::analysis::classify::model::{Apply, Outcome};
use crate::analysis::classify::record::NewPlan;
use crate::analysis::finding::Moment;
use crate::analysis::plan::{Path, PathIndex};
use crate::analysis::vocabulary::{ApplyStatus, Mode};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenDrift {
    pub key: i64,
    pub began: Moment,
    /// The values that the remote side still has.
    pub values: PathIndex<DriftedValue>,
    pub routine: Option<Routine>,
    /// A printed plan hides parts of values, so its digests differ from those of the same values in JSON.
    pub is_printed: bool,
    /// Whether the next apply would undo it. `None` until a plan shows that.
    pub reverts: Option<bool>,
    /// An apply saved the value in the state, so plans show it only as a change.
    pub is_in_state: bool,
    /// It has ended as adopted. Plans go on listing it until an apply, and it must not begin again.
    pub is_adopted: bool,
}

impl OpenDrift {
    /// The paths that decide when it ends: those that do not flap, if it has any.
    fn leading(&self) -> impl Iterator<Item = &Path> {
        let is_all_flaps = self.values.iter().all(|(_, value)| value.is_flap);
        self.values.iter().filter(move |(_, value)| is_all_flaps || !value.is_flap).map(|(path, _)| path)
    }

    pub fn would_be_reverted(&self, refresh: &Refresh<'_>) -> Option<bool> {
        self.leading().filter_map(|path| refresh.reverts(path)).max()
    }

    /// Returns how it ended, if the plan no longer shows it.
    pub fn follow(&mut self, plan: &NewPlan<'_>, refresh: &Refresh<'_>) -> Option<DriftEnd> {
        let (run, address) = (plan.run, refresh.address);
        let is_listed = refresh.listed.iter().next().is_some();
        let sees_all = !run.observation.errored && run.mode() != Mode::Targeted;
        let is_refreshed = is_listed || sees_all || run.inventory.has(address);
        // A printed plan omits most drift, and so shows only the drift that it would undo.
        let lists_all = run.observation.lists_drift || run.mode() == Mode::RefreshOnly;
        let would_show = is_listed || lists_all || self.is_printed || self.reverts == Some(true);
        if !is_refreshed || !would_show || (self.is_in_state && !is_listed && !run.mode().compares()) {
            return None;
        }

        let is_comparable = self.is_printed == run.observation.printed;
        let (mut real_has_left, mut has_other_value, mut has_other_real_value) = (false, false, false);
        self.values.retain(|path, value| {
            let mut listed = refresh.listed.overlapping(path).peekable();
            let other = listed.peek().map(|(_, now)| *now);
            let is_same = |(own, now): &&(Path, DriftedValue)| {
                if is_comparable {
                    own == path && now.remote == value.remote
                } else {
                    own.is_whole() == path.is_whole()
                }
            };
            let stands = match listed.find(is_same) {
                Some((_, now)) => {
                    value.is_flap = now.is_flap;
                    true
                }
                None if is_comparable => other.is_none() && refresh.writes.replace(path, value.remote),
                None => other.is_none() && refresh.writes.reach(path),
            };
            real_has_left |= !stands && !value.is_flap;
            has_other_value |= !stands && other.is_some();
            has_other_real_value |= !stands && other.is_some_and(|now| !now.is_flap);
            stands
        });
        if self.values.iter().any(|(_, value)| !value.is_flap || !real_has_left) {
            self.is_in_state = run.observation.lists_drift && !self.leading().any(|path| refresh.listed.overlaps(path));
            return None;
        }
        let was_applied = matches!(plan.outcome(address), Outcome::Likely | Outcome::Done);
        Some(match self.reverts {
            _ if has_other_real_value || (has_other_value && !real_has_left) => DriftEnd::Superseded,
            Some(true) if was_applied => DriftEnd::Repaired,
            // The state holds the drifted value, so a change back on the remote side would be listed as drift.
            _ if self.is_in_state => DriftEnd::Adopted,
            _ => DriftEnd::Gone,
        })
    }

    /// Returns how it ended, if the apply ended it. `is_done` is whether the resource's change, if any, succeeded.
    pub fn applied(&self, apply: &Apply<'_>, is_in_plan: bool, writes: &Writes, is_done: bool) -> Option<DriftEnd> {
        let plan = apply.of;
        if plan.moment < self.began {
            return None;
        }
        if self.leading().any(|path| writes.reach(path)) {
            return is_done.then_some(DriftEnd::Repaired);
        }
        let is_saved = (apply.status == ApplyStatus::Ok || is_done)
            && plan.mode() != Mode::NoRefresh
            && (plan.mode() != Mode::Targeted || is_in_plan);
        // After a refresh-only apply, the configuration still wants the old value.
        (is_saved && (self.reverts != Some(true) || plan.mode() == Mode::Destroy)).then_some(DriftEnd::Adopted)
    }
}
