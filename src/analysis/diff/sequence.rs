//! What two sequences have in common, in close to linear time.

use std::collections::{HashMap, VecDeque};

use similar::{Algorithm, DiffOp};

/// Myers's algorithm gives the best answer, in quadratic time. It gets at most this many items.
const MAX_EXACT: usize = 2000;

/// The indexes of equal items, ascending on both sides.
pub fn matches(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let (old, new) = (&old[head..old_end], &new[head..new_end]);
    let middle = if old.len() + new.len() <= MAX_EXACT { exact(old, new) } else { by_occurrence(old, new) };
    let middle = middle.into_iter().map(|(from, to)| (from + head, to + head));
    (0..head).map(|at| (at, at)).chain(middle).chain((0..tail).map(|at| (old_end + at, new_end + at))).collect()
}

fn exact(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let equal = |step| match step {
        DiffOp::Equal { old_index, new_index, len } => (old_index..old_index + len).zip(new_index..),
        _ => (0..0).zip(0..),
    };
    similar::capture_diff_slices(Algorithm::Myers, old, new).into_iter().flat_map(equal).collect()
}

/// Matches the items that occur once in `old`, and then their equal neighbours.
fn by_occurrence(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let mut places: HashMap<_, VecDeque<_>> = HashMap::new();
    old.iter().enumerate().for_each(|(at, item)| places.entry(item).or_default().push_back(at));
    places.retain(|_, all| all.len() == 1);
    let unique: Vec<_> =
        new.iter().enumerate().filter_map(|(to, item)| Some((places.get_mut(item)?.pop_front()?, to))).collect();
    let (mut found, mut start) = (Vec::new(), (0, 0));
    for end in in_order(&unique).into_iter().chain([(old.len(), new.len())]) {
        let is_equal = |(from, to): &(usize, usize)| old[*from] == new[*to];
        let before = found.len();
        found.extend((start.0..end.0).zip(start.1..end.1).take_while(is_equal));
        let rest = (start.0 + found.len() - before, start.1 + found.len() - before);
        let backwards = (rest.0..end.0).rev().zip((rest.1..end.1).rev());
        // Where both gaps are equally long, items that kept their place match too.
        let has_same_length = end.0 - rest.0 == end.1 - rest.1;
        let last: Vec<_> = backwards.take_while(|pair| has_same_length || is_equal(pair)).filter(is_equal).collect();
        found.extend(last.into_iter().rev().chain((end.0 < old.len()).then_some(end)));
        start = (end.0 + 1, end.1 + 1);
    }
    found
}

/// The longest subsequence that ascends by its first index. `pairs` must ascend by their second index.
pub fn in_order(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let (mut ends, mut previous) = (Vec::<usize>::new(), vec![None; pairs.len()]);
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].0 < pair.0);
        previous[at] = length.checked_sub(1).map(|shorter| ends[shorter]);
        if length == ends.len() { ends.push(at) } else { ends[length] = at }
    }
    let mut longest: Vec<_> =
        std::iter::successors(ends.last().copied(), |at| previous[*at]).map(|at| pairs[at]).collect();
    longest.reverse();
    longest
}
