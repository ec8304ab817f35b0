//! What the last successful apply wrote at each path, and what the first plan after it showed there.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pair::Pair;
use super::planned::Planned;
use super::revision::Revision;
use super::{Moment, Run};
use crate::analysis::observe::{Change, Difference};
use crate::analysis::plan::Address;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::{Action, Cause};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// The pair in the applied plan. After a create, the pair in the next plan.
    pub applied: Pair,
    /// The applied plan.
    pub moment: Moment,
    pub revision: Revision,
    /// How the applied plan changed the resource. `None` if that plan did not show this difference.
    pub manner: Option<Digest>,
    /// The remote value in the first plan after applying this wanted value. `None` if it may be a manual change.
    pub returned: Option<Returned>,
    /// The configuration has since wanted another value, which needed no apply.
    pub is_superseded: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Returned {
    pub remote: Digest,
    pub remote_leaves: Digest,
    /// The apply itself saved this value in the state.
    pub was_read_back: bool,
}

impl Baseline {
    /// Whether `pair` has the wanted value that was last applied.
    pub fn is_wanted_by(&self, pair: &Pair) -> bool {
        !self.is_superseded && self.applied.wanted == pair.wanted
    }

    /// Whether exactly this pair came back after an apply.
    pub fn has_returned(&self, pair: &Pair) -> bool {
        self.is_wanted_by(pair) && self.returned.is_some_and(|returned| returned.remote == pair.remote)
    }

    /// Records the first plan after the apply. `earlier` is the baseline that this one replaces.
    fn note_return(&mut self, now: &Difference, earlier: Option<&Self>, lists_drift: bool) {
        let was_read_back = lists_drift && now.saved.is_none();
        let has_survived = self.manner.is_some() && self.applied.remote == now.remote.exact;
        let is_first = self.returned.is_none();
        // Some providers save the wanted value, so what they read next is always listed as drift.
        let was_saved_as_wanted = !lists_drift || now.is_drift();
        let has_known_leaves =
            earlier.and_then(|one| one.returned).is_some_and(|one| one.remote_leaves == now.remote_leaves);
        let is_trusted = was_read_back
            || match now.cause() {
                None => !lists_drift || (now.is_respelled && has_survived && is_first),
                Some(cause) if is_first && cause.is_spelling() => was_saved_as_wanted || has_survived,
                Some(Cause::ServerDefault) if is_first => was_saved_as_wanted && (has_survived || has_known_leaves),
                Some(_) if is_first => has_survived || has_known_leaves,
                Some(_) => !lists_drift && has_survived,
            };
        if is_trusted {
            self.returned =
                Some(Returned { remote: now.remote.exact, remote_leaves: now.remote_leaves, was_read_back });
        }
    }
}

/// One resource's baselines, sorted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Resource {
    /// Shared with the readings of a plan.
    baselines: Box<[Arc<Baseline>]>,
    /// The upstream changes of the resource when it was last applied.
    follows: Box<[Address]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Baselines(BTreeMap<Address, Resource>);

impl Baselines {
    pub fn get(&self, address: &Address, pair: &Pair) -> Option<&Arc<Baseline>> {
        find(&self.0.get(address)?.baselines, pair)
    }

    /// Records a successfully applied change. `now` is the resource's change in the first plan after the apply.
    pub fn note_apply(&mut self, address: &Address, applied: &Planned, now: Option<&Change>, run: &Run<'_>) {
        let earlier = self.0.remove(address).unwrap_or_default().baselines;
        let baseline = |pair: Pair, manner| {
            let same = find(&earlier, &pair).filter(|one| one.is_wanted_by(&pair));
            Baseline {
                returned: same.and_then(|one| one.returned),
                applied: pair,
                moment: applied.moment,
                revision: applied.revision,
                manner,
                is_superseded: false,
            }
        };
        let written = applied.pairs.iter().map(|pair| baseline(pair.clone(), Some(applied.manner)));
        let mut all: BTreeMap<_, _> = written.map(|one| (one.applied.path.clone(), one)).collect();
        for (change, difference) in now.iter().flat_map(|now| now.differences.iter().map(move |one| (now, one))) {
            let pair = Pair::of(difference);
            if !all.contains_key(&pair.path) && applied.wrote_what_is_wanted(change, difference, &Revision::of(run)) {
                all.insert(pair.path.clone(), baseline(pair.clone(), None));
            }
            if let Some(one) = all.get_mut(&pair.path).filter(|one| one.is_wanted_by(&pair)) {
                one.note_return(difference, find(&earlier, &pair).map(Arc::as_ref), run.observation.lists_drift);
            }
        }
        if applied.action == Action::Update {
            for one in earlier {
                all.entry(one.applied.path.clone()).or_insert_with(|| Arc::unwrap_or_clone(one));
            }
        }
        let resource =
            Resource { baselines: all.into_values().map(Arc::new).collect(), follows: applied.follows.clone() };
        self.0.insert(address.clone(), resource);
    }

    /// Records that an edit caused a difference at a path that was clean.
    pub fn note_edit(&mut self, address: &Address, difference: &Difference) {
        let Some(Resource { baselines, .. }) = self.0.get_mut(address) else { return };
        if let Ok(at) = baselines.binary_search_by(|one| one.applied.path.cmp(&difference.path)) {
            Arc::make_mut(&mut baselines[at]).is_superseded = true;
        }
    }

    /// Keeps the baselines of resources that may differ again, or that follow from such a resource.
    pub fn retain(&mut self, may_differ: impl Fn(&Address) -> bool) {
        self.0.retain(|address, resource| may_differ(address) || resource.follows.iter().any(&may_differ));
    }

    pub fn follow_moves(&mut self, moves: &[(&Address, &Address)]) {
        super::planning::rename(&mut self.0, moves);
    }
}

fn find<'a>(sorted: &'a [Arc<Baseline>], pair: &Pair) -> Option<&'a Arc<Baseline>> {
    sorted.binary_search_by(|one| one.applied.place().cmp(&pair.place())).ok().map(|at| &sorted[at])
}
