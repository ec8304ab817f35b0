use std::fmt;

use super::Span;
use crate::analysis::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Same,
    Added,
    Removed,
    Changed,
}

impl Sign {
    pub fn symbol(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
        }
    }
}

/// A field, an item, a line of text, or a note on what is left out.
#[derive(Debug)]
pub struct Line {
    pub depth: usize,
    pub sign: Sign,
    pub label: String,
    /// Its number, if it is a line of a text.
    pub number: Option<usize>,
    pub old: Vec<Span>,
    pub new: Vec<Span>,
    pub note: String,
}

impl Line {
    pub(super) fn new(depth: usize, sign: Sign, label: &str) -> Self {
        Self { depth, sign, label: label.into(), number: None, old: Vec::new(), new: Vec::new(), note: String::new() }
    }

    pub fn has_value(&self) -> bool {
        !(self.old.is_empty() && self.new.is_empty())
    }
}

/// As Terraform would print it, on one line and with no control characters.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |spans: &[Span]| spans.iter().map(ToString::to_string).collect::<String>();
        let sides: Vec<_> =
            [&self.old, &self.new].into_iter().filter(|one| !one.is_empty()).map(|one| side(one)).collect();
        let label = match self.number {
            Some(number) => format!("{number}: "),
            None if self.has_value() && !self.label.is_empty() => format!("{} = ", self.label),
            None => self.label.clone(),
        };
        let gap = if label.is_empty() && !self.has_value() { "" } else { "  " };
        let note = if self.note.is_empty() { String::new() } else { format!("{gap}# {}", self.note) };
        let text = format!("{}{label}{}{note}", "  ".repeat(self.depth), sides.join(" -> "));
        write!(f, "{} {}", self.sign.symbol(), printable(&text))
    }
}
