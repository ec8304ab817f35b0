//! What a value holds: nothing, one line, several lines, or a document that can be opened.

use serde_json::Value;

use crate::analysis::compare;
use crate::analysis::plan::large_json::{self, LARGE};
use crate::analysis::plan::value::{is_blank, json_document};
use crate::analysis::text::regex;

/// A list of plain values up to this many bytes is shown on one line.
const SHORT_LIST: usize = 100;

/// A JSON document, or text that is several lines once it is decoded.
pub fn open(text: &str) -> Option<(&'static str, Value)> {
    let decoded =
        || compare::base64_text(text).filter(|text| text.trim().contains('\n') || json_document(text).is_some());
    let json = json_document(text).filter(|document| !is_blank(document)).map(|document| ("JSON", document));
    json.or_else(|| Some(("base64", decoded()?.into())))
}

/// YAML is parsed only if its comments and tags are unchanged, because parsing drops them.
pub fn open_both(old: &str, new: &str) -> Option<(&'static str, [Value; 2])> {
    if old.len().max(new.len()) > LARGE
        && let Some(same) = large_json::differing_parts(old, new).filter(|[old, new]| old == new)
    {
        return Some(("JSON", same));
    }
    match (open(old), open(new)) {
        (Some((format, old)), Some((other, new))) if format == other => Some((format, [old, new])),
        _ => {
            let comments =
                |text| Vec::from_iter(regex!(r"(?m)(?:^|\s)#.*$").find_iter(text).map(|one| one.as_str().trim()));
            let (from, to) = (comments(old) == comments(new)).then(|| compare::open_both_yaml(old, new))??;
            Some(("YAML", [from, to]))
        }
    }
}

/// Blank, with no block in it. An empty block, such as `allow {}`, may be all that a setting consists of.
pub fn is_unset(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| !item.is_object() && is_unset(item)),
        Value::Object(fields) => fields.values().all(is_unset),
        _ => is_blank(value),
    }
}

pub fn is_one_line(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim_end().contains('\n') && text.len() <= LARGE && open(text).is_none(),
        Value::Array(items) => {
            items.iter().all(|item| !item.is_object() && is_one_line(item)) && value.to_string().len() <= SHORT_LIST
        }
        Value::Object(fields) => fields.is_empty(),
        _ => true,
    }
}

pub fn one_line(value: &Value) -> String {
    match value {
        _ if compare::is_unknown(value) => compare::UNKNOWN.into(),
        Value::String(text) if json_document(text).is_some() => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}
