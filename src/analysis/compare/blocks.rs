//! Empty blocks that choose between alternatives, as `allow {}` and `block {}` do.

use serde_json::Value;

use super::keys_of;
use crate::analysis::plan::value::is_blank;

/// A list of blocks, or a nested object, as opposed to null or an empty collection.
pub fn is_block(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(Value::is_object),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

/// The keys with an empty block on one side only, if each side has such a key.
pub fn swapped_keys<'v>(a: &'v Value, b: &'v Value) -> Vec<&'v String> {
    let is_one_sided = |key: &&String| is_block(&a[key]) != is_block(&b[key]) && is_blank(&a[key]) && is_blank(&b[key]);
    let keys: Vec<_> = keys_of(a, b).into_iter().filter(is_one_sided).collect();
    let on_both_sides = [a, b].iter().all(|side| keys.iter().any(|key| is_block(&side[key])));
    if on_both_sides { keys } else { Vec::new() }
}

/// At any depth.
pub fn has_swap(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(fields), Value::Object(_)) => {
            !swapped_keys(a, b).is_empty() || fields.iter().any(|(key, field)| has_swap(field, &b[key]))
        }
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).any(|(a, b)| has_swap(a, b)),
        _ => false,
    }
}
