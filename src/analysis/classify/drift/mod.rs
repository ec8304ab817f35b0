//! Turns drift into begin and end events. A plan saves no state, so every plan repeats a drift until an apply.
//!
//! The attributes of a resource that drift in the same plan form one drift. Those that flap or are routine form
//! separate drifts, so that a real drift keeps its key while they come and go.
//!
//! A drift that is adopted or saved is still followed, and can end again. Which ending counts depends on its severity and
//! on what people have decided, and the history knows neither.

mod copies;
mod open;
mod refresh;
mod routine;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::copies::Originals;
use self::open::OpenDrift;
use self::refresh::{Refresh, Writes};
pub use self::routine::Routine;
use self::routine::{DriftCounts, LastApply};
use super::model::{Apply, Outcome, Resources, rename};
use super::record::NewPlan;
use crate::analysis::observe::{Drift, DriftedAttribute};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::{Mode, Severity, string_enum};

string_enum! {
    /// How a drift ended.
    DriftEnd {
        /// An apply put the configured value back.
        Repaired,
        /// The configuration came to agree with it. The remote side still has the value.
        Adopted,
        /// An apply saved it in the state. The remote side still has the value.
        Saved,
        /// The resource was removed or replaced.
        Removed,
        /// The remote value went back without an apply.
        Gone,
        /// The same attributes drifted further.
        Superseded,
    }
}

/// The most saved drifts of one resource that are followed. Those of high severity are kept longest.
const MAX_SAVED: usize = 50;

#[derive(Clone, Debug)]
pub struct NewDrift {
    /// Identifies it within its workspace.
    pub key: i64,
    pub what: Drift,
    pub routine: Option<Routine>,
    /// Whether applying its first plan would undo it.
    pub reverts: Option<bool>,
    /// The last plan that refreshed all resources and did not show it.
    pub last_run_without: Option<i64>,
    /// The key of the drift whose attributes took this value.
    pub supersedes: Option<i64>,
}

/// What the latest plan says of a drift whose value the remote side still has.
#[derive(Clone, Debug)]
pub struct Outlook {
    /// Where a `moved` block has taken its resource.
    pub address: Address,
    /// Whether the next apply would undo it.
    pub reverts: Option<bool>,
    pub is_adopted: bool,
}

#[derive(Clone, Debug)]
pub enum DriftEvent {
    Began(Box<NewDrift>),
    /// With the drift's key.
    Ended(i64, DriftEnd),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drifts {
    open: BTreeMap<Address, Vec<OpenDrift>>,
    moves: DriftCounts,
    last_full_refresh: Option<i64>,
}

impl Drifts {
    pub fn follow(&mut self, plan: &NewPlan<'_>, resources: &Resources) -> Vec<DriftEvent> {
        let (run, mut events) = (plan.run, Vec::new());
        if matches!(run.mode(), Mode::NoRefresh | Mode::Destroy) {
            return events;
        }

        self.follow_state_moves(plan);
        let addresses: BTreeSet<_> = self.open.keys().chain(plan.drift.keys().copied()).cloned().collect();
        let last_apply = LastApply::before(plan);
        for address in &addresses {
            let drift = plan.drift.get(address).copied();
            let mut open = self.open.remove(address).unwrap_or_default();
            let own = HashSet::<_>::from_iter(open.iter().flat_map(OpenDrift::own_items));
            let is_own = |item: &Value| own.contains(&Digest::normalized(item)) || last_apply.wrote(address, item);
            let refresh = Refresh::new(plan, address, drift, resources, &is_own);
            let is_back = |new: &&DriftedAttribute| open.iter().any(|one| one.is_undone_by(new));
            let restored =
                HashSet::from_iter(drift.iter().flat_map(|one| &one.attributes).filter(is_back).map(|one| &one.path));
            let mut superseded = Vec::new();
            open.retain_mut(|one| {
                let ending = one.follow(plan, &refresh, drift);
                superseded.extend((ending == Some(DriftEnd::Superseded)).then(|| one.clone()));
                one.end(ending, &mut events)
            });
            let new = drift.map(|drift| self.split(drift, &open, &refresh, &last_apply, &restored));
            for (routine, what) in new.unwrap_or_default() {
                let one = OpenDrift::begin(&what, routine, plan, &refresh);
                let is_earlier = |old: &&OpenDrift| what.attributes.iter().any(|new| old.values.overlaps(&new.path));
                let supersedes = superseded.iter().find(is_earlier).map(|old| old.key);
                let (key, reverts, last_run_without) = (one.key, one.reverts, self.last_full_refresh);
                events.push(DriftEvent::Began(Box::new(NewDrift {
                    key,
                    what,
                    routine,
                    reverts,
                    last_run_without,
                    supersedes,
                })));
                open.push(one);
            }
            if open.iter().filter(|one| one.is_saved()).count() > MAX_SAVED {
                let oldest = (0..open.len()).min_by_key(|at| (!open[*at].is_saved(), open[*at].is_high));
                open.remove(oldest.unwrap_or(0));
            }
            self.open.extend((!open.is_empty()).then(|| (address.clone(), open)));
        }
        if run.is_complete() {
            self.moves.0.retain(|address, _| run.inventory.has(address));
        }
        if !run.observation.errored && run.mode() != Mode::Targeted {
            self.last_full_refresh = Some(run.moment.run);
        }
        events
    }

