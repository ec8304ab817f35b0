//! Drift that needs no attention, although no finding explains it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::copies::Originals;
use super::refresh::Refresh;
use crate::analysis::classify::model::Outcome;
use crate::analysis::classify::record::NewPlan;
use crate::analysis::compare;
use crate::analysis::conventions;
use crate::analysis::observe::{DriftedAttribute, Side};
use crate::analysis::plan::value::{Digest, is_blank, is_zero, json_document, leaves};
use crate::analysis::plan::{Address, Path, Step};
use crate::analysis::vocabulary::{Cause, string_enum};

/// How many changes of an attribute that Terraform leaves alone count as real drift.
const REAL_MOVES: u8 = 2;
/// The most attributes of one resource whose changes are counted.
const MAX_COUNTED: usize = 50;

string_enum! {
    /// Why a drift needs no attention, though no finding explains it.
    Routine {
        /// A counter or a time that the remote side keeps.
        Bookkeeping,
        /// The same value, written differently.
        Spelling,
        /// Terraform leaves the attribute alone, and it has changed several times.
        KeepsChanging,
        /// Terraform's own last apply changed it, by way of another resource.
        LastApply,
        /// A failed apply saved a value that the remote side never had.
        FailedApply,
        /// It only repeats another attribute that drifted.
        Copy,
        /// The resource expires by design, or exists only on the machine that applied it.
        ByDesign,
        /// It takes back an earlier drift that an apply had saved in the state.
        Restored,
    }
}

/// How often each attribute that Terraform leaves alone has drifted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DriftCounts(pub BTreeMap<Address, Vec<(Path, u8)>>);

impl DriftCounts {
    /// The keys of a map are counted together.
    fn place(path: &Path) -> Path {
        let last = path.0.len().saturating_sub(1);
        if path.is_map_key(last) { path.prefix(last) } else { path.clone() }
    }

    fn of(&self, address: &Address, path: &Path) -> u8 {
        let place = Self::place(path);
        self.0.get(address).into_iter().flatten().find(|(own, _)| *own == place).map_or(0, |(_, count)| *count)
    }

    pub fn count<'p>(&mut self, address: &Address, paths: impl Iterator<Item = &'p Path>) {
        for place in BTreeSet::from_iter(paths.map(Self::place)) {
            let counts = self.0.entry(address.clone()).or_default();
            match counts.iter().position(|(own, _)| *own == place) {
                Some(at) => counts[at].1 = counts[at].1.saturating_add(1),
                None if counts.len() < MAX_COUNTED => counts.push((place, 1)),
                None => {}
            }
        }
    }
}

/// What the applies since the last plan may have changed.
pub struct LastApply<'a> {
    plan: &'a NewPlan<'a>,
    /// The ids that the applied changes refer to.
    mentioned: HashSet<Digest>,
    /// The values that the applied changes wrote, and the ids of their objects.
    written: HashSet<Digest>,
}

impl<'a> LastApply<'a> {
    pub fn before(plan: &'a NewPlan<'a>) -> Self {
        let applied = plan.earlier.planned.iter().filter(|(address, _)| plan.outcome(address) >= Outcome::Likely);
        let (mut mentioned, mut written) = (HashSet::new(), HashSet::new());
        for (address, planned) in applied {
            mentioned.extend(&planned.identity.pointers);
            written.extend(planned.identity.holds.iter().copied().chain(plan.run.inventory.id(address)));
        }
        Self { plan, mentioned, written }
    }

    /// Whether the applies that reached a resource wrote all of a value. A document is left out, because it is often
    /// unknown in the plan, and its own resource would show a change to it.
    pub fn wrote(&self, address: &Address, value: &Value) -> bool {
        let fields = value.as_object().map_or(vec![value], |fields| fields.values().collect());
        let plain = fields.into_iter().filter(|field| field.as_str().is_none_or(|text| json_document(text).is_none()));
        let mut all = plain.flat_map(leaves).peekable();
        self.reached(address) && all.peek().is_some() && all.all(|leaf| self.written.contains(&Digest::of_text(&leaf)))
    }

