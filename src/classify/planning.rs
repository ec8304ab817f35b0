//! What one plan adds to a history.

use super::drift::DriftEvent;
use super::planned::Planned;
use super::revision::Revision;
use super::step::Step;
use super::track::{Read, Track};
use super::verdict::Reading;
use super::{History, LastPlan, Run, rivalry};
use crate::observe::{Change, Drift};
use crate::vocabulary::Mode;

impl History {
    /// Adds a plan, and returns how each of its changes reads against what came before.
    pub fn plan(&mut self, run: &Run<'_>) -> (Vec<Reading>, Vec<DriftEvent>) {
        let drift = self.drift.follow(run);
        if run.mode() == Mode::RefreshOnly {
            let saved =
                |drift: &Drift| drift.attributes.iter().map(|(path, saved, _)| (path.clone(), saved.gist)).collect();
            self.before_refresh.extend(run.observation.drift.iter().map(|drift| (drift.address.clone(), saved(drift))));
        }
        if !run.mode().compares() {
            return (
                run.observation.changes.iter().map(|change| Reading::of(change, None, Vec::new())).collect(),
                drift,
            );
        }
        self.plans += 1;
        self.follow_moves(run);
        let mut tracks = std::mem::take(&mut self.tracks);
        let step = Step::new(self, run);
        let was_open = rivalry::open_tracks(&tracks, &step.applied);

        let mut appeared = Vec::new();
        let mut reads: Vec<_> = run.observation.changes.iter().map(|change| step.read_of(change)).collect();
        for (change, read) in run.observation.changes.iter().zip(&reads).filter(|(change, _)| !change.is_deposed) {
            for sighting in step.sightings(change, read.as_ref()) {
                let path = sighting.difference.path.clone();
                if step.show(tracks.entry(change.address.clone()).or_default(), change, sighting) {
                    appeared.push((change.address.clone(), path));
                }
            }
        }
        let deletes = step.attempted_deletes(&mut tracks);
        for (address, tracks) in &mut tracks {
            tracks.iter_mut().filter(|track| track.last.plan != self.plans).for_each(|track| step.miss(address, track));
        }
        rivalry::update(&mut tracks, &was_open, &appeared);
        tracks.values_mut().flatten().for_each(Track::conclude);

        let reading = |(change, read): (&Change, &mut Option<Read>)| {
            step.reading(change, read.take(), tracks.get(&change.address))
        };
        let readings: Vec<_> = run.observation.changes.iter().zip(&mut reads).map(reading).chain(deletes).collect();
        tracks.retain(|_, tracks| {
            tracks.retain(|track| !track.is_spent());
            !tracks.is_empty()
        });
        self.tracks = tracks;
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
        // All are taken out first, because one resource may move to where another just was.
        let new: Vec<_> =
            moves().filter(|(_, to)| self.planned.get(*to).is_none_or(|planned| !planned.has_moved)).collect();
        let moved: Vec<_> =
            new.into_iter().map(|(from, to)| (to, self.tracks.remove(from), self.planned.remove(from))).collect();
        for (to, tracks, planned) in moved {
            self.tracks.extend(tracks.map(|tracks| (to.clone(), tracks)));
            self.planned.extend(planned.map(|planned| (to.clone(), planned)));
        }
    }

    fn remember(&mut self, run: &Run<'_>, readings: &[Reading]) {
        self.planned.retain(|address, _| !run.is_complete() && !run.roster.has(address));
        let changes = run.observation.changes.iter().filter(|change| !change.is_deposed);
        self.planned.extend(changes.map(|change| (change.address.clone(), Planned::of(change, run))));
        self.just_applied = false;
        self.before_refresh
            .retain(|address, _| run.observation.changes.iter().any(|change| change.address == *address));
        for reading in readings {
            if let (Some(Read::BlankSource(read)), Some(planned)) =
                (&reading.read, self.planned.get_mut(&reading.address))
            {
                planned.blank_source = Some(read.clone());
            }
        }
        if run.is_complete() {
            self.last = Some(LastPlan {
                revision: Revision::of(run),
                roster: run.roster.clone(),
                providers: run.context.providers.clone(),
            });
        }
    }
}
