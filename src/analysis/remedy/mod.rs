//! Suggests workarounds for a finding, and applies them to a configuration.

mod advice;
mod edit;
mod literal;
mod patch;
mod report;
mod schema;
mod snippet;
#[cfg(test)]
mod tests;
mod trial;
mod versions;
mod wrapper;

use serde::{Deserialize, Serialize};

use self::advice::remedies;
pub use self::edit::{Refusal, Sources, UNIT_FILE, UnitSource};
pub use self::patch::Patch;
pub use self::report::bug_report;
pub use self::schema::Schema;
pub use self::trial::{
    Attempt, FindingGroup, Keeping, NotKept, Presence, Proof, Rejection, Snapshot, new_change, no_worse,
};
pub use self::versions::{VersionUse, Versions, version_note};
use super::finding::Finding;
use super::plan::{Address, Path};
use super::vocabulary::FixKind;

/// One way to stop a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workaround {
    pub kind: FixKind,
    /// What to do. Text between backticks is code.
    pub title: String,
    /// What it costs. Text between backticks is code.
    pub risk: String,
    /// The lines to change, or `null` where there is no code.
    pub hcl: Option<String>,
}

/// A workaround, with the edits that carry it out. It has none if it takes a person's judgement.
#[derive(Clone, Debug)]
pub struct Remedy {
    pub workaround: Workaround,
    pub edits: Vec<Edit>,
}

/// A change to the block that declares a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub address: Address,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Rewrite(Box<Patch>, Manner),
    Ignore(Vec<Path>),
    /// Add `prevent_destroy`.
    Protect,
}

/// How an expression is rewritten to give the remote value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// Put the remote value in place of a constant.
    Write,
    /// Wrap the existing expression in function calls.
    Wrap,
    /// Put the remote value in place of a call such as `timestamp()`, whose result changes in every plan.
    Pin,
}

/// The best first. Never empty.
pub fn workarounds(finding: &Finding, versions: &Versions) -> Vec<Workaround> {
    remedies(finding, versions).into_iter().map(|remedy| remedy.workaround).collect()
}

impl Remedy {
    fn new(kind: FixKind, title: impl Into<String>, risk: impl Into<String>) -> Self {
        Self { workaround: Workaround { kind, title: title.into(), risk: risk.into(), hcl: None }, edits: Vec::new() }
    }

    fn showing(mut self, hcl: String) -> Self {
        self.workaround.hcl = Some(hcl);
        self
    }

    fn editing(mut self, address: &Address, change: Change) -> Self {
        self.edits.push(Edit { address: address.clone(), change });
        self
    }
}
