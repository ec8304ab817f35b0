//! Empty blocks that choose between alternatives, as `allow {}` and `block {}` do.

use serde_json::Value;

use crate::analysis::plan::value::is_blank;

/// A list of blocks, or a nested object, as opposed to null or an empty collection.
pub fn is_block(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(Value::is_object),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

/// The keys with an empty block on one side only, sorted, if each side has such a key.
pub fn swapped_keys<'v>(a: &'v Value, b: &'v Value) -> Vec<&'v String> {
    let only_in = |side: &'v Value, other: &Value| {
        let blocks = side.as_object().into_iter().flatten().filter(|(_, field)| is_block(field) && is_blank(field));
        Vec::from_iter(blocks.map(|(key, _)| key).filter(|key| !is_block(&other[key]) && is_blank(&other[key])))
    };
    let sides = [only_in(a, b), only_in(b, a)];
    let mut keys = if sides.iter().any(Vec::is_empty) { Vec::new() } else { sides.concat() };
    keys.sort_unstable();
    keys
}

/// Whether one empty block takes the place of another, at any depth.
pub fn has_swap(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(fields), Value::Object(_)) => {
            !swapped_keys(a, b).is_empty() || fields.iter().any(|(key, field)| has_swap(field, &b[key]))
        }
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).any(|(a, b)| has_swap(a, b)),
        _ => false,
    }
}
