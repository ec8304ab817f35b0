//! Records why secrets differ, because their fingerprints only show that they differ.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;

use super::has_fingerprint;
use crate::analysis::compare;
use crate::analysis::plan::{CAUSES, Document, Entry, Node};
use crate::analysis::vocabulary::{Action, Cause};

/// The updates and replacements before redaction, each with its index in `resource_changes`.
pub fn unredacted_changes<'a>(document: &Document<'a>) -> Vec<(usize, Node<'a>)> {
    let entries = document.root.get("resource_changes").items().iter().enumerate();
    let two_sided = entries.filter(|(_, node)| matches!(Entry(node).action(), Some(Action::Update | Action::Replace)));
    two_sided.map(|(at, node)| (at, node.get("change").clone())).collect()
}

pub fn note_causes(document: &mut Document<'_>, unredacted: Vec<(usize, Node<'_>)>) {
    let sides = |change: &Node<'_>| {
        (
            change.get("before").value(),
            compare::with_unknowns(change.get("after").value(), &change.get("after_unknown").value()),
        )
    };
    let entries = document.root.get("resource_changes").items();
    let causes_of = |(at, unredacted): (usize, Node<'_>)| {
        let change = entries[at].get("change");
        let is_untouched = ["before", "after"].iter().all(|side| change.get(side).raw() == unredacted.get(side).raw());
        if is_untouched {
            return None;
        }
        let ((remote, wanted), (unredacted_remote, unredacted_wanted)): ((Value, Value), _) =
            (sides(change), sides(&unredacted));
        let mut causes: BTreeMap<String, BTreeSet<Cause>> = compare::units(&remote, &wanted)
            .into_iter()
            .filter(|unit| has_fingerprint(unit.remote) || has_fingerprint(unit.wanted))
            .map(|unit| {
                (
                    unit.path.to_string(),
                    compare::causes(unit.path.find(&unredacted_remote), unit.path.find(&unredacted_wanted)),
                )
            })
            .filter(|(_, causes)| !causes.is_empty())
            .collect();
        // Causes from an earlier redaction take precedence, because it saw the values that are now fingerprints.
        causes.append(&mut change.get(CAUSES).read());
        (!causes.is_empty()).then_some((at, causes))
    };
    let noted: Vec<_> = unredacted.into_par_iter().filter_map(causes_of).collect();
    for (at, causes) in noted {
        let entries = document.root.get_mut("resource_changes").map(Node::items_mut).unwrap_or_default();
        if let Some(change) = entries[at].get_mut("change") {
            change.set(CAUSES, &causes);
        }
    }
}
