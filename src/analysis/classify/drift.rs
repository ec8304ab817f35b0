//! Turns drift into begin and end events. A plan saves no state, so every plan repeats a drift until an apply.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Apply, Run};
use crate::analysis::input::apply::Progress;
use crate::analysis::observe::Drift;
use crate::analysis::plan::Address;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::{ApplyStatus, Mode, string_enum};

string_enum! {
    /// How a drift ended.
    DriftEnd {
        /// An apply put the configured value back.
        Repaired,
        /// An apply saved the new value in the state.
        Adopted,
        /// A later plan no longer showed it.
        Gone,
        /// The same resource drifted further.
        Superseded,
    }
}

#[derive(Clone, Debug)]
pub enum DriftEvent {
    Began(Drift),
    Ended(Address, DriftEnd),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OpenDrift(BTreeMap<Address, Digest>);

impl OpenDrift {
    pub fn follow(&mut self, run: &Run<'_>) -> Vec<DriftEvent> {
        let mut events = Vec::new();
        if matches!(run.mode(), Mode::NoRefresh | Mode::Destroy) {
            return events;
        }
        let shown: HashSet<_> = run.observation.drift.iter().map(|drift| &drift.address).collect();
        let sees_all = !run.observation.errored && run.mode() != Mode::Targeted;
        let has_gone = |address: &Address, _: &mut Digest| {
            run.observation.lists_drift && !shown.contains(address) && (sees_all || run.inventory.has(address))
        };
        events.extend(self.0.extract_if(.., has_gone).map(|(address, _)| DriftEvent::Ended(address, DriftEnd::Gone)));
        for drift in &run.observation.drift {
            let values: Vec<_> = drift
                .attributes
                .iter()
                .map(|(path, _, remote)| format!("{path}={}", remote.normalized_hash.0))
                .collect();
            let digest = Digest::of_text(&values.join("\n"));
            match self.0.insert(drift.address.clone(), digest) {
                Some(known) if known == digest => continue,
                Some(_) => events.push(DriftEvent::Ended(drift.address.clone(), DriftEnd::Superseded)),
                None => {}
            }
            events.push(DriftEvent::Began(drift.clone()));
        }
        events
    }

    pub fn applied(&mut self, apply: &Apply<'_>) -> Vec<DriftEvent> {
        let observation = apply.of.observation;
        let changes: HashMap<_, _> = observation.changes.iter().map(|change| (&change.address, change)).collect();
        let mut ended = |drift: &Drift| {
            let is_done =
                apply.status == ApplyStatus::Ok || apply.log.resources.get(&drift.address) == Some(&Progress::Done);
            self.0.get(&drift.address).filter(|_| is_done)?;
            self.0.remove(&drift.address);
            let undoes = changes
                .get(&drift.address)
                .is_some_and(|change| drift.gone || change.differences.iter().any(|one| drift.touches(&one.path)));
            Some(DriftEvent::Ended(drift.address.clone(), if undoes { DriftEnd::Repaired } else { DriftEnd::Adopted }))
        };
        observation.drift.iter().filter_map(&mut ended).collect()
    }
}
