//! Finds the one plan in a text.

use std::borrow::Cow;
use std::collections::HashSet;

use super::printed;
use crate::analysis::plan::ReadError;
use crate::analysis::plan::scan::{self, Tokens};
use crate::analysis::text::regex;

/// How the output of `show -json` begins.
pub const JSON_PLAN_START: &str = "{\"format_version\":\"";

/// The text is one line, as `show -json` prints it.
pub fn is_bare_json(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(JSON_PLAN_START) && memchr::memchr(b'\n', text.as_bytes()).is_none()
}

/// The plan that a text holds, as compact JSON.
pub fn plan_json(text: &str) -> Result<Cow<'_, str>, ReadError> {
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\x1a' || c == '\0');
    let trimmed = text.trim_start();
    if trimmed.is_empty() {
        return Err(ReadError::Empty);
    }
    if is_bare_json(trimmed) {
        return Ok(trimmed.into());
    }
    // A log may hold printed plans beside JSON, which is then not always a plan.
    if regex!(
        r"will perform the following actions|[0-9] to add, [0-9]|No changes\.|Changes to Outputs:|\x22tf-path\x22"
    )
    .is_match(text)
    {
        match printed::to_json(text) {
            Err(ReadError::NotAPlan | ReadError::TooManyLines) if text.contains("\"format_version\"") => {}
            read => return read.map(Cow::Owned),
        }
    }
    match embedded_plans(text)[..] {
        [json] => Ok(scan::minified(json).into()),
        [] if trimmed.starts_with('{') && !trimmed.contains("\"@level\"") => Ok(trimmed.into()),
        [] => printed::to_json(text).map(Cow::Owned),
        ref several => Err(ReadError::Several(several.len())),
    }
}

/// The JSON plans that start a line, among the lines that wrappers print around them.
fn embedded_plans(text: &str) -> Vec<&str> {
    let opening = regex!(r#"(?m)^(?:\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[0-9;]*m|[ \t\u{feff}])*\{\s*"[a-z_]+"\s*:"#);
    let (mut plans, mut seen, mut at) = (Vec::new(), HashSet::new(), 0);
    while let Some(found) = opening.find_at(text, at) {
        let rest = &text[found.start() + found.as_str().find('{').unwrap_or_default()..];
        let mut tokens = Tokens::new(rest);
        let json = tokens.next().and_then(|first| rest.get(tokens.finish(&first))).unwrap_or(rest);
        if json.contains("\"format_version\"") && seen.insert(json) {
            plans.push(json);
        }
        at = text.len() - rest.len() + json.len();
    }
    plans
}
