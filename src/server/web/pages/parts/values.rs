//! Two values side by side, with only their difference marked and invisible characters drawn.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use askama::Template;
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use super::{Badge, html_safe};
use crate::analysis::classify::{self, ClassifiedAttribute, ClassifiedChange};
use crate::analysis::compare::is_unknown;
use crate::analysis::observe::{Change, Difference, Role};
use crate::analysis::plan::Path;
use crate::analysis::plan::value::{is_blank, json_document};
use crate::analysis::redact::has_fingerprint;
use crate::analysis::text::{self, counted, regex};
use crate::analysis::vocabulary::Class;

/// Lists and objects up to this length stand on one line.
const SHORT: usize = 48;
/// Past this, the diff settles for marking more than it must.
const TIMEOUT: Duration = Duration::from_millis(20);
/// The characters and the lines that are kept at each end of a long stretch that is the same.
const CONTEXT: (usize, usize) = (200, 3);

#[derive(Template)]
#[template(path = "parts/value.html")]
pub struct Side {
    /// Each line's number and its spans.
    lines: Vec<(usize, Vec<Span>)>,
    size: String,
    /// How many more characters may be shown.
    room: usize,
    /// Its blanks are the value's own, and not the layout that we gave a list or an object.
    owns_blanks: bool,
}

#[derive(Debug, PartialEq)]
enum Span {
    Same(String),
    Different(String),
    /// Blanks that differ: the class that draws them, and how many there are.
    Blank(&'static str, usize),
    /// Something is left out here.
    Gap,
}

impl Side {
    fn new(value: &Value, text: &str, room: usize) -> Self {
        let (lines, characters) =
            (counted(text.split('\n').count(), "line"), counted(text.chars().count(), "character"));
        let size = if is_unknown(value) { String::new() } else { format!("{lines}, {characters}") };
        Self { lines: vec![(1, Vec::new())], size, room, owns_blanks: value.is_string() }
    }

    fn line(&mut self) -> &mut (usize, Vec<Span>) {
        self.lines.last_mut().expect("a side begins with a line")
    }

    fn break_lines(&mut self, count: usize) {
        let number = self.line().0 + count;
        self.lines.push((number, Vec::new()));
    }

    fn add_same(&mut self, text: &str) {
        let (characters, lines) = CONTEXT;
        let head = text
            .match_indices('\n')
            .nth(lines)
            .map_or(text.len(), |(at, _)| at)
            .min(text.floor_char_boundary(characters));
        let tail = text.rmatch_indices('\n').nth(lines).map_or(0, |(at, _)| at + 1);
        let tail = tail.max(text.floor_char_boundary(text.len().saturating_sub(characters)));
        if tail < head + characters / 2 || self.room == 0 {
            return self.add(text, false);
        }
        self.add(&text[..head], false);
        self.line().1.push(Span::Gap);
        if let skipped @ 1.. = text[head..tail].matches('\n').count() {
            self.break_lines(skipped);
        }
        self.add(&text[tail..], false);
    }

