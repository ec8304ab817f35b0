//! Decides whether a planned change was applied.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pair::{self, Pair};
use super::revision::{Edit, Revision};
use super::{Moment, Run};
use crate::analysis::observe::{Change, Difference, Identity, Wanted};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path, overlapping};
use crate::analysis::vocabulary::{Action, Cause};

/// How certain it is that a planned change was applied, least certain first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Applied {
    No,
    /// Nothing was reported, in a workspace that never reports.
    Unknown,
    /// An apply failed, and may never have got this far.
    Perhaps,
    /// The plan's other changes were applied.
    Likely,
    /// The apply reached this change and failed.
    Failed,
    Done,
}

/// A resource's latest planned change, and what became of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Planned {
    pub moment: Moment,
    pub action: Action,
    pub provider: String,
    pub revision: Revision,
    /// The outcome according to the apply report.
    pub reported: Option<Applied>,
    /// For each root: its path, the normalized hash of its wanted value, and whether it looks like an edited literal.
    /// Sorted.
    pub roots: Box<[(Path, Digest, bool)]>,
    /// All its differences, sorted.
    pub pairs: Box<[Pair]>,
    /// The paths whose wanted value was known to be unedited, sorted.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub unedited: Box<[Path]>,
    pub manner: Digest,
    pub follows: Box<[Address]>,
    /// The last plan that did not have this change, or whose apply has carried it out.
    pub absent_at: Option<Moment>,
    pub wanted: Wanted,
    pub identity: Arc<Identity>,
    /// Paths that Terraform reported as left with another value than was planned.
    pub inconsistent: Vec<Path>,
    /// The create failed because the object already exists.
    pub already_exists: bool,
    /// The change includes a move, which later plans repeat until it is applied.
    pub has_moved: bool,
    /// The values to change were in the state, where only an apply can change them.
    had_no_drift: bool,
    /// The data source attribute that went blank and caused the change.
    pub blank_source: Option<Box<str>>,
}

impl Planned {
    pub fn of(change: &Change, run: &Run<'_>) -> Self {
        let root =
            |one: &Difference| (one.path.clone(), one.wanted.normalized_hash, one.is_literal && one.saved.is_none());
        Self {
            moment: run.moment,
            action: change.action,
            provider: change.provider.clone(),
            revision: Revision::of(run),
            reported: None,
            roots: change.roots().map(root).collect(),
            pairs: pair::sorted(change.whole().iter().chain(&change.differences).map(Pair::of)).into(),
            unedited: Box::default(),
            manner: change.manner(),
            follows: change.upstream.changes[..].into(),
            absent_at: None,
            wanted: change.wanted.clone(),
            identity: change.identity.clone(),
            inconsistent: Vec::new(),
            already_exists: false,
            has_moved: change.previous_address.is_some(),
            had_no_drift: change.roots().all(|root| root.saved.is_none()),
            blank_source: None,
        }
    }

    /// Whether applying the change writes `path`.
    pub fn writes(&self, path: &Path) -> bool {
        self.action != Action::Update || path.is_whole() || self.roots_at(path).next().is_some()
    }

    fn roots_at(&self, path: &Path) -> impl Iterator<Item = &(Path, Digest, bool)> {
        overlapping(&self.roots, |(root, ..)| root, path)
    }

    /// Whether this change had the same root, with the same wanted value.
    pub fn had_root(&self, now: &Difference) -> bool {
        self.roots_at(&now.path).any(|(path, wanted, _)| (path, *wanted) == (&now.path, now.wanted.normalized_hash))
    }

    /// Whether this earlier change wanted the same value for the attribute as `change` does.
    pub fn wanted_the_same(&self, change: &Change, difference: &Difference, now: &Revision) -> bool {
        // A normalized hash does not show an edit from unset to empty.
        let may_be_respelled = difference.remote.normalized_hash == difference.wanted.normalized_hash
            && now.has_other_literals_than(&self.revision);
        let name = difference.path.top();
        (self.wanted.get(name) == change.wanted.get(name) && !may_be_respelled)
            || (self.action != Action::Update
                && (difference.is_drift() || now.edit_since(&self.revision) == Edit::RuledOut))
    }

    /// For a difference that this change did not show: whether applying it wrote the value that is wanted now.
    pub fn wrote_what_is_wanted(&self, change: &Change, difference: &Difference, now: &Revision) -> bool {
        let name = difference.path.top();
        let is_same = self.wanted.get(name) == change.wanted.get(name);
        // A normalized hash does not show an edit from unset to empty, and an unknown shows no edit at all.
        let may_hide_an_edit = difference.remote.normalized_hash == difference.wanted.normalized_hash
            || difference.cause() == Some(Cause::NullVsEmpty)
            || difference.may_be_configured_unknown();
        self.writes(&difference.path)
            && (is_same || difference.is_drift())
            && (!may_hide_an_edit || !now.has_other_literals_than(&self.revision))
    }

    /// Whether an attribute that was unknown has a new value in the state.
    pub fn unknown_has_taken_effect(&self, now: &Change, run: &Run<'_>) -> bool {
        let has_taken_effect = |one: &Difference| {
            let now = Pair::of(one);
            let is_new = |then: &Pair| then.wanted == now.wanted && then.remote != now.remote && !then.is_drifted;
            !now.is_drifted && pair::find(&self.pairs, &now).is_some_and(is_new)
        };
        run.observation.lists_drift
            && now.differences.iter().filter(|one| one.may_be_configured_unknown()).any(has_taken_effect)
    }

    /// Whether a later plan shows that the object was created, replaced or deleted.
    pub fn has_taken_effect(&self, address: &Address, run: &Run<'_>) -> bool {
        let old_id = self.identity.id.as_deref().map(Digest::of_text);
        let has_new_id = run.inventory.id(address).is_some_and(|id| Some(id) != old_id);
        match self.action {
            // An object read as gone may only have been misread, so require a new id.
            Action::Create => run.inventory.has(address) && (old_id.is_none() || has_new_id),
            Action::Replace => old_id.is_some() && has_new_id,
            Action::Delete => run.is_complete() && !run.observation.printed && !run.inventory.has(address),
            _ => false,
        }
    }

    /// Whether a later plan wants the same values and finds them in place.
    /// The caller must rule out drift, which would look the same.
    pub fn update_has_taken_effect(&self, now: &Change, run: &Run<'_>) -> bool {
        let is_settled = |(path, ..): &(Path, Digest, bool)| {
            let wanted = self.wanted.get(path.top());
            wanted.is_some() && wanted == now.wanted.get(path.top()) && !now.touches(&path.prefix(1))
        };
        (self.action, now.action) == (Action::Update, Action::Update)
            && run.observation.lists_drift
            && !self.roots.is_empty()
            && self.roots.iter().all(is_settled)
            && self.had_no_drift
    }

    /// Whether an edited literal is still in the configuration and no longer differs.
    pub fn edit_has_taken_effect(&self, address: &Address, change: Option<&Change>, run: &Run<'_>) -> bool {
        run.inventory.has(address)
            && Revision::of(run).has_literals_of(&self.revision)
            && self
                .roots
                .iter()
                .any(|(path, _, is_literal_edit)| *is_literal_edit && change.is_none_or(|now| !now.touches(path)))
    }
}
