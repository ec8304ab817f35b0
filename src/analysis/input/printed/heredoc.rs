//! Strings of several lines. Their content can imitate any other line, so only columns are trusted.

use std::borrow::Cow;

pub struct Heredoc<'a> {
    pub before: String,
    pub after: String,
    /// The lines it takes, with the closing one.
    pub length: usize,
    /// What follows `EOT`.
    pub rest: &'a str,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Reads the lines after `<<-EOT`, for an attribute whose name begins at `column`.
pub fn read<'a>(lines: &'a [Cow<'a, str>], column: usize, is_changed: bool) -> Option<Heredoc<'a>> {
    let (end, rest) = lines.iter().enumerate().find_map(|(at, line)| {
        let rest = line.trim().strip_prefix("EOT").filter(|_| indent(line) < column + 4)?;
        (rest.is_empty() || rest.starts_with([',', ' '])).then_some((at, rest))
    })?;
    let margin = indent(&lines[end]) + 4;
    let (mut before, mut after) = (Vec::new(), Vec::new());
    // Terraform puts no space after `EOT`, so one there shows that a terminal padded every line.
    let is_padded = lines[end].ends_with([' ', '\t']);
    for line in &lines[..end] {
        let (sign, text) = split(if is_padded { line.trim_end() } else { line }, margin, is_changed);
        if sign != Some('+') {
            before.push(text.clone());
        }
        if sign != Some('-') {
            after.push(text);
        }
    }
    Some(Heredoc { before: before.join("\n"), after: after.join("\n"), length: end + 1, rest })
}

/// A line's sign, and its text.
fn split(line: &str, margin: usize, is_changed: bool) -> (Option<char>, Cow<'_, str>) {
    let start = indent(line);
    let Some(sign) = line[start..].chars().next().filter(|c| start < margin && "+-~!".contains(*c)) else {
        return (None, line[start.min(margin)..].into());
    };
    let signed = &line[start + 1..];
    let text_column = start + 1 + indent(signed);
    let is_diff = is_changed && matches!(sign, '+' | '-');
    if start == 0 && text_column >= margin + 2 && !is_diff {
        // Atlantis moves signs to column 0, and mistakes a dash in the content for a sign.
        let sign = if sign == '!' { '~' } else { sign };
        (None, format!("{}{sign} {}", &line[margin + 2..text_column], &line[text_column..]).into())
    } else if start + 2 == margin || (is_diff && text_column >= margin) {
        (Some(sign), line[text_column.min(margin)..].into())
    } else if is_diff && (signed.is_empty() || signed.starts_with(' ')) {
        // The paste lost its indentation.
        (Some(sign), signed.trim_start().into())
    } else {
        (None, line[start..].into())
    }
}
