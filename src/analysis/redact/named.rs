//! Finds secrets in plain text by the name that stands beside them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::names;
use crate::analysis::text::regex;

/// A name and its value, as scripts, YAML, XML, connection strings and Terraform's errors write them.
const NAMED: [&str; 9] = [
    r#"(?:\\?["']\]?\s*[:=]|\s*=|:[\ \t])[\ \t]*(?:cty\.StringVal\(|[&!][\w!-]+\ +)?(?:\\"(.+?)\\"|"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'\\;&,<>(){}\[\]|=][^\s"';&,<>]*))"#,
    r"(?:\ [^<>]*)?>([^<>]+)</",
    r#"["']?\s*=>\s*["']([^"'\n]+)|^["']\s*,\s*["']([^"'\n]+)["']\s*\)"#,
    r#"["']?:?\s*\n\s*value:[\ \t]*["']?([^\n"']+)"#,
    r"</name>\s*<value>([^<]+)",
    r#":[-=]([^\s"'}]+)\}"#,
    r#"["']\s+value=["']([^"']+)"#,
    r":[\ \t]*[|>][+-]?\r?\n((?:[\ \t]+\S+\r?(?:\n|$))+)",
    r#"(?:\\?"\])?:\ was\ (?:cty\.StringVal\("((?:[^"\\]|\\.)*)"\)|null),\ but\ now\ (?:cty\.StringVal\("((?:[^"\\]|\\.)*)"\))?"#,
];

/// Only names that contain one of these words are searched for a value.
pub const HINT: &str = "pass|pwd|secret|token|key|credential|authorization|salt|pepper|community|psk|[a-z_]cookie";

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let mut end = 0;
    for hint in regex!(&format!("(?i-u){HINT}")).find_iter(text) {
        if hint.start() < end {
            continue;
        }
        let start = end + text[end..hint.start()].trim_end_matches(is_in_name).len();
        end = text.len() - text[hint.end()..].trim_start_matches(is_in_name).len();
        let (before, name, rest) = (&text[..start], &text[start..end], &text[end..]);
        let is_annotation = names::ANNOTATION_PREFIXES.iter().any(|prefix| before.ends_with(prefix));
        if names::says_secret(name) && !before.ends_with("</") && !is_annotation {
            let values = values_after(before, name, rest);
            let values = values.iter().flat_map(|values| values.iter().skip(1).flatten());
            found.extend(
                values.filter(|value| !is_prose(before, name, rest, value)).filter_map(|value| span(end, value)),
            );
        }
    }
    let named_afterwards =
        regex!(r#"(?-u)- value: *["']?((?u:[^\n"'])+)["']?\s*\n *name: *["']?([\w.-]+)"#).captures_iter(text);
    found.extend(named_afterwards.filter(|pair| names::says_secret(&pair[2])).filter_map(|pair| span(0, pair.get(1)?)));
    kubernetes_secrets(text, found);
}

/// `None` for a reference or a keyword.
fn span(offset: usize, value: Match<'_>) -> Option<Range<usize>> {
    let (start, text) = (offset + value.start(), value.as_str());
    (!text.starts_with('$') && !names::is_public(text)).then(|| start..start + text.trim_end().len())
}

fn values_after<'t>(before: &str, name: &str, rest: &'t str) -> Option<Captures<'t>> {
    static VALUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        NAMED.iter().map(|value| Regex::new(&format!("(?x)^{value}")).expect("a valid pattern")).collect()
    });
    // The value is the next argument, on a command line or in a list.
    let flag = regex!(r#"^(?: +|["']?(?:, *|\r?\n *- +))["']?([^\s"'-][^\s"']*?)(?:["'\s]|, |\]|$)"#);
    // A settings file, with only whitespace after the name. The value must have a digit, to tell it from prose.
    let setting = regex!(
        r#"^[ \t]+["']?((?:[^\s"']*[0-9][^\s"']*[A-Za-z]|[^\s"']*[A-Za-z][^\s"']*[0-9])[^\s"';]*)["']?;?[ \t]*(?:\r?\n|$)"#
    );
    let is_in_go_map = || before[before.floor_char_boundary(before.len().saturating_sub(500))..].contains("map[");
    // Try the later, more specific patterns first, so that the "was" in an error is not taken for a value.
    (VALUES.iter().rev().find_map(|value| value.captures(rest)))
        .or_else(|| name.starts_with('-').then(|| flag.captures(rest))?)
        .or_else(|| {
            setting.captures(rest).filter(|found| {
                found[1].len() >= 8 && !regex!(r"^/|[:(]|^[a-z0-9/_.-]+$").is_match(&found[1]) || is_hex(&found[1])
            })
        })
        .or_else(|| {
            // ODBC quotes with braces. A word in braces is a template's placeholder.
            let braced = before.ends_with(';').then(|| regex!(r"^=\{((?:[^}\n]|\}\})+)\}").captures(rest))?;
            braced.filter(|found| !regex!(r"^(?:[A-Za-z_.]+|[0-9]|\{.*)$").is_match(&found[1]))
        })
        .or_else(|| regex!(r"^:\[?([^\s\[\]]+)").captures(rest).filter(|_| is_in_go_map()))
}

fn is_hex(text: &str) -> bool {
    text.len() >= 20 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether the value is only the next word of an error, as in `invalid token: expired`.
fn is_prose(before: &str, name: &str, rest: &str, value: &Match<'_>) -> bool {
    before.strip_suffix(' ').is_some_and(|before| before.ends_with(char::is_alphabetic))
        && matches!(name.trim_end_matches('s'), "secret" | "token" | "credential")
        && &rest[..value.start()] == ": "
        && regex!(r"^(?:[a-z]{1,14}|[A-Za-z]+(?:Exception|Error))[:.]?$").is_match(value.as_str())
}

/// The values of a Secret in YAML.
fn kubernetes_secrets(text: &str, found: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for document in text.split("\n---") {
        if regex!(r#"(?m)^["']?kind["']?: *["']?Secret["']?\s*$"#).is_match(document) {
            for data in regex!(r#"(?m)^["']?(?:stringData|data)["']?: *\r?\n((?: +.*\n?)+)"#).captures_iter(document) {
                let (offset, lines) = (start + data.get(1).map_or(0, |lines| lines.start()), &data[1]);
                let entry = regex!(r#"(?m)^ +(?:["']?([A-Za-z0-9_.-]+)["']?:(?: +|$))?["']?([^\s"'|>][^\r\n"']*)?"#);
                let secret = entry
                    .captures_iter(lines)
                    .filter(|entry| !entry.get(1).is_some_and(|key| names::describes_a_secret(key.as_str())));
                found.extend(secret.filter_map(|entry| span(offset, entry.get(2)?)));
            }
        }
        start += document.len() + "\n---".len();
    }
}
