//! What one plan adds to a history.

use std::collections::{BTreeMap, HashMap};

use super::drift::DriftEvent;
use super::evidence::ProofKind;
use super::planned::{Applied, Planned};
use super::revision::{Edit, Revision};
use super::track::{Read, Sighting, Since, Track};
use super::verdict::{Reading, Root};
use super::{History, LastPlan, Run, patterns, rivalry};
use crate::compare;
use crate::observe::{Change, Difference, Misread};
use crate::plan::value::Digest;
use crate::plan::{Address, Path};
use crate::vocabulary::{Action, Cause, Pattern};

/// The most applied changes that are weighed as the trigger of one disturbance.
const MAX_TRIGGERS: usize = 200;

impl History {
    /// Adds a plan, and returns how each of its changes reads against what came before.
    pub fn plan(&mut self, run: &Run<'_>) -> (Vec<Reading>, Vec<DriftEvent>) {
        let drift = self.drift.follow(run);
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

/// One plan, beside the history as it stood before.
struct Step<'a> {
    history: &'a History,
    run: &'a Run<'a>,
    revision: Revision,
    changes: HashMap<&'a Address, &'a Change>,
    /// What became of each change that was planned before.
    applied: BTreeMap<&'a Address, Applied>,
}

impl<'a> Step<'a> {
    fn new(history: &'a History, run: &'a Run<'a>) -> Self {
        let current = run.observation.changes.iter().filter(|change| !change.is_deposed);
        let changes: HashMap<_, _> = current.map(|change| (&change.address, change)).collect();
        // A report, or a tainted object, says that whatever was applied was not simply the whole plan.
        let may_be_whole = !history.just_applied && !changes.values().any(|change| change.is_tainted());
        let others_landed = may_be_whole
            && history.planned.iter().any(|(address, planned)| {
                planned.has_landed(address, run) || planned.edit_has_landed(address, changes.get(address).copied(), run)
            });
        let applied = |address, planned: &Planned| match planned.reported {
            Some(sure @ (Applied::Done | Applied::Failed)) => sure,
            _ if planned.has_landed(address, run) => Applied::Done,
            _ if changes.get(address).is_some_and(|now| planned.update_has_landed(now, run)) => Applied::Done,
            Some(reported) => reported,
            None if others_landed => Applied::Likely,
            None if history.reports_applies => Applied::No,
            None => Applied::Unknown,
        };
        let applied = history.planned.iter().map(|(address, planned)| (address, applied(address, planned))).collect();
        Self { history, run, revision: Revision::of(run), changes, applied }
    }

    fn edit_since_last_plan(&self) -> Option<Edit> {
        self.history.last.as_ref().map(|last| self.revision.edit_since(&last.revision))
    }

    fn was_there(&self, change: &Change) -> bool {
        let address = [Some(&change.address), change.previous_address.as_ref()];
        self.history.last.as_ref().is_some_and(|last| address.into_iter().flatten().any(|at| last.roster.has(at)))
    }

    fn read_of(&self, change: &Change) -> Option<Read> {
        let last = self.history.last.as_ref();
        let has_same_commit = last.is_some_and(|last| self.revision.has_commit_of(&last.revision));
        let was_left_alone = self.was_there(change) && !self.history.planned.contains_key(&change.address);
        let observation = self.run.observation;
        match change.misread {
            Some(Misread::Gone) => Some(Read::Gone),
            Some(Misread::Blank) => Some(Read::Blank),
            Some(Misread::PerhapsBlank) => (has_same_commit && was_left_alone).then_some(Read::Blank),
            // Terraform before 0.15.4 does not say that it found an object gone.
            None if change.action == Action::Create => {
                (!observation.lists_drift && !observation.printed && was_left_alone && !self.run.roster.is_empty())
                    .then_some(Read::Gone)
            }
            None => {
                let known = self.history.planned.get(&change.address).and_then(|planned| planned.blank_source.as_ref());
                let went_blank =
                    |read: &&String| known == Some(*read) || last.is_some_and(|last| last.roster.was_filled(read));
                let read = change.upstream.blank_reads.iter().find(went_blank)?;
                (self.edit_since_last_plan() != Some(Edit::Proven)).then(|| Read::BlankSource(read.clone()))
            }
        }
    }

