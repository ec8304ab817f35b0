//! Records why secrets differ and what that does, because their fingerprints only show that they differ.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::Value;

use super::has_fingerprint;
use crate::analysis::compare::{self, Unit};
use crate::analysis::plan::{CAUSES, Document, EFFECTS, Entry, Node};
use crate::analysis::severity;
use crate::analysis::vocabulary::Action;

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
        let address = Entry(&entries[at]).address();
        let (mut causes, mut effects) = (BTreeMap::new(), BTreeMap::new());
        let units = compare::units(&remote, &wanted).into_iter();
        for Unit { path, .. } in units.filter(|unit| has_fingerprint(unit.remote) || has_fingerprint(unit.wanted)) {
            let own = compare::causes(path.find(&unredacted_remote), path.find(&unredacted_wanted));
            let both_ways = [(&unredacted_remote, &unredacted_wanted), (&unredacted_wanted, &unredacted_remote)]
                .map(|(from, to)| severity::effects(address.resource_type(), &path, from, to));
            causes.extend((!own.is_empty()).then(|| (path.to_string(), own)));
            effects.extend(both_ways.iter().any(|one| !one.is_empty()).then(|| (path.to_string(), both_ways)));
        }
        // An earlier redaction takes precedence, because it saw the values that are now fingerprints.
        causes.append(&mut change.get(CAUSES).read());
        effects.append(&mut change.get(EFFECTS).read());
        (!causes.is_empty()).then_some((at, causes, effects))
    };
    let noted: Vec<_> = unredacted.into_par_iter().filter_map(causes_of).collect();
    for (at, causes, effects) in noted {
        let entries = document.root.get_mut("resource_changes").map(Node::items_mut).unwrap_or_default();
        if let Some(change) = entries[at].get_mut("change") {
            change.set(CAUSES, &causes);
            if !effects.is_empty() {
                change.set(EFFECTS, &effects);
            }
        }
    }
}
