//! Reads what people paste: pieces of plans and errors, among prose and configuration.
//!
//! Only `explain` uses this, because a piece must never enter a history as a whole plan.

mod brackets;
mod cleanup;
mod line;
mod pieces;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::apply::ApplyLog;
use super::printed::{Draft, Marker};
use super::{Hint, Input, ParsedRun, console, json, parse_runs};
use crate::analysis::plan::{Diagnostic, ReadError};

pub use self::pieces::UNNAMED_TYPE;

impl Input<'_> {
    /// As [`Self::runs`], but also reads the pieces of an incomplete plan.
    pub fn pasted_runs(&self, hint: Hint) -> Result<Vec<ParsedRun>, ReadError> {
        let strict = self.runs(hint)?;
        if json::is_bare_json(&self.text) || strict.iter().any(is_past_a_limit) {
            return Ok(strict);
        }
        let text = cleanup::restored(&self.text);
        let whole = if text == self.text { strict } else { parse_runs(&text) };
        let is_plan = |json: &String| !self.is_errors_alone(json);
        let is_readable = |run: &ParsedRun| run.plan.as_ref().is_none_or(Result::is_ok);
        let has_plan = whole.iter().any(|run| run.plan.iter().flatten().any(is_plan));
        if has_plan && whole.iter().all(is_readable) {
            return Ok(whole);
        }

        let lines = console::lines(&text);
        let log = ApplyLog::of_lines(&lines);
        let is_apply =
            !log.resources.is_empty() || log.completed || log.diagnostics.iter().any(Diagnostic::is_inconsistency);
        let plan = plan_of(&pieces::blocks(&lines), if is_apply { Vec::new() } else { log.diagnostics.clone() });
        Ok(match plan {
            Some(plan) if is_apply => vec![ParsedRun { plan: Some(plan), ..ParsedRun::of_apply(log) }],
            Some(plan) => vec![ParsedRun { unit: None, at: None, plan: Some(plan), apply: None }],
            None if is_apply && whole.iter().all(|run| run.apply.is_none()) => vec![ParsedRun::of_apply(log)],
            None if whole.is_empty() => self.runs(hint)?,
            None => whole,
        })
    }
}

fn is_past_a_limit(run: &ParsedRun) -> bool {
    matches!(run.plan, Some(Err(ReadError::TooManyLines | ReadError::TooDeep)))
}

/// Each block begins with its header. `None` if there are no blocks.
fn plan_of(blocks: &[Vec<Cow<'_, str>>], errors: Vec<Diagnostic>) -> Option<Result<String, ReadError>> {
    let mut draft = Draft::default();
    for (marker, rest) in blocks.iter().filter_map(|block| Some((Marker::of(block.first()?)?, &block[1..]))) {
        draft.add(marker, rest);
    }
    (!blocks.is_empty()).then(|| draft.finish_fragment(errors))
}
