//! Follows references to the changes that they lead to, also through deferred data sources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use serde::Deserialize;
use serde_json::Value;

use super::{Change, Difference, Link};
use crate::analysis::plan::{Address, Configuration, Document, Entry, Inputs};
use crate::analysis::vocabulary::Action;

/// The most upstream changes or blank reads that one change names.
pub const MAX_NAMED: usize = 32;
/// The most instances of one block that are looked at for one reference.
const MAX_INSTANCES: usize = 256;
/// The longest chain of deferred data sources that is followed.
const MAX_CHAIN: usize = 64;

/// A block's address, with the attribute that is read of it.
pub type Reference = (String, Option<String>);

/// The changes that something follows from, by their index.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub changes: BTreeSet<usize>,
    /// The blocks of the deferred data sources on the way.
    pub deferred: BTreeSet<String>,
    /// Not every reference could be followed.
    pub is_partial: bool,
    /// A data source waits for a change that could not be identified.
    pub awaits_unnamed: bool,
}

impl Found {
    pub fn add(&mut self, changes: impl IntoIterator<Item = usize>) {
        self.changes.extend(changes.into_iter().take(MAX_NAMED + 1));
        while self.changes.len() > MAX_NAMED {
            self.changes.pop_last();
            self.is_partial = true;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.add(other.changes.iter().copied());
        self.deferred.extend(other.deferred.iter().cloned());
        self.is_partial |= other.is_partial || self.deferred.len() > MAX_NAMED;
        self.deferred = std::mem::take(&mut self.deferred).into_iter().take(MAX_NAMED).collect();
        self.awaits_unnamed |= other.awaits_unnamed;
    }

    pub fn link(&self) -> Link {
        if self.is_partial || self.awaits_unnamed { Link::Partial } else { Link::Named }
    }
}

/// Indexes of instances, by the module instance that they lie under and by their block.
#[derive(Default)]
struct Instances {
    by_block: BTreeMap<(String, String), Vec<usize>>,
    by_key: HashMap<(String, String, String), Vec<usize>>,
}

impl Instances {
    fn of(addresses: impl Iterator<Item = Address>) -> Self {
        let mut all = Self::default();
        for (index, address) in addresses.enumerate() {
            let block = address.without_keys();
            for module in (0..=address.modules().len()).map(|depth| address.module_instance(depth)) {
                all.by_block.entry((module.into(), block.clone())).or_default().push(index);
                if !address.key().is_empty() {
                    all.by_key.entry((module.into(), block.clone(), address.key().into())).or_default().push(index);
                }
            }
        }
        all
    }

    /// The instances of `block` that `reader` can refer to: those in its own instance of a shared module.
    fn of_block(&self, reader: &Address, block: &str) -> &[usize] {
        self.by_block.get(&(shared_module(reader, block).into(), block.into())).map_or(&[], Vec::as_slice)
    }

    /// Those among them with the reader's key, which `block[each.key]` selects.
    fn with_same_key(&self, reader: &Address, block: &str) -> Option<&[usize]> {
        self.by_key.get(&(shared_module(reader, block).into(), block.into(), reader.key().into())).map(Vec::as_slice)
    }

    /// The instances of a block, or of all the blocks in a module.
    fn under(&self, reader: &Address, name: &str) -> impl Iterator<Item = usize> {
        let module = shared_module(reader, name).to_owned();
        // In ASCII, `/` is the character after `.`.
        let range =
            (Bound::Included((module.clone(), format!("{name}."))), Bound::Excluded((module, format!("{name}/"))));
        self.of_block(reader, name).iter().chain(self.by_block.range(range).flat_map(|(_, all)| all)).copied()
    }
}

fn shared_module<'a>(reader: &'a Address, block: &str) -> &'a str {
    let block = Address::new(block);
    reader.module_instance(reader.modules().iter().zip(block.modules()).take_while(|(a, b)| *a == b).count())
}

pub struct References<'a> {
    pub configuration: &'a Configuration<'a>,
    /// The plan's `relevant_attributes`. Printed plans, and those of Terraform before 1.2, lack them.
    pub relevant: Option<BTreeSet<Reference>>,
    /// Data sources that are not read until the apply.
    pub deferred: Vec<Entry<'a>>,
    changes: &'a [Change],
    changing: Instances,
    deferring: Instances,
    /// What each of `deferred` waits for.
    awaited: Vec<Option<Found>>,
}

#[derive(Deserialize)]
struct Relevant {
    resource: Address,
    #[serde(default)]
    attribute: Vec<Value>,
}

