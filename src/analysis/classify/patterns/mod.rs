//! One file per pattern. Each has rules that confirm or suspect the pattern from a track.

mod oscillating;
mod perpetual;
mod phantom;
mod recurring;
mod side_effect;

use serde::{Deserialize, Serialize};

use super::added_keys;
use super::track::Track;
use crate::analysis::vocabulary::{Cause, Pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub pattern: Pattern,
    pub cause: Cause,
}

type Rule = fn(&Track) -> Option<Cause>;

/// The first that fits wins, so the rules that explain more come first.
const PROOFS: [(Pattern, Rule); 7] = [
    (Pattern::Oscillating, oscillating::confirmed),
    (Pattern::Phantom, phantom::confirmed_misread),
    (Pattern::Perpetual, perpetual::confirmed_inconsistent),
    (Pattern::SideEffect, side_effect::confirmed),
    (Pattern::Recurring, recurring::confirmed),
    (Pattern::Perpetual, perpetual::confirmed),
    (Pattern::Phantom, phantom::confirmed),
];

pub fn confirmed(track: &Track) -> Option<Diagnosis> {
    has_enough_keys(track)?;
    PROOFS.iter().find_map(|(pattern, rule)| rule(track).map(|cause| Diagnosis { pattern: *pattern, cause }))
}

pub fn suspected(track: &Track, reports_applies: bool) -> Option<Diagnosis> {
    has_enough_keys(track)?;
    let found = |pattern, cause: Option<Cause>| cause.map(|cause| Diagnosis { pattern, cause });
    found(Pattern::Oscillating, oscillating::suspected(track))
        .or_else(|| found(Pattern::SideEffect, side_effect::suspected(track)))
        .or_else(|| found(Pattern::Phantom, phantom::suspected(track)))
        .or_else(|| found(Pattern::Recurring, recurring::suspected(track)))
        .or_else(|| found(Pattern::Perpetual, perpetual::suspected(track, reports_applies)))
}

/// A key prefix gets a diagnosis only after several different sets of keys have appeared.
fn has_enough_keys(track: &Track) -> Option<()> {
    (track.last.difference.key_prefix.is_none() || track.counters.remotes.len() >= added_keys::NEEDED).then_some(())
}

/// The spelling cause that the values show, or else `circumstance`.
fn spelling_or(track: &Track, circumstance: Cause) -> Cause {
    track.last.difference.cause().filter(|cause| cause.is_spelling()).unwrap_or(circumstance)
}
