//! Line prefixes of known formats, which give a time or a unit.

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use serde::Deserialize;

use super::Line;
use crate::analysis::text::{printable, regex, shortened};

const STAMP: &str =
    r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?";

/// Takes off a CI system's time stamp. True if GitLab marks the line as the rest of the one before.
pub(super) fn take_stamp(line: &mut Line<'_>) -> bool {
    // `gh run view --log` puts the job and the step first.
    let dated = regex!(&format!(r"^(?:[^\t]+\t[^\t]+\t)?\[?({STAMP})\]?(?: [0-9a-f]{{2}}[OE](?:(\+)| |$)|[ \t]|$)"));
    if let Some(found) = dated.captures(&line.text) {
        let (end, continues) = (found[0].len(), found.get(2).is_some());
        line.at = moment(&found[1]);
        line.cut(end);
        return continues;
    }
    if let Some(found) =
        regex!(r"^(?:[0-9]{2}:[0-9]{2}:[0-9]{2}(?:  ?|$)|\[[0-9]{2}:[0-9]{2}:[0-9]{2}\](?: |$))").find(&line.text)
    {
        line.cut(found.end());
    }
    false
}

/// Takes off Terragrunt's prefix, in its default and its key-value format.
pub(super) fn take_terragrunt(line: &mut Line<'_>) {
    let prefix = regex!(
        r"^\s*(?:(?:[0-9:.]{8,12} +)?STD(?:OUT|ERR) +(?:\[([^\]]*)\] )?[\w.-]+:(?: |$)|time=(\S+) level=(?i:stdout|stderr) (?:prefix=(.*?) )?(?:tf-path|binary)=\S+ msg=)"
    );
    if let Some(found) = prefix.captures(&line.text) {
        let end = found[0].len();
        line.unit = found.get(1).or(found.get(3)).and_then(|name| unit(name.as_str()));
        line.at = line.at.or_else(|| moment(found.get(2)?.as_str()));
        line.cut(end);
    }
}

/// Terraform's output in Terragrunt's JSON log format.
#[derive(Deserialize)]
pub(super) struct Record {
    #[serde(default)]
    time: String,
    pub level: String,
    #[serde(default, alias = "working-dir", alias = "workingDir")]
    prefix: String,
    pub msg: String,
}

impl Record {
    pub fn read(text: &str) -> Option<Self> {
        (text.starts_with('{') && regex!(r#""level": ?"(?i:stdout|stderr)""#).is_match(text))
            .then(|| serde_json::from_str(text).ok())?
    }

    pub fn unit(&self) -> Option<Box<str>> {
        unit(&self.prefix)
    }

    pub fn at(&self) -> Option<DateTime<Utc>> {
        moment(&self.time)
    }
}

pub(in crate::analysis::input) fn unit(name: &str) -> Option<Box<str>> {
    let name = name.trim_matches(['[', ']', ' ']).trim_start_matches("./");
    (!name.is_empty()).then(|| printable(&shortened(name, 200)).into())
}

/// A time without an offset is taken for UTC. Terragrunt writes the zone's name where the `T` belongs.
pub(in crate::analysis::input) fn moment(text: &str) -> Option<DateTime<Utc>> {
    let parts = regex!(
        r"^([0-9]{4})[-/]([0-9]{2})[-/]([0-9]{2})[A-Z ]+([0-9]{2}):([0-9]{2}):([0-9]{2})(?:[.,]([0-9]{1,9})[0-9]*)?(?:([+-])([0-9]{2}):?([0-9]{2}))?"
    )
    .captures(text)?;
    let number = |at: usize| parts.get(at).and_then(|digits| digits.as_str().parse::<u32>().ok()).unwrap_or(0);
    let nanoseconds = number(7) * 10_u32.pow(9 - parts.get(7).map_or(0, |digits| digits.len() as u32));
    let day = NaiveDate::from_ymd_opt(number(1) as i32, number(2), number(3))?;
    let local = day.and_hms_nano_opt(number(4), number(5), number(6), nanoseconds)?.and_utc();
    let offset = TimeDelta::minutes((number(9) * 60 + number(10)).into());
    Some(if parts.get(8).is_some_and(|sign| sign.as_str() == "-") { local + offset } else { local - offset })
}
