use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Word;
use super::location::Location;
use super::rating::Rating;
use crate::analysis::observe::Counts;
use crate::analysis::plan::IgnoredPath;
use crate::analysis::verdict::{self, Acknowledgement, ClassifiedAttribute, ClassifiedChange};
use crate::analysis::vocabulary::{Action, ApplyStatus, ChangeOrigin, Class, FailOn, Mode, Verdict};

/// One plan of a workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Run {
    pub id: i64,
    pub url: String,
    pub workspace: String,
    pub at: DateTime<Utc>,
    pub counts: Counts,
    /// What CI was told, after a second plan if there was one. It is never rewritten later.
    #[cfg_attr(feature = "server", schema(value_type = Verdict))]
    pub verdict: Word<Verdict>,
    /// The verdict now, if an acknowledgement or a decision on drift has changed the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Verdict>))]
    pub current_verdict: Option<Word<Verdict>>,
    /// The latest whole, tracked plan of its workspace before it.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub base_run: Option<i64>,
    /// The verdict that its new changes alone have now. Null only from an earlier server.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(value_type = Verdict, required))]
    pub new_verdict: Option<Word<Verdict>>,
    /// The page for all the workspaces of its pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request_page: Option<String>,
    pub changes: Vec<Change>,
    #[cfg_attr(feature = "server", schema(value_type = Mode))]
    pub mode: Word<Mode>,
    pub speculative: bool,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<i64>,
    pub run_url: Option<String>,
    /// Where it was planned, if that was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    pub terraform_version: Option<String>,
    /// Versions by provider, as they were given.
    pub providers: BTreeMap<String, String>,
    /// How its apply ended, if one was reported.
    #[cfg_attr(feature = "server", schema(value_type = Option<ApplyStatus>))]
    pub apply_status: Option<Word<ApplyStatus>>,
    /// While the run awaits the second plan that was offered: what that plan has to ignore.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub second_plan_ignores: Vec<IgnoredPath>,
}

/// One change of a plan, and whether it matters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Change {
    /// A resource instance, or `output.NAME`.
    pub address: String,
    #[cfg_attr(feature = "server", schema(value_type = Action))]
    pub action: Word<Action>,
    #[cfg_attr(feature = "server", schema(value_type = Class))]
    pub class: Word<Class>,
    #[serde(flatten)]
    pub rating: Rating,
    /// The findings that it shows, or follows from.
    pub findings: Vec<i64>,
    /// Why it is a hazard and what to do, why it is not folded, or what applying it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// `unknown` in the runs of release 0.1, which have no `attributes` either.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(value_type = ChangeOrigin))]
    pub origin: Word<ChangeOrigin>,
    /// The changes that bring it about, by address.
    #[serde(default)]
    pub follows: Vec<String>,
    #[serde(default)]
    pub attributes: Vec<Attribute>,
    /// Why a gated apply stops at it until it is acknowledged, although it may be no hazard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stops_apply: Option<String>,
    /// It lets a gated apply go on. A hazard is real because of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledgement: Option<Acknowledgement>,
    /// The base lacked this very difference, or it is an unknown that may hide one.
    #[serde(default = "is_new_by_default")]
    pub is_new: bool,
}

/// One difference of a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Attribute {
    pub path: String,
    #[cfg_attr(feature = "server", schema(value_type = Class))]
    pub class: Word<Class>,
    #[cfg_attr(feature = "server", schema(value_type = ChangeOrigin))]
    pub origin: Word<ChangeOrigin>,
    #[serde(flatten)]
    pub rating: Rating,
    /// The finding that explains it, or that it follows from.
    #[cfg_attr(feature = "server", schema(required))]
    pub finding: Option<i64>,
    /// The standing rules that fold it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<i64>,
    /// It differs only because the resource is updated or replaced for another reason.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
    /// The base lacked this very difference, or it is an unknown that may hide one.
    #[serde(default = "is_new_by_default")]
    pub is_new: bool,
}

fn is_new_by_default() -> bool {
    true
}

/// What a gate is to stop at, besides hazards.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub fail_on: Vec<FailOn>,
    /// `fail_on` holds only for new changes.
    pub only_new: bool,
    /// Each real change must have been in the last plan of the pull request `merged`.
    pub reviewed: bool,
    /// Null if the commit came by no pull request.
    pub merged: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct GateAnswer {
    /// The indexes of the changes that the gate stops at. Each has `stops_apply` until it is acknowledged.
    pub stopped: Vec<usize>,
    pub run: Run,
}

impl Run {
    /// What a gate goes by.
    pub fn verdict_now(&self) -> &Word<Verdict> {
        self.current_verdict.as_ref().unwrap_or(&self.verdict)
    }
}

impl Change {
    /// A class that this version does not know is never folded.
    pub fn class(&self) -> Class {
        self.class.known().unwrap_or(Class::Real)
    }

    pub fn destroys(&self) -> bool {
        self.action.known().is_some_and(Action::destroys)
    }

    /// The attributes that it is in the plan for: hazards, then real ones, then noise.
    pub fn leading_attributes(&self) -> Vec<&Attribute> {
        let mut leading: Vec<_> = self.attributes.iter().filter(|one| !one.incidental).collect();
        leading.sort_by_key(|one| (one.class.known(), one.rating.severity(), one.origin.known()));
        leading
    }
}

impl Attribute {
    pub fn remark(&self) -> Option<&'static str> {
        verdict::remark(self.class.known()?, self.origin.known()?)
    }
}

impl From<ClassifiedChange> for Change {
    fn from(change: ClassifiedChange) -> Self {
        let attribute = |one: ClassifiedAttribute| Attribute {
            path: one.path,
            class: one.class.into(),
            origin: one.origin.into(),
            rating: one.rating.into(),
            finding: one.finding,
            rules: one.rules,
            incidental: one.incidental,
            is_new: !one.is_old,
        };
        Self {
            address: change.address,
            action: change.action.into(),
            class: change.class.into(),
            rating: change.rating.into(),
            findings: change.findings,
            note: change.note,
            origin: change.origin.into(),
            follows: change.follows,
            attributes: change.attributes.into_iter().map(attribute).collect(),
            stops_apply: change.stops_apply,
            acknowledgement: change.acknowledgement,
            is_new: !change.is_old,
        }
    }
}
