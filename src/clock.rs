//! Times are whole seconds since the Unix epoch, except in input and output.

use chrono::{DateTime, Utc};

/// Holds the name of the parameter.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a time. Write it as 2026-03-02T04:00:11Z.")]
pub struct NotATime(&'static str);

pub fn now() -> i64 {
    Utc::now().timestamp()
}

pub fn moment(seconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default()
}

/// Reads RFC 3339, or a date, which stands for its start in UTC.
pub fn parse(name: &'static str, text: &str) -> Result<i64, NotATime> {
    // An unencoded `+` in a URL arrives as a space.
    let zoned = crate::analysis::text::regex!(r" (\d\d:\d\d)$").replace(text.trim(), "+$1");
    crate::analysis::text::instant(&zoned).ok_or(NotATime(name))
}
