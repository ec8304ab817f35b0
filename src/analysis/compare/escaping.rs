//! One side is an escaped or encoded form of the other.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::analysis::input;
use crate::analysis::text::regex;

/// The most that gzip inside base64 may unpack to.
const MAX_UNPACKED: usize = 4 << 20;

/// What the text would be with one kind of escaping undone, once or twice.
pub fn decodings(text: &str) -> Vec<String> {
    let decoders: [fn(&str) -> Option<String>; 6] = [backslashes, entities, percents, form, doubled, base64_text];
    let mut found = Vec::new();
    for decode in decoders {
        if let Some(once) = decode(text).filter(|once| once != text) {
            let twice = decode(&once).filter(|twice| *twice != once);
            found.extend([once].into_iter().chain(twice));
        }
    }
    found
}

fn backslashes(text: &str) -> Option<String> {
    text.contains('\\').then_some(())?;
    let escape = regex!(r"(?:\\u[0-9a-fA-F]{4})+|\\x([0-9a-fA-F]{2})|\\([0-3][0-7]{2})|\\([nrt])|\\([[:punct:] ])");
    let byte = |digits: &str, radix| u8::from_str_radix(digits, radix).map(char::from).unwrap_or_default().to_string();
    let decoded = escape.replace_all(text, |found: &regex::Captures<'_>| {
        match [1, 2, 3, 4].map(|group| found.get(group).map(|part| part.as_str())) {
            [Some(hex), ..] => byte(hex, 16),
            [_, Some(octal), ..] => byte(octal, 8),
            [.., Some(literal)] => literal.to_owned(),
            _ => serde_json::from_str(&format!("\"{}\"", &found[0])).unwrap_or_else(|_| found[0].to_owned()),
        }
    });
    Some(decoded.into_owned())
}

pub fn entities(text: &str) -> Option<String> {
    text.contains('&').then(|| html_escape::decode_html_entities(text).into_owned())
}

fn percents(text: &str) -> Option<String> {
    text.contains('%').then_some(())?;
    percent_encoding::percent_decode_str(text).decode_utf8().ok().map(String::from)
}

fn form(text: &str) -> Option<String> {
    (text.contains('+') && !text.contains(' ')).then_some(())?;
    let spaced = text.replace('+', " ");
    percents(&spaced).or(Some(spaced))
}

/// SQL escapes `'` by doubling it, and Terraform's templates write `$${` and `%%{`.
fn doubled(text: &str) -> Option<String> {
    let markers = regex!(r"'(')|\$(\$\{)|%(%\{)");
    markers.is_match(text).then(|| markers.replace_all(text, "$1$2$3").into_owned())
}

pub fn base64_bytes(text: &str) -> Option<Vec<u8>> {
    let solid = text.replace(['\n', '\r'], "");
    let digits = solid.trim_end_matches('=');
    STANDARD_NO_PAD.decode(digits).or_else(|_| URL_SAFE_NO_PAD.decode(digits)).ok()
}

/// The text that `text` holds in base64, gzipped or not.
pub fn base64_text(text: &str) -> Option<String> {
    let decoded = String::from_utf8(input::unpack(&base64_bytes(text)?, MAX_UNPACKED).ok()?.into_owned()).ok()?;
    (!decoded.is_empty() && !decoded.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(decoded)
}
