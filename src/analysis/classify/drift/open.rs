//! A drift that has begun, and the rules for when it ends.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::refresh::{DriftedValue, Refresh, Writes};
use super::{DriftEnd, DriftEvent, Routine};
use crate::analysis::classify::model::{Apply, Outcome};
use crate::analysis::classify::record::NewPlan;
use crate::analysis::finding::{Edit, Moment};
use crate::analysis::observe::{Drift, DriftedAttribute};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Path, PathIndex};
use crate::analysis::vocabulary::{ApplyStatus, Mode, Severity};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenDrift {
    pub key: i64,
    began: Moment,
    /// The values that the remote side still has.
    pub values: PathIndex<DriftedValue>,
    pub routine: Option<Routine>,
    pub is_high: bool,
    /// Whether the next apply would undo it. `None` until a plan shows that.
    pub reverts: Option<bool>,
    /// A short digest of all its object's remote values in the last plan that had them, and of the saved ones then.
    pub object: Option<u32>,
    saved_object: u32,
    /// A printed plan hides parts of values, so its digests differ from those of the same values in JSON.
    is_printed: bool,
    /// A plan has left it alone, so a later one that does so again shows no edit of the code.
    was_left_alone: bool,
    /// It is neither routine nor a flap, or it is of high severity. Only then is it followed once it is saved.
    may_matter: bool,
    /// An apply saved the value in the state, so plans no longer list it as drift.
    is_in_state: bool,
    /// [`DriftEnd::Adopted`] or [`DriftEnd::Saved`], once it has ended in that way.
    ending: Option<DriftEnd>,
}

impl OpenDrift {
    pub fn begin(what: &Drift, routine: Option<Routine>, plan: &NewPlan<'_>, refresh: &Refresh<'_>) -> Self {
        let paths: BTreeSet<_> = what.attributes.iter().map(|one| &one.path).collect();
        let first = paths.first().map(ToString::to_string).unwrap_or_default();
        let values: PathIndex<_> =
            refresh.listed.iter().filter(|(path, _)| what.gone || paths.contains(path)).cloned().collect();
        let is_high = what.attributes.iter().any(|one| one.impact.severity() == Severity::High);
        let may_matter = routine.is_none() && (is_high || values.iter().any(|(_, value)| !value.is_flap));
        let mut drift = Self {
            key: Digest::of_text(&format!("{} {} {first}", plan.run.moment.run, what.address)).0.cast_signed(),
            began: plan.run.moment,
            values,
            routine,
            is_high,
            reverts: None,
            object: (!what.gone).then_some(what.digests[1]),
            saved_object: what.digests[0],
            is_printed: plan.run.observation.printed,
            was_left_alone: false,
            may_matter,
            is_in_state: false,
            ending: None,
        };
        drift.look_ahead(refresh);
        drift
    }

    /// The items of its lists that Terraform's own applies added.
    pub fn own_items(&self) -> impl Iterator<Item = Digest> {
        let is_own = self.routine == Some(Routine::LastApply);
        self.values
            .iter()
            .flat_map(move |(_, value)| value.gained.iter().filter(move |_| is_own).chain(&value.own))
            .copied()
    }

    pub fn is_adopted(&self) -> bool {
        self.ending == Some(DriftEnd::Adopted)
    }

    /// No plan shows it any more, although the remote side still has the value.
    pub fn is_saved(&self) -> bool {
        self.is_in_state && self.ending.is_some()
    }

    /// Whether a later drift takes a saved value back.
    pub fn is_undone_by(&self, later: &DriftedAttribute) -> bool {
        let is_back = |(path, value): &(Path, DriftedValue)| *path == later.path && value.is_undone_by(later);
        self.is_saved() && self.values.overlapping(&later.path).any(is_back)
    }

    /// Records an ending, if there is one. Returns whether to go on following the drift.
    pub fn end(&mut self, ending: Option<DriftEnd>, events: &mut Vec<DriftEvent>) -> bool {
        let Some(mut ending) = ending else { return true };
        // The state has lost an object that was deleted, and the code does not want another.
        if ending == DriftEnd::Saved && self.leading().any(Path::is_whole) {
            ending = DriftEnd::Removed;
        }
        let lasts = matches!(ending, DriftEnd::Adopted | DriftEnd::Saved);
        events.extend((!lasts || self.ending.is_none()).then_some(DriftEvent::Ended(self.key, ending)));
        self.is_in_state |= ending == DriftEnd::Saved;
        self.ending.get_or_insert(ending);
        lasts && (self.may_matter || !self.is_in_state)
    }

    /// The paths that decide when it ends: those that do not flap, if it has any.
    fn leading(&self) -> impl Iterator<Item = &Path> {
        let is_all_flaps = self.values.iter().all(|(_, value)| value.is_flap);
        self.values.iter().filter(move |(_, value)| is_all_flaps || !value.is_flap).map(|(path, _)| path)
    }

    /// Notes whether applying the plan would undo it, if the plan shows that.
    fn look_ahead(&mut self, refresh: &Refresh<'_>) {
        self.reverts = self.leading().filter_map(|path| refresh.reverts(path)).max().or(self.reverts);
        self.was_left_alone |= self.reverts == Some(false);
    }

