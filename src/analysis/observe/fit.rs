//! Tells whether the log of an apply can be that of a plan.

use std::collections::HashSet;

use super::Observation;
use crate::analysis::input::apply::ApplyLog;

/// Best last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The log has work that the plan lacks.
    No,
    /// The log is of a whole apply, and lacks some of the plan's work.
    Partly,
    Fully,
}

impl Fit {
    pub fn of(log: &ApplyLog, plan: &Observation) -> Self {
        let planned = HashSet::<_>::from_iter(plan.changes.iter().map(|change| &change.address));
        let is_whole = log.completed && !log.is_targeted && (log.changed_nothing || !log.resources.is_empty());
        let mut logged = plan.changes.iter().filter(|change| change.is_logged() && !change.is_deposed);
        if plan.errored || log.resources.keys().any(|address| !planned.contains(address)) {
            Self::No
        } else if is_whole && logged.any(|change| !log.resources.contains_key(&change.address)) {
            Self::Partly
        } else {
            Self::Fully
        }
    }
}
