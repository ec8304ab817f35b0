//! Did people change it?

use serde::{Deserialize, Serialize};

use super::Run;
use crate::plan::value::Digest;

/// What is known of the configuration behind one plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    commit: Option<Digest>,
    config_hash: Option<Digest>,
    variables: Option<Digest>,
    configuration: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Proven,
    /// The commit or a variable is another. That may or may not concern this attribute.
    Possible,
    /// Nothing that is known differs, but the commit or the variables are not known.
    Unseen,
    RuledOut,
}

impl Revision {
    pub fn of(run: &Run<'_>) -> Self {
        Self {
            commit: run.context.commit.as_deref().map(Digest::of_text),
            config_hash: run.context.config_hash.as_deref().map(Digest::of_text),
            variables: run.observation.variables,
            configuration: run.observation.configuration,
        }
    }

    /// An equal `config_hash` or `configuration` proves nothing: they leave out locals or the files
    /// that are read.
    pub fn edit_since(&self, earlier: &Self) -> Edit {
        let same = |field: fn(&Self) -> Option<Digest>| field(self).zip(field(earlier)).map(|(now, then)| now == then);
        match [same(|at| at.config_hash), same(|at| at.commit), same(|at| at.variables), same(|at| at.configuration)] {
            [Some(false), ..] => Edit::Proven,
            all if all.contains(&Some(false)) => Edit::Possible,
            [_, Some(true), Some(true), _] => Edit::RuledOut,
            [_, None, None, _] => Edit::Possible,
            _ => Edit::Unseen,
        }
    }

    pub fn has_commit_of(&self, other: &Self) -> bool {
        self.commit.is_some() && self.commit == other.commit
    }

    pub fn has_other_literals_than(&self, other: &Self) -> bool {
        self.configuration.is_some() && other.configuration.is_some() && !self.has_literals_of(other)
    }

    pub fn has_literals_of(&self, other: &Self) -> bool {
        self.configuration.is_some() && (self.configuration, self.variables) == (other.configuration, other.variables)
    }
}