    fn sighting(&self, action: Action, provider: &str, difference: Difference, read: Option<Read>) -> Sighting {
        Sighting {
            moment: self.run.moment,
            plan: self.history.plans,
            action,
            difference,
            whole_wanted: Digest::default(),
            revision: self.revision,
            lists_drift: self.run.observation.lists_drift,
            version: self.run.context.version_of(provider).cloned(),
            read,
            is_part_of_misread: false,
        }
    }

    /// One for each root, and one for the whole resource where no attribute is to blame.
    fn sightings(&self, change: &Change, read: Option<&Read>) -> Vec<Sighting> {
        let planned = self.history.planned.get(&change.address);
        // A create that fails as inconsistent leaves the object tainted, with no attribute marked.
        let is_reported = |one: &&Difference| {
            change.is_tainted()
                && !one.is_unknown()
                && planned.is_some_and(|planned| planned.inconsistent.iter().any(|path| path.overlaps(&one.path)))
        };
        let blamed = change.roots().chain(change.differences.iter().filter(is_reported));
        let mut all: Vec<_> = blamed
            .map(|difference| Sighting {
                whole_wanted: change.wanted.get(difference.path.top()).copied().unwrap_or_default(),
                is_part_of_misread: read.is_some(),
                ..self.sighting(change.action, &change.provider, difference.clone(), None)
            })
            .collect();
        if read.is_some() || (change.action == Action::Update && change.differences.is_empty() && !change.is_import) {
            all.push(self.sighting(change.action, &change.provider, Difference::default(), read.cloned()));
        }
        all
    }

    fn applied(&self, address: &Address, path: &Path) -> Applied {
        match self.history.planned.get(address) {
            Some(planned) if planned.writes(path) => self.applied[address],
            _ if self.history.reports_applies => Applied::No,
            _ => Applied::Unknown,
        }
    }

    fn show(&self, tracks: &mut Vec<Track>, change: &Change, now: Sighting) -> bool {
        let is_reported = |track: &Track| {
            track.tally.just_disturbed && !now.difference.path.is_whole() && track.path().overlaps(&now.difference.path)
        };
        let at = tracks
            .iter()
            .position(|track| *track.path() == now.difference.path || is_reported(track))
            .unwrap_or_else(|| {
                tracks.push(Track::new(&change.address, now.clone()));
                tracks.len() - 1
            });
        let track = &mut tracks[at];
        let since = self.since(change, track, &now);
        track.provider.clone_from(&change.provider);
        track.foreign_module.clone_from(&change.foreign_module);
        track.identity.clone_from(&change.identity);
        let is_first = track.evidence.plans == 0;
        let has_appeared = track.show(now, &since);
        if is_first {
            track.evidence.began_with = self.upgrade_of(&change.provider).filter(|_| self.was_there(change));
        }
        has_appeared
    }

    fn upgrade_of(&self, provider: &str) -> Option<(String, String)> {
        let before = super::version_in(&self.history.last.as_ref()?.providers, provider)?;
        let now = self.run.context.version_of(provider)?;
        (before != now).then(|| (before.clone(), now.clone()))
    }

