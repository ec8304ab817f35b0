//! What one plan adds to a history.

use std::collections::{BTreeMap, HashSet};

use super::acceptance::Companions;
use super::drift::DriftEvent;
use super::planned::Planned;
use super::reading::{self, Reading};
use super::revision::Revision;
use super::step::Step;
use super::track::{self, FailedRead, Track};
use super::{History, LastPlan, Run, rivalry};
use crate::analysis::observe::{Drift, Output};
use crate::analysis::plan::Address;
use crate::analysis::vocabulary::Mode;

impl History {
    /// Adds a plan. Returns each change with what the earlier history knows of it, and the drift events.
    pub fn plan(&mut self, run: &Run<'_>) -> (Vec<Reading>, Vec<DriftEvent>) {
        if run.mode() == Mode::RefreshOnly {
            let saved = |drift: &Drift| {
                drift.attributes.iter().map(|one| (one.path.clone(), one.saved.normalized_hash)).collect()
            };
            self.before_refresh.extend(run.observation.drift.iter().map(|drift| (drift.address.clone(), saved(drift))));
        }
        let outputs: Vec<_> = run.observation.outputs.iter().map(Output::change).collect();
        if !run.mode().compares() {
            let mut drifts = std::mem::take(&mut self.drift);
            let drift = drifts.follow(&Step::new(self, run), &self.tracks);
            self.drift = drifts;
            let outputs = outputs.iter().map(|change| Reading { is_output: true, ..Reading::of(change, run) });
            return (
                run.observation.changes.iter().map(|change| Reading::of(change, run)).chain(outputs).collect(),
                drift,
            );
        }
        self.plans += 1;
        self.follow_moves(run);
        let mut tracks = std::mem::take(&mut self.tracks);
        let mut baselines = std::mem::take(&mut self.baselines);
        let mut drifts = std::mem::take(&mut self.drift);
        let step = Step::new(self, run);
        let was_open = rivalry::open_tracks(&tracks, &step.applied);

        let mut appeared = Vec::new();
        let reads: Vec<_> = run.observation.changes.iter().map(|change| step.read_of(change)).collect();
        for (change, read) in run.observation.changes.iter().zip(&reads).filter(|(change, _)| !change.is_deposed) {
            let occurrences = step.occurrences(change, read.as_ref());
            if !occurrences.is_empty() {
                let paths = step.show(tracks.entry(change.address.clone()).or_default(), change, occurrences);
                appeared.extend(paths.into_iter().map(|path| (change.address.clone(), path)));
            }
        }
        let deletes = step.attempted_deletes(&mut tracks);
        for (address, tracks) in &mut tracks {
            tracks.iter_mut().filter(|track| track.last.plan != self.plans).for_each(|track| step.miss(address, track));
        }
        rivalry::update(&mut tracks, &was_open, &appeared);
        tracks.values_mut().flat_map(|tracks| tracks.iter_mut()).for_each(Track::conclude);

        step.update_baselines(&mut baselines, &tracks);
        let drift = drifts.follow(&step, &tracks);

        let reading = |change, read| step.reading(change, read, &tracks, &baselines);
        let mut readings: Vec<_> =
            run.observation.changes.iter().zip(reads).map(|(one, read)| reading(one, read)).collect();
        readings.extend(deletes.iter().map(|change| reading(change, Some(FailedRead::TriedToDelete))));
        readings.extend(outputs.iter().map(|change| Reading { is_output: true, ..reading(change, None) }));
        readings.iter_mut().for_each(|reading| drifts.mark_unapplied_edits(reading));
        reading::trace_origins(&mut readings);
        drop((step, was_open, appeared));
        track::retire(&mut tracks);
        (self.tracks, self.baselines, self.drift) = (tracks, baselines, drifts);
        self.remember(run, &readings);
        (readings, drift)
    }

    fn follow_moves(&mut self, run: &Run<'_>) {
        let moves = || {
            run.observation
                .changes
                .iter()
                .filter_map(|change| Some((change.previous_address.as_ref()?, &change.address)))
        };
        let new: Vec<_> =
            moves().filter(|(_, to)| self.planned.get(*to).is_none_or(|planned| !planned.has_moved)).collect();
        rename(&mut self.tracks, &new);
        rename(&mut self.planned, &new);
        rename(&mut self.companions, &new);
        self.baselines.follow_moves(&new);
        self.drift.follow_moves(&new);
    }

    fn remember(&mut self, run: &Run<'_>, readings: &[Reading]) {
        self.planned.retain(|address, _| !run.is_complete() && !run.inventory.has(address));
        for (change, reading) in run.observation.changes.iter().zip(readings).filter(|(change, _)| !change.is_deposed) {
            let mut planned = Planned::of(change, run);
            planned.absent_at = reading.absent_at;
            let unedited = reading.attributes.iter().filter(|one| one.is_wanted_unedited && !one.is_edit);
            planned.unedited = unedited.map(|one| one.pair.path.clone()).collect();
            planned.unedited.sort_unstable();
            if let Some(FailedRead::BlankSource(read)) = &reading.read {
                planned.blank_source = Some(read.as_str().into());
            }
            self.planned.insert(change.address.clone(), planned.into());
        }
        self.just_applied = false;
        self.applied_outputs.clear();
        let changing: HashSet<_> = readings.iter().map(|reading| &reading.address).collect();
        self.before_refresh.retain(|address, _| changing.contains(address));
        if run.is_complete() {
            self.baselines.retain(|address| self.tracks.contains_key(address) || changing.contains(address));
            Companions::update(&mut self.companions, readings, |address| self.tracks.contains_key(address));
            self.last = Some(LastPlan {
                moment: run.moment,
                revision: Revision::of(run),
                inventory: run.inventory.clone(),
                providers: run.context.providers.clone(),
            });
        }
    }
}

/// Moves each entry from its old address to its new one.
pub(super) fn rename<T>(entries: &mut BTreeMap<Address, T>, moves: &[(&Address, &Address)]) {
    // All are taken out first, because one resource may move to where another just was.
    let moved: Vec<_> = moves.iter().filter_map(|(from, to)| Some(((*to).clone(), entries.remove(*from)?))).collect();
    entries.extend(moved);
}