impl<'a> References<'a> {
    pub fn new(changes: &'a [Change], document: &'a Document<'_>, configuration: &'a Configuration<'a>) -> Self {
        let deferred: Vec<_> =
            document.changes().filter(|entry| entry.change("actions").raw() == r#"["read"]"#).collect();
        let relevant = document.root.get("relevant_attributes").read::<Vec<Relevant>>().into_iter();
        let relevant = relevant
            .map(|one| (one.resource.without_keys(), one.attribute.first().and_then(Value::as_str).map(String::from)));
        let mut references = Self {
            configuration,
            relevant: (document.is_at_least((1, 2, 0)) && !document.extension().printed).then(|| relevant.collect()),
            changes,
            changing: Instances::of(changes.iter().map(|change| change.address.clone())),
            deferring: Instances::of(deferred.iter().map(|entry| entry.address())),
            awaited: vec![None; deferred.len()],
            deferred,
        };
        (0..references.deferred.len()).for_each(|source| references.resolve(source, 0));
        references
    }

    /// Works out what a deferred data source waits for, after resolving the data sources that it reads.
    fn resolve(&mut self, source: usize, depth: usize) {
        if self.awaited[source].is_some() {
            return;
        }
        let (address, reason) = (self.deferred[source].address(), self.deferred[source].text("action_reason"));
        let is_pending = reason.as_deref() == Some("read_because_dependency_pending");
        let unresolved = Found { is_partial: true, awaits_unnamed: is_pending, ..Found::default() };
        self.awaited[source] = Some(unresolved);
        let Some(block) = self.configuration.block(&address).filter(|_| depth < MAX_CHAIN) else { return };
        let (arguments, depends_on) = (block.arguments(), block.depends_on());
        let names: Vec<_> = arguments.reads.iter().map(|(block, _)| block).chain(&depends_on).collect();
        let sources = |this: &Self| -> Vec<_> {
            names.iter().flat_map(|name| this.deferring.under(&address, name).take(MAX_INSTANCES)).collect()
        };
        sources(self).into_iter().for_each(|other| self.resolve(other, depth + 1));

        let mut found = self.behind(&address, &arguments);
        found.is_partial |= !depends_on.is_empty();
        // Unknown arguments already explain the deferral, so other pending changes are not blamed.
        if reason.as_deref() != Some("read_because_config_unknown") {
            found.add(names.iter().flat_map(|name| self.changing.under(&address, name)));
            sources(self).into_iter().filter_map(|other| self.awaited[other].as_ref()).for_each(|one| found.merge(one));
            found.awaits_unnamed |= is_pending && found.changes.is_empty();
        }
        self.awaited[source] = Some(found);
    }

    /// The changes that make the values that `reader` refers to unknown.
    pub fn behind(&self, reader: &Address, inputs: &Inputs) -> Found {
        let mut found = Found { is_partial: inputs.through_locals, ..Found::default() };
        for (block, attribute) in &inputs.reads {
            let changes = select(&self.changing, reader, block, &mut found);
            found
                .add(changes.iter().copied().filter(|&at| has_unknown_result(&self.changes[at], attribute.as_deref())));
            for &source in select(&self.deferring, reader, block, &mut found) {
                found.deferred.insert(block.clone());
                self.awaited[source].iter().for_each(|awaited| found.merge(awaited));
            }
        }
        found
    }

    /// The changes that give another known value to an attribute that `reader` refers to.
    pub fn repeated(&self, reader: &Address, inputs: &Inputs) -> Found {
        let mut found = Found { is_partial: inputs.through_locals, ..Found::default() };
        for (block, attribute) in &inputs.reads {
            let is_read = |one: &Difference| attribute.as_deref() == Some(one.path.top());
            let changes = select(&self.changing, reader, block, &mut found);
            found.add(changes.iter().copied().filter(|&at| self.changes[at].differences.iter().any(is_read)));
        }
        found
    }

    /// The changes that make a relevant attribute unknown, or that a deferred data source waits for.
    pub fn feeding(&self) -> Found {
        let mut found = Found::default();
        let from_root = Address::new("");
        for (block, attribute) in self.relevant.iter().flatten() {
            let changes = self.changing.of_block(&from_root, block).iter().copied();
            found.changes.extend(changes.filter(|&at| has_unknown_result(&self.changes[at], attribute.as_deref())));
        }
        for awaited in self.awaited.iter().flatten() {
            found.changes.extend(&awaited.changes);
            found.awaits_unnamed |= awaited.awaits_unnamed;
        }
        found
    }
}

/// A plan does not show index expressions, so prefer the instance with the reader's own key.
fn select<'i>(instances: &'i Instances, reader: &Address, block: &str, found: &mut Found) -> &'i [usize] {
    let all = instances.of_block(reader, block);
    let chosen = instances.with_same_key(reader, block).unwrap_or(all);
    let chosen = &chosen[..chosen.len().min(MAX_INSTANCES)];
    found.is_partial |= chosen.len() < all.len();
    chosen
}

fn has_unknown_result(change: &Change, attribute: Option<&str>) -> bool {
    let is_read = |one: &&Difference| attribute.is_none_or(|name| name == one.path.top());
    change.action == Action::Create || change.differences.iter().filter(is_read).any(|one| one.unknown.is_some())
}
