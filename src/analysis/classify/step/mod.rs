mod missing;
mod reading;
mod showing;

use std::collections::{BTreeMap, HashMap};

use super::planned::{Applied, Planned};
use super::revision::{Edit, Revision};
use super::{History, Run, Tracks};
use crate::analysis::observe::{Change, Drift};
use crate::analysis::plan::{Address, Path};

/// One plan, with the history before it.
pub struct Step<'a> {
    pub history: &'a History,
    pub run: &'a Run<'a>,
    revision: Revision,
    pub changes: HashMap<&'a Address, &'a Change>,
    pub drift: HashMap<&'a Address, &'a Drift>,
    /// What became of each change that was planned before.
    pub applied: BTreeMap<&'a Address, Applied>,
}

impl<'a> Step<'a> {
    pub fn new(history: &'a History, run: &'a Run<'a>) -> Self {
        let current = run.observation.changes.iter().filter(|change| !change.is_deposed);
        let changes: HashMap<_, _> = current.map(|change| (&change.address, change)).collect();
        let drift = run.observation.drift_by_address();
        // After an apply report, or with a tainted object, one applied change does not show that the others were.
        let may_be_whole = !history.just_applied && !changes.values().any(|change| change.is_tainted());
        let others_landed = may_be_whole
            && history.planned.iter().any(|(address, planned)| {
                planned.has_taken_effect(address, run)
                    || planned.edit_has_taken_effect(address, changes.get(address).copied(), run)
            });
        let applied = |address, planned: &Planned| match planned.reported {
            Some(sure @ (Applied::Done | Applied::Failed)) => sure,
            _ if planned.has_taken_effect(address, run) => Applied::Done,
            _ if !drift.contains_key(address)
                && changes.get(address).is_some_and(|now| planned.update_has_taken_effect(now, run)) =>
            {
                Applied::Done
            }
            _ if planned.edit_has_taken_effect(address, changes.get(address).copied(), run)
                && !drift.contains_key(address) =>
            {
                Applied::Done
            }
            Some(reported) => reported,
            None if others_landed => Applied::Likely,
            None if history.reports_applies => Applied::No,
            None => Applied::Unknown,
        };
        let applied = history.planned.iter().map(|(address, planned)| (address, applied(address, planned))).collect();
        Self { history, run, revision: Revision::of(run), changes, drift, applied }
    }

    fn edit_since_last_plan(&self) -> Option<Edit> {
        self.history.last.as_ref().map(|last| self.revision.edit_since(&last.revision))
    }

    fn was_there(&self, change: &Change) -> bool {
        let address = [Some(&change.address), change.previous_address.as_ref()];
        self.history.last.as_ref().is_some_and(|last| address.into_iter().flatten().any(|at| last.inventory.has(at)))
    }

    fn applied(&self, address: &Address, path: &Path) -> Applied {
        match self.history.planned.get(address) {
            Some(planned) if planned.writes(path) => self.applied[address],
            _ if self.history.reports_applies => Applied::No,
            _ => Applied::Unknown,
        }
    }

    fn upgrade_of(&self, provider: &str) -> Option<Box<(String, String)>> {
        let before = super::version_in(&self.history.last.as_ref()?.providers, provider)?;
        let now = self.run.context.version_of(provider)?;
        (before != now).then(|| (before.clone(), now.clone()).into())
    }

    /// Whether a change is known to have been applied without an error. A provider may save the
    /// wanted value although the apply failed, so that alone does not count.
    fn has_succeeded(&self, address: &Address, planned: &Planned, now: Option<&Change>) -> bool {
        match planned.reported {
            Some(Applied::Done) => true,
            Some(_) => planned.has_taken_effect(address, self.run),
            None => {
                let has_new_value = |now| !self.history.just_applied && planned.unknown_has_taken_effect(now, self.run);
                self.applied[address] == Applied::Done || now.is_some_and(has_new_value)
            }
        }
    }
}
