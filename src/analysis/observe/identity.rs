//! How resources relate on the remote side, and the rivals that a single plan shows.

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, Difference, Role};
use crate::analysis::compare::{self, Unit};
use crate::analysis::plan::value::{Digest, leaves, scalar_text};
use crate::analysis::plan::{Address, Document, Entry, Step};
use crate::analysis::vocabulary::Action;

/// The attributes by which others refer to a resource.
const HANDLES: [&str; 5] = ["id", "arn", "self_link", "name", "object_id"];
/// The most values of one resource that are remembered.
const MAX_VALUES: usize = 32;
/// The most changes per plan for which rivals are searched.
const MAX_SEARCHES: usize = 200;
/// Shorter values are often equal by chance.
const MIN_DISTINCTIVE_LENGTH: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub id: Option<String>,
    /// Equal for two resources that manage one remote object.
    pub object: Option<Digest>,
    pub handles: Box<[Digest]>,
    /// Its top-level strings that may be the id, ARN or name of another resource, longest first.
    pub pointers: Box<[Digest]>,
    /// The values that it wants, at any depth, longest first.
    pub holds: Box<[Digest]>,
}

impl Identity {
    pub(super) fn of(address: &Address, remote: &Value, wanted: &Value) -> Self {
        let field = |name: &str| scalar_text(&remote[name]).filter(|text| !text.is_empty());
        let handles: Vec<_> = HANDLES.into_iter().filter_map(field).collect();
        let own = |name: &String| HANDLES.contains(&name.as_str());
        let top = wanted
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !own(name))
            .filter_map(|(_, value)| value.as_str());
        let object = |id: &str| {
            [address.resource_type(), id, &field("arn").or(field("self_link")).unwrap_or_default()].join("\n")
        };
        Self {
            id: field("id").map(|id| crate::analysis::text::shortened(&id, 500).into_owned()),
            object: field("id").map(|id| Digest::of_text(&object(&id))),
            pointers: longest(
                top.filter(|text| text.len() >= MIN_DISTINCTIVE_LENGTH && !text.contains(' ')),
                MAX_VALUES / 4,
            ),
            handles: handles.iter().map(|handle| Digest::of_text(handle)).collect(),
            holds: longest(leaves(wanted).iter().map(String::as_str), MAX_VALUES),
        }
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        self.object.is_some() && self.object == other.object
    }

    pub fn points_at(&self, other: &Self) -> bool {
        self.pointers.iter().any(|pointer| other.handles.contains(pointer))
    }

    pub fn is_related_to(&self, other: &Self) -> bool {
        self.is_same_object(other) || self.points_at(other) || other.points_at(self)
    }

    pub fn wants_what_is_removed(&self, by: &Difference) -> bool {
        by.removed.iter().any(|value| self.holds.contains(value))
    }
}

fn longest<'t>(texts: impl Iterator<Item = &'t str>, count: usize) -> Box<[Digest]> {
    let mut texts: Vec<_> = texts.filter(|text| *text != compare::UNKNOWN).collect();
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    texts.into_iter().take(count).map(Digest::of_text).collect()
}

/// The values, and the map key, that applying a difference takes away.
pub(super) fn removed(unit: &Unit<'_>) -> Box<[Digest]> {
    let mut removed = &leaves(unit.remote) - &leaves(unit.wanted);
    if let (Some(Step::Key(key)), true) = (unit.path.0.last(), unit.path.0.len() > 1 && unit.wanted.is_null()) {
        removed.insert(key.clone());
    }
    if removed.iter().any(|value| value.len() >= MIN_DISTINCTIVE_LENGTH) {
        removed.retain(|value| value.len() >= MIN_DISTINCTIVE_LENGTH);
    }
    longest(removed.iter().map(String::as_str), MAX_VALUES / 2)
}

/// Names, for each difference, a resource that stays in the plan and wants what is being undone.
pub(super) fn find_rivals(changes: &mut [Change], document: &Document<'_>) {
    let is_contested =
        |one: &Difference| one.role == Role::Root && one.cause().is_some_and(|cause| !cause.is_spelling());
    let contested = changes
        .iter_mut()
        .filter(|change| change.action == Action::Update && change.differences.iter().any(is_contested));
    let mut entries = None;
    for change in contested.take(MAX_SEARCHES) {
        let entries: &Vec<_> = entries.get_or_insert_with(|| {
            let stays = |entry: &Entry<'_>| entry.is_managed() && matches!(entry.action(), None | Some(Action::Update));
            document
                .changes()
                .filter(stays)
                .map(|entry| (entry.address(), entry, entry.change("after").raw()))
                .collect()
        });
        let Some((_, own, _)) = entries.iter().find(|(address, ..)| *address == change.address) else { continue };
        let remote = own.change("before").value();
        let handles = HANDLES
            .into_iter()
            .filter_map(|name| remote.get(name))
            .filter(|handle| handle.is_string() && *handle != "");
        let needles: Vec<_> = handles.map(Value::to_string).collect();
        let finders: Vec<_> = needles.iter().map(memmem::Finder::new).collect();
        let mentions = entries.iter().filter(|(address, entry, after)| {
            finders.iter().any(|finder| finder.find(after.as_bytes()).is_some())
                && *address != change.address
                && entry.provider() == change.provider
        });
        for (address, entry, _) in mentions.take(MAX_SEARCHES) {
            let wanted = entry.change("after").value();
            let other = Identity::of(address, &entry.change("before").value(), &wanted);
            for difference in change.differences.iter_mut().filter(|one| is_contested(one) && one.rival.is_none()) {
                let theirs = Digest::normalized(difference.path.find(&wanted));
                let is_rival = if change.identity.is_same_object(&other) {
                    theirs != difference.wanted.normalized_hash
                        && (theirs == difference.remote.normalized_hash || other.wants_what_is_removed(difference))
                } else {
                    other.points_at(&change.identity) && other.wants_what_is_removed(difference)
                };
                difference.rival = is_rival.then(|| address.clone());
            }
        }
    }
}
