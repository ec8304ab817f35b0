//! The findings that one edit has to fix together: one attribute, across the instances of one block.

use std::collections::BTreeMap;

use super::flap::{Flap, Presence};
use super::snapshot::Snapshot;
use crate::analysis::finding::Finding;
use crate::analysis::vocabulary::Confidence;

pub struct FindingGroup {
    /// The findings' indexes in the input list.
    pub indexes: Vec<usize>,
    pub presence: Presence,
    pub(super) flaps: Vec<Flap>,
}

impl FindingGroup {
    /// The groups in the order to try them. Without a plan, the findings keep their recorded values.
    pub fn all<'f>(findings: impl IntoIterator<Item = (usize, &'f Finding)>, plan: Option<&Snapshot>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for (place, finding) in findings {
            let flap =
                plan.map_or_else(|| Flap::recorded(finding, Presence::Quiet), |plan| Flap::in_plan(finding, plan));
            // Of two rivals, try the one whose finding is about an attribute first, because it has better edits.
            let rank = (flap.presence, finding.path.is_whole());
            let what = (finding.address.without_keys(), finding.path.top(), finding.pattern, finding.cause);
            let new = || Self { indexes: Vec::new(), presence: flap.presence, flaps: Vec::new() };
            let group = groups.entry((rank, what, finding.confidence == Confidence::Suspected)).or_insert_with(new);
            group.indexes.push(place);
            group.flaps.push(flap);
        }
        groups.into_values().collect()
    }

    /// Whether a remote value is not always the same, so that it must not be written into the configuration.
    pub fn has_moved(&self) -> bool {
        self.flaps.iter().flat_map(|flap| &flap.unredacted).any(|part| part.remote_varies)
    }

    /// Whether `other` is the other side of this group's rivalry, so that one fix ends both.
    pub fn is_rival_of(&self, other: &Finding) -> bool {
        let names = |a: &Finding, b: &Finding| {
            let rival = a.rival.as_ref().filter(|rival| rival.workspace.is_none());
            rival.is_some_and(|rival| rival.address == b.address && rival.path.top() == b.path.top())
        };
        self.flaps.iter().any(|flap| names(&flap.finding, other) || names(other, &flap.finding))
    }
}
