//! The values of a stored plan, for what an observation does not keep.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::analysis::compare;
use crate::analysis::plan::{Document, Entry, Node};
use crate::analysis::vocabulary::Action;

/// The whole of each change and each drift of a stored plan.
#[derive(Default)]
pub struct PlanValues {
    changes: HashMap<(String, Action), Vec<[Value; 2]>>,
    pub drift: HashMap<String, [Value; 2]>,
}

impl PlanValues {
    /// Reads only these addresses, or all of them for `None`.
    pub fn of(document: &Document<'_>, addresses: Option<&HashSet<String>>) -> Self {
        let is_wanted = |address: &String| addresses.is_none_or(|all| all.contains(address));
        let sides = |change: &Node<'_>| {
            [
                change.get("before").value(),
                compare::with_unknowns(change.get("after").value(), &change.get("after_unknown").value()),
            ]
        };
        let mut values = Self::default();
        for (entry, action) in document.changes().filter_map(|entry| Some((entry, entry.action()?))) {
            if let Some(address) = Some(entry.address().to_string()).filter(is_wanted) {
                values.changes.entry((address, action)).or_default().push(sides(entry.0.get("change")));
            }
        }
        for (name, change) in document.root.get("output_changes").fields() {
            let address = Some(format!("output.{name}")).filter(is_wanted);
            if let Some(key) = address.zip(Entry::output_action(change)) {
                values.changes.insert(key, vec![sides(change).map(|value| json!({"value": value}))]);
            }
        }
        let drifted =
            document.drift().map(|entry| (entry.address().to_string(), entry)).filter(|(at, _)| is_wanted(at));
        values.drift.extend(drifted.map(|(address, entry)| (address, sides(entry.0.get("change")))));
        values
    }

    pub fn of_change(&self, address: &str, action: Action, ordinal: usize) -> Option<&[Value; 2]> {
        self.changes.get(&(address.into(), action))?.get(ordinal)
    }
}
