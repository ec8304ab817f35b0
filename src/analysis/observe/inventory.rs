use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::analysis::plan::value::{Digest, is_blank};
use crate::analysis::plan::{Address, Document, Entry, Node};
use crate::analysis::vocabulary::Action;

/// Every resource that a plan covered, changed or not. Stored separately from the observation, because it changes far
/// less often.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ResourceInventory {
    /// Each existing resource's address and id, sorted.
    resources: Vec<(Digest, Option<Digest>)>,
    /// The attributes of data sources that came back with a value, sorted.
    filled: Vec<Digest>,
    /// For each of `resources`, a short digest of its values. It is 0 where the plan lists drift, so that this stays the
    /// same until the state is written.
    #[serde(default)]
    values: Vec<u32>,
}

/// Of an object's values as a plan writes them. Never 0.
pub(super) fn short_digest(values: &Node<'_>) -> u32 {
    ((values.digest().0 >> 32) as u32).max(1)
}

impl ResourceInventory {
    pub fn of(document: &Document<'_>) -> Self {
        let exists = document.changes().filter(|entry| {
            entry.is_managed() && entry.text("deposed").is_none() && entry.action() != Some(Action::Create)
        });
        let drifted = HashSet::<_>::from_iter(document.drift().map(|entry| entry.address()));
        let resource = |entry: Entry<'_>| {
            let (address, id) = (entry.address(), entry.id().as_deref().map(Digest::of_text));
            let values = if drifted.contains(&address) { 0 } else { short_digest(entry.change("before")) };
            ((Digest::of_text(address.as_str()), id), values)
        };
        let mut resources = Vec::from_iter(exists.map(resource));
        let mut filled: Vec<_> =
            data_attributes(document).filter(|read| !read.is_blank).map(|read| read.digest()).collect();
        resources.sort_unstable();
        filled.sort_unstable();
        filled.dedup();
        let (resources, values) = resources.into_iter().unzip();
        Self { resources, filled, values }
    }

    /// The [`short_digest`] of a resource's values, unless the plan lists drift for it.
    pub fn values(&self, address: &Address) -> Option<u32> {
        let at = self.resources.binary_search_by_key(&Digest::of_text(address.as_str()), |(own, _)| *own).ok()?;
        self.values.get(at).copied().filter(|digest| *digest != 0)
    }

    pub fn has_values(&self, digest: u32) -> bool {
        self.values.contains(&digest)
    }

    /// Adds the resources of `other` that this lacks.
    pub fn add(&mut self, other: &Self) {
        self.values.clear();
        self.resources.extend(&other.resources);
        self.resources.sort_by_key(|(address, _)| *address);
        self.resources.dedup_by_key(|(address, _)| *address);
    }

    fn find(&self, address: &Address) -> Option<Option<Digest>> {
        let at = self.resources.binary_search_by_key(&Digest::of_text(address.as_str()), |(address, _)| *address);
        at.ok().map(|at| self.resources[at].1)
    }

    pub fn has(&self, address: &Address) -> bool {
        self.find(address).is_some()
    }

    pub fn id(&self, address: &Address) -> Option<Digest> {
        self.find(address).flatten()
    }

    pub fn len(&self) -> usize {
        self.resources.len()
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    /// Whether `data.TYPE.NAME.ATTRIBUTE` had a value.
    pub fn was_filled(&self, read: &str) -> bool {
        self.filled.binary_search(&Digest::of_text(read)).is_ok()
    }
}

pub(super) struct DataAttribute {
    pub block: String,
    pub name: String,
    pub is_blank: bool,
}

impl DataAttribute {
    pub fn reference(&self) -> String {
        format!("{}.{}", self.block, self.name)
    }

    fn digest(&self) -> Digest {
        Digest::of_text(&self.reference())
    }
}

/// The data sources that the plan has read, each with its values.
pub(super) fn data_sources<'d>(document: &'d Document<'d>) -> impl Iterator<Item = (Address, &'d Node<'d>)> {
    let sources = document.state().into_iter().filter(|(_, one)| one.get("mode").raw() == "\"data\"");
    sources.map(|(module, source)| {
        // Terraform 0.12 leaves the module out of addresses in the state, so build them here.
        let word = |field| source.get(field).text().unwrap_or_default();
        let prefix = module.text().map(|module| format!("{module}.")).unwrap_or_default();
        let index = source.get("index");
        let key = if index.is_null() { String::new() } else { format!("[{}]", index.raw()) };
        (Address::new(&format!("{prefix}data.{}.{}{key}", word("type"), word("name"))), source.get("values"))
    })
}

pub(super) fn data_attributes<'d>(document: &'d Document<'d>) -> impl Iterator<Item = DataAttribute> + 'd {
    data_sources(document).flat_map(|(address, values)| {
        let (block, values): (_, serde_json::Map<_, _>) = (address.without_keys(), values.read());
        values.into_iter().map(move |(name, value)| DataAttribute {
            block: block.clone(),
            name,
            is_blank: is_blank(&value),
        })
    })
}
