//! Replaces the words in values with placeholders, and keeps their punctuation, case, order and equality.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;

use crate::analysis::plan::value::json_document;
use crate::analysis::plan::{Path, Step};
use crate::analysis::text::{capitalised, regex, shortened};
use crate::analysis::{compare, redact};

const MAX_CHARACTERS: usize = 600;
/// Larger numbers may be accounts or ids.
const MAX_PLAIN_DIGITS: usize = 4;

#[derive(Default)]
pub struct Anonymizer {
    words: HashMap<String, usize>,
}

impl Anonymizer {
    /// Attribute names are the provider's. The keys of a map are the user's.
    pub fn path(&mut self, path: &Path) -> Path {
        let step = |(at, step): (usize, &Step)| match step {
            // Unless an index comes before it, a plain name may be a map's key too.
            Step::Key(key) if path.is_map_key(at) || (at > 0 && matches!(path.0[at - 1], Step::Key(_))) => {
                Step::Key(self.text(key))
            }
            _ => step.clone(),
        };
        Path(path.0.iter().enumerate().map(step).collect())
    }

    pub fn pair(&mut self, remote: &Value, wanted: &Value) -> (Value, Value) {
        let (remote, wanted) = narrowed(remote, wanted);
        (self.value(&remote, false), self.value(&wanted, false))
    }

    fn value(&mut self, value: &Value, is_block: bool) -> Value {
        match value {
            Value::String(text) if compare::is_unknown(value) => text.as_str().into(),
            Value::String(text) if compare::is_mask(text) => "********".into(),
            Value::String(text) => shortened(&self.text(text), MAX_CHARACTERS).into(),
            Value::Number(number) if number.as_str().len() > MAX_PLAIN_DIGITS => {
                (10_000 + self.number(number.as_str())).into()
            }
            Value::Array(items) => items.iter().map(|item| self.value(item, true)).collect(),
            Value::Object(fields) => {
                // An item of a list is a map, not a block, if one of its keys cannot be an attribute's name.
                let is_block = is_block && fields.keys().all(|key| regex!("^[a-z][a-z0-9_]*$").is_match(key));
                (fields.iter())
                    .map(|(key, field)| (if is_block { key.clone() } else { self.text(key) }, self.value(field, false)))
                    .collect()
            }
            _ => value.clone(),
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        if let Some(decoded) = compare::base64_text(text) {
            return BASE64.encode(self.text(&decoded));
        }
        let mut plain = text.to_owned();
        for secret in redact::fingerprints_in(text).collect::<Vec<_>>().into_iter().rev() {
            let stand_in = format!("secret{}", self.number(&text[secret.clone()]));
            plain.replace_range(secret, &stand_in);
        }
        // Keep escapes and times, which show how the values differ. Treat an IPv4 address as one word.
        let token = regex!(
            r"(?x)(?<kept> \\[nrt] | \\u00[0-7][0-9a-fA-F] | %[0-7][0-9A-F] | &(?:amp|lt|gt|quot|apos|\#\d{1,3});
                | (?:T|\b)\d\d:\d\d:\d\d(?:\.0+)?(?:Z|[+-]\d\d(?::\d\d)?)? )
            | \d+(?:\.\d+){3} | [\p{L}\p{N}\p{M}\p{So}]+"
        );
        let word = |found: &regex::Captures<'_>| match found.name("kept") {
            Some(kept) => kept.as_str().into(),
            None => self.word(&found[0]),
        };
        token.replace_all(&plain, word).into()
    }

    fn word(&mut self, word: &str) -> String {
        let says_nothing = regex!(
            r"(?i)^(?:true|false|null|none|default|enabled|disabled|arn|https?|secret\d+|(?:\d{1,4}(?:ms|[smhdw]|[kmgt]i?b?))+|\d{1,4})$"
        );
        if says_nothing.is_match(word) {
            return word.into();
        }
        let number = self.number(&word.to_lowercase());
        let stand_in = format!("word{number}");
        match word {
            _ if regex!(r"^\d+(?:\.\d+){3}$").is_match(word) => format!("192.0.2.{number}"),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => (10_000 + number).to_string(),
            _ if word == word.to_lowercase() => stand_in,
            _ if word == word.to_uppercase() => stand_in.to_uppercase(),
            _ if word == capitalised(&word.to_lowercase()) => capitalised(&stand_in),
            _ => format!("woRd{number}"),
        }
    }

    fn number(&mut self, word: &str) -> usize {
        let next = self.words.len() + 1;
        *self.words.entry(word.into()).or_insert(next)
    }
}

/// Cuts two long values down to the first place where they differ.
fn narrowed(remote: &Value, wanted: &Value) -> (Value, Value) {
    let is_long = [remote, wanted].iter().any(|value| value.to_string().len() > MAX_CHARACTERS);
    let has_parts = !remote.is_string() || remote.as_str().and_then(json_document).is_some();
    let leaf = (is_long && has_parts).then(|| compare::leaves(remote, wanted).into_iter().next()).flatten();
    match leaf.map_or((remote.clone(), wanted.clone()), |leaf| (leaf.remote, leaf.wanted)) {
        (Value::String(a), Value::String(b)) if is_long => {
            let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
            let tail = |text: &str| text.chars().skip(same.saturating_sub(MAX_CHARACTERS / 8)).collect::<String>();
            (tail(&a).into(), tail(&b).into())
        }
        pair => pair,
    }
}
