//! Turns two values into the lines of a diff. Pages, the terminal and comments all show these lines.
//!
//! What is unchanged is counted or cut. A difference is cut only past [`Limits`], and [`Diff`] then says so.

mod attributes;
mod changes;
mod items;
mod line;
mod plan_values;
mod sequence;
mod shape;
mod spans;
#[cfg(test)]
mod tests;
mod tree;

use serde_json::Value;

pub use self::attributes::{AttributeDiff, ChangeDiff};
pub use self::changes::{Reviewed, reviewed};
pub use self::line::{Line, Sign};
pub use self::plan_values::PlanValues;
pub use self::spans::Span;
#[cfg(test)]
pub use self::spans::marked;

/// How much of one value's diff is shown.
#[derive(Clone, Copy)]
pub struct Limits {
    pub lines: usize,
    /// The most characters on one side of one line.
    pub characters: usize,
}

impl Limits {
    /// Also shows what only turns from null into empty, and a document's new layout.
    pub const UNLIMITED: Self = Self { lines: usize::MAX, characters: usize::MAX };

    fn is_unlimited(self) -> bool {
        self.lines == usize::MAX
    }
}

#[derive(Debug, Default)]
pub struct Diff {
    pub lines: Vec<Line>,
    /// Each field or item that changes, such as `rule["ssh"].port`. They hold names, but no values.
    pub paths: Vec<String>,
    /// How many lines did not fit.
    pub more_lines: usize,
    /// [`Limits::UNLIMITED`] would show more.
    pub is_partial: bool,
}

impl Diff {
    /// `None` is a side that does not exist, as before a create.
    pub fn of(label: &str, old: Option<&Value>, new: Option<&Value>, limits: Limits) -> Self {
        let mut diff = tree::diff(label, old, new, limits);
        let mut seen = std::collections::HashSet::new();
        diff.paths.retain(|path| seen.insert(path.clone()));
        diff.truncate(limits.lines);
        diff
    }

    pub fn truncate(&mut self, lines: usize) {
        self.more_lines += self.lines.len().saturating_sub(lines);
        self.is_partial |= self.more_lines > 0;
        self.lines.truncate(lines);
    }

    /// It is one line with two sides.
    pub fn is_one_change(&self) -> bool {
        matches!(&self.lines[..], [line] if line.sign == Sign::Changed) && self.more_lines == 0
    }
}
