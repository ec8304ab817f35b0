//! A root module's outputs, which are classified like resources with one attribute.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Change, Difference};
use crate::analysis::compare::{self, Unit};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Configured, Document, Entry, Node, Path};
use crate::analysis::vocabulary::Action;

const PREFIX: &str = "output.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    pub action: Action,
    /// A digest of its old and its new value. Observations of release 0.1 lack it.
    #[serde(default)]
    pub values: Option<Digest>,
    /// Kept only if the output follows from other changes, because no other output can be noise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consequence: Option<Change>,
}

impl Output {
    pub(super) fn of(change: Change) -> Self {
        let (name, action) = (name(&change).to_owned(), change.action);
        let values = change.differences.iter().flat_map(|one| [one.remote.exact, one.wanted.exact]);
        Self {
            name,
            action,
            values: Some(Digest::of_all(values)),
            consequence: (!change.upstream.changes.is_empty()).then_some(change),
        }
    }

    /// As a change of `output.NAME`.
    pub fn change(&self) -> Cow<'_, Change> {
        self.consequence.as_ref().map_or_else(|| Cow::Owned(bare(&self.name, self.action)), Cow::Borrowed)
    }
}

pub(super) fn name(change: &Change) -> &str {
    &change.address.as_str()[PREFIX.len()..]
}

fn bare(name: &str, action: Action) -> Change {
    Change::bare(Address::new(&format!("{PREFIX}{name}")), action)
}

pub(super) fn changes(document: &Document<'_>) -> Vec<Change> {
    let change = |(name, node): &(Cow<'_, str>, Node<'_>)| {
        let mut change = bare(name, Entry::output_action(node)?);
        if matches!(change.action, Action::Create | Action::Update) {
            let wanted = compare::with_unknowns(node.get("after").value(), &node.get("after_unknown").value());
            let unit = Unit {
                is_swapped: false,
                path: Path::attribute("value"),
                remote: &node.get("before").value(),
                wanted: &wanted,
            };
            let mut difference = Difference::of(&unit, None, None);
            difference.configured = Configured::Yes;
            difference.unknown = difference.unknown.map(|_| Configured::Yes);
            change.differences = [difference].into_iter().collect();
        }
        Some(change)
    };
    document.root.get("output_changes").fields().iter().filter_map(change).collect()
}