    fn add(&mut self, text: &str, differs: bool) {
        // A blank between two words that both differ needs no drawing.
        for token in regex!(r"\n| +|\t+|\S(?:[\S ]*\S)?|\s").find_iter(text).map(|token| token.as_str()) {
            if self.room == 0 {
                return;
            }
            let shown = &token[..token.char_indices().nth(self.room).map_or(token.len(), |(at, _)| at)];
            self.room -= shown.chars().count();
            let is_marked = differs && (self.owns_blanks || !shown.trim().is_empty());
            let span = match (shown.chars().next(), is_marked) {
                (Some('\n'), true) => Some(Span::Blank("newline", 1)),
                (Some('\n'), false) => None,
                (Some(' '), true) => Some(Span::Blank("space", shown.len())),
                (Some('\t'), true) => Some(Span::Blank("tab", shown.len())),
                (Some('\t'), false) => Some(Span::Same(shown.into())),
                (Some(blank), true) if blank.is_whitespace() => Some(Span::Different(blank.escape_default().collect())),
                (_, true) => Some(Span::Different(text::printable(shown).into())),
                (_, false) => Some(Span::Same(text::printable(shown).into())),
            };
            let gap = (self.room == 0).then_some(Span::Gap);
            self.line().1.extend(span.into_iter().chain(gap));
            if token == "\n" {
                self.break_lines(1);
            }
        }
    }
}

/// A string stands bare, unless that would hide how the two differ.
fn texts(values: [&Value; 2]) -> [String; 2] {
    let is_short = values.iter().all(|value| value.to_string().len() <= SHORT);
    let json = |value: &Value| if is_short { value.to_string() } else { format!("{value:#}") };
    let bare =
        values.map(|value| value.as_str().filter(|text| !text.is_empty()).map_or_else(|| json(value), String::from));
    if bare[0] == bare[1] { values.map(json) } else { bare }
}

fn compare(values: [&Value; 2], room: usize) -> [Side; 2] {
    // Two documents that differ in more than layout are laid out alike, so that what matters stands out.
    if let [Some(old), Some(new)] = values.map(|value| value.as_str().and_then(json_document))
        && old != new
    {
        return compare([&old, &new], room).map(|side| Side { size: "JSON in a string, laid out here".into(), ..side });
    }
    let texts = texts(values);
    let [old, new] = texts
        .each_ref()
        .map(|text| regex!(r"(?s)\\.|\w+|.").find_iter(text).map(|token| token.as_str()).collect::<Vec<_>>());
    let mut sides = [0, 1].map(|at| Side::new(values[at], &texts[at], room));
    // Where all of it differs, marks would say nothing.
    let shares_nothing = values.iter().any(|value| is_blank(value) || is_unknown(value))
        || values.iter().all(|value| value.is_number() || value.is_boolean());
    if shares_nothing && texts.iter().all(|text| text.trim() == text) {
        sides.iter_mut().zip(&texts).for_each(|(side, text)| side.add(text, false));
        return sides;
    }
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + TIMEOUT)) {
        for (side, text) in sides.iter_mut().zip([old[step.old_range()].concat(), new[step.new_range()].concat()]) {
            if step.tag() == DiffTag::Equal { side.add_same(&text) } else { side.add(&text, true) }
        }
    }
    sides
}

/// One difference, at full size.
#[derive(Template)]
#[template(path = "parts/values.html")]
pub struct Values {
    pub path: Path,
    remote: Side,
    wanted: Side,
    has_secret: bool,
}

impl Values {
    pub fn new(path: &Path, remote: &Value, wanted: &Value) -> Self {
        let has_secret = has_fingerprint(remote) || has_fingerprint(wanted);
        let [remote, wanted] = compare([remote, wanted], 8000);
        Self { path: path.clone(), remote, wanted, has_secret }
    }

    fn draws_blanks(&self) -> bool {
        let mut spans =
            [&self.remote, &self.wanted].into_iter().flat_map(|side| &side.lines).flat_map(|(_, spans)| spans);
        spans.any(|span| matches!(span, Span::Blank(..)))
    }
}

/// The differences of one resource, as a table.
#[derive(Template)]
#[template(path = "parts/differences.html")]
pub struct Differences {
    headings: [&'static str; 2],
    /// Each path, its two sides, and what is known of it.
    rows: Vec<(Path, Side, Side, Vec<Badge>)>,
    pub(super) more: usize,
}

impl Differences {
    pub fn new<'v>(
        headings: [&'static str; 2],
        mut all: impl Iterator<Item = (&'v Path, [&'v Value; 2], Vec<Badge>)>,
        limit: usize,
    ) -> Self {
        let row = |(path, values, badges): (&Path, _, _)| {
            let [old, new] = compare(values, 1200);
            (path.clone(), old, new, badges)
        };
        Self { headings, rows: all.by_ref().take(limit).map(row).collect(), more: all.count() }
    }