    fn since(&self, change: &Change, track: &Track, now: &Sighting) -> Since {
        let (address, difference) = (&change.address, &now.difference);
        let planned = self.history.planned.get(address);
        let is_same = planned.is_some_and(|planned| planned.wanted_the_same(change, difference, &self.revision));
        let is_new_object = planned.is_some_and(|planned| matches!(planned.action, Action::Create | Action::Replace));
        let mut applied = self.applied(address, &difference.path);
        if track.is_open && applied != Applied::Failed {
            applied = applied.max(sign_of_apply(&track.last, now));
        }
        let is_unedited = |one: &Difference| {
            planned.is_some_and(|planned| {
                planned.roots.iter().any(|(path, wanted, _)| (path, *wanted) == (&one.path, one.wanted.gist))
            })
        };
        let is_edit = match planned {
            _ if now.read.is_some()
                || difference.is_drift()
                || self.upgrade_of(&change.provider).is_some() && difference.saved.is_some() =>
            {
                false
            }
            _ if change.is_import => true,
            _ if track.is_open && !track.wants_the_same(difference) => true,
            // Drift from a value that was spelled otherwise than is wanted is still drift.
            _ if difference.saved.is_some() => false,
            Some(_) if is_same && !difference.path.is_whole() => false,
            _ if !now.lists_drift => {
                let has_same_commit =
                    self.history.last.as_ref().is_some_and(|last| self.revision.has_commit_of(&last.revision));
                let is_back =
                    track.tally.appearances > 0 && track.last.difference.wanted.gist == difference.wanted.gist;
                (self.was_there(change) || planned.is_some()) && !is_back && !has_same_commit
            }
            _ => self.was_there(change) || planned.is_some(),
        };
        Since {
            applied,
            is_edit,
            created: is_new_object && is_same && self.applied[address] == Applied::Done,
            inconsistent: is_same
                && planned
                    .is_some_and(|planned| planned.inconsistent.iter().any(|path| path.overlaps(&difference.path))),
            already_exists: planned.is_some_and(|planned| planned.already_exists),
            beside_edit: change
                .roots()
                .any(|other| other.path != difference.path && !other.is_unknown() && !is_unedited(other)),
            edit_ruled_out: self.edit_since_last_plan() == Some(Edit::RuledOut),
            triggers: if track.is_open || is_edit { Vec::new() } else { self.triggers(change, &difference.path) },
        }
    }

    fn triggers(&self, change: &Change, path: &Path) -> Vec<(Address, Path)> {
        let own = self.history.planned.get_key_value(&change.address).filter(|(_, planned)| !planned.writes(path));
        let others = self.history.planned.iter().take(MAX_TRIGGERS).filter(|(address, planned)| {
            **address != change.address
                && planned.provider == change.provider
                && planned.identity.is_related_to(&change.identity)
        });
        let applied = own.into_iter().chain(others).filter(|(address, _)| self.applied[address] >= Applied::Failed);
        applied
            .flat_map(|(address, planned)| planned.roots.iter().map(|(path, ..)| (address.clone(), path.clone())))
            .collect()
    }

    /// A failed plan whose error shows that the provider went on from reading to deleting.
    fn attempted_deletes(&self, tracks: &mut BTreeMap<Address, Vec<Track>>) -> Vec<Reading> {
        let errors = self.run.observation.diagnostics.iter().filter(|error| error.tried_to_delete());
        let errors: BTreeMap<_, _> = errors.filter_map(|error| Some((error.address.as_ref()?, error))).collect();
        let mut readings = Vec::new();
        for (address, error) in errors {
            let mut change = Change::bare(address.clone(), Action::Delete);
            change.provider = address.resource_type().split('_').next().unwrap_or_default().into();
            let tracks = tracks.entry(address.clone()).or_default();
            self.show(
                tracks,
                &change,
                self.sighting(Action::Delete, &change.provider, Difference::default(), Some(Read::TriedToDelete)),
            );
            if let Some(track) = tracks.iter_mut().find(|track| track.path().is_whole()) {
                track.evidence.proofs.pop_if(|proof| proof.moment == self.run.moment);
                track.evidence.note(ProofKind::TriedToDelete, self.run.moment);
                track.evidence.last_error = Some(error.summary.clone());
            }
            readings.push(self.reading(&change, Some(Read::TriedToDelete), Some(tracks)));
        }
        readings
    }

