//! Diffs as HTML, with invisible characters drawn.

use askama::Template;
use serde_json::Value;

use super::{Badge, html_safe};
use crate::analysis::diff::{AttributeDiff, Diff, Limits, Line, Sign, Span};
use crate::analysis::plan::Path;
use crate::analysis::redact::has_fingerprint;
use crate::analysis::text::{self, counted, regex};
use crate::analysis::vocabulary::Severity;

/// For one value on a page. The page of all a change's values has no limits.
pub const LIMITS: Limits = Limits { lines: 200, characters: 2000 };
/// Deeper lines are not indented further, so that they fit a phone.
const MAX_INDENT: usize = 10;
const LINES_PER_PAGE: usize = 2000;

/// One side of a line.
#[derive(Template)]
#[template(path = "parts/marked.html")]
pub struct Marked(Vec<Piece>);

#[derive(Debug, PartialEq)]
enum Piece {
    Same(String),
    Different(String),
    /// Blanks that differ: the class that draws them, and how many there are.
    Blank(&'static str, usize),
    Break,
    /// What is left out here.
    Gap(String),
}

impl Marked {
    fn new(spans: &[Span]) -> Self {
        let mut pieces = Vec::new();
        for span in spans {
            match span {
                Span::Gap => pieces.push(Piece::Gap("unchanged".into())),
                Span::Cut(count) => pieces.push(Piece::Gap(counted(*count, "more character"))),
                Span::Same(same) => {
                    for (at, line) in same.split('\n').enumerate() {
                        pieces.extend((at > 0).then_some(Piece::Break));
                        pieces.push(Piece::Same(line.split('\t').map(text::printable).collect::<Vec<_>>().join("\t")));
                    }
                }
                Span::Different(different) => {
                    // A space between two words that both differ is not marked.
                    for token in
                        regex!(r"\n| +|\t+|\S(?:[\S ]*\S)?|\s").find_iter(different).map(|token| token.as_str())
                    {
                        pieces.push(match token.chars().next() {
                            Some('\n') => Piece::Blank("newline", 1),
                            Some(' ') => Piece::Blank("space", token.len()),
                            Some('\t') => Piece::Blank("tab", token.len()),
                            Some(blank) if blank.is_whitespace() => Piece::Different(blank.escape_default().collect()),
                            _ => Piece::Different(text::printable(token).into()),
                        });
                        pieces.extend((token == "\n").then_some(Piece::Break));
                    }
                }
            }
        }
        Self(pieces)
    }
}

/// The diffs of one resource's attributes.
#[derive(Template, Default)]
#[template(path = "parts/diff.html")]
pub struct Diffs(pub Vec<Row>);

pub struct Row {
    pub diff: Diff,
    badges: Vec<Badge>,
    /// The finding that explains it, and the link to that.
    pub finding: Option<i64>,
    pub link: Option<String>,
    is_noise: bool,
}

impl From<Diff> for Row {
    fn from(diff: Diff) -> Self {
        Self { diff, badges: Vec::new(), finding: None, link: None, is_noise: false }
    }
}

impl Row {
    /// In a change that is folded as a whole, no attribute is marked as noise.
    pub fn of(attribute: AttributeDiff, is_folded: bool) -> Self {
        let is_noise = attribute.is_noise() && !is_folded;
        let remark = attribute.remark().filter(|_| !is_folded);
        let remark =
            remark.map(|remark| Badge::new(if is_noise { "noise" } else { "neutral" }, "", text::capitalised(remark)));
        let high = (attribute.severity() == Severity::High).then(|| Badge::new("hazard", "", Severity::High.label()));
        Self {
            badges: [attribute.forces_replacement.then(Badge::forces_replacement), high, remark]
                .into_iter()
                .flatten()
                .collect(),
            finding: attribute.classified.and_then(|one| one.finding).filter(|_| !is_folded),
            is_noise,
            ..attribute.diff.into()
        }
    }
}

impl Diffs {
    /// One page of the rows' lines, and whether there are more. Pages count from 1.
    pub fn page(mut rows: Vec<Row>, page: usize) -> (Self, bool) {
        let (mut seen, shown) = (0, (page - 1) * LINES_PER_PAGE..page * LINES_PER_PAGE);
        for row in &mut rows {
            row.diff.lines.retain(|_| {
                seen += 1;
                shown.contains(&(seen - 1))
            });
        }
        rows.retain(|row| !row.diff.lines.is_empty());
        (Self(rows), seen > shown.end)
    }

    fn class(line: &Line) -> &'static str {
        match line.sign {
            Sign::Same => "same",
            Sign::Added => "added",
            Sign::Removed => "removed",
            Sign::Changed => "changed",
        }
    }

    fn indent(line: &Line) -> String {
        "  ".repeat(line.depth.min(MAX_INDENT))
    }
}

/// One flapping value, at full size: side by side if it is one string, and else as a diff.
#[derive(Template)]
#[template(path = "parts/values.html")]
pub struct Values {
    pub path: Path,
    sides: Option<[Marked; 2]>,
    diffs: Diffs,
    has_secret: bool,
    draws_blanks: bool,
}

impl Values {
    pub fn new(path: &Path, remote: &Value, wanted: &Value) -> Self {
        let mut diff = Diff::of(&path.to_string(), Some(remote), Some(wanted), Limits::UNLIMITED);
        diff.truncate(LIMITS.lines);
        let is_blank = |piece: &Piece| matches!(piece, Piece::Blank(..));
        let draws_blanks = diff
            .lines
            .iter()
            .flat_map(|line| [&line.old, &line.new])
            .any(|side| Marked::new(side).0.iter().any(is_blank));
        let has_two_sides = diff.is_one_change() && diff.lines[0].note.is_empty();
        Self {
            path: path.clone(),
            has_secret: has_fingerprint(remote) || has_fingerprint(wanted),
            draws_blanks,
            sides: has_two_sides.then(|| [&diff.lines[0].old, &diff.lines[0].new].map(|side| Marked::new(side))),
            diffs: Diffs(vec![diff.into()]),
        }
    }
}

html_safe!(Marked, Diffs, Values);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::diff;

    fn marks(old: &str, new: &str) -> [Vec<Piece>; 2] {
        let is_mark = |piece: &Piece| !matches!(piece, Piece::Same(_) | Piece::Break);
        diff::marked(old, new, 1000).map(|side| Marked::new(&side).0.into_iter().filter(is_mark).collect())
    }

    #[test]
    fn blanks_and_invisible_characters_are_drawn() {
        let different = |text: &str| Piece::Different(text.into());
        assert_eq!(marks(r"a b\nc", "a b\nc"), [[different(r"\n")], [Piece::Blank("newline", 1)]]);
        assert_eq!(marks("a\r\nb  ", "a\nb"), [vec![different(r"\r"), Piece::Blank("space", 2)], vec![]]);
        assert_eq!(marks("a\u{a0}b", "a\u{200b}b"), [[different(r"\u{a0}")], [different(r"\u{200b}")]]);
        assert_eq!(marks("", " ")[1], [Piece::Blank("space", 1)]);
    }
}
