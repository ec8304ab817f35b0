//! A plan that is being recorded, with what the earlier plans say of its changes.

use std::collections::HashMap;

use crate::analysis::classify::model::{Earlier, Outcome, Planned, Run, Timeline, What, version_in};
use crate::analysis::finding::{Edit, FailedRead, Moment, Revision};
use crate::analysis::observe::{Change, Drift, Misread};
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::Action;

/// A workspace that has lost a report is not trusted to report all of its applies for this many plans.
const DOUBTED_FOR_PLANS: u32 = 30;

pub struct NewPlan<'a> {
    pub earlier: &'a Earlier,
    pub run: &'a Run<'a>,
    pub revision: Revision,
    /// The changes of current objects, and of the outputs that follow from them.
    pub changes: HashMap<&'a Address, &'a Change>,
    pub drift: HashMap<&'a Address, &'a Drift>,
    /// What became of each change that was planned before.
    pub outcomes: HashMap<&'a Address, Outcome>,
    attempted_deletes: HashMap<&'a Address, &'a Change>,
}

impl<'a> NewPlan<'a> {
    pub(super) fn new(earlier: &'a Earlier, run: &'a Run<'a>, attempted_deletes: &'a [Change]) -> Self {
        let by_address = |change: &'a Change| (&change.address, change);
        Self {
            earlier,
            run,
            revision: run.revision(),
            changes: run.observation.current_changes().chain(attempted_deletes).map(by_address).collect(),
            drift: run.observation.drift_by_address(),
            outcomes: HashMap::new(),
            attempted_deletes: attempted_deletes.iter().map(by_address).collect(),
        }
    }

    pub(super) fn add(&self, timeline: &mut Timeline, what: What) {
        timeline.push(self.run.moment, self.earlier.plans, what);
    }

    pub fn planned(&self, address: &Address) -> Option<&'a Planned> {
        self.earlier.planned.get(address).map(Box::as_ref)
    }

    /// What became of the resource's last planned change.
    pub fn outcome(&self, address: &Address) -> Outcome {
        self.outcomes.get(address).copied().unwrap_or(self.without_a_sign())
    }

    /// The same, if that change wrote `path`.
    pub fn outcome_at(&self, address: &Address, path: &Path) -> Outcome {
        match self.planned(address) {
            Some(planned) if planned.writes(path) => self.outcome(address),
            _ => self.without_a_sign(),
        }
    }

    /// Whether the state has been written since the last plan or report. `None` if a serial is missing.
    pub(super) fn state_is_later(&self) -> Option<bool> {
        Some(self.run.context.state.as_ref()?.is_later_than(self.earlier.state.as_ref()?))
    }

    /// Whether the state has been written with no report since the last complete plan.
    pub(super) fn follows_unreported_write(&self) -> bool {
        self.state_is_later() == Some(true)
            || self.earlier.unreported_write > self.earlier.last.as_ref().map(|last| last.plan)
    }

    /// Whether the serial or a planned change shows an apply since the last plan, of which there is no report.
    pub fn follows_unreported_apply(&self) -> bool {
        let has_landed = |(address, outcome): (&&Address, &Outcome)| {
            *outcome >= Outcome::Likely && self.planned(address).is_some_and(|one| one.reported.is_none())
        };
        self.follows_unreported_write() || self.outcomes.iter().any(has_landed)
    }

    /// The outcome of a change of which there is no report and no sign.
    pub(super) fn without_a_sign(&self) -> Outcome {
        let Earlier { plans, reports_applies, unreported_write, .. } = *self.earlier;
        let loses_reports =
            self.follows_unreported_write() || unreported_write.is_some_and(|then| plans - then <= DOUBTED_FOR_PLANS);
        if reports_applies && !loses_reports { Outcome::No } else { Outcome::Unknown }
    }

    /// Whether the plan would show a difference of the resource. A printed plan may have lost its `Refreshing state`
    /// lines, and then lists only changes.
    pub fn covers(&self, address: &Address) -> bool {
        let may_be_unlisted = self.run.observation.printed || address.is_output();
        self.changes.contains_key(address)
            || self.run.inventory.has(address)
            || (may_be_unlisted && self.run.is_complete())
    }

    /// Whether the last complete plan, or a partial one since, had the resource.
    pub fn was_there(&self, change: &Change) -> bool {
        let mut inventories = self.earlier.last.iter().map(|last| &last.inventory).chain([&self.earlier.seen_since]);
        inventories.any(|one| one.has(&change.address) || change.previous_address.iter().any(|at| one.has(at)))
    }

    pub fn has_commit_of_last_plan(&self) -> bool {
        self.earlier.last.as_ref().is_some_and(|last| self.revision.has_commit_of(&last.revision))
    }

    pub fn edit_since_last_plan(&self) -> Option<Edit> {
        self.earlier.last.as_ref().map(|last| self.revision.edit_since(&last.revision))
    }

    /// The provider's old and new version, if it has just changed.
    pub fn upgrade_of(&self, provider: &str) -> Option<Box<(String, String)>> {
        let before = version_in(&self.earlier.last.as_ref()?.providers, provider)?;
        let now = version_in(&self.run.context.providers, provider)?;
        (before != now).then(|| (before.clone(), now.clone()).into())
    }

    /// The last plan that did not have this change, or whose apply has carried it out.
    pub fn absent_at(&self, change: &Change) -> Option<Moment> {
        let last = self.earlier.last.as_ref().map(|last| last.moment);
        match self.planned(&change.address).filter(|planned| planned.action == change.action) {
            Some(planned) if self.outcome(&change.address) == Outcome::Done => last.max(Some(planned.moment)),
            Some(planned) => planned.absent_at,
            None => last,
        }
    }

    /// How the read behind a change failed, if it may have.
    pub fn failed_read(&self, change: &Change) -> Option<FailedRead> {
        let (planned, observation) = (self.planned(&change.address), self.run.observation);
        let was_left_alone = || planned.is_none() && self.was_there(change);
        match change.misread {
            _ if change.action == Action::Delete && self.attempted_deletes.contains_key(&change.address) => {
                Some(FailedRead::TriedToDelete)
            }
            Some(Misread::Gone) => Some(FailedRead::Gone),
            Some(Misread::Blank) => Some(FailedRead::Blank),
            Some(Misread::PerhapsBlank) => {
                (self.has_commit_of_last_plan() && was_left_alone()).then_some(FailedRead::Blank)
            }
            // Terraform before 0.15.4 does not say that it found an object gone.
            None if change.action == Action::Create => {
                (!observation.lists_drift && !observation.printed && was_left_alone() && !self.run.inventory.is_empty())
                    .then_some(FailedRead::Gone)
            }
            None => {
                let went_blank = |read: &&String| {
                    planned.is_some_and(|planned| planned.blank_source.as_deref() == Some(read.as_str()))
                        || self.earlier.last.as_ref().is_some_and(|last| last.inventory.was_filled(read))
                };
                let read =
                    change.upstream.blank_reads.iter().find(went_blank).filter(|_| !change.address.is_output())?;
                (self.edit_since_last_plan() != Some(Edit::Proven)).then(|| FailedRead::BlankSource(read.clone()))
            }
        }
    }
}
