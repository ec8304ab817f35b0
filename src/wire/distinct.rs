//! The distinct changes of some runs. The size does not grow with their number.

use serde::{Deserialize, Serialize};

use super::Word;
use crate::analysis::vocabulary::{Class, Section, Severity, Verdict};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct DistinctChanges {
    /// The pull request's page, or the run's if there is only one.
    pub url: Option<String>,
    /// The prefixes that the caller is limited to. The pull request may have runs outside them.
    pub scope: Vec<String>,
    /// What the new changes come to, in a few words.
    pub headline: String,
    /// The worst `new_verdict`.
    #[cfg_attr(feature = "server", schema(value_type = Verdict))]
    pub new_verdict: Word<Verdict>,
    /// A gate has stopped at a new change, and nobody has acknowledged that.
    pub is_stopped: bool,
    pub workspaces: usize,
    /// How many of a pull request's workspaces have no tracked plan to compare with.
    pub without_base: usize,
    /// The commit of the latest run.
    pub commit: Option<String>,
    /// Up to 20 of the plans that failed, and of the applies.
    pub failures: Vec<Failure>,
    /// Those that have any changes.
    pub sections: Vec<ChangeSection>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Failure {
    pub workspace: String,
    pub url: String,
    pub is_apply: bool,
    /// Errors may quote values, so they come only with those.
    pub errors: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ChangeSection {
    #[cfg_attr(feature = "server", schema(value_type = Section))]
    pub section: Word<Section>,
    pub heading: String,
    /// Of all its changes, and of those that are in no group here.
    pub count: usize,
    pub left_out: usize,
    /// The worst first, and then the rare ones.
    pub groups: Vec<ChangeGroup>,
}

/// Alike changes.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct ChangeGroup {
    /// What it does. Text between backticks is code.
    pub title: String,
    /// The workspace, or how many there are.
    pub place: String,
    pub url: String,
    pub count: usize,
    #[cfg_attr(feature = "server", schema(value_type = Class))]
    pub class: Word<Class>,
    #[cfg_attr(feature = "server", schema(value_type = Severity))]
    pub severity: Word<Severity>,
    pub destroys: bool,
    /// Sentences on the first of them. Text between backticks is code.
    pub notes: Vec<String>,
    /// The page of a finding that explains the first.
    pub finding: Option<String>,
    /// The diff of the first. With `values` only.
    pub lines: Vec<String>,
}
