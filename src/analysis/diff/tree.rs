//! Walks two values, and writes a line for each part that differs.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::items::{self, Items};
use super::{Diff, Limits, Line, Sign, Span, sequence, spans};
use crate::analysis::compare;
use crate::analysis::plan::value::{MAX_NESTED_DOCUMENTS, is_blank, is_zero, json_document};
use crate::analysis::text::{counted, printable, regex, shortened};

/// A list of plain values up to this length stands on one line.
const SHORT_LIST: usize = 100;
/// The most characters of a value that only gives context.
const SHORT_VALUE: usize = 200;
/// The unchanged lines that are kept beside a changed line of text.
const CONTEXT_LINES: usize = 2;
/// The most unchanged fields by which an item without a name is described.
const CONTEXT_FIELDS: usize = 4;

pub fn diff(label: &str, old: Option<&Value>, new: Option<&Value>, limits: Limits) -> Diff {
    let walk = |hides_blanks| {
        let mut walk = Walk { diff: Diff::default(), limits, hides_blanks, hidden: 0 };
        let place = Place { label: label.into(), path: label.into(), depth: 0, documents: 0, is_in_block: false };
        walk.sides(&place, old, new);
        walk
    };
    let mut first = walk(!limits.is_none());
    if first.hidden > 0 && first.diff.paths.is_empty() {
        return walk(false).diff;
    } else if first.hidden > 0 {
        first.note(1, format!("{} only from null to empty or back", counted(first.hidden, "other change")));
        first.diff.is_partial = true;
    }
    first.diff
}

#[derive(Clone)]
struct Place {
    label: String,
    path: String,
    depth: usize,
    /// How many documents have been opened on the way here.
    documents: usize,
    is_in_block: bool,
}

impl Place {
    fn field(&self, key: &str) -> Self {
        let is_plain = regex!(r"^[A-Za-z_][\w-]*$").is_match(key);
        let label = if is_plain { key.into() } else { printable(&Value::from(key).to_string()).into_owned() };
        let path = if is_plain { format!("{}.{label}", self.path) } else { format!("{}[{label}]", self.path) };
        Self { label, path, depth: self.depth + 1, ..*self }
    }

    fn item(&self, label: &str, is_labelled: bool) -> Self {
        let (path, label) = (format!("{}{label}", self.path), if is_labelled { label.into() } else { String::new() });
        Self { label, path, depth: self.depth + 1, is_in_block: self.documents == 0, ..*self }
    }

    /// The only block of a list needs no line of its own.
    fn lone_block(&self) -> Self {
        Self { path: format!("{}[0]", self.path), is_in_block: self.documents == 0, ..self.clone() }
    }

    fn document(&self) -> Option<Self> {
        (self.documents < MAX_NESTED_DOCUMENTS).then(|| Self { documents: self.documents + 1, ..self.clone() })
    }
}

struct Walk {
    diff: Diff,
    limits: Limits,
    hides_blanks: bool,
    hidden: usize,
}

impl Walk {
    fn push(&mut self, line: Line) {
        self.diff.is_partial |= line.old.iter().chain(&line.new).any(|span| matches!(span, Span::Cut(_)));
        self.diff.lines.push(line);
    }

    fn note(&mut self, depth: usize, note: String) {
        self.push(Line { note, ..Line::new(depth, Sign::Same, "") });
    }

    /// Writes what `inner` writes under a heading, unless that is nothing. Returns whether it wrote.
    fn under(&mut self, place: &Place, inner: impl FnOnce(&mut Self)) -> bool {
        let before = self.diff.lines.len();
        self.push(Line::new(place.depth, Sign::Changed, &place.label));
        inner(self);
        let has_lines = self.diff.lines.len() > before + 1;
        self.diff.lines.truncate(if has_lines { usize::MAX } else { before });
        has_lines
    }

    /// Adds to the note of the first line that `inner` writes.
    fn noting(&mut self, note: &str, inner: impl FnOnce(&mut Self)) {
        let first = self.diff.lines.len();
        inner(self);
        if let Some(line) = self.diff.lines.get_mut(first) {
            line.note = if line.note.is_empty() { note.into() } else { format!("{note}, {}", line.note) };
        }
    }

    fn sides(&mut self, place: &Place, old: Option<&Value>, new: Option<&Value>) {
        let (sign, value) = match (old, new) {
            (Some(old), Some(new)) => return self.changed(place, old, new),
            (Some(old), None) => (Sign::Removed, old),
            (None, Some(new)) => (Sign::Added, new),
            (None, None) => return,
        };
        self.diff.paths.push(place.path.clone());
        self.whole(place, sign, value);
    }

