use serde::{Deserialize, Serialize};

use super::Word;
use crate::analysis::severity;
use crate::analysis::vocabulary::{Effect, Severity};

/// How much something matters, by what it does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Rating {
    #[cfg_attr(feature = "server", schema(value_type = Severity, required))]
    pub severity: Word<Severity>,
    #[cfg_attr(feature = "server", schema(value_type = Vec<Effect>, required))]
    pub effects: Vec<Word<Effect>>,
    /// Why it is high or low. It holds no values. Text between backticks is code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity_reason: Option<String>,
    /// A rule that set the severity, or that of a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity_rule: Option<i64>,
}

impl Rating {
    /// A severity that this version does not know is never passed over.
    pub fn severity(&self) -> Severity {
        self.severity.known().unwrap_or(Severity::High)
    }
}

impl From<severity::Rating> for Rating {
    fn from(rating: severity::Rating) -> Self {
        Self {
            severity: rating.severity.into(),
            effects: rating.effects.into_iter().map(Into::into).collect(),
            severity_reason: rating.reason.map(Into::into),
            severity_rule: rating.rule,
        }
    }
}
