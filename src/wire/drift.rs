use serde::Deserialize;
use serde_json::Value;

use super::Word;
use crate::analysis::vocabulary::{DriftDecision, Effect};

/// The part of a drift that `fix` reads.
#[derive(Clone, Debug, Deserialize)]
pub struct Drift {
    pub id: i64,
    pub url: String,
    pub workspace: String,
    pub address: String,
    pub attributes: Vec<DriftedAttribute>,
    pub partial: bool,
    pub effects: Vec<Word<Effect>>,
    pub reverts: Option<bool>,
    pub ending: Option<String>,
    pub decision: Option<Word<DriftDecision>>,
    pub reason: Option<String>,
    pub decided_by: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct DriftedAttribute {
    pub attribute: String,
    pub saved: Value,
    pub remote: Value,
    #[serde(default)]
    pub explained: bool,
}
