//! Reads a large JSON document one level at a time. Parsed whole, it would take about 20 times its size.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::scan;
use super::value::json_document;

/// In bytes. A smaller document is parsed whole.
pub const LARGE: usize = 256 << 10;

/// The outermost level of a document.
pub(super) enum Level<'a> {
    Items(Vec<&'a RawValue>),
    Fields(BTreeMap<String, &'a RawValue>),
}

impl<'a> Level<'a> {
    pub fn of(json: &'a str) -> Option<Self> {
        match json.trim_start().bytes().next()? {
            b'[' | b'{' if scan::is_too_deep(json) => None,
            b'[' => serde_json::from_str(json).ok().map(Self::Items),
            b'{' => serde_json::from_str(json).ok().map(Self::Fields),
            _ => None,
        }
    }
}

pub(super) fn parse(part: &RawValue) -> Value {
    serde_json::from_str(part.get()).unwrap_or_else(|_| part.get().into())
}

/// Two documents. If they are large, each part that they share is replaced by `true`.
pub fn differing_parts(a: &str, b: &str) -> Option<[Value; 2]> {
    by_level(a, b).or_else(|| Some([json_document(a)?, json_document(b)?]))
}

fn by_level(a: &str, b: &str) -> Option<[Value; 2]> {
    (a.len().max(b.len()) > LARGE).then_some(())?;
    let both = |a: &RawValue, b: &RawValue| {
        let [a, b] = by_level(a.get(), b.get()).unwrap_or_else(|| [a, b].map(parse));
        if a == b { (true.into(), true.into()) } else { (a, b) }
    };
    match (Level::of(a)?, Level::of(b)?) {
        (Level::Items(a), Level::Items(b)) if a.len() == b.len() => {
            let (a, b): (Vec<_>, Vec<_>) = a.into_iter().zip(b).map(|(a, b)| both(a, b)).unzip();
            Some([a.into(), b.into()])
        }
        (Level::Fields(a), Level::Fields(b)) if a.keys().eq(b.keys()) => {
            let field = |((key, a), b): ((String, _), _)| {
                let (a, b) = both(a, b);
                ((key.clone(), a), (key, b))
            };
            let (a, b): (Map<_, _>, Map<_, _>) = a.into_iter().zip(b.into_values()).map(field).unzip();
            Some([a.into(), b.into()])
        }
        _ => None,
    }
}
