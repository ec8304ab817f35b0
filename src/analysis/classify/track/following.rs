//! How each plan adds to a track.

use std::sync::Arc;

use thin_vec::ThinVec;

use super::{Counters, Occurrence, Since, Streak, Track, WantedChanges};
use crate::analysis::classify::Moment;
use crate::analysis::classify::evidence::{DAY, Evidence, ProofKind};
use crate::analysis::classify::patterns::{self, Diagnosis};
use crate::analysis::classify::planned::Applied;
use crate::analysis::classify::revision::Edit;
use crate::analysis::compact;
use crate::analysis::compare;
use crate::analysis::observe::Difference;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::{Cause, Confidence, Pattern};

/// How many distinct values are remembered of each side.
const MAX_VALUES: usize = 8;

impl Track {
    pub fn new(origin: &Address, occurrence: Occurrence) -> Self {
        Self {
            origin: origin.clone(),
            provider: String::new(),
            foreign_module: None,
            identity: Arc::default(),
            first_plan: occurrence.plan,
            last: occurrence,
            is_open: false,
            streak: Streak::default(),
            counters: Counters::default(),
            moves: WantedChanges::default(),
            rival_candidates: ThinVec::new(),
            rivalry: None,
            proven: None,
            proven_by: None,
            proven_remotes: ThinVec::new(),
            came_after_clean_plan: false,
            has_stopped: false,
            quiet_plans: 0,
            absent_plans: 0,
            evidence: Evidence::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.last.difference.path
    }

    pub fn place(&self) -> (&Path, Option<&str>) {
        self.last.place()
    }

    fn proof(&self) -> Option<(Diagnosis, &Occurrence)> {
        Some((self.proven?, self.proven_by.as_deref().unwrap_or(&self.last)))
    }

    /// Unset and empty are the same, unless someone has edited the one into the other.
    pub fn wants_the_same(&self, now: &Difference) -> bool {
        let then = &self.last.difference;
        then.wanted.normalized_hash == now.wanted.normalized_hash
            && (then.wanted.exact == now.wanted.exact || then.inputs == now.inputs)
    }

    /// Records a plan that shows the difference. Returns whether the difference just appeared without an edit.
    pub fn show(&mut self, now: Occurrence, since: &Since) -> bool {
        let is_new = self.counters.appearances == 0;
        let is_same = self.wants_the_same(&now.difference);
        let was_open = self.is_open && is_same;
        let mut kind = ProofKind::Shown;
        if std::mem::take(&mut self.counters.just_disturbed) && !since.is_edit {
            // The error gave only a part of the values, so they cannot be compared.
            self.counters.appearances = self.counters.appearances.max(1);
        } else if !is_same && self.follow_move(&now, since) {
            kind = ProofKind::NewValue;
        } else if !is_same || (!self.is_open && since.is_edit && !is_new && self.counters.ended != Some(Applied::No)) {
            self.start_over(&now);
        }
        if was_open {
            self.moves = WantedChanges::default();
            kind = self.continue_streak(&now, since);
        } else if kind != ProofKind::NewValue {
            kind = self.appear(&now, since);
        }
        if !self.streak.began_as_edit || self.streak.began_as_import {
            if !was_open || self.counters.remotes.last() != Some(&now.difference.remote.normalized_hash) {
                compact::push(&mut self.counters.fields, now.difference.fields.clone());
                self.counters.fields.drain(..self.counters.fields.len().saturating_sub(MAX_VALUES));
            }
            remember(&mut self.counters.remotes, now.difference.remote.normalized_hash);
        }
        self.came_after_clean_plan |= !was_open && since.was_clean && now.difference.saved.is_some();
        self.streak.plans += 1;
        self.streak.inconsistent |= since.inconsistent;
        self.streak.already_exists |= since.already_exists;

        let continues = self.is_open && self.evidence.last == self.last.moment;
        let then = std::mem::replace(&mut self.last, now);
        if self.proven.is_some() && self.proven_by.is_none() {
            self.proven_by = Some(then.into());
        }
        (self.is_open, self.absent_plans) = (true, 0);
        if self.proven.is_none() || self.flaps() {
            self.evidence.show(self.last.moment, continues, self.last.version.as_deref());
            if kind != ProofKind::Shown || !continues {
                self.evidence.note(kind, self.last.moment);
            }
            (self.quiet_plans, self.has_stopped) = (0, false);
        }
        !was_open && !self.streak.began_as_edit && kind != ProofKind::NewValue
    }

    /// Whether the latest occurrence repeats the proven flap, rather than being an edit of the same attribute.
    pub fn flaps(&self) -> bool {
        let comes_and_goes = self.proven.is_some_and(|proven| proven.pattern != Pattern::Perpetual);
        patterns::confirmed(self).is_some() || (comes_and_goes && !self.streak.began_as_edit)
    }

    /// Discards the evidence about the old wanted value after an edit.
    fn start_over(&mut self, now: &Occurrence) {
        if self.is_open && now.difference.remote.normalized_hash == self.last.difference.wanted.normalized_hash {
            // The previous value was persisted, which counts as a clean plan.
            self.quiet(now.moment, now.plan, 1);
        }
        (self.streak, self.counters, self.moves) = Default::default();
        self.rival_candidates.clear();
        if self.proven.is_none() {
            (self.evidence, self.first_plan) = (Evidence::default(), now.plan);
        }
    }

    fn appear(&mut self, now: &Occurrence, since: &Since) -> ProofKind {
        let difference = &now.difference;
        let is_relapse = !since.is_edit
            && self.counters.appearances > 0
            && self.proof().is_some_and(|(proven, then)| {
                proven.pattern == Pattern::Perpetual
                    && then.difference.is_spelling()
                    && then.difference.remote.normalized_hash == difference.remote.normalized_hash
            });
        let counters = &mut self.counters;
        // A create sets everything at once, so it names no trigger.
        let has_no_triggers_yet = counters.appearances == 0 || (counters.appearances == 1 && self.streak.after_create);
        if !is_relapse {
            self.streak = Streak {
                began_as_edit: since.is_edit,
                began_unedited: since.edit_ruled_out,
                after_create: since.created,
                began_as_import: since.is_import,
                ..Streak::default()
            };
        }
        match counters.ended.take() {
            _ if since.is_edit => {}
            Some(Applied::Done | Applied::Failed | Applied::Likely) => counters.returns += 1,
            Some(Applied::Unknown | Applied::Perhaps) => counters.unproven_returns += 1,
            Some(Applied::No) | None => {}
        }
        if has_no_triggers_yet && !counters.reported_disturbed {
            counters.triggers = since.triggers[..].into();
            counters.triggered = 0;
        } else if !counters.reported_disturbed {
            counters.triggers.retain(|trigger| since.triggers.contains(trigger));
        }
        counters.appearances += 1;
        counters.triggered += 1;
        match counters.appearances {
            2.. => ProofKind::CameBack,
            _ if since.created && !since.is_edit => ProofKind::WantedAgain,
            _ => ProofKind::Shown,
        }
    }

    fn continue_streak(&mut self, now: &Occurrence, since: &Since) -> ProofKind {
        let (then, difference, streak) = (&self.last.difference, &now.difference, &mut self.streak);
        let has_moved = then.remote.normalized_hash != difference.remote.normalized_hash;
        let is_artefact = difference.cause() == Some(Cause::NullVsEmpty) || (difference.is_unknown() && !has_moved);
        match since.applied {
            _ if is_artefact && since.beside_edit => return ProofKind::Shown,
            Applied::Done => {
                streak.survived += 1;
                self.counters.survived += 1;
            }
            Applied::Likely => streak.likely_survived += 1,
            Applied::Failed => {}
            Applied::No | Applied::Unknown | Applied::Perhaps => {
                streak.moved_alone |= has_moved && difference.saved.is_some() && since.applied == Applied::No;
                return ProofKind::Shown;
            }
        }
        self.counters.applies += 1;
        let was_read_back = now.lists_drift && difference.saved.is_none();
        if since.applied != Applied::Failed && (!has_moved || was_read_back) {
            streak.remote_after_apply = Some(difference.remote.normalized_hash);
            streak.is_restamped = has_moved && then.saved.is_none() && since.applied == Applied::Done;
            self.counters.usual_remote =
                self.counters.usual_remote.filter(|_| !was_read_back).or(streak.remote_after_apply);
        }
        ProofKind::WantedAgain
    }

    /// Counts a change of the wanted value, unless it looks like an edit.
    fn follow_move(&mut self, now: &Occurrence, since: &Since) -> bool {
        let (then, difference, moves) = (&self.last.difference, &now.difference, &mut self.moves);
        let is_stamp = then.is_plan_time && difference.is_plan_time;
        let edit = if is_stamp { Edit::RuledOut } else { now.revision.edit_since(&self.last.revision) };
        let is_edited = edit == Edit::Proven || then.inputs != difference.inputs || difference.is_literal;
        if !self.is_open || is_edited || difference.is_echo || difference.is_unknown() || then.is_unknown() {
            return false;
        }
        remember(&mut moves.wanted, then.wanted.normalized_hash);
        let was_applied = since.applied == Applied::Done;
        if moves.wanted.contains(&difference.wanted.normalized_hash) {
            let swings = edit == Edit::RuledOut
                && was_applied
                && difference.wanted.normalized_hash == then.remote.normalized_hash;
            *moves = WantedChanges {
                swings: moves.swings + 1,
                wanted: std::mem::take(&mut moves.wanted),
                ..WantedChanges::default()
            };
            return swings;
        }
        let is_suspect = edit != Edit::Possible || difference.source.is_some();
        moves.proven += u32::from(edit == Edit::RuledOut);
        moves.unapplied += u32::from(is_suspect && !was_applied);
        moves.unseen += u32::from(edit == Edit::Unseen && now.revision.has_literals_of(&self.last.revision));
        moves.applied |= was_applied;
        // Once the value is known to change by itself, a new commit does not reset the count.
        let goes_on = is_suspect || moves.proven > 0;
        if goes_on {
            self.streak = Streak { began_as_edit: edit != Edit::RuledOut, ..Streak::default() };
            self.counters = Counters { appearances: 1, ..Counters::default() };
        }
        goes_on
    }

    /// Records a plan that no longer shows the difference. `went_back` means that no edit explains that.
    pub fn clear(&mut self, moment: Moment, applied: Applied, went_back: bool) {
        let was_perpetual = patterns::confirmed(self).is_some_and(|found| found.pattern == Pattern::Perpetual);
        let is_unapplied = matches!(applied, Applied::No | Applied::Unknown);
        if is_unapplied && went_back && !was_perpetual && !self.last.is_part_of_misread {
            self.counters.vanishings.push((self.last.moment, applied == Applied::No));
            self.counters.vanishings.drain(..self.counters.vanishings.len().saturating_sub(MAX_VALUES));
            self.evidence.note(ProofKind::Vanished, moment);
        } else if !is_unapplied {
            self.counters.applies += 1;
            self.evidence.note(ProofKind::Settled, moment);
        }
        self.counters.ended = (!is_unapplied || went_back).then_some(applied);
        self.moves = WantedChanges::default();
        self.is_open = false;
    }

    /// Counts a plan without the difference, and stops the finding after enough such plans.
    pub fn quiet(&mut self, now: Moment, plan: u32, clean_plans_needed: u32) {
        self.quiet_plans += 1;
        let pattern = self.proven.map(|proven| proven.pattern);
        let gaps = u32::try_from(self.evidence.spells.len()).unwrap_or(u32::MAX).saturating_sub(1);
        let (plans, seconds) = match (self.evidence.spells.first(), self.evidence.spells.last()) {
            (Some((first, _)), Some((latest, _))) if gaps > 0 => {
                let span = plan.saturating_sub(self.quiet_plans + self.first_plan);
                (
                    3 * span.div_ceil(self.counters.appearances.max(gaps + 1) - 1).max(1),
                    3 * (latest.at - first.at) / i64::from(gaps),
                )
            }
            _ => (10, 7 * DAY),
        };
        self.has_stopped |= match pattern {
            Some(Pattern::Perpetual) => self.quiet_plans >= clean_plans_needed,
            // A side effect can only show in a plan that follows its trigger.
            Some(Pattern::SideEffect) if !self.counters.triggers.is_empty() => self.counters.harmless_triggers >= 2,
            _ => self.quiet_plans >= plans && now.at - self.evidence.last.at >= seconds,
        };
    }

    /// Stores the diagnosis that the evidence now proves.
    pub fn conclude(&mut self) {
        let Some(found) = patterns::confirmed(self) else { return };
        // Transient drift on top of a perpetual difference must not replace its proven cause or value.
        let (now, remote) = (&self.last.difference, Some(self.last.difference.remote.normalized_hash));
        let is_stray = self.proof().is_some_and(|(proven, then)| {
            let is_one_other_value = self.counters.remotes.len() <= 2 && proven.cause != Cause::ExternalWriter;
            let is_unlike = then.difference.cause() != now.cause()
                || (then.difference.remote.normalized_hash != now.remote.normalized_hash
                    && (found.cause.is_harmless() || is_one_other_value));
            (proven.pattern, found.pattern) == (Pattern::Perpetual, Pattern::Perpetual)
                && then.difference.wanted.normalized_hash == now.wanted.normalized_hash
                && is_unlike
                && ![self.streak.remote_after_apply, self.counters.usual_remote].contains(&remote)
        });
        if !is_stray {
            remember(&mut self.proven_remotes, self.last.difference.remote.normalized_hash);
            (self.proven, self.proven_by) = (Some(found), None);
        }
    }

    /// Whether the remote value keeps changing as a part of the flap.
    pub fn takes_any_remote(&self, cause: Cause, difference: &Difference) -> bool {
        // If an outside writer always adds the same item to a list, other remote values must not be covered.
        let is_one_addition = difference.remote.value.is_array()
            || compare::open_document(difference.remote.value.as_str().unwrap_or_default()).is_some();
        let is_moved_from_outside =
            cause == Cause::ExternalWriter && (self.counters.remotes.len() > 1 || !is_one_addition);
        let is_stamp = self.streak.is_restamped && !cause.is_circumstance() && !difference.is_unknown();
        !difference.path.is_whole() && (is_moved_from_outside || is_stamp)
    }

    /// The proven diagnosis, or else the suspected one.
    pub fn diagnosis(&self, reports_applies: bool) -> Option<(Diagnosis, Confidence, &Occurrence)> {
        match self.proof() {
            Some((proven, occurrence)) => Some((proven, Confidence::Confirmed, occurrence)),
            None => patterns::suspected(self, reports_applies).map(|found| (found, Confidence::Suspected, &self.last)),
        }
    }

    /// Whether the track can no longer lead to a finding.
    pub fn can_be_dropped(&self) -> bool {
        const REMEMBERED_FOR_PLANS: u32 = 500;
        // Keep the track of an import, because the object's other owner may undo what it set.
        let was_only_an_edit = self.streak.began_as_edit
            && !self.streak.began_as_import
            && self.counters.vanishings.is_empty()
            && self.counters.survived == 0;
        self.proven.is_none() && !self.is_open && (was_only_an_edit || self.quiet_plans > REMEMBERED_FOR_PLANS)
    }
}

fn remember<T: PartialEq>(values: &mut ThinVec<T>, value: T) {
    values.retain(|known| *known != value);
    values.reserve_exact(1);
    values.push(value);
    values.drain(..values.len().saturating_sub(MAX_VALUES));
}
