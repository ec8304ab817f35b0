//! How resources relate on the remote side, and the rivals that a single plan shows.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, Difference, Role};
use crate::analysis::compare::{self, Unit};
use crate::analysis::conventions::HANDLES;
use crate::analysis::lookup::Lookup;
use crate::analysis::plan::value::{Digest, leaves, scalar_text};
use crate::analysis::plan::{Address, Document, Entry, Step};
use crate::analysis::vocabulary::Action;

/// The most values of one resource that are remembered.
const MAX_VALUES: usize = 32;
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

    /// The indexes of the pairs from the two lists that are related.
    pub fn related(ours: &[&Self], theirs: &[&Self]) -> BTreeSet<(usize, usize)> {
        let pointing = |from: &[&Self], to: &[&Self]| {
            let targets = Lookup::new(to.iter().map(|one| one.handles.iter().copied().chain(one.object)));
            let keys = from
                .iter()
                .enumerate()
                .flat_map(|(at, one)| one.pointers.iter().chain(&one.object).map(move |key| (at, key)));
            Vec::from_iter(keys.flat_map(|(at, key)| targets.get(key).iter().map(move |target| (at, *target))))
        };
        let back = pointing(theirs, ours).into_iter().map(|(theirs, ours)| (ours, theirs));
        pointing(ours, theirs).into_iter().chain(back).collect()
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
    let contested =
        changes.iter_mut().filter(|one| one.action == Action::Update && one.differences.iter().any(is_contested));
    let mut contested = Vec::from_iter(contested);
    if contested.is_empty() {
        return;
    }
    let stays = |entry: &Entry<'_>| entry.is_managed() && matches!(entry.action(), None | Some(Action::Update));
    let updated = document.changes().filter(|entry| entry.action() == Some(Action::Update));
    let updated = HashMap::<_, _>::from_iter(updated.map(|entry| (entry.address(), entry)));
    let handles = |change: &&mut Change| {
        let remote = updated.get(&change.address).map(|entry| entry.change("before").value()).unwrap_or_default();
        let handles = HANDLES.into_iter().map(|name| &remote[name]).filter(|one| one.is_string() && *one != "");
        Vec::from_iter(handles.map(Value::to_string))
    };
    let owners = Lookup::new(contested.iter().map(handles));
    let needles = Vec::from_iter(owners.keys());
    let search = AhoCorasick::new(&needles).expect("the ids of one plan fit");
    for entry in document.changes().filter(stays) {
        let found = search.find_iter(entry.change("after").raw()).flat_map(|one| owners.get(needles[one.pattern()]));
        let mut mentioned = BTreeSet::from_iter(found.copied());
        mentioned.retain(|at| contested[*at].address != entry.address() && contested[*at].provider == entry.provider());
        if mentioned.is_empty() {
            continue;
        }
        let (address, wanted) = (entry.address(), entry.change("after").value());
        let other = Identity::of(&address, &entry.change("before").value(), &wanted);
        for at in mentioned {
            let Change { identity, differences, .. } = &mut *contested[at];
            let is_rival = |one: &Difference| {
                let theirs = Digest::normalized(one.path.find(&wanted));
                theirs != one.wanted.normalized_hash
                    && (theirs == one.remote.normalized_hash || other.wants_what_is_removed(one))
            };
            let (is_same, points) = (identity.is_same_object(&other), other.points_at(identity));
            for one in
                differences.iter_mut().filter(|one| (is_same || points) && is_contested(one) && one.rival.is_none())
            {
                let is_rival = if is_same { is_rival(one) } else { other.wants_what_is_removed(one) };
                one.rival = is_rival.then(|| address.clone());
            }
        }
    }
}