    fn changed(&mut self, place: &Place, old: &Value, new: &Value) {
        // Terraform plans a set's block anew when it differs, with null for each zero that was read.
        let is_zero_to_null = place.is_in_block && place.documents == 0 && new.is_null() && is_zero(old);
        let is_blank_change = is_zero_to_null || (is_blank(old) && is_blank(new) && place.documents == 0);
        match (old, new) {
            _ if old == new => {}
            _ if is_blank_change && self.hides_blanks => self.hidden += 1,
            _ if is_blank_change => self.leaf(place, old, new),
            (_, Value::String(_)) if compare::is_unknown(new) => self.unknown(place, old),
            (Value::Object(old), Value::Object(new)) => drop(self.fields(place, old, new)),
            (Value::Array(old), Value::Array(new)) => self.items(place, old, new),
            (Value::String(old), Value::String(new)) if !old.is_empty() && !new.is_empty() => {
                self.strings(place, old, new)
            }
            _ if is_one_line(old) && is_one_line(new) => self.leaf(place, old, new),
            _ if is_blank(old) => self.sides(place, None, Some(new)),
            _ if is_blank(new) => self.sides(place, Some(old), None),
            // A policy's `"Action": "a"` and `"Action": ["a", "b"]` are both lists.
            (Value::Array(old), _) => self.items(place, old, std::slice::from_ref(new)),
            (_, Value::Array(new)) => self.items(place, std::slice::from_ref(old), new),
            _ => {
                self.sides(place, Some(old), None);
                self.whole(place, Sign::Added, new);
            }
        }
    }

    fn leaf(&mut self, place: &Place, old: &Value, new: &Value) {
        let limit = self.limits.characters;
        let [old, new] = match (old, new) {
            (Value::String(old), Value::String(new)) => spans::marked(old, new, limit).map(quoted),
            _ => [old, new].map(|value| spans::unmarked(&one_line(value), limit)),
        };
        self.diff.paths.push(place.path.clone());
        self.push(Line { old, new, ..Line::new(place.depth, Sign::Changed, &place.label) });
    }

    fn unknown(&mut self, place: &Place, old: &Value) {
        self.diff.paths.push(place.path.clone());
        let (new, line) =
            (spans::unmarked(compare::UNKNOWN, usize::MAX), Line::new(place.depth, Sign::Changed, &place.label));
        if self.limits.is_none() && !is_one_line(old) {
            self.push(Line { new, ..line });
            self.whole(&Place { label: "now".into(), depth: place.depth + 1, ..place.clone() }, Sign::Same, old);
        } else if old.is_null() {
            self.push(Line { new, sign: Sign::Added, ..line });
        } else {
            let limit = if self.limits.is_none() { usize::MAX } else { SHORT_VALUE };
            self.push(Line { old: spans::unmarked(&one_line(old), limit), new, ..line });
        }
    }

    fn fields(&mut self, place: &Place, old: &Map<String, Value>, new: &Map<String, Value>) -> bool {
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        let unchanged = old.iter().filter(|(key, value)| new.get(*key) == Some(value) && !is_blank(value)).count();
        let first = self.diff.lines.len();
        let has_lines = self.under(place, |walk| {
            for key in keys.into_iter().filter(|key| old.get(*key) != new.get(*key)) {
                match (old.get(key), new.get(key)) {
                    (Some(one), None) | (None, Some(one)) if is_blank(one) && walk.hides_blanks => walk.hidden += 1,
                    (old, new) => walk.sides(&place.field(key), old, new),
                }
            }
        });
        if has_lines && unchanged > 0 {
            self.diff.lines[first].note = counted(unchanged, "unchanged field");
        }
        has_lines
    }

    fn items(&mut self, place: &Place, old: &[Value], new: &[Value]) {
        let items = Items::pair(old, new);
        if let ([Value::Object(from), ..], [Value::Object(to)], [_]) = (old, new, &items.pairs[..])
            && !items.has_name(&new[0])
        {
            self.fields(&place.lone_block(), from, to);
            return;
        }
        let sides = |(from, to): (Option<usize>, Option<usize>)| (from.map(|at| &old[at]), to.map(|at| &new[at]));
        let mut changed: Vec<_> = items.pairs.iter().copied().filter(|pair| sides(*pair).0 != sides(*pair).1).collect();
        // What is only respelled comes last, so that a limit cuts it first.
        changed.sort_by_cached_key(
            |pair| matches!(sides(*pair), (Some(old), Some(new)) if items::only_respelled(old, new)),
        );
        let (first, mut shown) = (self.diff.lines.len(), 0);
        let has_lines = self.under(place, |walk| {
            for pair in changed {
                let ((from, to), start) = (sides(pair), walk.diff.lines.len());
                let item = to.or(from).unwrap_or_default();
                walk.sides(&place.item(&items.label(pair), !is_one_line(item)), from, to);
                if let Some(line) = walk.diff.lines.get_mut(start) {
                    shown += 1;
                    if let Some(description) = from.zip(to).filter(|_| !items.has_name(item)).and_then(described) {
                        line.note = description;
                    }
                }
            }
        });
        if has_lines && items.pairs.len() > shown {
            self.diff.lines[first].note = counted(items.pairs.len() - shown, "unchanged item");
        }
        if items.moved() > 0 {
            self.reordered(place, &items, has_lines);
        }
    }

