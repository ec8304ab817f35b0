//! Runs with all that a comment on a pull request says about them.

use serde::{Deserialize, Serialize};

use super::Word;
use super::runs::Run;
use crate::analysis::vocabulary::Cause;

/// The most runs that one request may name.
pub const MAX_NAMED: usize = 200;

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
    pub differences: Vec<BriefDifference>,
    pub findings: Vec<BriefFinding>,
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
