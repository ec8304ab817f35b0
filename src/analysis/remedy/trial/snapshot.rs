//! One plan, as a trial compares it. It holds secrets, so it is never stored or shown.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::analysis::compare;
use crate::analysis::observe::{Change, Counts, Observation};
use crate::analysis::plan::{Address, Document, Entry, ReadError};
use crate::analysis::redact::{self, Key, SecretDigests};

pub struct Snapshot {
    pub counts: Counts,
    /// No object exists yet.
    pub has_empty_state: bool,
    pub(super) changes: Vec<Change>,
    pub(super) unredacted: BTreeMap<Address, Sides>,
    /// With fingerprints for secrets. Only these values may go into a configuration.
    pub(super) redacted: BTreeMap<Address, Sides>,
}

pub(super) struct Sides {
    pub remote: Value,
    pub wanted: Value,
}

impl Snapshot {
    /// Keeps the full values of the `watched` instances, and only the differences of the others.
    pub fn read(json: &str, watched: &BTreeSet<Address>) -> Result<Self, ReadError> {
        let document = Document::parse(json)?;
        let (observation, unredacted) = (Observation::of(&document), sides(&document, watched));
        let has_empty_state = document.changes().all(|entry| entry.change("before").is_null());
        // These fingerprints only mark where secrets are, so the key need not be secret.
        let (redacted, _) = redact::plan(document, &Key::from_bytes([0; 32]), &SecretDigests::default());
        let (counts, changes) = (observation.counts(), observation.changes);
        Ok(Self { counts, has_empty_state, changes, unredacted, redacted: sides(&redacted, watched) })
    }

    pub(super) fn change(&self, address: &Address) -> Option<&Change> {
        self.changes.iter().find(|change| change.address == *address && !change.is_deposed)
    }
}

fn sides(document: &Document<'_>, watched: &BTreeSet<Address>) -> BTreeMap<Address, Sides> {
    let read = |entry: Entry<'_>| {
        let wanted = compare::with_unknowns(entry.change("after").value(), &entry.change("after_unknown").value());
        (entry.address(), Sides { remote: entry.change("before").value(), wanted })
    };
    let is_watched = |entry: &Entry<'_>| entry.text("deposed").is_none() && watched.contains(&entry.address());
    document.changes().filter(is_watched).map(read).collect()
}