    fn reordered(&mut self, place: &Place, items: &Items<'_>, is_under_heading: bool) {
        let (depth, label) = if is_under_heading { (place.depth + 1, "") } else { (place.depth, &*place.label) };
        let note = format!("reordered: {} of {} moved", items.moved(), counted(items.pairs.len(), "item"));
        let mut line = Line { note, ..Line::new(depth, Sign::Changed, label) };
        let [old, new] = items.orders();
        if self.limits.is_none() || old.len() <= SHORT_VALUE {
            [line.old, line.new] = [old, new].map(|order| spans::unmarked(&order, usize::MAX));
        }
        self.diff.is_partial |= !line.has_value();
        self.diff.paths.push(format!("{} (order)", place.path));
        self.push(line);
    }

    fn strings(&mut self, place: &Place, old: &str, new: &str) {
        if let Some((format, inner, [from, to])) = place.document().and_then(|inner| {
            let (format, opened) = open_both(old, new)?;
            Some((format, inner, opened))
        }) {
            if from != to {
                return self.noting(format, |walk| walk.changed(&inner, &from, &to));
            } else if !self.limits.is_none() && old.len().max(new.len()) > SHORT_VALUE {
                self.diff.paths.push(place.path.clone());
                self.diff.is_partial = true;
                let note = format!("the same {format}, written differently");
                return self.push(Line { note, ..Line::new(place.depth, Sign::Changed, &place.label) });
            }
        }
        let [fewer, more] = {
            let counts = [old, new].map(|text| text.lines().count());
            [counts[0].min(counts[1]), counts[0].max(counts[1])]
        };
        if fewer > 1 || more > 10 { self.text(place, old, new) } else { self.leaf(place, &old.into(), &new.into()) }
    }

    fn text(&mut self, place: &Place, old: &str, new: &str) {
        self.diff.paths.push(place.path.clone());
        self.push(Line::new(place.depth, Sign::Changed, &place.label));
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let matches = sequence::matches(&old, &new);
        let stretches = matches.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).map(|all| (all[0], all.len()));
        let (depth, mut at) = (place.depth + 1, (0, 0));
        for (start, length) in stretches.chain([((old.len(), new.len()), 0)]) {
            self.changed_lines(depth, at, &old[at.0..start.0], &new[at.1..start.1]);
            let end = (start.0 + length, start.1 + length);
            let head = if start == (0, 0) { 0 } else { CONTEXT_LINES };
            let tail = if end == (old.len(), new.len()) { 0 } else { CONTEXT_LINES };
            let skipped = Some(length.saturating_sub(head + tail)).filter(|skipped| *skipped > 1).unwrap_or(0);
            for offset in 0..length {
                if offset == head && skipped > 0 {
                    self.note(depth, counted(skipped, "unchanged line"));
                } else if !(head..head + skipped).contains(&offset) {
                    let spans = spans::with_gap(without_break(new[start.1 + offset]).into());
                    self.text_line(depth, Sign::Same, start.1 + offset, spans);
                }
            }
            at = end;
        }
    }

    /// `at` is where the two stretches begin. If they are equally long, their lines are compared in turn.
    fn changed_lines(&mut self, depth: usize, at: (usize, usize), old: &[&str], new: &[&str]) {
        let limit = self.limits.characters;
        if old.len() != new.len() {
            for (sign, lines, start) in [(Sign::Removed, old, at.0), (Sign::Added, new, at.1)] {
                for (index, text) in (start..).zip(lines) {
                    self.text_line(depth, sign, index, spans::unmarked(without_break(text), limit));
                }
            }
            return;
        }
        for (offset, (old, new)) in old.iter().zip(new).enumerate() {
            let both_end = old.ends_with('\n') && new.ends_with('\n');
            let [old, new] = [*old, *new].map(|text| if both_end { without_break(text) } else { text });
            let [old, new] = spans::marked(old, new, limit);
            self.text_line(depth, Sign::Removed, at.0 + offset, old);
            self.text_line(depth, Sign::Added, at.1 + offset, new);
        }
    }

    fn text_line(&mut self, depth: usize, sign: Sign, index: usize, spans: Vec<Span>) {
        self.one_sided(Line { number: Some(index + 1), ..Line::new(depth, sign, "") }, spans);
    }

    fn one_sided(&mut self, line: Line, spans: Vec<Span>) {
        self.push(if line.sign == Sign::Removed { Line { old: spans, ..line } } else { Line { new: spans, ..line } });
    }

    /// Writes all of a value that only one side has.
    fn whole(&mut self, place: &Place, sign: Sign, value: &Value) {
        let heading = Line::new(place.depth, sign, &place.label);
        match value {
            _ if is_one_line(value) => {
                self.one_sided(heading, spans::unmarked(&one_line(value), self.limits.characters))
            }
            Value::Object(fields) => {
                self.push(heading);
                let shows_blanks = place.documents > 0;
                for (key, field) in fields.iter().filter(|(_, field)| shows_blanks || !is_blank(field)) {
                    self.whole(&place.field(key), sign, field);
                }
            }
            Value::Array(all) => {
                let items = Items::pair(&[], all);
                if let [only @ Value::Object(_)] = &all[..] {
                    return self.whole(&place.lone_block(), sign, only);
                }
                self.push(heading);
                for (at, item) in all.iter().enumerate() {
                    self.whole(&place.item(&items.label((None, Some(at))), !is_one_line(item)), sign, item);
                }
            }
            _ => {
                let text = value.as_str().unwrap_or_default();
                if let Some(((format, opened), inner)) = open(text).zip(place.document()) {
                    return self.noting(format, |walk| walk.whole(&inner, sign, &opened));
                }
                self.push(heading);
                for (index, line) in text.lines().enumerate() {
                    self.text_line(place.depth + 1, sign, index, spans::unmarked(line, self.limits.characters));
                }
            }
        }
    }
}

