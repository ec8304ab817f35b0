//! Finds computed attributes that only repeat a configured one, such as a provider's copy of the API's response.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::refresh::Refresh;
use crate::analysis::compare;
use crate::analysis::observe::{Drift, DriftedAttribute};
use crate::analysis::plan::{Path, Step};

/// The name of a field that changed, with its saved and its remote value.
type Leaf = (String, String, String);

/// The drifted fields that the plan would overwrite, each with its top-level attribute.
pub struct Originals(HashMap<Leaf, Path>);

impl Originals {
    pub fn of(drift: &Drift, refresh: &Refresh<'_>) -> Self {
        let reverted = drift.attributes.iter().filter(|one| refresh.reverts(&one.path) == Some(true));
        Self(reverted.flat_map(|one| leaves(one).into_iter().map(|leaf| (leaf, one.path.prefix(1)))).collect())
    }

    pub fn are_repeated_by(&self, attribute: &DriftedAttribute) -> bool {
        let (top, own) = (attribute.path.prefix(1), leaves(attribute));
        !own.is_empty() && own.iter().all(|leaf| self.0.get(leaf).is_some_and(|original| *original != top))
    }
}

fn leaves(DriftedAttribute { path, saved, remote, .. }: &DriftedAttribute) -> HashSet<Leaf> {
    let mut found = HashSet::new();
    if let Some(Step::Key(name)) = path.0.last().filter(|_| !saved.partial && !remote.partial) {
        collect(name, &saved.value, &remote.value, &mut found);
    }
    found
}

fn collect(name: &str, saved: &Value, remote: &Value, found: &mut HashSet<Leaf>) {
    let opened = |value: &Value| compare::open_document(value.as_str()?);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    if saved == remote {
        return;
    }
    if let (Value::Object(old), Value::Object(new)) = (saved, remote) {
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            collect(key, &saved[key], &remote[key], found);
        }
    } else if let Some((saved, remote)) = opened(saved).zip(opened(remote)) {
        collect(name, &saved, &remote, found);
    } else {
        found.insert((name.into(), text(saved), text(remote)));
    }
}
