//! The plans and applies in a log, sorted out by unit and put in order.

mod embedded;
mod repeats;
mod split;
#[cfg(test)]
mod tests;
mod units;

use chrono::{DateTime, Utc};

use crate::analysis::input::apply::{ApplyLog};
use crate::analysis::plan::{ReadError};
use crate::analysis::{input};
use super::{console};



/// One plan and the apply that followed it. Either may be missing.
#[derive(Debug)]
pub struct Episode {
    /// The Terragrunt unit or the Atlantis project.
    pub unit: Option<String>,
    pub at: Option<DateTime<Utc>>,
    /// Compact JSON in the format of `show -json`.
    pub plan: Option<Result<String, ReadError>>,
    pub apply: Option<Applied>,
}

#[derive(Debug)]
pub struct Applied {
    /// When it was last heard of.
    pub at: Option<DateTime<Utc>>,
    pub log: ApplyLog,
}

/// Every plan and apply in a file of any kind: plan JSON, a printed plan, an apply's output or a
/// whole log. There is at least one, so a file that holds none gives the reason as its plan.
pub fn in_file(bytes: &[u8], limit: usize) -> Result<Vec<Episode>, ReadError> {
    let bytes = input::unpack(bytes, limit)?;
    let text = input::decode_plan(&bytes)?;
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let is_document =
        first_line.starts_with('{') && (first_line.len() < 3 || first_line.contains("\"format_version\""));
    let found = if is_document { Vec::new() } else { episodes(&text) };
    let whole = || Episode { unit: None, at: None, plan: Some(input::plan_json(&text).map(String::from)), apply: None };
    Ok(if found.is_empty() { vec![whole()] } else { found })
}

/// Every plan and apply in a log, in the order in which they began.
pub fn episodes(text: &str) -> Vec<Episode> {
    let lines = console::transcript(text);
    if lines.len() > console::MAX_LINES {
        return vec![Episode { unit: None, at: None, plan: Some(Err(ReadError::TooManyLines)), apply: None }];
    }
    let mut found: Vec<_> = units::of(lines).iter().flat_map(split::split).collect();
    found.sort_by_key(|found| found.position);
    repeats::merged(found)
}
