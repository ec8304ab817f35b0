//! Pairs the items of two lists by likeness, because a set's order follows its contents.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde_json::Value;

use super::{is_unknown, keys_of, scalar};
use crate::analysis::plan::value::{Digest, is_blank, is_zero, leaves, scalar_text};

/// Past this many comparisons, an item is compared only with those that share its rarest words.
const MAX_COMPARISONS: usize = 400;
/// The most items that one item is then compared with.
const MAX_CANDIDATES: usize = 24;

/// Indexes into `remote` and `wanted`, in wanted's order, then the items that only remote has.
pub fn pair(remote: &[Value], wanted: &[Value]) -> Vec<(Option<usize>, Option<usize>)> {
    let mut equal: HashMap<Digest, VecDeque<usize>> = HashMap::new();
    for (at, item) in remote.iter().enumerate() {
        equal.entry(Digest::normalized(item)).or_default().push_back(at);
    }
    let mut partners: Vec<_> =
        wanted.iter().map(|item| equal.get_mut(&Digest::normalized(item))?.pop_front()).collect();
    let mut spare: Vec<_> = equal.into_values().flatten().collect();
    spare.sort_unstable();

    let lonely: Vec<_> = (0..wanted.len()).filter(|&at| partners[at].is_none()).collect();
    let compared = if spare.len() * lonely.len() <= MAX_COMPARISONS {
        lonely.iter().flat_map(|&to| spare.iter().map(move |&from| (from, to))).collect()
    } else {
        candidates(remote, &spare, wanted, &lonely)
    };
    let scored = compared.into_iter().map(|(from, to)| (likeness(&remote[from], &wanted[to]), from, to));
    let mut scores: Vec<_> = scored.filter(|score| score.0 > 0).collect();
    scores.sort_by_key(|&(score, from, to)| (std::cmp::Reverse(score), from.abs_diff(to)));
    let mut is_taken = vec![false; remote.len()];
    for (_, from, to) in scores {
        if partners[to].is_none() && !is_taken[from] {
            (partners[to], is_taken[from]) = (Some(from), true);
        }
    }
    let mut spare = spare.into_iter().filter(|&from| !is_taken[from]);
    let mut pairs: Vec<_> =
        partners.into_iter().enumerate().map(|(to, from)| (from.or_else(|| spare.next()), Some(to))).collect();
    pairs.extend(spare.map(|from| (Some(from), None)));
    pairs
}

/// For each unpaired wanted item, the unpaired remote items that share its rarest words.
fn candidates(remote: &[Value], spare: &[usize], wanted: &[Value], lonely: &[usize]) -> Vec<(usize, usize)> {
    let mut by_word: HashMap<String, Vec<usize>> = HashMap::new();
    for &from in spare {
        words(&remote[from]).into_iter().for_each(|word| by_word.entry(word).or_default().push(from));
    }
    let of_item = |&to: &usize| {
        let mut sharing: Vec<_> = words(&wanted[to]).iter().filter_map(|word| by_word.get(word)).collect();
        sharing.sort_by_key(|items| items.len());
        // A word that only one item has identifies that item, so few other words are needed.
        sharing.truncate(if sharing.first().is_some_and(|items| items.len() == 1) { 2 } else { MAX_CANDIDATES });
        let found: BTreeSet<_> = sharing.into_iter().flatten().take(MAX_CANDIDATES).copied().collect();
        found.into_iter().map(move |from| (from, to))
    };
    lonely.iter().flat_map(of_item).collect()
}

/// In lower case: each value, each run of letters and digits in it, and all those runs together.
fn words(item: &Value) -> BTreeSet<String> {
    let values: Vec<_> = leaves(item).iter().map(|value| value.trim().to_lowercase()).collect();
    let mut runs: Vec<_> = values.iter().flat_map(|value| value.split(|c: char| !c.is_alphanumeric())).collect();
    runs.retain(|run| !run.is_empty());
    runs.sort_unstable();
    runs.iter().map(|run| (*run).to_owned()).chain([runs.join(" ")]).chain(values.iter().cloned()).collect()
}

fn likeness(remote: &Value, wanted: &Value) -> usize {
    match (remote, wanted) {
        _ if is_blank(remote) || is_blank(wanted) || is_unknown(wanted) => 0,
        (Value::Object(_), Value::Object(_)) => {
            keys_of(remote, wanted).into_iter().map(|key| likeness(&remote[key], &wanted[key])).sum()
        }
        // Equal zero values are weak evidence, because they are usually defaults.
        _ if remote == wanted => 1 + 3 * usize::from(!is_zero(remote)),
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).map(|(a, b)| likeness(a, b)).sum(),
        _ => match scalar_text(remote).zip(scalar_text(wanted)) {
            Some((a, b)) if scalar::spelling(&a, &b).is_some() => 3,
            _ => 0,
        },
    }
}
