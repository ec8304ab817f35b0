//! Takes off what terminals and CI systems put around Terraform's lines.

mod margin;
mod prefix;

use std::borrow::Cow;
use std::collections::HashMap;

use chrono::{DateTime, Utc};

pub(super) use self::prefix::{moment, unit};
use crate::analysis::text::regex;

/// Reading stops after this many lines, because even an empty line costs far more memory than its one byte.
pub const MAX_LINES: usize = 5_000_000;

/// One line as Terraform printed it, with the unit and time from its prefix.
pub(super) struct Line<'a> {
    pub text: Cow<'a, str>,
    /// The Terragrunt unit that printed it.
    pub unit: Option<Box<str>>,
    pub at: Option<DateTime<Utc>>,
}

impl Line<'_> {
    fn cut(&mut self, bytes: usize) {
        match &mut self.text {
            Cow::Borrowed(text) => *text = &text[bytes..],
            Cow::Owned(text) => text.replace_range(..bytes, ""),
        }
    }
}

/// The lines that Terraform printed, without colours, time stamps or Terragrunt's prefixes.
pub fn lines(log: &str) -> Vec<Cow<'_, str>> {
    transcript(log).into_iter().map(|line| line.text).collect()
}

pub(super) fn transcript(log: &str) -> Vec<Line<'_>> {
    let is_html = regex!(r"(?:resource|data) &(?:quot|#34);").is_match(log) && !log.contains("resource \"");
    // A no-break space in a value can be the difference, so replace them only if Terraform's own text has them too.
    let is_from_a_page =
        regex!(r"(?m)^ ?\u{a0}|(?:will|must|to add,|Plan:|Error:|Apply)\u{a0}|\u{a0}(?:will be|to add|complete|(?:Creat|Modify|Destroy)ing\.)").is_match(log);
    let mut writes = Writes::new(log);
    let (mut lines, mut echo) = (Vec::<Line<'_>>::new(), Echo::Outside);
    for raw in log.split_terminator(if log.trim_end().contains('\n') { '\n' } else { '\r' }) {
        if lines.len() > MAX_LINES {
            break;
        }
        let mut line = Line { text: raw.trim_end_matches(['\r', '\n']).into(), unit: None, at: None };
        if is_html {
            line.text = html_escape::decode_html_entities(&line.text).into_owned().into();
        }
        if is_from_a_page {
            replace(&mut line.text, regex!("\u{a0}"), " ");
        }
        line.text = plain(line.text);
        let continues = prefix::take_stamp(&mut line);
        if echo.covers(&line.text) {
            continue;
        } else if let Some(last) = lines.last_mut().filter(|_| continues) {
            last.text.to_mut().push_str(&line.text);
        } else if let Some(record) = prefix::Record::read(&line.text) {
            writes.add(&record, line.at, &mut lines);
        } else {
            prefix::take_terragrunt(&mut line);
            lines.push(line);
        }
    }
    margin::remove(&mut lines);
    lines
}

/// Without escape sequences.
fn plain(mut text: Cow<'_, str>) -> Cow<'_, str> {
    let escapes = regex!(
        r"\x1b\[8mha:[\w+/=]*|\x1b_bk;t=[0-9]+\x07|(?:\x1b|\\u001b|\\033|\^\[|␛|←|\u{fffd})\[[0-9;?]*[A-Za-z]|\u{feff}|\r"
    );
    replace(&mut text, escapes, "");
    // Pasted text may keep a colour code such as `[0m` without its escape character.
    if text.contains("[0m") && !text.contains("\\x1b[") {
        replace(&mut text, regex!(r"\[[0-9;]+m"), "");
    }
    text
}

fn replace(text: &mut Cow<'_, str>, pattern: &regex::Regex, with: &str) {
    if let Cow::Owned(changed) = pattern.replace_all(text, with) {
        *text = changed.into();
    }
}

/// Where GitHub Actions repeats a step's output: in debug lines, and among the inputs of a later step.
#[derive(Clone, Copy, PartialEq)]
enum Echo {
    Outside,
    Script,
    Inputs,
}

impl Echo {
    fn covers(&mut self, text: &str) -> bool {
        *self = match (*self, text) {
            _ if text.starts_with("##[group]Run ") => Self::Script,
            (_, "##[endgroup]") => Self::Outside,
            (Self::Script, "env:" | "with:") => Self::Inputs,
            (unchanged, _) => unchanged,
        };
        *self == Self::Inputs || ["::debug::", "##[debug]", "::set-output "].iter().any(|start| text.starts_with(start))
    }
}

/// Reassembles lines from Terragrunt's JSON records, each of which holds the text of one write.
struct Writes {
    /// False for releases that log one line per record, without the newline.
    keep_line_ends: bool,
    unfinished: HashMap<(Option<Box<str>>, String), usize>,
}

impl Writes {
    fn new(log: &str) -> Self {
        Self { keep_line_ends: regex!(r#""msg": ?"(?:[^"\\\n]|\\.)*\\n""#).is_match(log), unfinished: HashMap::new() }
    }

    fn add(&mut self, record: &prefix::Record, at: Option<DateTime<Utc>>, lines: &mut Vec<Line<'_>>) {
        let (unit, at) = (record.unit(), at.or(record.at()));
        let source = (unit.clone(), record.level.clone());
        let mut unfinished = self.unfinished.remove(&source);
        for piece in record.msg.split_inclusive('\n').take(MAX_LINES + 1) {
            let place = unfinished.take().unwrap_or_else(|| {
                lines.push(Line { text: "".into(), unit: unit.clone(), at });
                lines.len() - 1
            });
            lines[place].text.to_mut().push_str(&plain(piece.trim_end_matches('\n').into()));
            if self.keep_line_ends && !piece.ends_with('\n') {
                self.unfinished.insert(source.clone(), place);
            }
        }
        self.unfinished.extend(unfinished.map(|place| (source, place)));
    }
}

/// The objects of a `-json` stream, among whatever else the log holds.
pub fn stream<'a>(lines: &'a [Cow<'a, str>]) -> impl Iterator<Item = serde_json::Value> {
    lines.iter().filter_map(|line| event(line))
}

pub fn event(line: &str) -> Option<serde_json::Value> {
    (line.trim_start().starts_with('{') && line.contains("\"@level\"")).then(|| serde_json::from_str(line).ok())?
}
