//! A severity as it is stored and reported, once rules have had their say.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Impact;
use crate::analysis::text::code;
use crate::analysis::vocabulary::{Effect, Severity};

/// The most sentences that explain one severity.
const MAX_SENTENCES: usize = 4;
const LOW: &str = "Only tags, descriptions or the spelling differ.";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Rating {
    pub severity: Severity,
    pub effects: Box<[Effect]>,
    /// Why it is high or low. It holds no values.
    #[serde(rename = "severity_reason", skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    /// A rule that set the severity, or that of a part.
    #[serde(rename = "severity_rule", skip_serializing_if = "Option::is_none")]
    pub rule: Option<i64>,
}

impl Rating {
    pub fn of(impact: &Impact) -> Self {
        let effects = BTreeSet::from_iter(impact.reasons().iter().map(|reason| reason.effect));
        let reason = if *impact == Impact::Low { Some(LOW.into()) } else { sentences([impact], false) };
        Self { severity: impact.severity(), effects: effects.into_iter().collect(), reason, rule: None }
    }

    #[must_use]
    pub fn overruled(self, severity: Severity, rule: i64, name: &str) -> Self {
        let reason = format!("The rule {} makes this {severity}.", code(name));
        if severity == self.severity {
            return self;
        }
        Self { severity, effects: Box::default(), reason: Some(reason.into()), rule: Some(rule) }
    }

    /// The highest of the parts' severities, with their effects and reasons.
    pub fn of_all(parts: &[&Self]) -> Self {
        let severity = parts.iter().map(|part| part.severity).min().unwrap_or_default();
        let highest = || parts.iter().filter(|part| part.severity == severity);
        let effects = BTreeSet::from_iter(highest().flat_map(|part| &part.effects).copied());
        Self {
            severity,
            effects: effects.into_iter().collect(),
            reason: joined(highest().filter_map(|part| part.reason.as_deref())),
            rule: parts.iter().find_map(|part| part.rule),
        }
    }

    /// The reason, with the values that `impacts` name.
    pub fn reason_with_values<'a>(&self, impacts: impl IntoIterator<Item = &'a Impact>) -> Option<Box<str>> {
        let is_own = self.rule.is_none() && self.severity == Severity::High;
        is_own.then(|| sentences(impacts, true)).flatten().or_else(|| self.reason.clone())
    }
}

fn sentences<'a>(impacts: impl IntoIterator<Item = &'a Impact>, with_values: bool) -> Option<Box<str>> {
    joined(impacts.into_iter().flat_map(Impact::reasons).map(|reason| reason.sentence(with_values)))
}

fn joined<'a>(sentences: impl Iterator<Item = &'a str>) -> Option<Box<str>> {
    let mut distinct = Vec::new();
    for sentence in sentences {
        if distinct.contains(&sentence) {
            continue;
        } else if distinct.len() == MAX_SENTENCES {
            distinct.push("There is more.");
            break;
        }
        distinct.push(sentence);
    }
    (!distinct.is_empty()).then(|| distinct.join(" ").into())
}
