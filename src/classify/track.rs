//! The evidence about one attribute of one resource, and how each plan adds to it.

use serde::{Deserialize, Serialize};

use super::Moment;
use super::evidence::{DAY, Evidence, ProofKind};
use super::patterns::{self, Diagnosis};
use super::planned::Applied;
use super::revision::{Edit, Revision};
use super::rivalry::{Contender, Rivalry};
use crate::observe::{Difference, Identity};
use crate::plan::value::Digest;
use crate::plan::{Address, Path};
use crate::vocabulary::{Action, Cause, Confidence, Pattern};

/// How many distinct values are remembered of each side.
const MAX_VALUES: usize = 8;

/// One plan showing one difference. An empty path stands for the whole resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub moment: Moment,
    /// The plan's number in the history.
    pub plan: u32,
    pub action: Action,
    pub difference: Difference,
    /// The gist of all that is wanted for its top-level attribute.
    pub whole_wanted: Digest,
    pub revision: Revision,
    pub lists_drift: bool,
    pub version: Option<String>,
    pub read: Option<Read>,
    /// It is one of several blanks, which the resource's own track answers for.
    pub is_part_of_misread: bool,
}

/// What a read did, where that is the whole resource's trouble.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Read {
    Gone,
    Blank,
    /// This attribute of a data source came back blank.
    BlankSource(String),
    TriedToDelete,
}

/// What happened between a track's last plan and this one.
pub struct Since {
    pub applied: Applied,
    /// The configuration moved away from what the remote side has.
    pub is_edit: bool,
    /// The resource was made with this very value wanted.
    pub created: bool,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// Another attribute of the resource is being edited, which can bring artefacts with it.
    pub beside_edit: bool,
    /// What was applied just before, other than this attribute: its own resource or a related one.
    pub triggers: Vec<(Address, Path)>,
    pub edit_ruled_out: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    /// The resource's address when the track began. It outlasts moves.
    pub origin: Address,
    pub provider: String,
    pub foreign_module: Option<String>,
    pub identity: Identity,
    pub last: Sighting,
    /// The last plan that looked showed it.
    pub is_open: bool,
    pub streak: Streak,
    pub tally: Tally,
    pub moves: Moves,
    pub contenders: Vec<Contender>,
    pub rivalry: Option<Rivalry>,
    /// What has been proven, with the sighting that showed it. An edit does not undo it.
    pub proven: Option<(Diagnosis, Sighting)>,
    pub has_stopped: bool,
    /// Plans that could have shown it since it was last seen, and did not.
    pub quiet_plans: u32,
    pub first_plan: u32,
    pub evidence: Evidence,
}

/// The present stretch of plans that all want the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Streak {
    pub began_as_edit: bool,
    /// The plan before it had the same commit and variables.
    pub began_unedited: bool,
    pub after_create: bool,
    pub plans: u32,
    /// Applies after which the next plan wanted it again.
    pub survived: u32,
    pub likely_survived: u32,
    pub failed: u32,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// The remote value was the same before and after an apply, or the apply itself read it back.
    pub stubborn: Option<Digest>,
    /// The remote value moved while nobody applied anything.
    pub moved_alone: bool,
    /// The exact values of earlier plans.
    pub seen: Vec<(Digest, Digest, Digest)>,
    /// The latest plan's values were among those.
    pub is_repeat: bool,
}

/// What has happened since the wanted value last changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// How the last stretch ended.
    pub ended: Option<Applied>,
    /// Times that it came back after a known apply and a clean plan.
    pub returns: u32,
    /// Times that it came back, where the clean plan may or may not have followed an apply.
    pub unproven_returns: u32,
    /// Times that it was back at once after an apply, in all stretches.
    pub survived: u32,
    pub applies: u32,
    /// The runs that showed it last before it went by itself, and whether no apply is certain.
    pub vanishings: Vec<(Moment, bool)>,
    pub remotes: Vec<Digest>,
    /// What was applied before every one of its appearances.
    pub triggers: Vec<(Address, Path)>,
    pub appearances: u32,
    /// Terraform said that an apply of something else changed it.
    pub reported_disturbed: bool,
    /// It said so since the last plan.
    pub just_disturbed: bool,
    /// Times since then that a trigger was applied and did no harm.
    pub spared: u32,
}

