mod missing;
mod showing;

use std::collections::{BTreeMap, HashMap};

use super::planned::{Applied, Planned};
use super::revision::{Edit, Revision};
use super::track::{Read, Track};
use super::verdict::{Reading, Root};
use super::{History, Run, patterns};
use crate::observe::Change;
use crate::plan::{Address, Path};
use crate::vocabulary::{Cause, Pattern};

/// One plan, beside the history as it stood before.
pub struct Step<'a> {
    history: &'a History,
    run: &'a Run<'a>,
    revision: Revision,
    changes: HashMap<&'a Address, &'a Change>,
    /// What became of each change that was planned before.
    pub applied: BTreeMap<&'a Address, Applied>,
}

impl<'a> Step<'a> {
    pub fn new(history: &'a History, run: &'a Run<'a>) -> Self {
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
            _ if planned.edit_has_landed(address, changes.get(address).copied(), run)
                && !run.observation.has_drifted(address) =>
            {
                Applied::Done
            }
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

    fn applied(&self, address: &Address, path: &Path) -> Applied {
        match self.history.planned.get(address) {
            Some(planned) if planned.writes(path) => self.applied[address],
            _ if self.history.reports_applies => Applied::No,
            _ => Applied::Unknown,
        }
    }

    fn upgrade_of(&self, provider: &str) -> Option<(String, String)> {
        let before = super::version_in(&self.history.last.as_ref()?.providers, provider)?;
        let now = self.run.context.version_of(provider)?;
        (before != now).then(|| (before.clone(), now.clone()))
    }

    pub fn reading(&self, change: &Change, read: Option<Read>, tracks: Option<&Vec<Track>>) -> Reading {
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
        let mut reading = Reading::of(change, read, roots.collect());
        if !reading.roots.is_empty() {
            reading.outlasting_outputs.clone_from(&self.history.created_outputs);
        }
        reading
    }

    fn has_new_commit(&self) -> bool {
        matches!(self.edit_since_last_plan(), Some(Edit::Proven | Edit::Possible))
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
