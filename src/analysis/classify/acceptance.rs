//! What accepting a finding covers: its pairs of values, and the differences and changes that accompany them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pair::{self, Pair};
use super::reading::{Attribute, Kind, Reading};
use super::revision::Revision;
use super::{Finding, Moment, Run};
use crate::analysis::compact;
use crate::analysis::observe::Link;
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Configured};
use crate::analysis::vocabulary::{Action, Cause};

/// How many of a problem's accepted terms are searched when a resource has none of its own.
const MAX_SEARCHED: usize = 32;

/// What accepting one finding covers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The action, as [`crate::analysis::observe::Change::manner`] gives it.
    pub manner: Digest,
    /// The plan that these terms were taken from.
    pub moment: Moment,
    /// That plan's configuration, if it is known.
    pub revision: Option<Revision>,
    /// Sorted.
    #[serde(deserialize_with = "compact::deserialize")]
    pub flaps: Vec<Flap>,
    #[serde(flatten)]
    pub companions: Companions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flap {
    pub pair: Pair,
    pub cause: Cause,
    /// The remote value was already changing between plans, so any remote value is covered.
    pub takes_any_remote: bool,
    /// Part of the wanted value is unknown and may come from an expression.
    pub has_unknown: bool,
    /// A printed plan hides part of the value, so the flap cannot be covered.
    pub is_hidden: bool,
}

impl AsRef<Pair> for Flap {
    fn as_ref(&self) -> &Pair {
        &self.pair
    }
}

impl Flap {
    /// The wanted value is unknown or new in each plan, so its inputs are compared instead.
    pub fn is_judged_by_inputs(&self) -> bool {
        self.has_unknown || self.cause == Cause::VolatileValue
    }
}

/// The differences and changes that accompany a resource's flaps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Companions {
    /// The resource's other differences, which come with the update or the replacement. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incidental: Vec<Pair>,
    /// The changes that follow from the resource's change. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<Consequence>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Consequence {
    pub address: Address,
    pub action: Action,
    /// The plan names this origin, and the consequence has come back after an apply.
    pub is_established: bool,
}

impl Companions {
    pub(super) fn has_consequence(&self, address: &Address, action: Action) -> bool {
        self.consequences.binary_search_by(|one| (&one.address, one.action).cmp(&(address, action))).is_ok()
    }

    /// Records the companions of each change in a complete plan whose address passes `has_tracks`.
    pub(super) fn update(
        all: &mut BTreeMap<Address, Self>,
        readings: &[Reading],
        has_tracks: impl Fn(&Address) -> bool,
    ) {
        let is_noted = |reading: &Reading| has_tracks(&reading.address) && !reading.does_more;
        for reading in readings.iter().filter(|reading| is_noted(reading)) {
            let earlier = all.get(&reading.address).map(|earlier| &earlier.incidental);
            // A pending edit next to a flap must not be accepted along with the flap.
            let is_companion = |one: &&Attribute| {
                let was_there =
                    |earlier: &Vec<_>| pair::find(earlier, &one.pair).is_some_and(|then| one.pair.has_values_of(then));
                let is_provider_made = one.cause.is_none() && one.unknown == Some(Configured::No);
                let is_plain = (one.looks_computed() || one.cause.is_none()) && !one.pair.is_drifted;
                one.kind == Kind::Incidental
                    && (is_provider_made || one.has_returned() || (is_plain && earlier.is_none_or(was_there)))
            };
            let incidental = pair::sorted(reading.attributes.iter().filter(is_companion).map(|one| one.pair.clone()));
            all.insert(reading.address.clone(), Self { incidental, consequences: Vec::new() });
        }
        for reading in readings {
            let has_come_back =
                reading.attributes.iter().filter(|one| one.causes_change()).all(|one| one.baseline.is_some());
            for origin in reading.origins.iter().map(|at| &readings[*at]).filter(|origin| is_noted(origin)) {
                all.entry(origin.address.clone()).or_default().consequences.push(Consequence {
                    address: reading.address.clone(),
                    action: reading.action,
                    is_established: has_come_back && reading.link <= Link::Partial,
                });
            }
        }
        all.retain(|address, _| has_tracks(address));
        all.values_mut().for_each(|one| one.consequences.sort());
    }
}

