//! What accepting a finding covers: its pairs of values, and the differences and changes that come with them.

use serde::{Deserialize, Serialize};

use super::evidence::Moment;
use super::pair::Pair;
use super::revision::Revision;
use crate::analysis::compact;
use crate::analysis::plan::Address;
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::{Action, Cause};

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unproven: Option<Unproven>,
}

/// Why a flap is not folded without an acceptance, even if its cause is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unproven {
    /// After one apply, a change by hand looks just like a flap.
    OneApply,
    /// Going from the wanted value to the remote one has an effect.
    HasEffect,
    /// The configuration once wanted the remote value, so this may be an edit that did not take.
    OnceWanted,
}

impl AsRef<Pair> for Flap {
    fn as_ref(&self) -> &Pair {
        &self.pair
    }
}

impl Flap {
    /// Whether applies alone can prove it pointless.
    pub fn is_provable(&self) -> bool {
        self.cause.is_harmless() && self.unproven <= Some(Unproven::OneApply)
    }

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
    pub fn has_consequence(&self, address: &Address, action: Action) -> bool {
        self.consequences.binary_search_by(|one| (&one.address, one.action).cmp(&(address, action))).is_ok()
    }
}

impl Terms {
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
