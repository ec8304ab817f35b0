//! Runs with all that the terminal says about them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Word;
use super::rating::Rating;
use super::runs::Run;
use crate::analysis::diff::{AttributeDiff, ChangeDiff, Limits, PlanValues, Reviewed};
use crate::analysis::text::{counted, some_names};
use crate::analysis::vocabulary::{Action, Cause, Class, Severity};

/// The most runs that one request may name.
pub const MAX_NAMED: usize = 2000;
const MAX_DESCRIBED: usize = 300;
/// Of one change.
const MAX_PATHS: usize = 8;
const LIMITS: Limits = Limits { lines: 30, characters: 400 };

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Briefs {
    pub items: Vec<Brief>,
    /// The prefixes that the caller is limited to. The pull request may have runs outside them.
    pub scope: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Brief {
    pub run: Run,
    /// All the run's changes, in the order in which to read them.
    #[serde(default)]
    pub changes: Vec<BriefChange>,
    pub differences: Vec<BriefDifference>,
    pub findings: Vec<BriefFinding>,
    /// Up to 20 of the real drifts that were open when it was planned: the high ones, then the latest.
    #[serde(default)]
    pub drift: Vec<BriefDrift>,
    /// Why the plan failed. Errors may quote values, so they come only with those.
    pub errors: Vec<String>,
}

/// One of the first few attributes that a change is in the plan for, the real ones first.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BriefDifference {
    pub address: String,
    pub attribute: String,
    /// The remote value and the wanted one, shortened.
    #[cfg_attr(feature = "server", schema(required, value_type = Option<Vec<String>>))]
    pub values: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BriefFinding {
    pub id: i64,
    pub url: String,
    #[cfg_attr(feature = "server", schema(value_type = Cause))]
    pub cause: Word<Cause>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BriefDrift {
    /// It holds no values. Text between backticks is code.
    pub title: String,
    pub url: String,
    #[serde(flatten)]
    pub rating: Rating,
}

/// How one of the run's changes reads.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BriefChange {
    /// Its index in the run's `changes`.
    pub change: usize,
    /// In Terraform's words, such as `create replacement and then destroy`.
    pub action: String,
    /// Sentences on why it has that action, and on what is known only after the apply. Text between backticks is code.
    pub notes: Vec<String>,
    /// Why its severity is high. It names values only with `values`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity_reason: Option<String>,
    pub destroys: bool,
    /// It follows from a change just above it.
    pub nested: bool,
    /// The real ones first. Only the first 300 changes have any.
    pub attributes: Vec<BriefAttribute>,
    /// How many more fields and items change than `attributes` name.
    pub more_paths: usize,
    /// How many more lines its diff has. With `values` only.
    pub more_lines: usize,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct BriefAttribute {
    /// The fields and items of it that change, such as `rule["ssh"].port`.
    pub paths: Vec<String>,
    /// Such as `edit`, `drift` or `known noise`.
    #[cfg_attr(feature = "server", schema(required))]
    pub remark: Option<String>,
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(value_type = Severity))]
    pub severity: Word<Severity>,
    /// Its diff. Each line begins with `+`, `-`, `~` or a blank. With `values` only.
    pub lines: Vec<String>,
}

impl BriefChange {
    /// The changes whose diffs are worked out. Those that destroy and are no noise are among the first.
    pub fn described<'a>(all: &'a [Reviewed<'a>], with_values: bool) -> impl Iterator<Item = &'a Reviewed<'a>> {
        let has_paths = |one: &&Reviewed<'_>| {
            one.classified.action == Action::Drift
                || (matches!(one.classified.action, Action::Update | Action::Replace) && one.observed.is_some())
        };
        all.iter()
            .take(MAX_DESCRIBED)
            .filter(move |one| has_paths(one) || (with_values && one.classified.class != Class::Noise))
    }

    pub fn all(all: &[Reviewed<'_>], plan: &PlanValues, with_values: bool) -> Vec<Self> {
        let mut diffs: HashMap<_, _> =
            Self::described(all, with_values).map(|one| (one.index, one.diff(plan, LIMITS))).collect();
        all.iter().map(|one| Self::new(one, diffs.remove(&one.index).unwrap_or_default(), with_values)).collect()
    }

    pub fn with_values(change: &Reviewed<'_>, plan: &PlanValues) -> Self {
        Self::new(change, change.diff(plan, LIMITS), true)
    }

    /// The fields and items that it changes.
    pub fn paths(&self) -> Vec<String> {
        self.attributes.iter().flat_map(|one| one.paths.clone()).collect()
    }

    /// The lines of its diff.
    pub fn lines(&self) -> Vec<String> {
        let more = (self.more_lines > 0).then(|| format!("  # and {}", counted(self.more_lines, "more line")));
        self.attributes.iter().flat_map(|one| one.lines.clone()).chain(more).collect()
    }

    fn new(change: &Reviewed<'_>, mut diff: ChangeDiff, with_values: bool) -> Self {
        let is_noise = change.classified.class == Class::Noise;
        let with_values = with_values && !is_noise;
        let names_unknown = with_values || (change.classified.action == Action::Update && !is_noise);
        let unknown = (names_unknown && !diff.unknown.is_empty())
            .then(|| format!("Known after apply: {}.", some_names(&diff.unknown, MAX_PATHS)));
        let has_leading = diff.attributes.iter().any(|one| one.classified.is_some());
        diff.attributes.retain(|one| with_values || one.classified.is_some() || !has_leading);
        let total: usize = diff.attributes.iter().map(|one| one.diff.paths.len()).sum();
        let is_update = matches!(change.classified.action, Action::Update | Action::Replace);
        let more_lines = diff.fit(if is_update { LIMITS.lines } else { LIMITS.lines / 2 });
        let (mut left, mut others) = (MAX_PATHS, diff.attributes.len().min(MAX_PATHS));
        let attribute = |one: AttributeDiff| {
            // Each attribute names at least one path.
            others = others.saturating_sub(1);
            let paths: Vec<_> = one.diff.paths.iter().take(left - others).cloned().collect();
            left -= paths.len();
            BriefAttribute {
                paths,
                remark: one.remark().filter(|_| !is_noise).map(String::from),
                severity: one.severity().into(),
                lines: one.diff.lines.iter().filter(|_| with_values).map(ToString::to_string).collect(),
            }
        };
        let rating = &change.classified.rating;
        let reason = if with_values { change.severity_reason() } else { rating.reason.clone() };
        Self {
            change: change.index,
            action: change.action(),
            notes: change.reasons().into_iter().chain(unknown).collect(),
            severity_reason: reason.filter(|_| rating.severity == Severity::High).map(Into::into),
            destroys: change.destroys(),
            nested: change.is_nested,
            attributes: diff.attributes.into_iter().map(attribute).collect(),
            more_paths: total - (MAX_PATHS - left),
            more_lines: if with_values { more_lines } else { 0 },
        }
    }
}
