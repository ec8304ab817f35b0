//! The plans and applies in a log, sorted out by unit and put in order.

mod embedded;
mod repeats;
mod split;
#[cfg(test)]
mod tests;
mod units;

use chrono::{DateTime, Utc};

use super::apply::ApplyLog;
use super::console;
use crate::analysis::plan::ReadError;

/// One plan and the apply that followed it. Either may be missing.
#[derive(Debug)]
pub struct ParsedRun {
    /// The Terragrunt unit or the Atlantis project.
    pub unit: Option<String>,
    pub at: Option<DateTime<Utc>>,
    /// Compact JSON in the format of `show -json`.
    pub plan: Option<Result<String, ReadError>>,
    pub apply: Option<Applied>,
}

#[derive(Debug)]
pub struct Applied {
    /// The time of its last step or error.
    pub at: Option<DateTime<Utc>>,
    pub log: ApplyLog,
}

impl ParsedRun {
    pub fn of_apply(log: ApplyLog) -> Self {
        Self { unit: None, at: None, plan: None, apply: Some(Applied { at: None, log }) }
    }
}

/// Every plan and apply in a log, in the order in which they began.
pub fn parse_runs(text: &str) -> Vec<ParsedRun> {
    let lines = console::transcript(text);
    if lines.len() > console::MAX_LINES {
        return vec![ParsedRun { unit: None, at: None, plan: Some(Err(ReadError::TooManyLines)), apply: None }];
    }
    let mut found: Vec<_> = units::of(lines).iter().flat_map(split::split).collect();
    found.sort_by_key(|found| found.position);
    repeats::merged(found)
}