    /// What forces a replacement first, then what is real, and what merely comes with those last.
    pub fn planned(change: &Change, judged: Option<&ClassifiedChange>, limit: usize) -> Option<Self> {
        let attributes: HashMap<_, _> =
            judged.iter().flat_map(|one| &one.attributes).map(|one| (one.path.as_str(), one)).collect();
        let leading = |one: &Difference| attributes.get(&*one.path.to_string()).copied().filter(|one| !one.incidental);
        let mut all: Vec<_> = change.differences.iter().map(|one| (one, leading(one))).collect();
        all.sort_by_key(|(one, judged)| {
            let class = judged.map(|judged| judged.class);
            (!one.forces_replacement, class.is_none(), class, one.role != Role::Root, one.is_unknown())
        });
        let is_folded = judged.is_some_and(|one| one.class == Class::Noise);
        let rows = all.iter().map(|(one, judged)| {
            let forces = one.forces_replacement.then(Badge::forces_replacement);
            let remark = judged.filter(|_| !is_folded).and_then(remark);
            (&one.path, [&one.remote.value, &one.wanted.value], forces.into_iter().chain(remark).collect())
        });
        (!all.is_empty()).then(|| Self::new(["Now", "Planned"], rows, limit))
    }
}

fn remark(attribute: &ClassifiedAttribute) -> Option<Badge> {
    let tone = if attribute.class == Class::Noise { "noise" } else { "neutral" };
    Some(Badge::new(tone, "", text::capitalised(classify::remark(attribute.class, attribute.origin)?)))
}

html_safe!(Side, Values, Differences);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn marked(old: &Value, new: &Value) -> [Vec<Span>; 2] {
        let marks = |side: Side| {
            side.lines.into_iter().flat_map(|(_, spans)| spans).filter(|span| !matches!(span, Span::Same(_))).collect()
        };
        compare([old, new], 1000).map(marks)
    }

    #[test]
    fn only_the_difference_is_marked_and_blanks_are_drawn() {
        let different = |text: &str| Span::Different(text.into());
        assert_eq!(marked(&json!(r"a b\nc"), &json!("a b\nc")), [[different(r"\n")], [Span::Blank("newline", 1)]]);
        assert_eq!(
            marked(&json!("a\r\nb  "), &json!("a\nb")),
            [vec![different(r"\r"), Span::Blank("space", 2)], vec![]]
        );
        assert_eq!(
            marked(&json!("a\u{a0}b"), &json!("a\u{200b}b")),
            [[different(r"\u{a0}")], [different(r"\u{200b}")]]
        );
        assert_eq!(marked(&json!("1"), &json!(1)), [vec![different("\""), different("\"")], vec![]]);
    }

    #[test]
    fn our_own_layout_and_a_missing_side_are_not_marked() {
        let long = "x".repeat(SHORT);
        let [old, new] = marked(&json!([long]), &json!([long, "b"]));
        assert!(old.is_empty() && new.iter().all(|span| matches!(span, Span::Different(_))) && !new.is_empty());
        assert_eq!(marked(&json!(null), &json!("a")), [[], []]);
        assert_eq!(marked(&json!(""), &json!(" "))[1], [Span::Blank("space", 1)]);
    }

    #[test]
    fn the_layout_of_a_document_is_marked_only_where_nothing_else_differs() {
        assert_eq!(marked(&json!(r#"{"a": "x"}"#), &json!(r#"{"a":"x"}"#))[0], [Span::Blank("space", 1)]);
        assert_eq!(marked(&json!(r#"{"a": "x"}"#), &json!(r#"{"a":"y"}"#))[0], [Span::Different("x".into())]);
    }

    #[test]
    fn a_difference_deep_in_a_long_value_is_shown_with_its_line_number() {
        let document = |word: &str| json!(format!("{0}{word}\n{0}", "é same\n".repeat(2000)));
        let [old, _] = compare([&document("old"), &document("new")], 1000);
        assert!(old.lines.contains(&(2001, vec![Span::Different("old".into())])));
        assert!(old.lines.len() < 20);
    }
}