    /// A track that this plan does not show.
    fn miss(&self, address: &Address, track: &mut Track) {
        let (run, change) = (self.run, self.changes.get(address));
        // A printed plan may have lost its `Refreshing state` lines, and then lists only changes.
        let is_listed = run.roster.has(address) || (run.observation.printed && run.is_complete() && change.is_none());
        if !is_listed {
            if run.is_complete() && change.is_none() {
                (track.is_open, track.has_stopped) = (false, true);
                track.quiet_plans += 1;
            }
            return;
        }
        let is_unsaid = |change: &&Change| {
            matches!(change.action, Action::Replace | Action::Delete | Action::Forget)
                || (!track.path().is_whole() && change.touches(track.path()))
        };
        if change.is_some_and(is_unsaid) {
            return;
        }
        if track.is_open {
            let upgrade = self.upgrade_of(&track.provider);
            let applied = self.applied_before_clean(address, track);
            track.clear(run.moment, applied, upgrade.is_none() && self.went_back(address, track));
            track.evidence.ended_with = upgrade;
        } else if !std::mem::take(&mut track.tally.just_disturbed)
            && track.tally.triggers.iter().any(|(at, path)| self.applied(at, path) == Applied::Done)
        {
            track.tally.spared += 1;
        }
        // An unnoticed `-refresh=false` looks like a clean plan.
        track.quiet(run.moment, self.history.plans, if run.context.mode.is_some() { 1 } else { 2 });
    }

    fn applied_before_clean(&self, address: &Address, track: &Track) -> Applied {
        let applied = self.applied(address, track.path());
        // Making an object anew would have given it another id.
        let id = track.identity.id.as_deref().filter(|id| compare::is_generated_id(id));
        let is_same_object = track.last.action != Action::Update
            && id.is_some_and(|id| self.run.roster.id(address) == Some(Digest::of_text(id)));
        let could_not_be_applied = track.last.read == Some(Read::TriedToDelete);
        if could_not_be_applied || (is_same_object && applied != Applied::Done) { Applied::No } else { applied }
    }

    /// The difference went because the values went back, not because someone edited it away.
    fn went_back(&self, address: &Address, track: &Track) -> bool {
        let last = &track.last;
        let is_unedited = self.revision.edit_since(&last.revision) == Edit::RuledOut;
        let still_drifts =
            self.run.observation.drift.iter().any(|drift| drift.address == *address && drift.touches(track.path()));
        match &last.read {
            Some(Read::Gone | Read::TriedToDelete) => true,
            Some(Read::BlankSource(read)) => self.run.roster.was_filled(read),
            Some(Read::Blank) => {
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

    fn reading(&self, change: &Change, read: Option<Read>, tracks: Option<&Vec<Track>>) -> Reading {
        let tracks = tracks.filter(|_| !change.is_deposed).map_or(&[][..], Vec::as_slice);
        let shown = tracks.iter().filter(|track| track.last.plan == self.history.plans && track.is_open);
        let roots = shown.map(|track| Root {
            path: track.path().clone(),
            cause: track.last.difference.cause(),
            is_harmless_repeat: is_harmless_repeat(track),
            is_unedited: !track.streak.began_as_edit
                || track.streak.survived > 0
                || (track.moves.unapplied > 0 && !self.has_new_commit()),
        });
        Reading::of(change, read, roots.collect())
    }

    fn has_new_commit(&self) -> bool {
        matches!(self.edit_since_last_plan(), Some(Edit::Proven | Edit::Possible))
    }
}

/// What two sightings of one attribute show of an apply that nobody reported.
fn sign_of_apply(then: &Sighting, now: &Sighting) -> Applied {
    let (was, is) = (&then.difference, &now.difference);
    if !(then.lists_drift && now.lists_drift) || was.saved_gist() == is.saved_gist() {
        Applied::No
    } else if is.saved_gist() == was.wanted.gist || (was.is_unknown() && is.saved_gist() != was.remote.gist) {
        Applied::Done
    } else {
        Applied::No
    }
}

/// Proven perpetual and harmless with these very values, which an earlier run showed too.
fn is_harmless_repeat(track: &Track) -> bool {
    let difference = &track.last.difference;
    let is_proven = patterns::confirmed(track)
        .is_some_and(|found| found.pattern == Pattern::Perpetual && found.cause.is_harmless());
    // Something that was added by hand also reads as a server default, until it outlasts an apply.
    let has_outlasted =
        difference.cause() != Some(Cause::ServerDefault) || track.streak.stubborn == Some(difference.remote.gist);
    is_proven && has_outlasted && track.streak.is_repeat
}