    /// Returns how it ended with this plan, if it did. `listed` is what the plan lists for its resource.
    pub fn follow(&mut self, plan: &NewPlan<'_>, refresh: &Refresh<'_>, listed: Option<&Drift>) -> Option<DriftEnd> {
        let was_wanted_back = self.reverts == Some(true) && !self.was_left_alone;
        let ending = match self.is_saved() {
            _ if self.has_lost_its_object(plan, refresh) => Some(DriftEnd::Removed),
            true => self.follow_saved(plan, refresh, listed),
            false => self.follow_listed(plan, refresh),
        };
        self.look_ahead(refresh);
        match listed.filter(|drift| !drift.gone) {
            Some(drift) => (self.saved_object, self.object) = (drift.digests[0], Some(drift.digests[1])),
            None => self.object = plan.run.inventory.values(refresh.address).or(self.object),
        }
        let may_be_edited = plan.edit_since_last_plan() != Some(Edit::RuledOut);
        ending.or(match self.reverts {
            Some(false) if was_wanted_back && may_be_edited => Some(DriftEnd::Adopted),
            // The code wants the old value again, which begins a new drift.
            Some(true) if self.is_adopted() && !self.is_in_state => Some(DriftEnd::Superseded),
            _ => None,
        })
    }

    fn has_lost_its_object(&self, plan: &NewPlan<'_>, refresh: &Refresh<'_>) -> bool {
        let (run, address) = (plan.run, refresh.address);
        let is_absent = run.is_complete() && !run.observation.printed && !run.inventory.has(address);
        let is_absent = is_absent && !self.object.is_some_and(|values| run.inventory.has_values(values));
        let is_new = plan.planned(address).is_some_and(|one| one.makes_an_object() && one.moment >= self.began)
            && plan.outcome(address) == Outcome::Done
            && self.reverts != Some(true);
        (is_new || (is_absent && refresh.listed.iter().next().is_none())) && !self.leading().any(Path::is_whole)
    }

    /// The state holds the value, so a change on the remote side is listed as a drift away from it.
    fn follow_saved(&mut self, plan: &NewPlan<'_>, refresh: &Refresh<'_>, listed: Option<&Drift>) -> Option<DriftEnd> {
        if refresh.listed.iter().any(|(path, _)| path.is_whole()) {
            return Some(DriftEnd::Removed);
        }
        let was_written = |path| plan.outcome_at(refresh.address, path) == Outcome::Done;
        if self.reverts == Some(true) && self.leading().any(was_written) {
            return Some(DriftEnd::Repaired);
        }
        let later = |path: &Path| {
            let all = &listed?.attributes;
            Some(&all[all.binary_search_by(|one| one.path.cmp(path)).ok()?])
        };
        self.values.retain(|path, value| !later(path).is_some_and(|later| value.is_undone_by(later)));
        let is_listed_again = |(path, value): &(Path, DriftedValue)| {
            refresh.listed.overlapping(path).any(|(own, now)| own == path && now.is_like(value))
        };
        self.is_in_state = !self.values.iter().any(is_listed_again);
        self.values.iter().next().is_none().then_some(DriftEnd::Gone)
    }

    fn follow_listed(&mut self, plan: &NewPlan<'_>, refresh: &Refresh<'_>) -> Option<DriftEnd> {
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
        let (before, mut is_only_own) = (self.values.clone(), self.routine.is_none());
        self.values.retain(|path, value| {
            let mut listed = refresh.listed.overlapping(path).peekable();
            let other = listed.peek().map(|(_, now)| now.is_flap);
            is_only_own &= listed.peek().is_some_and(|(_, now)| now.is_all_own);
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
            has_other_real_value |= !stands && other == Some(false);
            stands
        });
        if self.values.iter().any(|(_, value)| !value.is_flap || !real_has_left) {
            self.is_in_state = run.observation.lists_drift && !self.leading().any(|path| refresh.listed.overlaps(path));
            return None;
        }
        self.values = before;
        let was_applied = matches!(plan.outcome(address), Outcome::Likely | Outcome::Done);
        let now = run.inventory.values(address);
        let is_saved = match self.object {
            Some(then) if now == Some(then) || (!run.inventory.has(address) && run.inventory.has_values(then)) => true,
            _ => now != Some(self.saved_object) && plan.follows_unreported_apply(),
        };
        Some(match self.reverts {
            Some(false) if is_only_own => DriftEnd::Gone,
            _ if has_other_real_value || (has_other_value && !real_has_left) => DriftEnd::Superseded,
            Some(true) if was_applied => DriftEnd::Repaired,
            // The state holds the drifted value, so a change back on the remote side would be listed as drift.
            Some(true) if self.is_in_state && !refresh.writes.removes => DriftEnd::Adopted,
            _ if self.is_in_state => DriftEnd::Saved,
            Some(false) | None if is_saved => DriftEnd::Saved,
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
        } else if (writes.removes || writes.replaces) && is_done {
            return Some(DriftEnd::Removed);
        }
        let is_saved = (apply.status == ApplyStatus::Ok || is_done)
            && plan.mode() != Mode::NoRefresh
            && (plan.mode() != Mode::Targeted || is_in_plan);
        // After a refresh-only apply, the configuration still wants the old value.
        let ending = if plan.mode() == Mode::Destroy { DriftEnd::Removed } else { DriftEnd::Saved };
        (is_saved && (self.reverts != Some(true) || ending == DriftEnd::Removed)).then_some(ending)
    }
}
