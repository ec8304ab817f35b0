//! The pull requests that `fix --open-pr` keeps.

use serde::{Deserialize, Serialize};

use super::Word;
use crate::analysis::vocabulary::PullRequestState;

/// The pull request that fixes a problem in one workspace.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct FixPullRequest {
    pub problem: i64,
    pub workspace: String,
    pub url: String,
    /// As `fix --open-pr` last saw it.
    #[cfg_attr(feature = "server", schema(value_type = PullRequestState))]
    pub state: Word<PullRequestState>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PullRequestReport {
    pub url: String,
    pub state: PullRequestState,
    /// The workspaces that it is for. Those that have never had the problem are left out.
    pub workspaces: Vec<String>,
}
