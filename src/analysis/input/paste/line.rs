//! What one pasted line is.

use crate::analysis::input::printed::Marker;
use crate::analysis::text::regex;

pub enum Line {
    /// `# ADDRESS will be…`, as Terraform writes it.
    Header(String),
    Opening(Opening),
    /// A line within a block. Its sign, if it has one, is followed by a blank.
    Inner(String),
    /// A blank line, or the dots that stand for lines left out.
    Gap,
    /// The start of a patch of the configuration, whose signs are not Terraform's.
    Patch,
    Prose,
}

/// `SYMBOL resource "TYPE" "NAME" {`
pub struct Opening {
    pub symbol: String,
    pub address: String,
}

impl Line {
    pub fn of(line: &str) -> Self {
        let text = line.trim();
        let opening = regex!(r#"^(?:[-+!~] +)??(-/\+|\+/-|<=|[-+!~]?) *(resource|data) +"([^"]+)" +"([^"]*)" *\{"#);
        if let Some(header) = header(text) {
            Self::Header(header)
        } else if let Some(found) = opening.captures(text) {
            let mode = if &found[2] == "data" { "data." } else { "" };
            let address = format!("{mode}{}.{}", name(&found[3]), name(&found[4]));
            Self::Opening(Opening { symbol: found[1].into(), address })
        } else if regex!(r"^[-+~#/ (\[<]*(?:\.{2,}|…|snip|truncated)?[-. )\]>]*$").is_match(text) && !is_closing(text)
        {
            Self::Gap
        } else if regex!(r"^(?:@@ -\d|diff --git |\+\+\+ )").is_match(text) {
            Self::Patch
        } else {
            inner(line).map_or(Self::Prose, Self::Inner)
        }
    }
}

fn is_closing(text: &str) -> bool {
    regex!(r"^[-+~ ]*[\[\])]$").is_match(text)
}

/// People put placeholders such as `<name>` in an address.
fn name(text: &str) -> String {
    let name = regex!(r"[^\w-]").replace_all(text, "_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        name.into()
    } else {
        format!("_{name}")
    }
}

fn header(text: &str) -> Option<String> {
    let header = regex!(
        r#"^(?:[-+!~@#*]+ *)*((?:[^\s\[]|\[[^\]]*\])+\.(?:[^\s\[]|\[[^\]]*\])+)((?: \(deposed object \w+\))? +(?:will|must|is|has) .*?)[ @*]*$"#
    );
    let found = header.captures(text)?;
    let part = |found: &regex::Captures<'_>| match &found[0] {
        key if regex!(r#"^\[(?:\d+|".*")\]$"#).is_match(key) => key.to_owned(),
        key if key.starts_with('[') => format!("[\"{}\"]", name(&key[1..key.len() - 1])),
        other => name(other),
    };
    let header = format!("# {}{}", regex!(r"\[[^\]]*\]|[^.\[]+").replace_all(&found[1], part), &found[2]);
    matches!(Marker::of(&header), Some(Marker::Block(_))).then_some(header)
}

fn inner(line: &str) -> Option<String> {
    // A comment's diff marker may stand before Terraform's own sign.
    let parts = regex!(r"^(\s*(?:[-+!]\s+)??)(?:([-+~!])(?:\s+|\b))?([^-+~!\s].*)$").captures(line)?;
    let (sign, rest) = (parts.get(2).map_or("", |sign| sign.as_str()), &parts[3]);
    let field =
        regex!(r#"^(?:"(?:[^"\\]|\\.)*"|[\w./:@$*-]+) *(?:=(?: |$|["\[{\d])|(?:"[^"]*" *)?\{(?:\}| *#.*)?\s*$)"#);
    let item = regex!(
        r#"^(?:[\[\]{})]|# ?\(|"(?:[^"\\]|\\.)*",?(?: *$| ->| #)|(?:-?[\d.]+|true|false|null)(?:,| ->)|\((?:known after|sensitive)|<<|jsonencode\()"#
    );
    let is_note = rest.starts_with('#') && regex!(r"sensitive|unchanged|display|Warning").is_match(rest);
    let margin = " ".repeat((line.len() - rest.len()).saturating_sub(sign.len() * 2));
    let gap = if sign.is_empty() { "" } else { " " };
    (field.is_match(rest) || item.is_match(rest) || is_note).then(|| format!("{margin}{sign}{gap}{rest}"))
}
