//! What one plan shows of one resource's drift.

use serde_json::Value;

use crate::analysis::classify::diagnose::Diagnosed;
use crate::analysis::classify::model::Resources;
use crate::analysis::classify::record::NewPlan;
use crate::analysis::finding::DriftCovers;
use crate::analysis::observe::{Change, Difference, Drift, DriftedAttribute};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path, PathIndex};
use crate::analysis::vocabulary::Action;

/// A drifted attribute's remote value. A deleted object is one such value, at the empty path.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct DriftedValue {
    pub remote: Digest,
    saved: Digest,
    /// The items that a list has gained from outside, and from Terraform's own applies.
    pub gained: Box<[Digest]>,
    pub own: Box<[Digest]>,
    /// It has lost no item, and gained only Terraform's own.
    pub is_all_own: bool,
    pub is_flap: bool,
}

impl DriftedValue {
    fn of(attribute: &DriftedAttribute, is_flap: bool, is_own: &dyn Fn(&Value) -> bool) -> Self {
        let (own, gained): (Vec<_>, Vec<_>) = attribute.gained_items().into_iter().partition(|item| is_own(item));
        let has_lost = attribute.saved.items().len() + own.len() + gained.len() > attribute.remote.items().len();
        let is_all_own = gained.is_empty() && !own.is_empty() && !has_lost;
        let [own, gained] = [own, gained].map(|items| items.into_iter().map(Digest::normalized).collect());
        let (remote, saved) = (attribute.remote.normalized_hash, attribute.saved.normalized_hash);
        Self { remote, saved, gained, own, is_all_own, is_flap }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.saved, self.remote) == (other.saved, other.remote)
    }

    /// Whether a later drift brings back the old value, or only takes items off a list and leaves none that it gained.
    pub fn is_undone_by(&self, later: &DriftedAttribute) -> bool {
        let only_loses = !later.saved.partial && !later.remote.partial && later.gained_items().is_empty();
        let mut left = later.remote.items().iter().map(Digest::normalized);
        later.remote.normalized_hash == self.saved
            || (only_loses && !self.gained.is_empty() && !left.any(|item| self.gained.contains(&item)))
    }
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
    /// `is_own` tells whether Terraform itself added an item to a list.
    pub fn new(
        plan: &NewPlan<'_>,
        address: &'a Address,
        drift: Option<&Drift>,
        resources: &Resources,
        is_own: &dyn Fn(&Value) -> bool,
    ) -> Self {
        let subjects =
            resources.get(address).filter(|_| drift.is_some()).into_iter().flat_map(|one| one.subjects(address));
        let flaps = subjects.filter_map(|subject| Diagnosed::of(subject, plan.earlier.reports_applies));
        let covers = DriftCovers::new(flaps.filter_map(|one| Some((one.drift_cover()?, ()))));
        let attribute = |one: &DriftedAttribute| {
            (one.path.clone(), DriftedValue::of(one, covers.of_attribute(one).is_some(), is_own))
        };
        let deleted = DriftedValue { is_flap: covers.of_deletion().is_some(), ..DriftedValue::default() };
        let deletion = drift.filter(|drift| drift.gone).map(|_| (Path::default(), deleted));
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
        (self.is_compared && !self.writes.removes).then(|| self.writes.reach(path))
    }
}

/// The remote values that a planned change overwrites.
pub struct Writes {
    remotes: PathIndex<Digest>,
    creates: bool,
    pub replaces: bool,
    /// It deletes or forgets the object.
    pub removes: bool,
}

impl Writes {
    pub fn of(change: Option<&Change>) -> Self {
        // An unknown that the provider computes does not restore the old value.
        let is_set = |one: &&Difference| !one.is_unknown() || one.may_be_configured_unknown();
        let kept = change.filter(|change| !matches!(change.action, Action::Delete | Action::Forget));
        let differences = kept.iter().flat_map(|change| &change.differences).filter(is_set);
        Self {
            remotes: differences.map(|one| (one.path.clone(), one.remote.normalized_hash)).collect(),
            creates: change.is_some_and(|change| change.action == Action::Create),
            replaces: change.is_some_and(|change| change.action == Action::Replace),
            removes: change.is_some_and(|change| matches!(change.action, Action::Delete | Action::Forget)),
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
