//! Checks JSON's syntax and depth without building anything.
//!
//! Most of a plan is only passed over, which this does twice as fast as serde_json. Each function takes the offset of
//! a token, and returns the offset after it.

use super::scan::{self, MAX_DEPTH};

#[derive(Debug, PartialEq)]
pub enum Error {
    /// The bytes are valid so far, but end too early.
    Incomplete,
    /// With the offset of the byte that does not belong.
    Unexpected(usize),
    TooDeep,
}

pub type Result<T> = std::result::Result<T, Error>;

fn byte(json: &[u8], at: usize) -> Result<u8> {
    json.get(at).copied().ok_or(Error::Incomplete)
}

/// The first byte from `at` on that is not blank, and its offset.
#[inline]
pub fn peek(json: &[u8], mut at: usize) -> Result<(u8, usize)> {
    loop {
        match byte(json, at)? {
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            found => return Ok((found, at)),
        }
    }
}

/// Passes over blanks and then `wanted`.
#[inline]
pub fn expect(json: &[u8], at: usize, wanted: u8) -> Result<usize> {
    if json.get(at) == Some(&wanted) {
        return Ok(at + 1);
    }
    let (found, at) = peek(json, at)?;
    if found == wanted { Ok(at + 1) } else { Err(Error::Unexpected(at)) }
}

/// A value inside `depth` others.
#[inline]
pub fn value(json: &[u8], at: usize, depth: usize) -> Result<usize> {
    let (first, at) = peek(json, at)?;
    match first {
        b'"' => string(json, at),
        b'{' | b'[' => container(json, at, depth),
        b't' => word(json, at, b"true"),
        b'f' => word(json, at, b"false"),
        b'n' => word(json, at, b"null"),
        _ => number(json, at),
    }
}

fn container(json: &[u8], start: usize, depth: usize) -> Result<usize> {
    if depth >= MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    let close = if json[start] == b'{' { b'}' } else { b']' };
    let (mut next, mut at) = peek(json, start + 1)?;
    while next != close {
        if close == b'}' {
            at = expect(json, string(json, at)?, b':')?;
        }
        (next, at) = peek(json, value(json, at, depth + 1)?)?;
        match next {
            b',' => at += 1,
            _ if next == close => {}
            _ => return Err(Error::Unexpected(at)),
        }
    }
    Ok(at + 1)
}

#[inline(always)]
pub fn string(json: &[u8], at: usize) -> Result<usize> {
    let mut at = expect(json, at, b'"')?;
    loop {
        at = scan::plain_text_end(json, at);
        match byte(json, at)? {
            b'"' => return Ok(at + 1),
            b'\\' => at = escape(json, at + 1)?,
            _ => return Err(Error::Unexpected(at)),
        }
    }
}

/// What follows a backslash.
fn escape(json: &[u8], at: usize) -> Result<usize> {
    match byte(json, at)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(at + 1),
        b'u' => (0..4).try_fold(at + 1, |at, _| one(json, at, |byte| byte.is_ascii_hexdigit())),
        _ => Err(Error::Unexpected(at)),
    }
}

fn one(json: &[u8], at: usize, is_allowed: impl Fn(u8) -> bool) -> Result<usize> {
    if is_allowed(byte(json, at)?) { Ok(at + 1) } else { Err(Error::Unexpected(at)) }
}

#[inline]
fn word(json: &[u8], at: usize, word: &[u8]) -> Result<usize> {
    if json[at..].starts_with(word) {
        return Ok(at + word.len());
    }
    word.iter().try_fold(at, |at, letter| one(json, at, |byte| byte == *letter))
}

/// A number is incomplete until a byte follows it.
fn number(json: &[u8], mut at: usize) -> Result<usize> {
    let digits = |at| {
        let mut at = one(json, at, |byte| byte.is_ascii_digit())?;
        while byte(json, at)?.is_ascii_digit() {
            at += 1;
        }
        Ok(at)
    };
    at += usize::from(byte(json, at)? == b'-');
    at = if byte(json, at)? == b'0' { at + 1 } else { digits(at)? };
    if byte(json, at)? == b'.' {
        at = digits(at + 1)?;
    }
    if matches!(byte(json, at)?, b'e' | b'E') {
        at = digits(at + 1 + usize::from(matches!(byte(json, at + 1)?, b'+' | b'-')))?;
    }
    Ok(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde::de::IgnoredAny;

    use super::*;

    const SAMPLE: &str =
        r#"{"a":[-0.5e+10,0,12E3,true,false,null,[],{}], "long enough \" é":"\u00e9\\\n\/" ,"":[{"b":1}]}"#;

    fn is_valid(json: &[u8]) -> bool {
        value(json, 0, 0).is_ok_and(|end| peek(json, end).is_err())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_accepts_exactly_what_serde_accepts(
            edits in prop::collection::vec((0..SAMPLE.len(), 0..3_usize, r#"[-+.,:0-2eEux"\\{}\[\] \n\x00\x1f\x7f]{0,2}"#), 0..3),
        ) {
            let mut json = SAMPLE.as_bytes().to_vec();
            for (at, removed, added) in edits {
                json.splice(at.min(json.len())..(at + removed).min(json.len()), added.bytes());
            }
            json.push(b' ');
            prop_assert_eq!(is_valid(&json), serde_json::from_slice::<IgnoredAny>(&json).is_ok());
        }
    }

    #[test]
    fn every_beginning_of_a_value_is_incomplete() {
        assert!(is_valid(SAMPLE.as_bytes()));
        for length in 0..SAMPLE.len() {
            assert_eq!(value(&SAMPLE.as_bytes()[..length], 0, 0), Err(Error::Incomplete), "{length}");
        }
    }

    #[test]
    fn depth_is_limited() {
        let nested = |depth| value(["[".repeat(depth), "]".repeat(depth)].concat().as_bytes(), 0, 0);
        assert_eq!([nested(MAX_DEPTH), nested(MAX_DEPTH + 1)], [Ok(2 * MAX_DEPTH), Err(Error::TooDeep)]);
    }
}
