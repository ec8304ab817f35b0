//! A plan or an apply, as the classifier is given it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::finding::{Moment, Revision};
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::observe::{Observation, ResourceInventory};
use crate::analysis::plan::value::Digest;
use crate::analysis::vocabulary::{ApplyStatus, Mode};

/// What the pipeline said about a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Context {
    pub mode: Option<Mode>,
    pub commit: Option<String>,
    pub config_hash: Option<String>,
    /// A digest of all the files of the module, and of the local modules that it calls.
    pub files_hash: Option<String>,
    /// Versions by provider, such as `hashicorp/aws`.
    pub providers: BTreeMap<String, String>,
    /// The state that was planned against.
    pub state: Option<StateVersion>,
}

/// Terraform raises a state's serial whenever it saves something new in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateVersion {
    pub serial: i64,
    /// It names the state for as long as that exists. A state that was never saved has none.
    #[serde(default)]
    pub lineage: Option<String>,
}

impl StateVersion {
    pub fn is_of_same_state(&self, other: &Self) -> bool {
        self.lineage.is_none() || other.lineage.is_none() || self.lineage == other.lineage
    }

    pub fn is_later_than(&self, other: &Self) -> bool {
        self.serial > other.serial || !self.is_of_same_state(other)
    }
}

/// Old and printed plans name a provider without its namespace.
pub fn version_in<'v>(versions: &'v BTreeMap<String, String>, provider: &str) -> Option<&'v String> {
    let by_name =
        || versions.iter().find(|(source, _)| source.rsplit('/').next() == Some(provider)).map(|(_, version)| version);
    versions.get(provider).or_else(by_name)
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub moment: Moment,
    pub context: &'a Context,
    pub observation: &'a Observation,
    pub inventory: &'a ResourceInventory,
}

impl Run<'_> {
    pub fn mode(&self) -> Mode {
        self.context.mode.unwrap_or(self.observation.mode)
    }

    pub fn revision(&self) -> Revision {
        let digest = |text: &Option<String>| text.as_deref().map(Digest::of_text);
        let Context { commit, config_hash, files_hash, .. } = self.context;
        let Observation { variables, configuration, .. } = *self.observation;
        Revision {
            commit: digest(commit),
            config_hash: digest(config_hash),
            files_hash: digest(files_hash),
            variables,
            configuration,
        }
    }

    /// Whether the plan covers every resource in the workspace.
    pub fn is_complete(&self) -> bool {
        self.mode() == Mode::Normal && !self.observation.errored
    }
}

#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub of: Run<'a>,
    pub at: i64,
    pub status: ApplyStatus,
    pub log: &'a ApplyLog,
    /// The state's serial after the apply.
    pub serial: Option<i64>,
    /// The report did not say which plan it is of.
    pub is_guessed: bool,
}
