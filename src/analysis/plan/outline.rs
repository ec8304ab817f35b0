//! Parses the structure of a plan's JSON, and leaves the values unparsed. It can begin before the plan has arrived.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::node::{Node, Text};
use super::scan::{self, MAX_DEPTH};
use super::shape::Shape;
use super::syntax::{self, Error, Result};

/// The part of a plan that has been parsed. It holds only offsets, so the buffer can be written to between calls.
#[derive(Default)]
pub struct Outline {
    /// Where each bracket, key and unparsed value ends.
    ends: Vec<usize>,
    /// The index in `ends` of each top-level key.
    sections: Vec<usize>,
    /// The objects and arrays that are not closed yet, outermost first.
    open: Vec<Container>,
    position: usize,
    /// The last few objects among the values, newest first.
    recent: [Range<usize>; 4],
    /// An incomplete value is checked again only once it has doubled, so that a long one takes linear time.
    retry_at: usize,
}

#[derive(Clone, Copy)]
struct Container {
    shape: Shape,
    close: u8,
    is_empty: bool,
}

impl Outline {
    /// Parses as much as it can of a plan's first bytes. Each call must be given the last one's bytes, and more.
    /// Errors are left for [`Self::finish`].
    pub fn advance(&mut self, beginning: &[u8]) {
        // An upload's memory budget counts its bytes, so its outline may not outgrow them.
        let is_too_dense = |outline: &Self| size_of_val(&outline.ends[..]) > beginning.len();
        if beginning.len() >= self.retry_at {
            while !self.is_complete() && !is_too_dense(self) && self.step(beginning).is_ok() {}
            self.retry_at = 2 * beginning.len() - self.position;
        }
    }

    pub(super) fn finish(mut self, json: &str) -> Result<Node<'_>> {
        while !self.is_complete() {
            self.step(json.as_bytes())?;
        }
        if let Ok((_, at)) = syntax::peek(json.as_bytes(), self.position) {
            return Err(Error::Unexpected(at));
        }
        let section = |key: &usize| {
            let mut builder = Builder { json, ends: &self.ends[key - 1..], fields: Vec::new() };
            (scan::unquote(builder.token()), builder.node().expect("a key has a value"))
        };
        Ok(Node::Object(self.sections.par_iter().map(section).collect()))
    }

    fn is_complete(&self) -> bool {
        self.open.is_empty() && self.position > 0
    }

    /// Reads one field, item or closing bracket. After an error, nothing has changed.
    fn step(&mut self, json: &[u8]) -> Result<()> {
        let (next, at) = syntax::peek(json, self.position)?;
        let parent = self.open.last().copied();
        let (key_end, at, shape) = match parent {
            None => (None, at, Shape::Plan),
            Some(parent) if next == parent.close => {
                self.open.pop();
                self.position = at + 1;
                self.ends.extend(self.is_in_structure().then_some(self.position));
                return Ok(());
            }
            Some(parent) => parent.next_member(json, at)?,
        };
        let (first, at) = syntax::peek(json, at)?;
        let close = match (shape, first) {
            (Shape::Raw, _) | (_, b'n') => None,
            (Shape::List(_) | Shape::LargeRaw, b'[') => Some(b']'),
            (Shape::List(_), _) => return Err(Error::Unexpected(at)),
            (_, b'{') => Some(b'}'),
            (Shape::LargeRaw, _) => None,
            _ => return Err(Error::Unexpected(at)),
        };
        self.position = match close {
            Some(_) if self.open.len() >= MAX_DEPTH => return Err(Error::TooDeep),
            Some(_) => at + 1,
            None => self.value(json, at)?,
        };

        self.sections.extend((self.open.len() == 1).then_some(self.ends.len()));
        self.ends.extend(key_end.filter(|_| self.is_in_structure()));
        self.open.last_mut().into_iter().for_each(|parent| parent.is_empty = false);
        self.open.extend(close.map(|close| Container { shape, close, is_empty: true }));
        self.ends.extend(self.is_in_structure().then_some(self.position));
        Ok(())
    }

    /// False inside a large value, which is checked a member at a time but stays one token.
    fn is_in_structure(&self) -> bool {
        self.open.last().is_none_or(|inner| inner.shape != Shape::LargeRaw)
    }

    /// `after` usually repeats `before`, and a mask the last resource's. Comparing is much faster than checking again.
    fn value(&mut self, json: &[u8], at: usize) -> Result<usize> {
        if json[at] != b'{' {
            return syntax::value(json, at, 0);
        }
        let is_repeated = |span: &Range<usize>| !span.is_empty() && json[at..].starts_with(&json[span.clone()]);
        let (index, end) = match self.recent.iter().position(is_repeated) {
            Some(index) => (index, at + self.recent[index].len()),
            None => (self.recent.len() - 1, syntax::value(json, at, 0)?),
        };
        self.recent[..=index].rotate_right(1);
        self.recent[0] = at..end;
        Ok(end)
    }
}

