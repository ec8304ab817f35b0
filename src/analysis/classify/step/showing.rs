//! Updates the tracks whose difference a plan shows.

use std::collections::{BTreeMap, HashMap};

use super::{Step, Tracks};
use crate::analysis::classify::added_keys;
use crate::analysis::classify::evidence::ProofKind;
use crate::analysis::classify::planned::Applied;
use crate::analysis::classify::revision::Edit;
use crate::analysis::classify::track::{FailedRead, Occurrence, ResourceTracks, Since, Track};
use crate::analysis::observe::{Change, Difference, Misread, Role, SharedDifference};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path, overlapping};
use crate::analysis::vocabulary::Action;

/// The most applied changes or paths that are considered as the trigger of a side effect. A change with more
/// differences than this gets no triggers.
const MAX_TRIGGERS: usize = 200;

impl Step<'_> {
    pub fn read_of(&self, change: &Change) -> Option<FailedRead> {
        let last = self.history.last.as_ref();
        let has_same_commit = last.is_some_and(|last| self.revision.has_commit_of(&last.revision));
        let was_left_alone = self.was_there(change) && !self.history.planned.contains_key(&change.address);
        let observation = self.run.observation;
        match change.misread {
            Some(Misread::Gone) => Some(FailedRead::Gone),
            Some(Misread::Blank) => Some(FailedRead::Blank),
            Some(Misread::PerhapsBlank) => (has_same_commit && was_left_alone).then_some(FailedRead::Blank),
            // Terraform before 0.15.4 does not say that it found an object gone.
            None if change.action == Action::Create => {
                (!observation.lists_drift && !observation.printed && was_left_alone && !self.run.inventory.is_empty())
                    .then_some(FailedRead::Gone)
            }
            None => {
                let known =
                    self.history.planned.get(&change.address).and_then(|planned| planned.blank_source.as_deref());
                let went_blank = |read: &&String| {
                    known == Some(read.as_str()) || last.is_some_and(|last| last.inventory.was_filled(read))
                };
                let read = change.upstream.blank_reads.iter().find(went_blank)?;
                (self.edit_since_last_plan() != Some(Edit::Proven)).then(|| FailedRead::BlankSource(read.clone()))
            }
        }
    }

    fn occurrence(
        &self,
        action: Action,
        provider: &str,
        difference: impl Into<SharedDifference>,
        read: Option<FailedRead>,
    ) -> Occurrence {
        Occurrence {
            moment: self.run.moment,
            plan: self.history.plans,
            action,
            difference: difference.into(),
            manner: Digest::default(),
            revision: self.revision,
            lists_drift: self.run.observation.lists_drift,
            version: self.run.context.version_of(provider).map(|version| version.as_str().into()),
            read,
            blank_attribute: None,
            is_part_of_misread: false,
        }
    }

    /// One occurrence for each root and each prefix of added keys, and one for the whole resource if it was misread or
    /// no attribute explains its update.
    pub fn occurrences(&self, change: &Change, read: Option<&FailedRead>) -> Vec<Occurrence> {
        let planned = self.history.planned.get(&change.address);
        // A create that fails as inconsistent leaves the object tainted, with no attribute marked.
        let is_reported = |one: &Difference| {
            change.is_tainted()
                && !one.is_unknown()
                && planned.is_some_and(|planned| planned.inconsistent.iter().any(|path| path.overlaps(&one.path)))
        };
        let blamed = change
            .differences
            .shared()
            .filter(|one| one.role == Role::Root)
            .chain(change.differences.shared().filter(|one| is_reported(one)));
        let mut all: Vec<_> = blamed
            .map(|difference| Occurrence {
                is_part_of_misread: read.is_some(),
                ..self.occurrence(change.action, &change.provider, self.with_hidden_drift(change, difference), None)
            })
            .collect();
        let added_keys = added_keys::differences(change).into_iter();
        all.extend(added_keys.map(|difference| self.occurrence(change.action, &change.provider, difference, None)));
        if read.is_some() || (change.action == Action::Update && change.differences.is_empty() && !change.is_import) {
            let shared = change.roots().map(|root| root.path.clone()).reduce(|shared, path| shared.shared_with(&path));
            let whole = change.whole().filter(|whole| whole.role == Role::Root).unwrap_or_default();
            all.push(Occurrence {
                blank_attribute: shared.filter(|path| !path.is_whole()),
                ..self.occurrence(change.action, &change.provider, whole, read.cloned())
            });
        }
        let manner = change.manner();
        all.iter_mut().for_each(|occurrence| occurrence.manner = manner);
        all
    }

    fn with_hidden_drift(&self, change: &Change, difference: SharedDifference) -> SharedDifference {
        let all = self.history.before_refresh.get(&change.address).map_or(&[][..], Vec::as_slice);

        let was_as_wanted = overlapping(all, |(path, _)| path, &difference.path)
            .any(|(path, saved)| *path == difference.path && *saved == difference.wanted.normalized_hash);
        match was_as_wanted && difference.saved.is_none() {
            true => {
                Difference { saved: Some(difference.wanted.normalized_hash), ..Difference::clone(&difference) }.into()
            }
            false => difference,
        }
    }

    /// Adds a change's occurrences to its resource's tracks. Returns the paths that just appeared without an edit.
    pub fn show(&self, tracks: &mut ResourceTracks, change: &Change, occurrences: Vec<Occurrence>) -> Vec<Path> {
        let place = |one: &Occurrence| (one.difference.path.clone(), one.difference.key_prefix.clone());
        let mut indexes: HashMap<_, _> =
            tracks.iter().enumerate().map(|(at, track)| (place(&track.last), at)).collect();
        let disturbed = Vec::from_iter((0..tracks.len()).filter(|at| tracks[*at].counters.just_disturbed));
        let planned = self.history.planned.get(&change.address);
        let is_edited = |one: &&Difference| !one.is_unknown() && !planned.is_some_and(|planned| planned.had_root(one));
        let edited = Vec::from_iter(change.roots().filter(is_edited).map(|one| &one.path));
        let mut appeared = Vec::new();
        for now in occurrences {
            let path = now.difference.path.clone();
            let is_reported =
                |track: &Track| track.counters.just_disturbed && !path.is_whole() && track.path().overlaps(&path);
            let at = *indexes.entry(place(&now)).or_insert_with(|| {
                let reported = disturbed.iter().copied().find(|at| is_reported(&tracks[*at]));
                reported.unwrap_or_else(|| tracks.add(Track::new(&change.address, now.clone())))
            });
            let beside_edit = edited.iter().any(|other| **other != path);
            appeared.extend(self.show_one(&mut tracks[at], change, now, beside_edit).then_some(path));
        }
        tracks.sort();
        appeared
    }

    fn show_one(&self, track: &mut Track, change: &Change, now: Occurrence, beside_edit: bool) -> bool {
        let since = self.since(change, track, &now, beside_edit);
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

    fn since(&self, change: &Change, track: &Track, now: &Occurrence, beside_edit: bool) -> Since {
        let (address, difference) = (&change.address, &now.difference);
        let planned = self.history.planned.get(address);
        let is_same = planned.is_some_and(|planned| planned.wanted_the_same(change, difference, &self.revision));
        let is_new_object = planned.is_some_and(|planned| matches!(planned.action, Action::Create | Action::Replace));
        let mut applied = self.applied(address, &difference.path);
        // A provider may save the wanted value although the apply failed.
        let has_failed = planned.is_some_and(|planned| planned.reported.is_some_and(|one| one != Applied::Done));
        if track.is_open && applied != Applied::Failed && (!has_failed || difference.is_unknown()) {
            // A rejected edit looks the same when no apply is reported.
            let may_be_refused =
                track.streak.began_as_edit && track.last.difference.remote.exact == difference.remote.exact;
            let sign = sign_of_apply(&track.last, now);
            applied = applied.max(if may_be_refused { sign.min(Applied::Likely) } else { sign });
        }
        let is_edit = match planned {
            _ if now.read.is_some()
                || difference.is_drift()
                || self.upgrade_of(&change.provider).is_some() && difference.saved.is_some() =>
            {
                false
            }
            _ if change.is_import => true,
            _ if track.is_open && !track.wants_the_same(difference) => true,
            // Drift counts as drift even if the saved value was spelled differently from the wanted one.
            _ if difference.saved.is_some() => false,
            Some(_) if is_same && !difference.path.is_whole() => false,
            // A printed plan shows other parts of a value each time, so two digests that differ prove no edit.
            Some(planned)
                if difference.wanted.partial && difference.is_spelling() && planned.writes(&difference.path) =>
            {
                false
            }
            _ if !now.lists_drift => {
                let has_same_commit =
                    self.history.last.as_ref().is_some_and(|last| self.revision.has_commit_of(&last.revision));
                let is_back = track.counters.appearances > 0
                    && track.last.difference.wanted.normalized_hash == difference.wanted.normalized_hash;
                (self.was_there(change) || planned.is_some()) && !is_back && !has_same_commit
            }
            _ => self.was_there(change) || planned.is_some(),
        };
        Since {
            applied,
            is_edit,
            is_import: change.is_import,
            created: is_new_object && is_same && self.applied[address] == Applied::Done,
            inconsistent: is_same
                && planned
                    .is_some_and(|planned| planned.inconsistent.iter().any(|path| path.overlaps(&difference.path))),
            already_exists: planned.is_some_and(|planned| planned.already_exists),
            beside_edit,
            was_clean: self.was_there(change)
                && planned.is_none_or(|planned| !planned.writes(&difference.path))
                && self.upgrade_of(&change.provider).is_none(),
            edit_ruled_out: self.edit_since_last_plan() == Some(Edit::RuledOut),
            triggers: if track.is_open || is_edit || change.differences.len() > MAX_TRIGGERS {
                Vec::new()
            } else {
                self.triggers(change, &difference.path)
            },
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
            .take(MAX_TRIGGERS)
            .collect()
    }

    /// Finds the errors of a failed plan that show the provider trying to delete during a read.
    pub fn attempted_deletes(&self, tracks: &mut Tracks) -> Vec<Change> {
        let errors = self.run.observation.diagnostics.iter().filter(|error| error.tried_to_delete());
        let errors: BTreeMap<_, _> = errors.filter_map(|error| Some((error.address.as_ref()?, error))).collect();
        let mut deletes = Vec::new();
        for (address, error) in errors {
            let mut change = Change::bare(address.clone(), Action::Delete);
            change.provider = address.implied_provider().into();
            let tracks = tracks.entry(address.clone()).or_default();
            self.show(
                tracks,
                &change,
                vec![self.occurrence(
                    Action::Delete,
                    &change.provider,
                    Difference::default(),
                    Some(FailedRead::TriedToDelete),
                )],
            );
            if let Some(track) = tracks.at_mut(&Path::default()) {
                track.evidence.proofs.pop_if(|proof| proof.moment == self.run.moment);
                track.evidence.note(ProofKind::TriedToDelete, self.run.moment);
                track.evidence.last_error = Some(error.summary.clone());
            }
            deletes.push(change);
        }
        deletes
    }
}

/// Infers an unreported apply from two occurrences of one attribute.
fn sign_of_apply(then: &Occurrence, now: &Occurrence) -> Applied {
    let (was, is) = (&then.difference, &now.difference);
    if !(then.lists_drift && now.lists_drift) || was.saved_hash() == is.saved_hash() {
        Applied::No
    } else if is.saved_hash() == was.wanted.normalized_hash
        || (was.is_unknown() && is.saved_hash() != was.remote.normalized_hash)
    {
        Applied::Done
    } else {
        Applied::No
    }
}
