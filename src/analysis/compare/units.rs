//! Splits a change into the narrowest parts that Terraform's own paths can name.

use serde_json::Value;

use super::{blocks, is_null_against_empty, keys_of};
use crate::analysis::plan::value::{is_blank, marks_anything};
use crate::analysis::plan::{Path, Step};

/// Stands for an unknown, in comparisons and on pages.
pub const UNKNOWN: &str = "(known after apply)";

pub struct Unit<'v> {
    pub path: Path,
    pub remote: &'v Value,
    pub wanted: &'v Value,
    /// It is an empty block that takes the place of a sibling, or that sibling.
    pub is_swapped: bool,
}

impl Unit<'_> {
    pub fn is_blank_on_both_sides(&self) -> bool {
        is_blank(self.remote)
            && is_blank(self.wanted)
            && !self.is_swapped
            && !blocks::has_swap(self.remote, self.wanted)
    }
}

pub fn is_unknown(value: &Value) -> bool {
    value == UNKNOWN
}

pub fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(fields) => fields.values().any(has_unknown),
        _ => is_unknown(value),
    }
}

/// A change's `after`, with [`UNKNOWN`] wherever `after_unknown` marks it.
pub fn with_unknowns(mut after: Value, mask: &Value) -> Value {
    match mask {
        _ if !marks_anything(mask) => {}
        Value::Object(marks) if after.is_object() || after.is_null() => {
            for (key, mark) in marks.iter().filter(|(_, mark)| marks_anything(mark)) {
                after[key] = with_unknowns(after[key].take(), mark);
            }
        }
        Value::Array(marks) if after.is_array() => {
            for (item, mark) in after.as_array_mut().into_iter().flatten().zip(marks) {
                *item = with_unknowns(item.take(), mark);
            }
        }
        _ => after = UNKNOWN.into(),
    }
    after
}

/// Descends into objects and into lists of one block. It stops at strings and at longer lists, which may be sets whose
/// items have no fixed index. The result is sorted by path.
pub fn units<'v>(remote: &'v Value, wanted: &'v Value) -> Vec<Unit<'v>> {
    let mut found = Vec::new();
    split_fields(&Path::default(), remote, wanted, &mut found);
    found
}

fn split_fields<'v>(path: &Path, remote: &'v Value, wanted: &'v Value, found: &mut Vec<Unit<'v>>) {
    let swapped = blocks::swapped_keys(remote, wanted);
    for key in keys_of(remote, wanted).into_iter().filter(|&key| remote[key] != wanted[key]) {
        let (path, remote, wanted) = (path.join(Step::Key(key.clone())), &remote[key], &wanted[key]);
        if swapped.binary_search(&key).is_ok() {
            found.push(Unit { path, remote, wanted, is_swapped: true });
        } else {
            split(path, remote, wanted, found);
        }
    }
}

fn split<'v>(path: Path, remote: &'v Value, wanted: &'v Value, found: &mut Vec<Unit<'v>>) {
    match (remote, wanted) {
        _ if remote == wanted => {}
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) if !is_null_against_empty(remote, wanted) => {
            split_fields(&path, remote, wanted, found);
        }
        (Value::Array(a), Value::Array(b)) if a.len() == 1 && b.len() == 1 && a[0].is_object() && b[0].is_object() => {
            split(path.join(Step::Index(0)), &a[0], &b[0], found);
        }
        _ => found.push(Unit { path, remote, wanted, is_swapped: false }),
    }
}
