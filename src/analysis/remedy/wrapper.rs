//! Terraform functions that turn the wanted value into the remote one. Each is tried on the values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::literal::{is_writable, quoted};
use crate::analysis::plan::value::json_document;
use crate::analysis::text::regex;

/// The text that goes before and after an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapper {
    pub before: String,
    pub after: String,
}

const REPLACEMENTS: [(&str, &str); 11] = [
    ("\r\n", "\n"),
    ("\n", "\r\n"),
    ("\n", "\\n"),
    ("\\n", "\n"),
    ("\n", ""),
    ("\n", " "),
    (", ", ","),
    (",", ", "),
    (" ", "%20"),
    ("&", "&amp;"),
    ("&amp;", "&"),
];
/// Two nested calls have about two thousand combinations. Trying them on a longer value would slow a page down.
const MAX_BYTES_FOR_TWO_CALLS: usize = 4 << 10;
const URL_SAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Wrapper {
    /// The simplest wrapper that turns `wanted` into exactly `remote`: one call, or two nested calls.
    pub fn find(remote: &Value, wanted: &Value) -> Option<Self> {
        (is_writable(remote) && is_writable(wanted)).then_some(())?;
        let once = calls(wanted);
        let gives_remote = |(wrapper, result): (Self, Value)| (result == *remote).then_some(wrapper);
        once.iter().cloned().find_map(gives_remote).or_else(|| {
            (wanted.to_string().len() <= MAX_BYTES_FOR_TWO_CALLS).then_some(())?;
            once.iter().find_map(|(inner, result)| Some(calls(result).into_iter().find_map(gives_remote)?.over(inner)))
        })
    }

    pub fn minified_json() -> Self {
        Self::new("jsonencode(jsondecode(", "))")
    }

    pub fn around(&self, expression: &str) -> String {
        format!("{}{expression}{}", self.before, self.after)
    }

    /// The functions that it calls, outermost first.
    pub fn functions(&self) -> Vec<String> {
        let written = self.around("");
        regex!(r"(\w+)\(").captures_iter(&written).map(|found| format!("{}()", &found[1])).collect()
    }

    fn new(before: impl Into<String>, after: impl Into<String>) -> Self {
        Self { before: before.into(), after: after.into() }
    }

    fn call(function: &str) -> Self {
        Self::new(format!("{function}("), ")")
    }

    fn over(&self, inner: &Self) -> Self {
        Self::new(format!("{}{}", self.before, inner.before), format!("{}{}", inner.after, self.after))
    }
}

/// Each call that changes the value, with what it gives.
fn calls(value: &Value) -> Vec<(Wrapper, Value)> {
    let mut calls: Vec<_> = match value {
        Value::String(text) => text_calls(text).into_iter().map(|(wrapper, text)| (wrapper, text.into())).collect(),
        Value::Array(items) => {
            items.iter().map(Value::as_str).collect::<Option<Vec<_>>>().map(list_calls).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    calls.retain(|(_, result)| result != value);
    calls
}

fn tidyings(text: &str) -> [(Wrapper, String); 3] {
    [
        (Wrapper::call("trimspace"), text.trim().into()),
        (Wrapper::call("lower"), text.to_lowercase()),
        (Wrapper::call("upper"), text.to_uppercase()),
    ]
}

fn text_calls(text: &str) -> Vec<(Wrapper, String)> {
    let mut calls = Vec::from(tidyings(text));
    calls.push((Wrapper::call("chomp"), text.trim_end_matches(['\r', '\n']).into()));
    calls.extend(json_document(text).map(|json| (Wrapper::minified_json(), jsonencode(&json))));
    for end in [".", "/", "\n"] {
        let trimmed = text.strip_suffix(end).unwrap_or(text);
        calls.push((Wrapper::new("trimsuffix(", format!(", {})", quoted(end))), trimmed.into()));
        calls.push((Wrapper::new(format!("format({}, ", quoted(&format!("%s{end}"))), ")"), format!("{text}{end}")));
    }
    for (old, new) in REPLACEMENTS {
        calls.push((Wrapper::new("replace(", format!(", {}, {})", quoted(old), quoted(new))), text.replace(old, new)));
    }
    for delimiter in [",", ", ", " ", ";", "\n"] {
        let mut items: Vec<_> = text.split(delimiter).collect();
        items.sort_unstable();
        let before = format!("join({0}, sort(split({0}, ", quoted(delimiter));
        calls.push((Wrapper::new(before, ")))"), items.join(delimiter)));
    }
    let decoded = BASE64.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    calls.extend(decoded.map(|decoded| (Wrapper::call("base64decode"), decoded)));
    calls.extend([
        (Wrapper::new("replace(", r#", "/\\s+/", " ")"#), regex!(r"[ \t\n\f\r]+").replace_all(text, " ").into()),
        (Wrapper::new(r#"format("\"%s\"", "#, ")"), format!("\"{text}\"")),
        (Wrapper::new("trim(", r#", "\"")"#), text.trim_matches('"').into()),
        (Wrapper::call("base64encode"), BASE64.encode(text)),
        (Wrapper::call("urlencode"), utf8_percent_encode(text, URL_SAFE).to_string().replace("%20", "+")),
    ]);
    calls
}

fn list_calls(items: Vec<&str>) -> Vec<(Wrapper, Value)> {
    let mut sorted = items.clone();
    sorted.sort_unstable();
    let mut seen = std::collections::HashSet::new();
    let mut calls = vec![
        (Wrapper::call("sort"), sorted.into()),
        (Wrapper::call("distinct"), items.iter().copied().filter(|item| seen.insert(*item)).collect()),
        (Wrapper::call("compact"), items.iter().copied().filter(|item| !item.is_empty()).collect()),
    ];
    for (at, (each, _)) in tidyings("").into_iter().enumerate() {
        let wrapper = Wrapper::new("[for item in ", format!(" : {}]", each.around("item")));
        calls.push((wrapper, items.iter().map(|item| tidyings(item)[at].1.clone()).collect()));
    }
    calls
}

/// What Terraform's function of that name writes: sorted keys, no blanks, and Go's escapes.
pub fn jsonencode(document: &Value) -> String {
    let escape = |found: &regex::Captures<'_>| format!("\\u{:04x}", found[0].chars().next().map_or(0, u32::from));
    regex!("[<>&\u{2028}\u{2029}]").replace_all(&document.to_string(), escape).into()
}
