//! Detects an outside job that keeps adding new keys to a map. The keys never repeat, but their prefix does.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::analysis::observe::{Change, Difference, Side};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Path, Step};
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Cause;

/// How many different sets of keys are needed to conclude that the keys are new each time.
pub const NEEDED: usize = 3;
/// The most keys whose values are kept.
const MAX_SHOWN: usize = 20;

/// For a key added outside Terraform: the map's path, and the key's prefix before the generated part.
pub fn place(difference: &Difference) -> Option<(Path, &str)> {
    let (Step::Key(key), map) = difference.path.0.split_last()? else { return None };
    let is_added = difference.is_drift() && difference.wanted.value.is_null() && !difference.is_spelling();
    (is_added && difference.path.is_map_key(map.len())).then_some(())?;
    Some((Path(map.into()), prefix(key)?))
}

/// The key up to its first word with two or more digits, or else up to its last word.
/// A key of one word is cut at its first digit.
fn prefix(key: &str) -> Option<&str> {
    let words: Vec<_> = regex!(r"[\p{L}\p{N}]+").find_iter(key).collect();
    let is_generated = |word: &&regex::Match<'_>| word.as_str().matches(|c: char| c.is_ascii_digit()).count() >= 2;
    let end = match (&words[..], words.iter().find(is_generated)) {
        ([_], _) => key
            .find(|c: char| c.is_ascii_digit())
            .filter(|at| *at >= 3 || key.len() >= 12)
            .map(|at| if at >= 3 { at } else { 0 })?,
        (_, generated) => generated.or(words.last())?.start(),
    };
    Some(&key[..end])
}

/// One difference for each prefix, which stands for all the added keys that have it.
pub fn differences(change: &Change) -> Vec<Difference> {
    let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, difference) in change.roots().filter_map(|one| Some((place(one)?, one))) {
        by_place.entry(place).or_default().push(difference);
    }
    let of_place = |((path, prefix), added): ((Path, &str), Vec<&Difference>)| {
        let key = |one: &Difference| match one.path.0.last() {
            Some(Step::Key(key)) => key.clone(),
            _ => String::new(),
        };
        let shown: Map<_, _> = added.iter().take(MAX_SHOWN).map(|one| (key(one), one.remote.value.clone())).collect();
        let keys = Digest::of_all(added.iter().map(|one| Digest::of_text(&key(one))));
        let wanted = Side { partial: true, ..Side::of(&Value::Null) };
        Difference {
            path,
            key_prefix: Some(prefix.into()),
            remote: Side { value: shown.into(), partial: true, exact: keys, normalized_hash: keys },
            saved: Some(wanted.normalized_hash),
            wanted,
            causes: [Cause::ServerDefault].into(),
            ..Difference::default()
        }
    };
    by_place.into_iter().map(of_place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_ends_where_the_generated_part_begins() {
        for (key, expected) in [
            ("backup.example.com/356a192b", Some("backup.example.com/")),
            ("k8s.example.com/scan-2026-11-03", Some("k8s.example.com/scan-")),
            ("job-xkqpz", Some("job-")),
            ("snapshot20261103", Some("snapshot")),
            ("0a4d55a8-d778-4e50-22fa-b701977c5d84", Some("")),
            ("owner", None),
            ("s3", None),
        ] {
            assert_eq!(prefix(key), expected, "{key}");
        }
    }
}
