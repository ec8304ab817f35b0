//! Pairs up the brackets of a piece that begins or ends in the middle of a value.

use crate::analysis::text::regex;

/// Stands for an attribute whose name the paste does not give.
const UNNAMED_ATTRIBUTE: &str = "ATTRIBUTE";

/// An entry with several lines is a heredoc, so only the brackets on its first line count.
pub fn balanced(lines: Vec<String>) -> Vec<String> {
    let (mut balanced, mut open) = (Vec::new(), Vec::new());
    for line in lines {
        let first = line.lines().next().unwrap_or_default();
        let text = first.trim_start().trim_start_matches(['+', '-', '~', '!']).trim_start();
        let is_field = regex!(r#"^(?:"(?:[^"\\]|\\.)*"|[\w./:@$*-]+) *(?:=|(?:"[^"]*" *)?\{)"#).is_match(text);
        if let Some(closing) = text.chars().next().filter(|first| "}])".contains(*first)) {
            // Without its opening, it closes something that the paste left out.
            let Some(depth) = open.iter().rposition(|expected| *expected == closing) else { continue };
            balanced.extend(open.drain(depth..).skip(1).rev().map(String::from));
        } else if is_field && open.last() == Some(&']') {
            balanced.extend(open.pop().map(String::from));
        } else if !is_field && !text.starts_with('#') && open.is_empty() {
            balanced.push(format!("~ {UNNAMED_ATTRIBUTE} = ["));
            open.push(']');
        }
        let opening = regex!(r"^[^#]*?([\[{(])\s*(?:#.*)?$");
        let unquoted = regex!(r#""(?:[^"\\]|\\.)*"?"#).replace_all(text, "\"\"");
        open.extend(opening.captures(&unquoted).map(|found| match &found[1] {
            "[" => ']',
            "{" => '}',
            _ => ')',
        }));
        balanced.push(line);
    }
    balanced.extend(open.into_iter().rev().map(String::from));
    balanced
}
