//! What the history before a plan knows of each of its differences.

use std::collections::HashMap;

use super::Step;
use crate::analysis::classify::added_keys;
use crate::analysis::classify::baseline::{Baseline, Baselines};
use crate::analysis::classify::pair::{self, Pair};
use crate::analysis::classify::planned::Applied;
use crate::analysis::classify::reading::{Attribute, Reading};
use crate::analysis::classify::revision::{Edit, Revision};
use crate::analysis::classify::track::{FailedRead, Track};
use crate::analysis::observe::{Change, Difference, Link, Output};
use crate::analysis::plan::Address;

impl Step<'_> {
    /// Records the applies since the previous plan, and the edits that this plan shows.
    pub fn update_baselines(&self, baselines: &mut Baselines, tracks: &super::Tracks) {
        for (address, planned) in &self.history.planned {
            let now = self.changes.get(address).copied();
            if (now.is_some() || self.run.inventory.has(address)) && self.has_succeeded(address, planned, now) {
                baselines.note_apply(address, planned, now, self.run);
            }
        }
        let outputs: Vec<_> = self.run.observation.outputs.iter().map(Output::change).collect();
        let outputs: HashMap<_, _> = outputs.iter().map(|change| (&change.address, &**change)).collect();
        for (address, applied) in &self.history.applied_outputs {
            baselines.note_apply(address, applied, outputs.get(address).copied(), self.run);
        }
        for (address, track) in tracks.iter().flat_map(|(address, all)| all.iter().map(move |track| (address, track))) {
            let difference = &track.last.difference;
            let was_clean = || {
                self.history
                    .planned
                    .get(address)
                    .is_none_or(|one| pair::find(&one.pairs, &Pair::of(difference)).is_none())
            };
            if track.last.plan == self.history.plans
                && track.streak.began_as_edit
                && track.streak.plans == 1
                && was_clean()
            {
                baselines.note_edit(address, difference);
            }
        }
    }

    pub fn reading(
        &self,
        change: &Change,
        read: Option<FailedRead>,
        tracks: &super::Tracks,
        baselines: &Baselines,
    ) -> Reading {
        let mut reading = Reading { read, ..Reading::of(change, self.run) };
        let address = &change.address;
        let last_plan = self.history.last.as_ref().map(|last| last.moment);
        reading.absent_at = match self.history.planned.get(address).filter(|planned| planned.action == change.action) {
            Some(planned) if self.applied[address] == Applied::Done => last_plan.max(Some(planned.moment)),
            Some(planned) => planned.absent_at,
            None => last_plan,
        };
        if change.is_deposed {
            return reading;
        }
        let shown = tracks.get(address).into_iter().flat_map(|tracks| tracks.iter());
        let shown = shown.filter(|track| track.last.plan == self.history.plans && track.is_open);
        let shown: HashMap<_, &Track> = shown.map(|track| (track.place(), track)).collect();
        let whole = change.whole();
        for (attribute, difference) in reading.attributes.iter_mut().zip(whole.iter().chain(&change.differences)) {
            attribute.baseline = baselines.get(address, &attribute.pair).cloned();
            if let Some(track) = shown.get(&(&difference.path, None)) {
                let is_applied = attribute.baseline.as_deref().is_some_and(|one| one.is_wanted_by(&attribute.pair));
                attribute.diagnosis = track.proven;
                attribute.is_edit = track.streak.began_as_edit && track.streak.survived == 0 && !is_applied;
            }
            attribute.is_wanted_unedited = self.is_wanted_unedited(address, difference, attribute);
            attribute.added_keys = added_keys::place(difference)
                .map(|(path, prefix)| Box::new(Pair { path, key_prefix: Some(prefix.into()), ..Pair::default() }));
        }
        if reading.link >= Link::Guessed {
            self.narrow(&mut reading.follows, address);
        }
        reading
    }

    /// Whether the wanted value is the one last applied, last seen clean, or saved in the state.
    fn is_wanted_unedited(&self, address: &Address, difference: &Difference, attribute: &Attribute) -> bool {
        let (pair, planned) = (&attribute.pair, self.history.planned.get(address));
        let baseline = attribute.baseline.as_deref().filter(|one| !one.is_superseded);
        let may_revert = |one: &Baseline| self.may_revert_unreported_apply(one, difference, pair);
        let is_applied = planned.is_some() && self.applied[address] == Applied::Done;

        // The last plan's pair: whether it wanted the same value, and whether that was unedited.
        let earlier = planned.and_then(|one| {
            Some((pair::find(&one.pairs, pair)?.wanted == pair.wanted, one.unedited.binary_search(&pair.path).is_ok()))
        });
        // A refresh can save the remote value in the state, and an edit can then want that value.
        let is_edit_seen = matches!(earlier, Some((false, true) | (true, false)))
            || baseline.is_some_and(|one| !one.is_wanted_by(pair));

        let is_last_applied = baseline.is_some_and(|one| one.is_wanted_by(pair) && !may_revert(one));
        let is_still_unedited = earlier == Some((true, true)) && !(is_applied && baseline.is_some_and(may_revert));
        let is_saved = difference.is_drift() && !(is_edit_seen && self.history.reports_applies);
        is_last_applied
            || is_still_unedited
            || is_saved
            || self.has_same_inputs(address, difference, attribute, is_applied)
    }

    /// Another value in the state, with other code, may come from an apply that nobody reported.
    fn may_revert_unreported_apply(&self, baseline: &Baseline, difference: &Difference, pair: &Pair) -> bool {
        self.run.observation.lists_drift
            && !difference.is_drift()
            && !baseline.has_returned(pair)
            && !self.revision.has_literals_of(&baseline.revision)
    }

    /// The values of a clean plan and of a create are not kept, so this compares the value's inputs instead.
    fn has_same_inputs(
        &self,
        address: &Address,
        difference: &Difference,
        attribute: &Attribute,
        is_applied: bool,
    ) -> bool {
        let is_same = |then: &Revision| self.revision.has_literals_of(then) && difference.is_literal;
        match (self.history.planned.get(address), &self.history.last) {
            // The remote side has added something that the same code does not set.
            (Some(planned), _) if is_applied && attribute.is_wanted_blank && difference.source.is_none() => {
                self.revision.edit_since(&planned.revision) == Edit::RuledOut || is_same(&planned.revision)
            }
            (Some(planned), _) => (is_applied || !planned.writes(&attribute.pair.path)) && is_same(&planned.revision),
            (None, last) => last.as_ref().is_some_and(|last| last.inventory.has(address) && is_same(&last.revision)),
        }
    }

    /// If this change is new, drops the candidates that were already in the last plan, because they did not cause it.
    fn narrow(&self, candidates: &mut Vec<Address>, address: &Address) {
        let is_new = |other: &Address| !self.history.planned.contains_key(other);
        if is_new(address)
            && self.history.last.as_ref().is_some_and(|last| last.inventory.has(address))
            && candidates.iter().any(is_new)
        {
            candidates.retain(is_new);
        }
    }
}
