//! Making the server's rules from one file the same as that file.

use serde::{Deserialize, Serialize};

use super::Word;
use crate::analysis::rules::Declared;
use crate::analysis::vocabulary::Verdict;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct RuleFile {
    /// Identifies the file among those of all repositories. Its rules that are left out are deleted.
    pub source: String,
    pub rules: Vec<Declared>,
    /// Change nothing, and say what the new and changed rules would have folded.
    #[serde(default)]
    pub dry_run: bool,
}

/// The names of the file's rules, by what happened to them.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Synced {
    pub created: Vec<String>,
    pub changed: Vec<String>,
    pub deleted: Vec<String>,
    pub unchanged: Vec<String>,
    /// With `dry_run` only.
    pub preview: Option<Preview>,
}

/// What rules would have folded.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Preview {
    /// How many of the latest runs with updates were looked at.
    pub examined: usize,
    /// Those in which something would have been folded, newest first.
    pub runs: Vec<PreviewedRun>,
    /// The names of the rules that would have folded nothing.
    pub unused: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct PreviewedRun {
    pub id: i64,
    pub workspace: String,
    #[cfg_attr(feature = "server", schema(value_type = Verdict))]
    pub verdict: Word<Verdict>,
    #[cfg_attr(feature = "server", schema(value_type = Verdict))]
    pub verdict_with_rules: Word<Verdict>,
    /// The first few.
    pub folded: Vec<PreviewedAttribute>,
    pub more: usize,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct PreviewedAttribute {
    pub rule: String,
    pub address: String,
    pub attribute: String,
}
