//! Pairs the items of two lists by likeness, because a set's order follows its contents.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use super::{is_unknown, keys_of, scalar};
use crate::plan::value::{Digest, is_blank, is_zero, scalar_text};

/// Past this many comparisons, the items that are left are paired in order.
const MAX_COMPARISONS: usize = 10_000;

/// Indexes into `remote` and `wanted`, in wanted's order, then the items that only remote has.
pub fn pair(remote: &[Value], wanted: &[Value]) -> Vec<(Option<usize>, Option<usize>)> {
    let mut equal: HashMap<Digest, VecDeque<usize>> = HashMap::new();
    for (at, item) in remote.iter().enumerate() {
        equal.entry(Digest::gist(item)).or_default().push_back(at);
    }
    let mut partners: Vec<_> = wanted.iter().map(|item| equal.get_mut(&Digest::gist(item))?.pop_front()).collect();
    let mut spare: Vec<_> = equal.into_values().flatten().collect();
    spare.sort_unstable();

    let lonely: Vec<_> = (0..wanted.len()).filter(|&at| partners[at].is_none()).collect();
    if spare.len() * lonely.len() <= MAX_COMPARISONS {
        let scored = |to: usize| spare.iter().map(move |&from| (likeness(&remote[from], &wanted[to]), from, to));
        let mut scores: Vec<_> = lonely.iter().flat_map(|&to| scored(to)).filter(|score| score.0 > 0).collect();
        scores.sort_by_key(|&(score, from, to)| (std::cmp::Reverse(score), from.abs_diff(to)));
        for (_, from, to) in scores {
            if let (None, Ok(place)) = (partners[to], spare.binary_search(&from)) {
                partners[to] = Some(spare.remove(place));
            }
        }
    }
    let mut spare = spare.into_iter();
    let mut pairs: Vec<_> =
        partners.into_iter().enumerate().map(|(to, from)| (from.or_else(|| spare.next()), Some(to))).collect();
    pairs.extend(spare.map(|from| (Some(from), None)));
    pairs
}

fn likeness(remote: &Value, wanted: &Value) -> usize {
    match (remote, wanted) {
        _ if is_blank(remote) || is_blank(wanted) || is_unknown(wanted) => 0,
        (Value::Object(_), Value::Object(_)) => {
            keys_of(remote, wanted).into_iter().map(|key| likeness(&remote[key], &wanted[key])).sum()
        }
        // Agreeing on a default says little.
        _ if remote == wanted => 1 + 3 * usize::from(!is_zero(remote)),
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).map(|(a, b)| likeness(a, b)).sum(),
        _ => match scalar_text(remote).zip(scalar_text(wanted)) {
            Some((a, b)) if scalar::spelling(&a, &b).is_some() => 3,
            _ => 0,
        },
    }
}