/// What someone accepted of one problem in one workspace, by [`Finding::origin`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Acceptance(BTreeMap<Address, Vec<Terms>>);

/// The terms under which one flap was accepted.
#[derive(Clone, Copy)]
pub(super) struct Accepted<'a> {
    pub terms: &'a Terms,
    pub flap: &'a Flap,
    /// The terms were accepted for this resource, rather than for another resource of the problem.
    pub is_own: bool,
}

impl Acceptance {
    /// Accepts the findings in their current state.
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut acceptance = Self::default();
        findings.into_iter().for_each(|finding| acceptance.add(&finding.origin, finding.terms.clone()));
        acceptance
    }

    pub fn add(&mut self, origin: &Address, terms: Terms) {
        let all = self.0.entry(origin.clone()).or_default();
        if !all.contains(&terms) {
            all.push(terms);
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (origin, all) in other.0 {
            all.into_iter().for_each(|terms| self.add(&origin, terms));
        }
    }

    /// The terms for a flap of `finding`, if it was accepted with this cause and this action. An update in place whose
    /// resource has no terms may use those of another resource.
    pub(super) fn find<'a>(&'a self, finding: &Finding, now: &Flap, manner: Digest) -> Option<Accepted<'a>> {
        let matching = |terms: &'a Terms, is_own| {
            let flap = pair::find(&terms.flaps, &now.pair)?;
            (flap.cause == now.cause && terms.manner == manner).then_some(Accepted { terms, flap, is_own })
        };
        match self.0.get(&finding.origin) {
            Some(own) => own.iter().find_map(|terms| matching(terms, true)),
            None if finding.action == Action::Update => {
                self.0.values().flatten().take(MAX_SEARCHED).find_map(|terms| matching(terms, false))
            }
            None => None,
        }
    }

    /// Whether a finding is still what was accepted. If not, its problem opens again.
    pub fn covers(&self, finding: &Finding) -> bool {
        let now = &finding.terms;
        let is_covered = |flap: &Flap| {
            let is_same = |Accepted { flap: then, .. }| {
                then.takes_any_remote
                    || then.is_judged_by_inputs()
                    || then.pair.wanted != flap.pair.wanted
                    || then.pair.remote == flap.pair.remote
            };
            // An apply can prove such a flap harmless, so new values need no new acceptance.
            let is_provable =
                finding.action == Action::Update && flap.cause.is_harmless() && self.has_cause(flap.cause);
            is_provable || self.find(finding, flap, now.manner).is_some_and(is_same)
        };
        let was_shown = |one: &Consequence| {
            let mut own = self.0.get(&finding.origin).into_iter().flatten();
            own.any(|terms| terms.companions.has_consequence(&one.address, one.action))
        };
        let mut replaced = now.companions.consequences.iter().filter(|one| one.is_established && one.action.destroys());
        now.flaps.iter().all(is_covered) && replaced.all(was_shown)
    }

    fn has_cause(&self, cause: Cause) -> bool {
        self.0.values().flatten().take(MAX_SEARCHED).flat_map(|terms| &terms.flaps).any(|flap| flap.cause == cause)
    }
}

impl Terms {
    /// Dates the terms to `plan`, the latest plan at the time of acceptance. `None` if that plan is gone.
    #[must_use]
    pub fn dated_to(self, plan: Option<&Run<'_>>) -> Self {
        Self { moment: plan.map(|plan| plan.moment).unwrap_or_default(), revision: plan.map(Revision::of), ..self }
    }

    /// Changes whenever accepting would cover something other than what the user was shown.
    pub fn digest(&self) -> Digest {
        let flaps = self.flaps.iter().flat_map(|flap| {
            let is_fixed = !flap.is_judged_by_inputs();
            let remote = (is_fixed && !flap.takes_any_remote).then_some(flap.pair.remote);
            let inputs = self.revision.filter(|_| !is_fixed).map(|revision| revision.digest());
            let about = Digest::of_text(&format!("{} {}", flap.pair.path, flap.cause));
            [Some(about), remote, is_fixed.then_some(flap.pair.wanted), inputs].into_iter().flatten()
        });
        let consequences = self.companions.consequences.iter();
        let consequences = consequences.map(|one| Digest::of_text(&format!("{} {}", one.address, one.action)));
        Digest::of_all(flaps.chain(consequences).chain([self.manner]))
    }
}