    /// `state mv` leaves no trace in a plan. The object is known by its values, once a plan names its new address.
    fn follow_state_moves(&mut self, plan: &NewPlan<'_>) {
        let inventory = plan.run.inventory;
        let absent = self.open.iter().filter(|(address, _)| plan.run.is_complete() && !inventory.has(address));
        let absent =
            HashMap::<_, _>::from_iter(absent.filter_map(|(address, open)| Some((open[0].object?, address.clone()))));
        let drifted = plan.drift.values().flat_map(|one| one.digests.map(|digest| (digest, &one.address)));
        let changed = plan.changes.keys().filter_map(|address| Some((inventory.values(address)?, *address)));
        let named = drifted.chain(changed).take(if absent.is_empty() { 0 } else { usize::MAX });
        let moves = named.filter_map(|(digest, to)| Some((absent.get(&digest)?, to)));
        let moves = Vec::from_iter(
            moves.filter(|(from, to)| from.resource_type() == to.resource_type() && !self.open.contains_key(to)),
        );
        self.follow_moves(&moves);
    }

    /// Groups the drifted attributes that belong to no open drift into new drifts.
    fn split(
        &mut self,
        drift: &Drift,
        open: &[OpenDrift],
        refresh: &Refresh<'_>,
        last_apply: &LastApply<'_>,
        restored: &HashSet<&Path>,
    ) -> Vec<(Option<Routine>, Drift)> {
        let open = Vec::from_iter(open.iter().filter(|one| !one.is_saved()));
        if drift.gone {
            return Vec::from_iter(open.is_empty().then(|| (Routine::of_deletion(&drift.address), drift.clone())));
        }
        let (mut groups, originals) = (BTreeMap::<_, Vec<_>>::new(), Originals::of(drift, refresh));
        for attribute in drift.attributes.iter().filter(|new| !open.iter().any(|one| one.values.overlaps(&new.path))) {
            let is_flap = refresh.listed.overlapping(&attribute.path).all(|(_, value)| value.is_flap);
            let is_restored = restored.contains(&attribute.path) && refresh.reverts(&attribute.path) != Some(true);
            let routine = match is_flap {
                _ if is_restored && !attribute.is_unsafe() => Some(Routine::Restored),
                true => None,
                false => Routine::of(refresh, attribute, last_apply, &self.moves, &originals),
            };
            groups.entry((routine, is_flap)).or_default().push(attribute.clone());
        }
        let real = groups.get(&(None, false)).into_iter().flatten().map(|one| &one.path);
        self.moves.count(&drift.address, real.filter(|path| refresh.reverts(path) != Some(true)));
        groups.into_iter().map(|((routine, _), attributes)| (routine, drift.with(attributes))).collect()
    }

    pub fn applied(&mut self, apply: &Apply<'_>, outcomes: &HashMap<&Address, Outcome>) -> Vec<DriftEvent> {
        let changes: HashMap<_, _> =
            apply.of.observation.current_changes().map(|change| (&change.address, change)).collect();
        let (drifted, mut events) = (apply.of.observation.drift_by_address(), Vec::new());
        self.open.retain(|address, open| {
            let change = changes.get(address).copied();
            let (writes, is_done) = (Writes::of(change), outcomes.get(address) == Some(&Outcome::Done));
            open.retain_mut(|one| {
                let ending = one.applied(apply, drifted.contains_key(address), &writes, is_done);
                one.end(ending, &mut events)
            });
            !open.is_empty()
        });
        events
    }

    pub fn follow_moves(&mut self, moves: &[(&Address, &Address)]) {
        rename(&mut self.open, moves);
        rename(&mut self.moves.0, moves);
    }

    /// The part of a plan's drift that is open and not routine.
    pub fn needing_attention(&self, drift: &Drift, mode: Mode) -> Option<Drift> {
        let open = || self.open.get(&drift.address).into_iter().flatten().filter(|one| !one.is_adopted());
        // A refresh-only plan does not show whether a value is configured, so less is taken for routine.
        let is_routine = |one: &OpenDrift, is_high: bool| match one.routine {
            Some(routine) if mode == Mode::RefreshOnly => !is_high && routine != Routine::KeepsChanging,
            routine => routine.is_some(),
        };
        let needs_it = |path: &Path, is_high| open().any(|one| !is_routine(one, is_high) && one.values.overlaps(path));
        let attributes =
            drift.attributes.iter().filter(|one| needs_it(&one.path, one.impact.severity() == Severity::High));
        let attributes = Vec::from_iter(attributes.cloned());
        (!attributes.is_empty() || (drift.gone && needs_it(&Path::default(), false))).then(|| drift.with(attributes))
    }

    /// By each drift's key.
    pub fn outlooks(&self) -> HashMap<i64, Outlook> {
        let all = self.open.iter().flat_map(|(address, open)| open.iter().map(move |one| (address, one)));
        let outlook = |(address, one): (&Address, &OpenDrift)| {
            (one.key, Outlook { address: address.clone(), reverts: one.reverts, is_adopted: one.is_adopted() })
        };
        all.map(outlook).collect()
    }
}
