//! What one plan shows of one resource's drift.

use crate::analysis::classify::diagnose::Diagnosed;
use crate::analysis::classify::model::Resources;
use crate::analysis::classify::record::NewPlan;
use crate::analysis::finding::DriftCovers;
use crate::analysis::observe::{Change, Difference, Drift, DriftedAttribute};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path, PathIndex};
use crate::analysis::vocabulary::Action;

/// A drifted attribute's remote value. A deleted object is one such value, at the empty path.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct DriftedValue {
    pub remote: Digest,
    pub is_flap: bool,
}

pub struct Refresh<'a> {
    pub address: &'a Address,
    /// What the plan lists as drift.
    pub listed: PathIndex<DriftedValue>,
    pub writes: Writes,
    /// The plan compared the resource with the configuration.
    is_compared: bool,
}

impl<'a> Refresh<'a> {
    pub fn new(plan: &NewPlan<'_>, address: &'a Address, drift: Option<&Drift>, resources: &Resources) -> Self {
        let subjects =
            resources.get(address).filter(|_| drift.is_some()).into_iter().flat_map(|one| one.subjects(address));
        let flaps = subjects.filter_map(|subject| Diagnosed::of(subject, plan.earlier.reports_applies));
        let covers = DriftCovers::new(flaps.filter_map(|one| Some((one.drift_cover()?, ()))));
        let value = |remote, cover: Option<()>| DriftedValue { remote, is_flap: cover.is_some() };
        let attribute =
            |one: &DriftedAttribute| (one.path.clone(), value(one.remote.normalized_hash, covers.of_attribute(one)));
        let deletion =
            drift.filter(|drift| drift.gone).map(|_| (Path::default(), value(Digest(0), covers.of_deletion())));
        let (run, change) = (plan.run, plan.changes.get(address).copied());
        Self {
            address,
            listed: drift.iter().flat_map(|drift| &drift.attributes).map(attribute).chain(deletion).collect(),
            writes: Writes::of(change),
            is_compared: run.mode().compares() && (run.is_complete() || change.is_some() || run.inventory.has(address)),
        }
    }

    /// Whether applying the plan would overwrite the value. `None` if the plan does not show that.
    pub fn reverts(&self, path: &Path) -> Option<bool> {
        self.is_compared.then(|| self.writes.reach(path))
    }
}

/// The remote values that a planned change overwrites.
pub struct Writes {
    remotes: PathIndex<Digest>,
    creates: bool,
}

impl Writes {
    pub fn of(change: Option<&Change>) -> Self {
        // An unknown that the provider computes does not restore the old value.
        let is_set = |one: &&Difference| !one.is_unknown() || one.may_be_configured_unknown();
        let differences = change.iter().flat_map(|change| &change.differences).filter(is_set);
        Self {
            remotes: differences.map(|one| (one.path.clone(), one.remote.normalized_hash)).collect(),
            creates: change.is_some_and(|change| change.action == Action::Create),
        }
    }

    pub fn reach(&self, path: &Path) -> bool {
        if path.is_whole() { self.creates } else { self.remotes.overlaps(path) }
    }

    /// Whether the change would overwrite this value at `path`, which shows that the remote side still has it.
    pub fn replace(&self, path: &Path, remote: Digest) -> bool {
        let is_that_value = |(own, value): &(Path, Digest)| own != path || *value == remote;
        if path.is_whole() { self.creates } else { self.remotes.overlapping(path).any(is_that_value) }
    }
}