/// A JSON document, or text that is several lines once it is decoded.
fn open(text: &str) -> Option<(&'static str, Value)> {
    let decoded =
        || compare::base64_text(text).filter(|text| text.trim().contains('\n') || json_document(text).is_some());
    let json = json_document(text).filter(|document| !is_blank(document)).map(|document| ("JSON", document));
    json.or_else(|| Some(("base64", decoded()?.into())))
}

/// YAML is opened only if that hides no change, as it would that of a comment or a tag.
fn open_both(old: &str, new: &str) -> Option<(&'static str, [Value; 2])> {
    match (open(old), open(new)) {
        (Some((format, old)), Some((other, new))) if format == other => Some((format, [old, new])),
        _ => {
            let comments =
                |text| Vec::from_iter(regex!(r"(?m)(?:^|\s)#.*$").find_iter(text).map(|one| one.as_str().trim()));
            let (from, to) = (comments(old) == comments(new)).then(|| compare::open_both_yaml(old, new))??;
            Some(("YAML", [from, to]))
        }
    }
}

fn is_one_line(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim_end().contains('\n') && open(text).is_none(),
        Value::Array(items) => {
            items.iter().all(|item| !item.is_object() && is_one_line(item)) && value.to_string().len() <= SHORT_LIST
        }
        Value::Object(fields) => fields.is_empty(),
        _ => true,
    }
}

fn one_line(value: &Value) -> String {
    match value {
        _ if compare::is_unknown(value) => compare::UNKNOWN.into(),
        Value::String(text) if json_document(text).is_some() => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}

fn quoted(spans: Vec<Span>) -> Vec<Span> {
    let quote = || Span::Same("\"".into());
    [quote()].into_iter().chain(spans).chain([quote()]).collect()
}

fn without_break(line: &str) -> &str {
    line.strip_suffix('\n').unwrap_or(line)
}

/// The unchanged fields that tell a block without a name from the others.
fn described((old, new): (&Value, &Value)) -> Option<String> {
    let same =
        old.as_object()?.iter().filter(|(key, value)| new[key] == **value && !is_zero(value) && is_one_line(value));
    let fields: Vec<_> = same.map(|(key, value)| format!("{key} = {}", shortened(&one_line(value), 40))).collect();
    let more = (fields.len() > CONTEXT_FIELDS).then(|| counted(fields.len() - CONTEXT_FIELDS, "more unchanged field"));
    (!fields.is_empty()).then(|| Vec::from_iter(fields.into_iter().take(CONTEXT_FIELDS).chain(more)).join(", "))
}
