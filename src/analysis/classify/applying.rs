//! What one apply adds to a history.

use std::collections::HashMap;

use super::drift::DriftEvent;
use super::evidence::ProofKind;
use super::planned::{Applied, Planned};
use super::revision::Revision;
use super::track::{Occurrence, Track};
use super::{Apply, History, Moment};
use crate::analysis::compare;
use crate::analysis::input::apply::Progress;
use crate::analysis::observe::{Change, Difference, Output, Side};
use crate::analysis::plan::{Diagnostic, Inconsistency};
use crate::analysis::vocabulary::{Action, ApplyStatus, Cause, Pattern};

impl History {
    pub fn apply(&mut self, apply: &Apply<'_>) -> Vec<DriftEvent> {
        (self.reports_applies, self.just_applied) = (true, true);
        let mut by_address = HashMap::<_, Vec<_>>::new();
        apply
            .log
            .diagnostics
            .iter()
            .for_each(|error| by_address.entry(error.address.as_ref()).or_default().push(error));
        for change in apply.of.observation.changes.iter().filter(|change| !change.is_deposed) {
            let errors = by_address.remove(&Some(&change.address)).unwrap_or_default();
            let outcome = outcome(apply, change, &errors);
            let earlier = self.planned.get(&change.address).filter(|planned| planned.moment == apply.of.moment);
            let mut planned = Planned::of(change, &apply.of);
            // A retry does not undo what the first attempt did.
            planned.reported = earlier.and_then(|planned| planned.reported).max(Some(outcome));
            planned.absent_at = self.planned.get(&change.address).and_then(|planned| planned.absent_at);
            planned.already_exists =
                change.action == Action::Create && errors.iter().any(|error| error.says_it_exists());

            self.note_apply(apply, change, outcome, errors.first().copied());
            for inconsistency in errors.iter().filter_map(|error| error.inconsistency()) {
                if planned.writes(&inconsistency.path) {
                    planned.inconsistent.push(inconsistency.path);
                } else {
                    self.note_side_effect(apply, change, inconsistency);
                }
            }
            self.before_refresh.remove(&change.address);
            self.planned.insert(change.address.clone(), planned.into());
        }
        if apply.status == ApplyStatus::Ok {
            let outputs = apply.of.observation.outputs.iter().map(Output::change);
            let consequences = outputs.filter(|change| !change.upstream.changes.is_empty());
            self.applied_outputs.extend(consequences.map(|one| (one.address.clone(), Planned::of(&one, &apply.of))));
        }
        self.drift.applied(apply, |address| self.planned[address].reported == Some(Applied::Done))
    }

    fn note_apply(&mut self, apply: &Apply<'_>, change: &Change, outcome: Applied, error: Option<&Diagnostic>) {
        let moment = Moment { at: apply.at, ..apply.of.moment };
        let tracks = self.tracks.get_mut(&change.address).into_iter().flat_map(|tracks| tracks.iter_mut());
        for track in tracks.filter(|_| outcome >= Applied::Failed) {
            if change.action == Action::Delete && outcome == Applied::Done && track.last.read.is_none() {
                // The next create makes a new object, which is no evidence that the difference came back.
                (track.is_open, track.counters.ended) = (false, None);
                continue;
            }
            if !track.path().is_whole() && !change.touches(track.path()) {
                continue;
            }
            if track.is_open && track.evidence.last == track.last.moment {
                track.evidence.applies += 1;
                track
                    .evidence
                    .note(if outcome == Applied::Done { ProofKind::Applied } else { ProofKind::ApplyFailed }, moment);
                if outcome == Applied::Failed {
                    track.evidence.failed_applies += 1;
                    track.evidence.last_error = error.map(|error| error.summary.clone());
                }
            } else if track.counters.vanishings.last().is_some_and(|(shown, _)| shown.at >= apply.of.moment.at) {
                // The report came after the next plan, which was clean because of this apply.
                track.counters.vanishings.pop();
                track.counters.ended = Some(outcome);
                track.evidence.proofs.pop_if(|proof| proof.kind == ProofKind::Vanished);
                track.proven.take_if(|proven| proven.pattern == Pattern::Phantom);
                track.conclude();
            }
        }
    }

    /// Records a side effect that Terraform's error proves, even if no later plan shows a difference.
    fn note_side_effect(&mut self, apply: &Apply<'_>, change: &Change, Inconsistency { path, values }: Inconsistency) {
        let (wanted, remote) = values.clone().unwrap_or_default();
        let causes = if values.is_some() { compare::causes(&remote, &wanted) } else { [Cause::Unexplained].into() };
        let side = |value| Side { partial: true, ..Side::of(value) };
        let occurrence = Occurrence {
            moment: apply.of.moment,
            plan: self.plans,
            action: Action::Update,
            difference: Difference {
                path,
                remote: side(&remote),
                wanted: side(&wanted),
                causes,
                ..Difference::default()
            }
            .into(),
            manner: change.manner(),
            revision: Revision::of(&apply.of),
            lists_drift: false,
            version: apply.of.context.version_of(&change.provider).map(|version| version.as_str().into()),
            read: None,
            blank_attribute: None,
            is_part_of_misread: false,
        };
        let tracks = self.tracks.entry(change.address.clone()).or_default();
        let at = tracks
            .iter()
            .position(|track| !track.path().is_whole() && track.path().overlaps(&occurrence.difference.path))
            .unwrap_or_else(|| tracks.add(Track::new(&change.address, occurrence)));
        let track = &mut tracks[at];
        track.provider.clone_from(&change.provider);
        track.counters.triggers = change.roots().map(|root| (change.address.clone(), root.path.clone())).collect();
        (track.counters.reported_disturbed, track.counters.harmless_triggers, track.counters.just_disturbed) =
            (true, 0, true);
        (track.streak, track.has_stopped) = Default::default();
        if track.evidence.plans == 0 {
            track.evidence.first = apply.of.moment;
        }
        track.evidence.last = apply.of.moment;
        track.evidence.failed_applies += 1;
        track.evidence.last_error = Some("Provider produced inconsistent result after apply".into());
        track.evidence.note(ProofKind::Inconsistent, Moment { at: apply.at, ..apply.of.moment });
        track.conclude();
        tracks.sort();
    }
}

/// Uses the best evidence available: the resource's lines in the log, or else the apply's overall status.
fn outcome(apply: &Apply<'_>, change: &Change, errors: &[&Diagnostic]) -> Applied {
    let progress = apply.log.resources.get(&change.address);
    match progress {
        Some(Progress::Done) => Applied::Done,
        Some(Progress::Destroyed) if change.action == Action::Delete => Applied::Done,
        _ if errors.iter().any(|error| error.inconsistency().is_some()) => Applied::Failed,
        _ if errors.iter().any(|error| error.is_refusal()) => Applied::No,
        _ if !errors.is_empty() => Applied::Failed,
        Some(_) => Applied::Perhaps,
        // Terraform silently skips an update whose unknowns turn out unchanged.
        None if apply.log.completed && !apply.log.is_targeted && is_all_unknown(change) => Applied::Done,
        // The log is complete and omits the resource, so `-target` on the apply left it out.
        None if !apply.log.resources.is_empty() && (apply.log.completed || apply.status == ApplyStatus::Failed) => {
            Applied::No
        }
        None if apply.status == ApplyStatus::Ok => Applied::Done,
        None => Applied::Perhaps,
    }
}

fn is_all_unknown(change: &Change) -> bool {
    change.action == Action::Update
        && !change.differences.is_empty()
        && change.differences.iter().all(Difference::is_unknown)
}
