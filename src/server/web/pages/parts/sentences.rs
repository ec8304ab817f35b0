//! Text, counts and times, as methods that templates can call.

use askama::Template;

use super::html_safe;
use crate::analysis::finding::DAY;
use crate::analysis::text;
use crate::clock;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% for run in text.split('`') %}{% if loop.index % 2 == 0 %}<code>{{ run }}</code>{% else %}{{ run }}{% endif %}{% endfor %}"#
)]
pub struct Prose<'a> {
    text: &'a str,
}

pub trait Sentence {
    /// Renders one of our own sentences, with text between backticks as code.
    fn prose(&self) -> Prose<'_>;
    /// The same sentence without markup.
    fn plain(&self) -> String;
    fn initial(&self) -> String;
    /// A commit's id as Git shows it.
    fn abbreviated(&self) -> String;
}

impl Sentence for str {
    fn prose(&self) -> Prose<'_> {
        Prose { text: self }
    }

    fn plain(&self) -> String {
        self.replace('`', "")
    }

    fn initial(&self) -> String {
        self.chars().take(1).collect()
    }

    fn abbreviated(&self) -> String {
        self.chars().take(if self.bytes().all(|byte| byte.is_ascii_hexdigit()) { 7 } else { 24 }).collect()
    }
}

/// A time, sent in UTC. `app.js` converts those with a `style` to the reader's time zone.
#[derive(Template)]
#[template(ext = "html", source = r#"<time datetime="{{ instant }}" data-style="{{ style }}">{{ text }}</time>"#)]
pub struct Stamp {
    instant: String,
    style: &'static str,
    text: String,
}

html_safe!(Prose<'_>, Stamp);

fn stamp(at: i64, style: &'static str, text: String) -> Stamp {
    Stamp { instant: clock::moment(at).format("%FT%TZ").to_string(), style, text }
}

/// Seconds: since the epoch, or for `span` a length of time.
pub trait Time {
    fn ago(self) -> Stamp;
    fn date(self) -> Stamp;
    /// A date that someone typed, which is the same in every time zone.
    fn utc_date(self) -> Stamp;
    fn moment(self) -> Stamp;
    /// Short, for an axis.
    fn day(self) -> String;
    fn span(self) -> String;
    /// In two units, such as "1 day 12 hours".
    fn precise_span(self) -> String;
}

impl Time for i64 {
    fn ago(self) -> Stamp {
        match clock::now() - self {
            0..60 => stamp(self, "relative", "just now".into()),
            passed if (0..60 * DAY).contains(&passed) => stamp(self, "relative", format!("{} ago", passed.span())),
            _ => self.date(),
        }
    }

    fn date(self) -> Stamp {
        stamp(self, "date", clock::moment(self).format("%-d %b %Y").to_string())
    }

    fn utc_date(self) -> Stamp {
        Stamp { style: "utc", ..self.date() }
    }

    fn moment(self) -> Stamp {
        stamp(self, "moment", clock::moment(self).format("%-d %b %Y, %H:%M UTC").to_string())
    }

    fn day(self) -> String {
        clock::moment(self).format("%-d %b").to_string()
    }

    fn span(self) -> String {
        match self {
            ..60 => "under a minute".into(),
            60..3600 => text::counted(self / 60, "minute"),
            3600..DAY => text::counted(self / 3600, "hour"),
            _ => text::counted(self / DAY, "day"),
        }
    }

    fn precise_span(self) -> String {
        let (unit, smaller) = if self < DAY { (3600, 60) } else { (DAY, 3600) };
        if self < unit || self % unit < smaller {
            self.span()
        } else {
            format!("{} {}", self.span(), (self % unit).span())
        }
    }
}

pub trait Numeral {
    fn counted(self, noun: &str) -> String;
}

impl Numeral for i64 {
    fn counted(self, noun: &str) -> String {
        text::counted(self, noun)
    }
}

impl Numeral for usize {
    fn counted(self, noun: &str) -> String {
        text::counted(self, noun)
    }
}
