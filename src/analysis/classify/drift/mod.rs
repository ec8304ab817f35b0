//! Turns drift into begin and end events. A plan saves no state, so every plan repeats a drift until an apply.
//!
//! The attributes of a resource that drift in the same plan form one drift. Those that flap or are routine form
//! separate drifts, so that a real drift keeps its key while they come and go.

mod copies;
mod open;
mod refresh;
mod routine;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use self::copies::Originals;
use self::open::OpenDrift;
use self::refresh::{Refresh, Writes};
pub use self::routine::Routine;
use self::routine::{DriftCounts, LastApply};
use super::model::{Apply, Outcome, Resources, rename};
use super::record::NewPlan;
use crate::analysis::observe::Drift;
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::{Mode, Severity, string_enum};

string_enum! {
    /// How a drift ended.
    DriftEnd {
        /// An apply put the configured value back.
        Repaired,
        /// The configuration came to agree with it, or an apply saved it in the state.
        Adopted,
        /// A later plan no longer showed it.
        Gone,
        /// The same attributes drifted further.
        Superseded,
    }
}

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
}

#[derive(Clone, Debug)]
pub enum DriftEvent {
    Began(NewDrift),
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

        let addresses: BTreeSet<_> = self.open.keys().chain(plan.drift.keys().copied()).cloned().collect();
        let last_apply = LastApply::before(plan);
        for address in &addresses {
            let drift = plan.drift.get(address).copied();
            let refresh = Refresh::new(plan, address, drift, resources);
            let mut open = self.open.remove(address).unwrap_or_default();
            open.retain_mut(|one| follow_one(one, plan, &refresh, &mut events));
            let new = drift.map(|drift| self.split(drift, &open, &refresh, &last_apply));
            for (routine, what) in new.unwrap_or_default() {
                let one = begin(&what, routine, plan, &refresh);
                let last_run_without = self.last_full_refresh;
                events.push(DriftEvent::Began(NewDrift {
                    key: one.key,
                    what,
                    routine,
                    reverts: one.reverts,
                    last_run_without,
                }));
                open.push(one);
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

    /// Groups the drifted attributes that belong to no open drift into new drifts.
    fn split(
        &mut self,
        drift: &Drift,
        open: &[OpenDrift],
        refresh: &Refresh<'_>,
        last_apply: &LastApply<'_>,
    ) -> Vec<(Option<Routine>, Drift)> {
        if drift.gone {
            return Vec::from_iter(open.is_empty().then(|| (Routine::of_deletion(&drift.address), drift.clone())));
        }
        let (mut groups, originals) = (BTreeMap::<_, Vec<_>>::new(), Originals::of(drift, refresh));
        for attribute in drift.attributes.iter().filter(|new| !open.iter().any(|one| one.values.overlaps(&new.path))) {
            let is_flap = refresh.listed.overlapping(&attribute.path).all(|(_, value)| value.is_flap);
            let routine =
                if is_flap { None } else { Routine::of(refresh, attribute, last_apply, &self.moves, &originals) };
            groups.entry((routine, is_flap)).or_default().push(attribute.clone());
        }
        let real = groups.get(&(None, false)).into_iter().flatten().map(|one| &one.path);
        self.moves.count(&drift.address, real.filter(|path| refresh.reverts(path) != Some(true)));
        let part = |attributes| Drift {
            address: drift.address.clone(),
            provider: drift.provider.clone(),
            gone: false,
            attributes,
        };
        groups.into_iter().map(|((routine, _), attributes)| (routine, part(attributes))).collect()
    }

    pub fn applied(&mut self, apply: &Apply<'_>, outcomes: &HashMap<&Address, Outcome>) -> Vec<DriftEvent> {
        let changes: HashMap<_, _> =
            apply.of.observation.current_changes().map(|change| (&change.address, change)).collect();
        let (drifted, mut events) = (apply.of.observation.drift_by_address(), Vec::new());
        self.open.retain(|address, open| {
            let change = changes.get(address).copied();
            let (writes, is_done) = (Writes::of(change), outcomes.get(address) == Some(&Outcome::Done));
            open.retain(|one| {
                let ending = one.applied(apply, drifted.contains_key(address), &writes, is_done);
                events.extend(ending.filter(|_| !one.is_adopted).map(|ending| DriftEvent::Ended(one.key, ending)));
                ending.is_none()
            });
            !open.is_empty()
        });
        events
    }

    pub fn follow_moves(&mut self, moves: &[(&Address, &Address)]) {
        rename(&mut self.open, moves);
        rename(&mut self.moves.0, moves);
    }

    /// The part of a plan's drift that is open and not routine. A high severity is never routine.
    pub fn needing_attention(&self, drift: &Drift) -> Option<Drift> {
        let open = || self.open.get(&drift.address).into_iter().flatten().filter(|one| !one.is_adopted);
        // A refresh-only plan does not show whether a value that keeps changing is configured.
        let is_routine = |one: &OpenDrift| one.routine.is_some_and(|routine| routine != Routine::KeepsChanging);
        let needs_it =
            |path: &Path, is_high| open().any(|one| (is_high || !is_routine(one)) && one.values.overlaps(path));
        let attributes =
            drift.attributes.iter().filter(|one| needs_it(&one.path, one.impact.severity() == Severity::High));
        let attributes = Vec::from_iter(attributes.cloned());
        (!attributes.is_empty() || (drift.gone && needs_it(&Path::default(), false)))
            .then(|| Drift { attributes, ..drift.clone() })
    }

    /// For each open drift's key, whether the next apply would undo it.
    pub fn open(&self) -> HashMap<i64, Option<bool>> {
        self.open.values().flatten().filter(|one| !one.is_adopted).map(|one| (one.key, one.reverts)).collect()
    }
}

/// Updates an open drift from one plan. Returns whether to keep tracking it.
fn follow_one(drift: &mut OpenDrift, plan: &NewPlan<'_>, refresh: &Refresh<'_>, events: &mut Vec<DriftEvent>) -> bool {
    if let Some(ending) = drift.follow(plan, refresh) {
        events.extend((!drift.is_adopted).then_some(DriftEvent::Ended(drift.key, ending)));
        return false;
    }
    let reverts = drift.would_be_reverted(refresh).or(drift.reverts);
    if (drift.reverts, reverts) == (Some(true), Some(false)) {
        events.push(DriftEvent::Ended(drift.key, DriftEnd::Adopted));
        drift.is_adopted = true;
    }
    drift.reverts = reverts;
    !(drift.is_adopted && reverts == Some(true))
}

fn begin(what: &Drift, routine: Option<Routine>, plan: &NewPlan<'_>, refresh: &Refresh<'_>) -> OpenDrift {
    let paths: BTreeSet<_> = what.attributes.iter().map(|one| &one.path).collect();
    let first = paths.first().map(ToString::to_string).unwrap_or_default();
    let mut drift = OpenDrift {
        key: Digest::of_text(&format!("{} {} {first}", plan.run.moment.run, what.address)).0.cast_signed(),
        began: plan.run.moment,
        values: refresh.listed.iter().filter(|(path, _)| what.gone || paths.contains(path)).cloned().collect(),
        routine,
        is_printed: plan.run.observation.printed,
        reverts: None,
        is_in_state: false,
        is_adopted: false,
    };
    drift.reverts = drift.would_be_reverted(refresh);
    drift
}
