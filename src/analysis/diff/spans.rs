//! Two strings, with only their difference marked.

use std::fmt;

use super::sequence;
use crate::analysis::text::{counted, regex};

/// The bytes that are kept at each end of a long stretch that is the same.
const CONTEXT: usize = 60;
/// A value of up to this many bytes counts as short.
const SHORT: usize = 48;

#[derive(Clone, Debug, PartialEq)]
pub enum Span {
    Same(String),
    Different(String),
    /// Text that is the same on both sides is left out here.
    Gap,
    /// This many more characters did not fit.
    Cut(usize),
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same(text) | Self::Different(text) => f.write_str(text),
            Self::Gap => f.write_str(" … "),
            Self::Cut(count) => write!(f, " … and {}", counted(*count, "more character")),
        }
    }
}

/// Both sides, each with at most about `limit` characters.
pub fn marked(old: &str, new: &str, limit: usize) -> [Vec<Span>; 2] {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(regex!(r"(?s)\\.|\w+|.").find_iter(text).map(|one| one.as_str())));
    let matches = sequence::matches(&old, &new);
    let shared: usize = matches.iter().map(|(at, _)| old[*at].len()).sum();
    let length = |tokens: &[&str]| tokens.iter().map(|token| token.len()).sum::<usize>();
    // Marks do not help if nearly everything differs, unless they show leading or trailing whitespace.
    let has_outer_blank =
        |tokens: &[&str]| tokens.first().into_iter().chain(tokens.last()).any(|one| one.trim().is_empty());
    let is_unrelated = shared * 4 < length(&old).min(length(&new)) && !has_outer_blank(&old) && !has_outer_blank(&new);
    let side = |tokens: &[&str], same: Vec<usize>| {
        if is_unrelated {
            return unmarked(&tokens.concat(), limit);
        }
        let mut is_same = vec![false; tokens.len()];
        same.into_iter().for_each(|at| is_same[at] = true);
        // Many marks in a short value, such as `0.0.0.0/0`, would make it hard to recognise. They become one.
        let different = Vec::from_iter((0..tokens.len()).filter(|at| !is_same[*at]));
        if let [first, _, .., last] = different[..]
            && length(tokens) <= SHORT
            && different.iter().all(|at| tokens[*at].starts_with(char::is_alphanumeric))
        {
            is_same[first..last].fill(false);
        }
        let flagged: Vec<_> = is_same.into_iter().zip(tokens).collect();
        let stretches = flagged.chunk_by(|a, b| a.0 == b.0).flat_map(|stretch| {
            let text: String = stretch.iter().map(|(_, token)| **token).collect();
            if stretch[0].0 { with_gap(text) } else { vec![Span::Different(text)] }
        });
        within(stretches, limit)
    };
    let (in_old, in_new) = matches.into_iter().unzip();
    [side(&old, in_old), side(&new, in_new)]
}

pub fn unmarked(text: &str, limit: usize) -> Vec<Span> {
    within([Span::Same(text.into())], limit)
}

/// Keeps only both ends of a long text that has not changed.
pub fn with_gap(text: String) -> Vec<Span> {
    if text.len() <= 3 * CONTEXT {
        return vec![Span::Same(text)];
    }
    let (head, tail) = (text.floor_char_boundary(CONTEXT), text.floor_char_boundary(text.len() - CONTEXT));
    vec![Span::Same(text[..head].into()), Span::Gap, Span::Same(text[tail..].into())]
}

fn within(spans: impl IntoIterator<Item = Span>, mut limit: usize) -> Vec<Span> {
    let (mut kept, mut cut) = (Vec::new(), 0);
    for mut span in spans {
        let is_full = limit == 0;
        if let Span::Same(text) | Span::Different(text) = &mut span {
            let end = text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at);
            cut += text.split_off(end).chars().count();
            limit -= text.chars().count();
        }
        kept.extend((!is_full).then_some(span));
    }
    kept.extend((cut > 0).then_some(Span::Cut(cut)));
    kept
}
