//! Finds the tokens of JSON that is already known to be valid, with their places.
//!
//! serde gives values but not their spans. Redaction needs spans, to leave every other byte of a
//! document as it was: how a document is spelled is evidence.

use std::borrow::Cow;
use std::ops::Range;

/// The deepest nesting of a value that is accepted.
pub const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    OpenObject,
    OpenArray,
    Close,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

pub struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
}

pub struct Tokens<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { bytes: json.as_bytes(), at: 0 }
    }

    /// Passes over the value that `first` begins, and returns its whole span.
    pub fn finish(&mut self, first: &Token) -> Range<usize> {
        let mut depth = usize::from(matches!(first.kind, Kind::OpenObject | Kind::OpenArray));
        while depth > 0 {
            match self.next().map(|token| token.kind) {
                Some(Kind::OpenObject | Kind::OpenArray) => depth += 1,
                Some(Kind::Close) | None => depth -= 1,
                _ => {}
            }
        }
        first.span.start..self.at
    }

    /// The next key or item of a container, until it closes.
    pub fn next_inside(&mut self, container: &Token) -> Option<Token> {
        let is_container = matches!(container.kind, Kind::OpenObject | Kind::OpenArray);
        is_container.then(|| self.next().filter(|token| token.kind != Kind::Close))?
    }

    pub fn position(&self) -> usize {
        self.at
    }

    fn pass_string(&mut self) {
        // Most strings end before a vectorised search would pay for its call.
        let start = &self.bytes[self.at..self.bytes.len().min(self.at + 32)];
        if let Some(end) = start.iter().position(|byte| matches!(byte, b'"' | b'\\')).filter(|end| start[*end] == b'"')
        {
            self.at += end + 1;
            return;
        }
        while let Some(found) = self.bytes.get(self.at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            self.at += found + 1;
            if self.bytes[self.at - 1] == b'"' {
                return;
            }
            self.at += 1;
        }
        self.at = self.bytes.len();
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    #[inline]
    fn next(&mut self) -> Option<Token> {
        while matches!(self.bytes.get(self.at)?, b',' | b':' | b' ' | b'\n' | b'\r' | b'\t') {
            self.at += 1;
        }
        let start = self.at;
        self.at += 1;
        let kind = match self.bytes[start] {
            b'{' => Kind::OpenObject,
            b'[' => Kind::OpenArray,
            b'}' | b']' => Kind::Close,
            b'"' => {
                self.pass_string();
                Kind::String
            }
            _ => {
                while self.bytes.get(self.at).is_some_and(|byte| !matches!(byte, b',' | b'}' | b']' | ..=b' ')) {
                    self.at += 1;
                }
                Kind::Literal
            }
        };
        Some(Token { kind, span: start..self.at })
    }
}

/// The text of a string token.
pub fn unquote(token: &str) -> Cow<'_, str> {
    let inner = token.get(1..token.len().saturating_sub(1)).unwrap_or_default();
    let is_escaped = inner.bytes().fold(false, |found, byte| found | (byte == b'\\'));
    if is_escaped { serde_json::from_str(token).map_or(inner.into(), Cow::Owned) } else { inner.into() }
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn is_too_deep(json: &str) -> bool {
    let count = |chunk: &[u8]| chunk.iter().fold(0_u8, |count, byte| count + u8::from(byte | 0x20 == b'{'));
    // Counting `[` and `{` in chunks that fit a byte is what the compiler vectorises.
    if json.as_bytes().chunks(128).map(count).map(usize::from).sum::<usize>() <= MAX_DEPTH {
        return false;
    }
    let mut depth = 0_usize;
    Tokens::new(json).any(|token| {
        match token.kind {
            Kind::OpenObject | Kind::OpenArray => depth += 1,
            Kind::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

/// The same JSON without blanks between its tokens.
pub fn minified(json: &str) -> String {
    let (mut compact, mut end) = (String::with_capacity(json.len()), 0);
    for Token { span, .. } in Tokens::new(json) {
        compact.push_str(json[end..span.start].trim());
        compact.push_str(&json[span.clone()]);
        end = span.end;
    }
    compact
}
