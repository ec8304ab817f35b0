//! Terraform's errors, as text or from a `-json` stream, and what they reveal.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Address, Path};
use crate::analysis::input::console;
use crate::analysis::text::regex;

/// The most errors that are kept of one log.
const MAX_DIAGNOSTICS: usize = 50;
/// The most bytes of one error that are read.
const MAX_BYTES: usize = 16 << 10;

/// One error, without the source lines that Terraform quotes: those may hold literal secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub summary: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
}

/// Terraform's report that an apply left a different value than planned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inconsistency {
    pub path: Path,
    /// The planned value and the one that the apply left, where the error spells them out.
    pub values: Option<(Value, Value)>,
}

impl Diagnostic {
    /// The errors in a log.
    pub fn all_in(lines: &[Cow<'_, str>]) -> Vec<Self> {
        let streamed = console::stream(lines).filter_map(|event| Self::streamed(&event["diagnostic"]));
        let printed = (0..lines.len()).filter_map(|start| Self::printed(&lines[start..]));
        streamed.chain(printed).take(MAX_DIAGNOSTICS).collect()
    }

    fn streamed(diagnostic: &Value) -> Option<Self> {
        let text = |field: &str| diagnostic[field].as_str();
        (text("severity")? == "error").then_some(())?;
        Some(Self::new(text("summary")?, text("detail").unwrap_or_default(), text("address")))
    }

    /// Whether an error begins on this line.
    pub fn begins(line: &str) -> bool {
        summary(line).is_some() || console::event(line).is_some_and(|event| event["diagnostic"]["severity"] == "error")
    }

    fn printed(lines: &[Cow<'_, str>]) -> Option<Self> {
        let summary = summary(&lines[0])?;
        let framed = lines[0].trim_start_matches(' ').starts_with('│');
        let next_thing = regex!(
            r"^(Error: |Warning: |─|╷|╵|::\w+|##\[|\$ |Releasing state lock|(Apply|Destroy) complete!|\S+: (Creating|Modifying|Destroying|Refreshing|Reading|Still) ?\w*\.\.\.)"
        );
        let source = regex!(r"^\s+(on .* line \d+|\d+:|[├│|]|\(and \d+ more)");
        let (mut detail, mut address, mut blanks) = (String::new(), None, 0);
        for line in &lines[1..] {
            let line = match line.trim_start_matches(' ').strip_prefix('│') {
                Some(inner) if framed => inner.strip_prefix(' ').unwrap_or(inner),
                _ if framed || next_thing.is_match(line) => break,
                _ => line,
            };
            blanks = if line.trim().is_empty() { blanks + 1 } else { 0 };
            if blanks > 2 || detail.len() > MAX_BYTES {
                break;
            } else if let Some(found) = regex!(r"^\s+with (.+),\s*$").captures(line) {
                address = address.or(Some(found[1].to_owned()));
            } else if !source.is_match(line) {
                detail.extend([line, " "]);
            }
        }
        Some(Self::new(summary, &detail, address.as_deref()))
    }

    fn new(summary: &str, detail: &str, address: Option<&str>) -> Self {
        let (summary, detail) = (one_line(summary), one_line(detail));
        let named = regex!(r"^When (?:applying changes to (.+?), provider|expanding the plan for (.+?) to include)");
        let in_detail = named.captures(&detail).and_then(|found| found.get(1).or(found.get(2)));
        let is_resource = |text: &&str| !text.starts_with("provider[");
        let address =
            address.filter(is_resource).or(in_detail.map(|found| found.as_str()).filter(is_resource)).map(Address::new);
        Self { summary, detail, address }
    }

    fn says(&self, pattern: &regex::Regex) -> bool {
        pattern.is_match(&self.summary) || pattern.is_match(&self.detail)
    }

    /// Whether it is either of the errors that only an apply gives, when a value is not as planned.
    pub fn is_inconsistency(&self) -> bool {
        self.summary.starts_with("Provider produced inconsistent")
    }

    /// The apply left another value than was planned.
    pub fn inconsistency(&self) -> Option<Inconsistency> {
        self.summary.contains("inconsistent result after apply").then(|| self.changed_value())?
    }

    /// The value that was another at the apply than in the plan, before or after the provider wrote it.
    pub fn changed_value(&self) -> Option<Inconsistency> {
        let what = &regex!(r"(?:unexpected|invalid) new value(?::| for) (.*)").captures(&self.detail)?[1];
        let path = if what.starts_with('.') { Path::parse(what) } else { Path::default() };
        let sides = regex!(r": was (.+?), but now (null|cty\..+?)\.(?: This is a bug|$)").captures(what);
        let values = sides.and_then(|sides| cty_value(&sides[1]).zip(cty_value(&sides[2])));
        Some(Inconsistency { path, values })
    }

    /// An authentication, network or rate-limit error, which says nothing about the change itself.
    pub fn is_refusal(&self) -> bool {
        self.says(regex!(
            r"(?i)access ?denied|permission.{0,20}denied|unauthori[sz]ed|not authori[sz]ed|forbidden|authorization ?failed|\b(401|403|429|50[0234])\b|expired ?token|invalid credentials|connection refused|no such host|timeout|timed out|throttl|rate limit"
        ))
    }

    pub fn says_it_exists(&self) -> bool {
        self.says(regex!(r"(?i)already ?exist|already (been taken|in use)|duplicate|\b409\b"))
    }

    /// A plan only reads, so an error from deleting shows that the provider went further.
    pub fn tried_to_delete(&self) -> bool {
        self.address.is_some()
            && !self.says(regex!(r"prevent_destroy|(?i)^(invalid|unsupported|missing|reference to)"))
            && self.says(regex!(
                r"(?i)(^|(error|failed|failure|while|when)\W+(\w+ )?)(deleting|destroying|removing)\b|(failed|unable|error|trying|attempting) to (delete|destroy|remove)\b|(could not|couldn't) (delete|destroy|remove)\b|\b(delete|deletion|destroy)( \w+)? failed|(?-i:\bDELETE (/|https?:))"
            ))
    }

    /// The apply never began.
    pub fn stopped_before_applying(&self) -> bool {
        regex!(
            r"^(Saved plan (is stale|does not match)|Error acquiring the state lock|Failed to load .* as a plan|Inconsistent dependency lock file|Required plugins are not installed|Backend initialization required|Cannot apply incomplete plan|error asking for approval|Apply discarded)"
        )
        .is_match(&self.summary)
    }
}

fn summary(line: &str) -> Option<&str> {
    let summary = line.trim_start_matches(' ').strip_prefix("│ Error: ").or(line.strip_prefix("Error: "))?;
    // Skip the CI runner's own exit message.
    let is_the_runners = regex!(r"^(Process completed with exit code|(Terraform|OpenTofu) exited with code)");
    (!is_the_runners.is_match(summary)).then_some(summary)
}

/// Collapses whitespace, because Terraform wraps prose at any space. A word that exceeds the limit is dropped whole,
/// because redaction would not recognise half a secret.
fn one_line(text: &str) -> String {
    let mut line = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if line.len() + word.len() > MAX_BYTES {
            line.push('…');
            break;
        }
        line.extend([word, " "]);
    }
    line.trim_end().to_owned()
}

fn cty_value(text: &str) -> Option<Value> {
    match text {
        "null" => Some(Value::Null),
        "cty.True" => Some(true.into()),
        "cty.False" => Some(false.into()),
        _ if regex!(r"^cty\.(List|Set)ValEmpty\(").is_match(text) => Some(Value::Array(Vec::new())),
        _ if text.starts_with("cty.MapValEmpty(") => Some(Value::Object(serde_json::Map::new())),
        _ => {
            serde_json::from_str(&regex!(r"^cty\.(?:String|NumberInt|NumberFloat)Val\((.*)\)$").captures(text)?[1]).ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str) -> Vec<Diagnostic> {
        Diagnostic::all_in(&console::lines(log))
    }

    #[test]
    fn a_framed_error_loses_its_colours_and_source_lines() {
        let log = "\x1b[31m╷\x1b[0m\n\x1b[31m│\x1b[0m Error: no luck\n│ \n│   with a_b.c[\"k\"],\n│   on main.tf line 2, in resource \"a_b\" \"c\":\n│    2:   pin = \"1234\"\n│ \n│ It went\n│ wrong.\n╵\nmore";
        let expected = Diagnostic::new("no luck", "It went wrong.", Some("a_b.c[\"k\"]"));
        assert_eq!(read(log), [expected]);
    }

    #[test]
    fn an_inconsistency_names_its_resource_path_and_values() {
        let log = "Error: Provider produced inconsistent result after apply\n\nWhen applying changes to a_b.c, provider\n\"p\" produced an unexpected new value: .rule[0].ttl: was\ncty.NumberIntVal(5), but now null.\n\nThis is a bug in the provider.";
        let error = &read(log)[0];
        assert_eq!(error.address, Some(Address::new("a_b.c")));
        let expected = Inconsistency { path: Path::parse("rule[0].ttl"), values: Some((5.into(), Value::Null)) };
        assert_eq!(error.inconsistency(), Some(expected));
    }

    #[test]
    fn only_a_failed_delete_counts_as_one() {
        let tried = |summary| Diagnostic::new(summary, "", Some("a_b.c")).tried_to_delete();
        assert!(tried("deleting Widget (w-1): in use") && tried("Failed to delete volume 7"));
        assert!(!tried("reading Widget (w-1): it is being deleted") && !tried("reading deletion_protection: 503"));
        assert!(!tried("Instance cannot be destroyed: failed to destroy, prevent_destroy is set"));
    }
}
