//! Reads the `rule` blocks of an HCL file.

use std::collections::HashSet;

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Structure};
use serde::{Deserialize, Serialize};

use super::{MAX_RULES, Rule};
use crate::analysis::input::decode;
use crate::analysis::text::{code, regex};

const MAX_BYTES: usize = 1 << 20;
/// The parser recurses, and a rule needs only two levels.
const MAX_DEPTH: usize = 20;

/// A rule of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = DeclaredRule))]
pub struct Declared {
    /// Counts from 1. An error about the rule names it.
    pub line: usize,
    pub rule: Rule,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {why}")]
pub struct FileError {
    line: usize,
    why: String,
}

/// The offset at which each line begins.
struct Lines(Vec<usize>);

impl Lines {
    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|start| *start <= offset)
    }

    fn of(&self, node: &impl Span) -> usize {
        self.at(node.span().map_or(0, |span| span.start))
    }

    fn error(&self, node: &impl Span, why: impl Into<String>) -> FileError {
        FileError { line: self.of(node), why: why.into() }
    }
}

pub fn parse_file(bytes: &[u8]) -> Result<Vec<Declared>, FileError> {
    let text = decode(bytes).0.replace("\r\n", "\n") + "\n";
    let lines = Lines([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
    if let Some((offset, why)) = past_a_limit(&text) {
        return Err(FileError { line: lines.at(offset), why });
    }
    let body = hcl_edit::parser::parse_body(&text).map_err(|error| FileError {
        line: error.location().line(),
        why: format!("This is not HCL: {}.", error.message()),
    })?;
    let (mut all, mut names) = (Vec::new(), HashSet::new());
    for structure in &body {
        let Some(block) = structure.as_block().filter(|block| block.has_ident("rule") && block.labels.len() == 1)
        else {
            return Err(lines.error(structure, "The file may hold only blocks like `rule \"NAME\" { … }`."));
        };
        let rule = rule(block, &lines)?;
        if !names.insert(rule.name.clone()) {
            return Err(lines.error(
                structure,
                format!("There is already a rule {} above. Give each its own name.", code(&rule.name)),
            ));
        } else if all.len() == MAX_RULES {
            return Err(lines.error(structure, format!("That is more than {MAX_RULES} rules, which is the limit.")));
        }
        all.push(Declared { line: lines.of(structure), rule });
    }
    Ok(all)
}

fn past_a_limit(text: &str) -> Option<(usize, String)> {
    if text.len() > MAX_BYTES {
        return Some((MAX_BYTES, "The file is over the limit of 1 MiB. Split it.".into()));
    }
    let mut depth = 0_usize;
    // Comments and strings without interpolation are matched only to skip the brackets in them.
    let found = regex!(r#"#.*|//.*|"(?:[^"\\\n$]|\\.)*"|[\[\](){}]"#).find_iter(text).find(|token| {
        depth = match token.as_str() {
            "[" | "(" | "{" => depth + 1,
            "]" | ")" | "}" => depth.saturating_sub(1),
            _ => depth,
        };
        depth > MAX_DEPTH
    });
    Some((found?.start(), format!("Brackets nest more than {MAX_DEPTH} deep here, which is the limit.")))
}

fn rule(block: &Block, lines: &Lines) -> Result<Rule, FileError> {
    let mut rule = Rule { name: block.labels[0].as_str().into(), ..Rule::default() };
    for structure in &block.body {
        let Structure::Attribute(argument) = structure else {
            return Err(lines.error(structure, "A rule has no inner blocks."));
        };
        let name = argument.key.as_str();
        let text = |value: &Expression| {
            plain_text(value).ok_or_else(|| {
                lines.error(structure, format!("`{name}` must be text in quotes, with no expression in it."))
            })
        };
        match (name, &argument.value) {
            ("attribute", value) => rule.attribute = text(value)?,
            ("reason", value) => rule.reason = text(value)?,
            ("type", value) => rule.resource_type = Some(text(value)?),
            ("address", value) => rule.address = Some(text(value)?),
            ("until", value) => rule.until = Some(text(value)?),
            ("severity", value) => {
                let unknown = |_| lines.error(structure, "`severity` must be \"high\", \"normal\" or \"low\".");
                rule.severity = Some(text(value)?.parse().map_err(unknown)?);
            }
            ("workspaces", Expression::Array(items)) if !items.is_empty() => {
                rule.workspaces = items.iter().map(text).collect::<Result<_, _>>()?;
            }
            ("workspaces", _) => {
                return Err(
                    lines.error(structure, "`workspaces` must be a list like [\"prod/*\"]. Leave it out to mean all.")
                );
            }
            _ => {
                let known = "`attribute`, `reason`, `workspaces`, `type`, `address`, `until` and `severity`";
                return Err(lines.error(structure, format!("A rule has no {}. It takes {known}.", code(name))));
            }
        }
    }
    rule.checked().map_err(|invalid| FileError {
        line: block.body.get_attribute(invalid.field).map_or(lines.of(block), |argument| lines.of(argument)),
        why: invalid.to_string(),
    })
}

fn plain_text(value: &Expression) -> Option<String> {
    match value {
        Expression::HeredocTemplate(heredoc) => {
            heredoc.template.iter().map(|one| Some(one.as_literal()?.as_str())).collect()
        }
        other => other.as_str().map(String::from),
    }
}