impl Container {
    /// Where the key ends if there is one, where the value begins, and its shape.
    fn next_member(self, json: &[u8], at: usize) -> Result<(Option<usize>, usize, Shape)> {
        let at = if self.is_empty { at } else { syntax::expect(json, at, b',')? };
        if self.close == b']' {
            return Ok((None, at, self.shape.item()));
        }
        let (start, end) = (syntax::peek(json, at)?.1, syntax::string(json, at)?);
        let shape = match scan::plain_text_end(json, start + 1) == end - 1 {
            true => self.shape.field(&json[start + 1..end - 1]),
            false => self.shape.field(scan::unquote(&String::from_utf8_lossy(&json[start..end])).as_bytes()),
        };
        Ok((Some(end), syntax::expect(json, end, b':')?, shape))
    }
}

/// Makes the nodes of a complete outline.
struct Builder<'a, 'o> {
    json: &'a str,
    /// Begins with the end of the last token that was read.
    ends: &'o [usize],
    /// Those of the open objects. Many thousands of objects are held at once, so each gets a vector of its exact size.
    fields: Vec<(Cow<'a, str>, Node<'a>)>,
}

impl<'a> Builder<'a, '_> {
    fn token(&mut self) -> &'a str {
        let (start, end) = (scan::token_start(self.json.as_bytes(), self.ends[0]), self.ends[1]);
        self.ends = &self.ends[1..];
        &self.json[start..end]
    }

    /// `None` at the end of an array.
    fn node(&mut self) -> Option<Node<'a>> {
        Some(match self.token() {
            "]" => return None,
            "[" => Node::Array(std::iter::from_fn(|| self.node()).collect()),
            "{" => {
                let first = self.fields.len();
                while let key = self.token()
                    && key != "}"
                {
                    let node = self.node()?;
                    self.fields.push((scan::unquote(key), node));
                }
                Node::Object(self.fields.drain(first..).collect())
            }
            value => Node::Raw(Text::Borrowed(value)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = r#"{"n":10,"planned_values":{"root_module":{"resources":[{"values":{"a":[1]}},7]}},"resource_drift":null,"resource_changes":[{"address":"a.b","change":{"before":{"a":1},"after":{"a":1},"x":{"a":1,"b":2},"y":1,"z":12}},null],"variables":{"é\n":{}},"errored":false}"#;

    fn parse(json: &str) -> Result<Node<'_>> {
        Outline::default().finish(json)
    }

    #[test]
    fn a_plan_is_the_same_in_whatever_parts_it_arrives() {
        let whole = parse(PLAN).unwrap();
        assert_eq!(whole.to_json(), PLAN);
        assert_eq!(whole.get("resource_changes").items()[0].get("change").get("after").raw(), r#"{"a":1}"#);
        for size in 1..PLAN.len() {
            let mut outline = Outline::default();
            (0..PLAN.len()).step_by(size).for_each(|length| outline.advance(&PLAN.as_bytes()[..length]));
            assert!(outline.position > 0 || size < 8, "{size}");
            assert_eq!(format!("{:?}", outline.finish(PLAN).unwrap()), format!("{whole:?}"), "{size}");
        }
    }

    #[test]
    fn a_plan_that_stops_early_is_incomplete() {
        for (length, _) in PLAN.char_indices() {
            assert_eq!(parse(&PLAN[..length]).unwrap_err(), Error::Incomplete, "{length}");
        }
    }

    #[test]
    fn an_error_has_the_same_place_after_parsing_ahead() {
        for json in [
            r#"{"a":1,^}"#,
            r#"{"a":1^"b":2}"#,
            r#"{"a"^1}"#,
            r#"{"a":1} ^{}"#,
            r#"^[]"#,
            r#"{"resource_changes":^{}}"#,
            r#"{"resource_changes":[{},^]}"#,
            r#"{"resource_changes":[{}^}}"#,
            r#"{"planned_values":{"resources":[1,^]}}"#,
        ] {
            let (at, json) = (json.find('^').unwrap(), json.replace('^', "") + &" ".repeat(100));
            let mut outline = Outline::default();
            outline.advance(json.as_bytes());
            assert_eq!(outline.finish(&json).unwrap_err(), Error::Unexpected(at), "{json}");
        }
    }

    #[test]
    fn blanks_and_escapes_do_not_hide_the_structure() {
        let plan = parse(" {\n \"resource_\\u0063hanges\" : [ { \"change\" : { } } , { } ] } ").unwrap();
        assert_eq!(plan.to_json(), r#"{"resource_changes":[{"change":{}},{}]}"#);
    }

    #[test]
    fn the_structure_has_a_depth_limit_too() {
        let json = r#"{"planned_values":"#.to_owned() + &"[".repeat(100_000);
        assert_eq!(parse(&json).unwrap_err(), Error::TooDeep);
    }

    #[test]
    fn parsing_ahead_takes_no_more_memory_than_the_bytes() {
        let (mut outline, json) = (Outline::default(), "{".to_owned() + &r#""":0,"#.repeat(1000));
        outline.advance(json.as_bytes());
        assert!((json.len()..json.len() + 20).contains(&size_of_val(&outline.ends[..])));
    }
}
