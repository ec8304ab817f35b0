//! Builds text replacements that match a file's indentation and line endings.

use std::ops::Range;
use std::path::PathBuf;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::sources::File;
use super::syntax::span;
use crate::analysis::remedy::literal::{self, INDENT, Line};
use crate::analysis::text::regex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub path: PathBuf,
    pub range: Range<usize>,
    pub text: String,
}

impl File {
    pub fn splice(&self, range: Range<usize>, text: String) -> Splice {
        Splice { path: self.path.clone(), range, text }
    }

    pub fn newline(&self) -> &'static str {
        if self.text.split('\n').next().is_some_and(|line| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    fn unit(&self) -> &str {
        regex!(r"\{\r?\n([ \t]+)\S")
            .captures(&self.text)
            .and_then(|found| found.get(1))
            .map_or(INDENT, |it| it.as_str())
    }

    pub fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    pub fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[self.line_start(at)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    pub fn begins_line(&self, at: usize) -> bool {
        self.line_start(at) + self.indent_at(at).len() == at
    }

    /// Formats generated text to continue a line with this indent.
    fn laid_out(&self, text: &str, indent: &str) -> String {
        let (unit, last) = (self.unit(), text.matches('\n').count());
        let line = |(number, line): (usize, &str)| {
            let content = line.trim_start_matches(INDENT);
            let depth = (line.len() - content.len()) / INDENT.len();
            if number == 0 || (line.is_empty() && number < last) {
                line.into()
            } else {
                [indent, &unit.repeat(depth), content].concat()
            }
        };
        text.split('\n').enumerate().map(line).collect::<Vec<String>>().join(self.newline())
    }

    pub fn replace(&self, range: Range<usize>, text: &str) -> Splice {
        self.splice(range.clone(), self.laid_out(text, self.indent_at(range.start)))
    }

    /// Keeps the heredoc form if it can hold the text. Not in CRLF files, where the value would change.
    pub fn replace_heredoc(&self, range: Range<usize>, text: &str) -> Option<Splice> {
        let heredoc = literal::heredoc(text).filter(|_| self.newline() == "\n")?;
        let indented = literal::indented(&heredoc, self.indent_at(range.start));
        Some(self.splice(range, indented.trim_start().into()))
    }

    pub fn surround(&self, expression: &Expression, before: &str, after: &str) -> Vec<Splice> {
        let Range { start, end } = span(expression);
        let [present, opening, closing] =
            [&self.text[start..end], before, after].map(|text| text.split_whitespace().collect::<String>());
        if present.starts_with(&opening) && present.ends_with(&closing) {
            return Vec::new();
        }
        // Nothing may follow the end of a heredoc on its line.
        let gap = if matches!(expression, Expression::HeredocTemplate(_)) { "\n" } else { "" };
        let after = self.laid_out(&format!("{gap}{after}"), self.indent_at(start));
        vec![self.splice(start..start, before.into()), self.splice(end..end, after)]
    }

    /// Puts the text of `from` in the place of `to`.
    pub fn copy(&self, from: Range<usize>, to: Range<usize>) -> Splice {
        self.splice(to, self.text[from].into())
    }

    /// Removes an entry and its comma, and also its lines if nothing else is on them. A trailing comment stays.
    pub fn remove(&self, entry: Range<usize>) -> Splice {
        let rest = regex!(r"^[ \t]*,?[ \t]*(\r?\n)?").captures(&self.text[entry.end..]).expect("all of it is optional");
        let range = match rest.get(1) {
            Some(_) if self.begins_line(entry.start) => self.line_start(entry.start)..entry.end + rest[0].len(),
            line_end => entry.start..entry.end + line_end.map_or(rest[0].len(), |found| found.start()),
        };
        self.splice(range, String::new())
    }

    /// Puts an item of a list, or a block, ahead of another.
    pub fn insert_before(&self, next: usize, text: &str, separator: &str) -> Splice {
        let gap = if self.begins_line(next) { "\n" } else { " " };
        self.replace(next..next, &format!("{text}{separator}{gap}"))
    }

    /// Inserts lines above the line that holds `close`, so that a trailing comment stays with its entry.
    fn append_lines(&self, close: usize, last: Option<&Range<usize>>, text: &str) -> Splice {
        let indent = match last.filter(|last| self.begins_line(last.start)) {
            Some(last) => self.indent_at(last.start).into(),
            None => [self.indent_at(close), self.unit()].concat(),
        };
        let lines = self.laid_out(&format!("\n{text}"), &indent);
        let at = self.line_start(close);
        self.splice(at..at, [&lines[self.newline().len()..], self.newline()].concat())
    }

    pub fn append_to_list(&self, list: Range<usize>, last: Option<Range<usize>>, items: &[String]) -> Vec<Splice> {
        let close = list.end - 1;
        match last {
            _ if items.is_empty() => Vec::new(),
            _ if self.begins_line(close) => {
                let has_comma = |last: &&Range<usize>| {
                    regex!(r"^(?:\s|#.*|//.*|/\*(?s:.*?)\*/)*")
                        .replace(&self.text[last.end..close], "")
                        .starts_with(',')
                };
                let comma = last.as_ref().filter(|last| !has_comma(last));
                let lines = self.append_lines(close, last.as_ref(), &(items.join(",\n") + ","));
                comma.map(|last| self.splice(last.end..last.end, ",".into())).into_iter().chain([lines]).collect()
            }
            Some(last) => vec![self.replace(last.end..last.end, &format!(", {}", items.join(", ")))],
            None => vec![self.replace(close..close, &items.join(", "))],
        }
    }

    pub fn append_to_object(&self, object: Range<usize>, last: Option<Range<usize>>, lines: &[Line]) -> Splice {
        let close = object.end - 1;
        let inline = lines.iter().map(Line::unaligned).collect::<Vec<_>>().join(", ");
        match last {
            _ if self.begins_line(close) => self.append_lines(close, last.as_ref(), &self.after(last.as_ref(), lines)),
            Some(last) => self.replace(last.end..last.end, &format!(", {inline}")),
            None => self.replace(close..close, &format!(" {inline} ")),
        }
    }

    /// Adds arguments after the block's leading arguments, and anything else at its end.
    pub fn add_to_block(&self, block: &Block, lines: &[Line]) -> Splice {
        let last = block.body.iter().take_while(|structure| structure.is_attribute()).last().map(span);
        let are_arguments = lines.iter().all(|line| matches!(line, Line::Pair(..)));
        let next_line = last.as_ref().filter(|_| are_arguments).and_then(|last| {
            Some(last.end + regex!(r"^[ \t]*(?:(?:#|//).*)?\r?\n").find(&self.text[last.end..])?.len())
        });
        match next_line {
            Some(at) => self.append_lines(at, last.as_ref(), &self.after(last.as_ref(), lines)),
            None => self.append_to_block(block, lines),
        }
    }

    fn append_to_block(&self, block: &Block, lines: &[Line]) -> Splice {
        let close = span(block).end - 1;
        let last = block.body.iter().last().map(span);
        if self.begins_line(close) {
            return self.append_lines(close, last.as_ref(), &self.after(last.as_ref(), lines));
        }
        // A one-line block can hold only one argument, so it is split over several lines.
        let header = block.labels.last().map_or_else(|| span(&block.ident), span).end;
        let open = header + self.text[header..].find('{').unwrap_or(0) + 1;
        let own = self.text[open..close].trim();
        let inside = [own, if own.is_empty() { "" } else { "\n\n" }, &literal::aligned(lines)].concat();
        self.replace(open..close, &format!("\n{}\n", literal::indented(&inside, INDENT)))
    }

    /// Formats lines to follow an entry, aligned with its `=` if possible. Otherwise a blank line separates them, so
    /// that `terraform fmt` does not realign their neighbours.
    fn after(&self, last: Option<&Range<usize>>, lines: &[Line]) -> String {
        let Some(last) = last.map(|last| &self.text[last.clone()]) else { return literal::aligned(lines) };
        let width = last.find(" = ").filter(|_| !last.contains('\n')).map_or(0, |at| last[..at].chars().count());
        let in_line = |line: &Line| match line {
            Line::Pair(name, value) if name.chars().count() <= width && !value.contains('\n') => {
                Some(format!("{name:width$} = {value}"))
            }
            _ => None,
        };
        let in_line: Option<Vec<_>> = lines.iter().map(in_line).collect();
        in_line.map_or_else(|| format!("\n{}", literal::aligned(lines)), |lines| lines.join("\n"))
    }
}
