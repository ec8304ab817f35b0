//! What people have accepted, and whether a finding still is what they accepted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Consequence, Finding, Flap, Terms, Unproven, pair};
use crate::analysis::plan::Address;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::{Action, Cause};

/// How many of a problem's accepted terms are searched when a resource has none of its own.
const MAX_SEARCHED: usize = 32;

/// What someone accepted of one problem in one workspace, by [`Finding::origin`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Acceptance(BTreeMap<Address, Vec<Terms>>);

/// The terms under which one flap was accepted.
#[derive(Clone, Copy)]
pub struct Accepted<'a> {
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
    pub fn find<'a>(&'a self, finding: &Finding, now: &Flap, manner: Digest) -> Option<Accepted<'a>> {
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

    /// Whether this remote value was accepted for a finding's resource.
    pub fn has_remote(&self, finding: &Finding, remote: Digest) -> bool {
        let mut flaps = self.0.get(&finding.origin).into_iter().flatten().flat_map(|terms| &terms.flaps);
        flaps.any(|flap| flap.pair.remote == remote)
    }

    /// Whether a finding is still what was accepted. If not, its problem opens again.
    pub fn covers(&self, finding: &Finding) -> bool {
        let now = &finding.terms;
        let is_covered = |flap: &Flap| {
            let is_same = |Accepted { flap: then, .. }| {
                // A new wanted value is covered once it has come back in the accepted way.
                let may_come_back = match flap.unproven {
                    Some(Unproven::OnceWanted) => then.pair.has_values_of(&flap.pair),
                    Some(Unproven::HasEffect) => then.pair.remote_leaves == flap.pair.remote_leaves,
                    _ => true,
                };
                then.takes_any_remote
                    || then.is_judged_by_inputs()
                    || if then.pair.wanted == flap.pair.wanted {
                        then.pair.remote == flap.pair.remote
                    } else {
                        may_come_back
                    }
            };
            // Applies can prove such a flap harmless, so new values need no new acceptance.
            let is_provable = finding.action == Action::Update && flap.is_provable() && self.has_cause(flap.cause);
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