/// A wanted value that moves though nobody is seen to edit it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moves {
    /// New values in a row with an edit ruled out.
    pub proven: u32,
    /// New values in a row that followed a plan that was not applied.
    pub unapplied: u32,
    pub applied: bool,
    /// Applied returns to the value before last, with an edit ruled out.
    pub swings: u32,
    pub wanted: Vec<Digest>,
}

impl Track {
    pub fn new(origin: &Address, sighting: Sighting) -> Self {
        Self {
            origin: origin.clone(),
            provider: String::new(),
            foreign_module: None,
            identity: Identity::default(),
            first_plan: sighting.plan,
            last: sighting,
            is_open: false,
            streak: Streak::default(),
            tally: Tally::default(),
            moves: Moves::default(),
            contenders: Vec::new(),
            rivalry: None,
            proven: None,
            has_stopped: false,
            quiet_plans: 0,
            evidence: Evidence::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.last.difference.path
    }

    /// Unset and empty are the same, unless someone has edited the one into the other.
    pub fn wants_the_same(&self, now: &Difference) -> bool {
        let then = &self.last.difference;
        then.wanted.gist == now.wanted.gist && (then.wanted.exact == now.wanted.exact || then.inputs == now.inputs)
    }

    /// A plan shows the difference. Returns whether it has just appeared, unedited.
    pub fn show(&mut self, now: Sighting, since: &Since) -> bool {
        let is_new = self.tally.appearances == 0;
        let is_same = self.wants_the_same(&now.difference);
        let was_open = self.is_open && is_same;
        let mut kind = ProofKind::Shown;
        if std::mem::take(&mut self.tally.just_disturbed) && !since.is_edit {
            // The error gave only a part of the values, so they cannot be compared.
            self.tally.appearances = self.tally.appearances.max(1);
        } else if !is_same && self.follow_move(&now, since) {
            kind = ProofKind::NewValue;
        } else if !is_same || (!self.is_open && since.is_edit && !is_new && self.tally.ended != Some(Applied::No)) {
            self.start_over(&now);
        }
        if was_open {
            self.moves = Moves::default();
            kind = self.go_on(&now, since);
        } else if kind != ProofKind::NewValue {
            kind = self.appear(&now, since);
        }
        if !self.streak.began_as_edit {
            remember(&mut self.tally.remotes, now.difference.remote.gist);
        }
        let values = (now.difference.remote.exact, now.difference.wanted.exact, now.whole_wanted);
        self.streak.is_repeat = self.streak.seen.contains(&values);
        remember(&mut self.streak.seen, values);
        self.streak.plans += 1;
        self.streak.inconsistent |= since.inconsistent;
        self.streak.already_exists |= since.already_exists;

        let continues = self.is_open && self.evidence.last == self.last.moment;
        (self.last, self.is_open) = (now, true);
        if self.proven.is_none() || self.flaps() {
            self.evidence.show(self.last.moment, continues, self.last.version.as_ref());
            if kind != ProofKind::Shown || !continues {
                self.evidence.note(kind, self.last.moment);
            }
            (self.quiet_plans, self.has_stopped) = (0, false);
        }
        !was_open && !self.streak.began_as_edit && kind != ProofKind::NewValue
    }

    /// The latest sighting is the proven trouble again, not an edit of the same attribute.
    pub fn flaps(&self) -> bool {
        let comes_and_goes = self.proven.as_ref().is_some_and(|(proven, _)| proven.pattern != Pattern::Perpetual);
        patterns::confirmed(self).is_some() || (comes_and_goes && !self.streak.began_as_edit)
    }

    /// Someone wants another value, so what was gathered about the old one says nothing now.
    fn start_over(&mut self, now: &Sighting) {
        if self.is_open && now.difference.remote.gist == self.last.difference.wanted.gist {
            // The last value stuck, which is as good as a clean plan.
            self.quiet(now.moment, now.plan, 1);
        }
        (self.streak, self.tally, self.moves) = Default::default();
        self.contenders.clear();
        if self.proven.is_none() {
            (self.evidence, self.first_plan) = (Evidence::default(), now.plan);
        }
    }

    fn appear(&mut self, now: &Sighting, since: &Since) -> ProofKind {
        let (tally, difference) = (&mut self.tally, &now.difference);
        let is_relapse = !since.is_edit
            && tally.appearances > 0
            && self.proven.as_ref().is_some_and(|(proven, then)| {
                proven.pattern == Pattern::Perpetual
                    && then.difference.is_spelling()
                    && then.difference.remote.gist == difference.remote.gist
            });
        if !is_relapse {
            self.streak = Streak {
                began_as_edit: since.is_edit,
                began_unedited: since.edit_ruled_out,
                after_create: since.created,
                ..Streak::default()
            };
        }
        match tally.ended.take() {
            _ if since.is_edit => {}
            Some(Applied::Done | Applied::Failed | Applied::Likely) => tally.returns += 1,
            Some(Applied::Unknown | Applied::Perhaps) => tally.unproven_returns += 1,
            Some(Applied::No) | None => {}
        }
        if tally.appearances == 0 {
            tally.triggers.clone_from(&since.triggers);
        } else if !tally.reported_disturbed {
            tally.triggers.retain(|trigger| since.triggers.contains(trigger));
        }
        tally.appearances += 1;
        if tally.appearances > 1 { ProofKind::CameBack } else { ProofKind::Shown }
    }

    fn go_on(&mut self, now: &Sighting, since: &Since) -> ProofKind {
        let (then, difference, streak) = (&self.last.difference, &now.difference, &mut self.streak);
        let has_moved = then.remote.gist != difference.remote.gist;
        let is_artefact = difference.cause() == Some(Cause::NullVsEmpty) || (difference.is_unknown() && !has_moved);
        match since.applied {
            _ if is_artefact && since.beside_edit => return ProofKind::Shown,
            Applied::Done => {
                streak.survived += 1;
                self.tally.survived += 1;
            }
            Applied::Likely => streak.likely_survived += 1,
            Applied::Failed => streak.failed += 1,
            Applied::No | Applied::Unknown | Applied::Perhaps => {
                streak.moved_alone |= has_moved && difference.saved.is_some() && since.applied == Applied::No;
                return ProofKind::Shown;
            }
        }
        self.tally.applies += 1;
        let was_read_back = now.lists_drift && difference.saved.is_none();
        if since.applied != Applied::Failed && (!has_moved || was_read_back) {
            streak.stubborn = Some(difference.remote.gist);
        }
        ProofKind::WantedAgain
    }

    /// Counts a moved wanted value, unless it looks like an edit.
    fn follow_move(&mut self, now: &Sighting, since: &Since) -> bool {
        let (then, difference, moves) = (&self.last.difference, &now.difference, &mut self.moves);
        let edit = now.revision.edit_since(&self.last.revision);
        let is_edited = edit == Edit::Proven || then.inputs != difference.inputs || difference.is_literal;
        if !self.is_open || is_edited || difference.is_echo || difference.is_unknown() || then.is_unknown() {
            return false;
        }
        remember(&mut moves.wanted, then.wanted.gist);
        let was_applied = since.applied == Applied::Done;
        if moves.wanted.contains(&difference.wanted.gist) {
            let swings = edit == Edit::RuledOut && was_applied && difference.wanted.gist == then.remote.gist;
            *moves = Moves { swings: moves.swings + 1, wanted: std::mem::take(&mut moves.wanted), ..Moves::default() };
            return swings;
        }
        let is_suspect = edit != Edit::Possible || difference.source.is_some();
        moves.proven += u32::from(edit == Edit::RuledOut);
        moves.unapplied += u32::from(is_suspect && !was_applied);
        moves.applied |= was_applied;
        // Once it is seen to move by itself, a new commit in between does not break the row.
        let goes_on = is_suspect || moves.proven > 0;
        if goes_on {
            self.streak = Streak { began_as_edit: edit != Edit::RuledOut, ..Streak::default() };
            self.tally = Tally { appearances: 1, ..Tally::default() };
        }
        goes_on
    }

    /// A plan looked and did not show it. `went_back` says that no edit explains that.
    pub fn clear(&mut self, moment: Moment, applied: Applied, went_back: bool) {
        let was_perpetual = patterns::confirmed(self).is_some_and(|found| found.pattern == Pattern::Perpetual);
        let is_unapplied = matches!(applied, Applied::No | Applied::Unknown);
        if is_unapplied && went_back && !was_perpetual && !self.last.is_part_of_misread {
            self.tally.vanishings.push((self.last.moment, applied == Applied::No));
            self.tally.vanishings.drain(..self.tally.vanishings.len().saturating_sub(MAX_VALUES));
            self.evidence.note(ProofKind::Vanished, moment);
        } else if !is_unapplied {
            self.tally.applies += 1;
            self.evidence.note(ProofKind::Settled, moment);
        }
        self.tally.ended = (!is_unapplied || went_back).then_some(applied);
        self.moves = Moves::default();
        self.is_open = false;
    }

    /// Counts a plan without it, and stops the finding once that has gone on long enough.
    pub fn quiet(&mut self, now: Moment, plan: u32, clean_plans_needed: u32) {
        self.quiet_plans += 1;
        let pattern = self.proven.as_ref().map(|(proven, _)| proven.pattern);
        let gaps = u32::try_from(self.evidence.spells.len()).unwrap_or(u32::MAX).saturating_sub(1);
        let (plans, seconds) = match (self.evidence.spells.first(), self.evidence.spells.last()) {
            (Some((first, _)), Some((latest, _))) if gaps > 0 => {
                let span = plan.saturating_sub(self.quiet_plans + self.first_plan);
                (
                    3 * span.div_ceil(self.tally.appearances.max(gaps + 1) - 1).max(1),
                    3 * (latest.at - first.at) / i64::from(gaps),
                )
            }
            _ => (10, 7 * DAY),
        };
        self.has_stopped |= match pattern {
            Some(Pattern::Perpetual) => self.quiet_plans >= clean_plans_needed,
            // Only a plan after its trigger could have shown it.
            Some(Pattern::SideEffect) if !self.tally.triggers.is_empty() => self.tally.spared >= 2,
            _ => self.quiet_plans >= plans && now.at - self.evidence.last.at >= seconds,
        };
    }

    /// Keeps what the evidence now proves.
    pub fn conclude(&mut self) {
        let Some(found) = patterns::confirmed(self) else { return };
        // A passing drift on top of a perpetual difference is not its cause.
        let is_stray = self.proven.as_ref().is_some_and(|(proven, then)| {
            (proven.pattern, found.pattern) == (Pattern::Perpetual, Pattern::Perpetual)
                && then.difference.wanted.gist == self.last.difference.wanted.gist
                && then.difference.cause() != self.last.difference.cause()
                && self.streak.stubborn != Some(self.last.difference.remote.gist)
        });
        if !is_stray {
            self.proven = Some((found, self.last.clone()));
        }
    }

    /// The proven diagnosis, or else a suspicion that still stands.
    pub fn diagnosis(&self, reports_applies: bool) -> Option<(Diagnosis, Confidence, &Sighting)> {
        match &self.proven {
            Some((proven, sighting)) => Some((*proven, Confidence::Confirmed, sighting)),
            None => patterns::suspected(self, reports_applies).map(|found| (found, Confidence::Suspected, &self.last)),
        }
    }

    /// Nothing more can come of it.
    pub fn is_spent(&self) -> bool {
        const REMEMBERED_FOR_PLANS: u32 = 500;
        let was_only_an_edit =
            self.streak.began_as_edit && self.tally.vanishings.is_empty() && self.tally.survived == 0;
        self.proven.is_none() && !self.is_open && (was_only_an_edit || self.quiet_plans > REMEMBERED_FOR_PLANS)
    }
}

fn remember<T: PartialEq>(values: &mut Vec<T>, value: T) {
    values.retain(|known| *known != value);
    values.push(value);
    values.drain(..values.len().saturating_sub(MAX_VALUES));
}