    /// Whether the applies account for an unsafe value that is no list. Somebody else may have set it just after them.
    fn accounts_for(&self, address: &Address, attribute: &DriftedAttribute) -> bool {
        let is_new = self.plan.planned(address).is_some_and(|one| one.makes_an_object());
        attribute.gained_items().is_empty()
            && ((is_new && is_blank(&attribute.saved.value)) || self.wrote(address, &attribute.remote.value))
    }

    fn reached(&self, address: &Address) -> bool {
        (self.plan.planned(address).is_some_and(|one| one.makes_an_object())
            && self.plan.outcome(address) >= Outcome::Likely)
            || self.plan.run.inventory.id(address).is_some_and(|id| self.mentioned.contains(&id))
    }

    fn failed_to_write(
        &self,
        address: &Address,
        DriftedAttribute { path, saved, remote, .. }: &DriftedAttribute,
    ) -> bool {
        let tried = self.plan.planned(address).filter(|one| one.has_failed()).and_then(|one| one.pair_at(path));
        tried.is_some_and(|pair| !pair.is_drifted && pair.remote == remote.exact && saved.exact != remote.exact)
    }
}

impl Routine {
    pub(super) fn of(
        refresh: &Refresh<'_>,
        attribute: &DriftedAttribute,
        last_apply: &LastApply<'_>,
        moves: &DriftCounts,
        originals: &Originals,
    ) -> Option<Self> {
        let (address, DriftedAttribute { path, saved, remote, .. }) = (refresh.address, attribute);
        if last_apply.failed_to_write(address, attribute) {
            return Some(Self::FailedApply);
        }
        // A refresh-only plan does not show what is configured, so it needs more evidence.
        let is_left_alone = match refresh.reverts(path) {
            Some(true) => return None,
            known => known.is_some(),
        };
        let is_time = |side: &Side| side.value.as_str().is_some_and(compare::is_instant);
        let is_same = |cause: Cause| cause.is_spelling() && (is_left_alone || cause <= Cause::Whitespace);
        let is_whole = !saved.partial && !remote.partial;
        let is_scalar = |side: &Side| side.value.is_string() || side.value.is_number() || side.value.is_null();
        if is_bookkeeping(path) || (is_left_alone && is_time(saved) && is_time(remote)) {
            Some(Self::Bookkeeping)
        } else if is_whole
            && ((saved.value.is_null() && is_zero(&remote.value) && !compare::is_block(&remote.value))
                || compare::causes(&remote.value, &saved.value).into_iter().all(is_same))
        {
            Some(Self::Spelling)
        } else if is_left_alone && originals.are_repeated_by(attribute) {
            Some(Self::Copy)
        } else if refresh.listed.overlapping(path).all(|(_, value)| value.is_all_own)
            && (is_left_alone || is_blank(&saved.value))
        {
            Some(Self::LastApply)
        } else if last_apply.reached(address) && (is_left_alone || is_blank(&saved.value)) {
            (!attribute.is_unsafe() || last_apply.accounts_for(address, attribute)).then_some(Self::LastApply)
        } else {
            (!attribute.is_unsafe() && is_whole && is_scalar(remote) && moves.of(address, path) >= REAL_MOVES)
                .then_some(Self::KeepsChanging)
        }
    }

    pub(super) fn of_deletion(address: &Address) -> Option<Self> {
        (conventions::expires(address.resource_type()) || conventions::lives_on_runner(address.resource_type()))
            .then_some(Self::ByDesign)
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Bookkeeping => "It is a counter or a time that the remote side keeps.",
            Self::Spelling => "It is the same value, written differently.",
            Self::KeepsChanging => "It keeps changing, and no plan has wanted to change it back.",
            Self::LastApply => {
                "It came with Terraform's own last apply, which made this object or one that refers to it."
            }
            Self::ByDesign => "It expires by design, or exists only on the machine that applied it.",
            Self::Restored => "It takes back an earlier drift that an apply had saved in the state.",
            Self::Copy => "It only repeats another attribute that drifted.",
            Self::FailedApply => "A failed apply saved a value that the remote side never had.",
        }
    }
}

fn is_bookkeeping(path: &Path) -> bool {
    matches!(path.0.last(), Some(Step::Key(name)) if conventions::is_bookkeeping(name) && !path.is_map_key(path.0.len() - 1))
}
