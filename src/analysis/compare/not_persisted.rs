//! The remote side drops, masks or overrides a value.

use crate::analysis::text::regex;

/// What an API returns in place of a secret.
pub fn is_mask(text: &str) -> bool {
    regex!(
        r"(?i)^(?:.{0,6}[*•●]{3,}.{0,6}|[*•●]+|[x#-]{4,}|\W{0,2}_*(?:redacted|hidden|masked|encrypted|sensitive|secret|filtered|obfuscated|not.shown)(?:.value)?_*\W{0,2})$"
    )
    .is_match(text)
}

/// A printed plan shows this where it keeps a value to itself.
pub fn is_withheld(text: &str) -> bool {
    text.starts_with("(sensitive value")
}

/// Two ids with no likeness may still name one thing, so nothing can be said.
pub fn are_unrelated_ids(a: &str, b: &str) -> bool {
    is_opaque(a) && is_opaque(b)
}

/// An id that the remote side makes up anew for every object.
pub fn is_generated_id(id: &str) -> bool {
    regex!(r"(?i)^(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z]+(?:-[a-z]+)*-[0-9a-f]{8,32})$").is_match(id)
        && id.contains(|c: char| c.is_ascii_digit())
}

pub fn is_opaque(text: &str) -> bool {
    let last = text.rsplit(['/', ':']).next().unwrap_or(text);
    let is_random = |word: &str| {
        let switches = word.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        word.len() >= 12 && switches.count() >= 4 && !word.contains(char::is_whitespace)
    };
    is_generated_id(last) || (is_random(last) && !last.contains('.') && !last.starts_with("redacted-"))
}
