//! Finds copies of a plan's secrets in its other values.
//!
//! A plan can hold megabytes of secrets, so this indexes their first and last bytes instead of building an automaton
//! over all their bytes.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use foldhash::{HashMap, HashSet};

use crate::analysis::plan::scan;

/// Shorter secrets would match all over a plan by chance.
pub const SHORTEST: usize = 6;
/// The lines of a long secret, such as a key, count as copies from this length.
const SHORTEST_LINE: usize = 32;
/// Past this many names of short secrets, walking a value again is faster than searching it for each.
const MAX_SHORT_NAMES: usize = 32;
const FILTER_BITS: u32 = 20;

/// A secret, and the name of its attribute.
#[derive(PartialEq, Eq, Hash)]
pub struct Secret {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub struct Copies {
    /// Every spelling that is looked for, in ASCII lower case.
    spellings: HashSet<Vec<u8>>,
    /// By their first bytes: their lengths, longest first, and their last bytes.
    beginnings: HashMap<u64, Vec<(usize, u64)>>,
    /// A bit filter over `beginnings`, which rejects nearly every position cheaply.
    filter: Vec<u64>,
    /// Secrets too short to search for. They are still replaced in attributes with the same name.
    short: HashSet<(String, String)>,
    short_names: HashSet<String>,
}

impl Copies {
    pub fn of(secrets: HashSet<Secret>) -> Self {
        let mut copies = Self { filter: vec![0; 1 << (FILTER_BITS - 6)], ..Self::default() };
        copies.spellings.reserve(2 * secrets.len());
        copies.beginnings.reserve(2 * secrets.len());
        for Secret { name, text } in secrets {
            if text.trim().chars().count() < SHORTEST {
                copies.short_names.insert(name.clone());
                copies.short.insert((name, text));
            } else {
                spellings(&text).into_iter().for_each(|spelling| copies.add(spelling));
            }
        }
        for ends in copies.beginnings.values_mut() {
            ends.sort_unstable_by(|a, b| b.cmp(a));
            ends.dedup();
        }
        copies
    }

    fn add(&mut self, spelling: String) {
        let mut bytes = spelling.into_bytes();
        if bytes.len() >= SHORTEST {
            bytes.make_ascii_lowercase();
            let (first, last) = (edge(&bytes[..SHORTEST]), edge(&bytes[bytes.len() - SHORTEST..]));
            self.beginnings.entry(first).or_default().push((bytes.len(), last));
            self.filter[slot(first) / 64] |= 1 << (slot(first) % 64);
            self.spellings.insert(bytes);
        }
    }

    pub fn spellings(&self) -> impl Iterator<Item = &[u8]> {
        self.spellings.iter().map(Vec::as_slice)
    }

    pub fn is_short_secret(&self, name: &str, text: &str) -> bool {
        !self.short.is_empty() && text.len() < 4 * SHORTEST && self.short.contains(&(name.into(), text.into()))
    }

    /// Whether a text contains a copy of a secret, or the attribute name of a short secret.
    pub fn may_be_in(&self, text: &str) -> bool {
        let mut found = Vec::new();
        self.find(text, &mut found);
        !found.is_empty()
            || self.short_names.len() > MAX_SHORT_NAMES
            || self.short_names.iter().any(|name| text.contains(name))
    }

    pub fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        let bytes = text.as_bytes();
        if self.spellings.is_empty() {
            return;
        }
        let mut first = 0;
        for (at, byte) in bytes.iter().enumerate() {
            first = roll(first, *byte);
            if at + 1 < SHORTEST || self.filter[slot(first) / 64] & (1 << (slot(first) % 64)) == 0 {
                continue;
            }
            let start = at + 1 - SHORTEST;
            let covered = found.last().filter(|last| last.start <= start).map_or(0, |last| last.end);
            let is_copy = |&&(length, last): &&(usize, u64)| {
                bytes.get(start..start + length).is_some_and(|window| {
                    edge(&window[length - SHORTEST..]) == last && self.spellings.contains(&window.to_ascii_lowercase())
                })
            };
            let candidates = self.beginnings.get(&first).into_iter().flatten();
            let longest = candidates.take_while(|(length, _)| start + length > covered).find(is_copy);
            found.extend(longest.map(|(length, _)| start..start + length));
        }
    }
}

/// Folds letter case, which also merges some punctuation. Matches are verified afterwards.
fn roll(edge: u64, byte: u8) -> u64 {
    (edge << 8 | u64::from(byte | 0x20)) & ((1 << (8 * SHORTEST)) - 1)
}

fn edge(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |edge, byte| roll(edge, *byte))
}

fn slot(edge: u64) -> usize {
    (edge.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}

/// The ways in which a provider or a template may have written the secret again.
fn spellings(secret: &str) -> Vec<String> {
    let trimmed = secret.trim();
    let mut all = vec![trimmed.to_owned(), STANDARD_NO_PAD.encode(secret)];
    if trimmed.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return all;
    }
    let inside_quotes = |text: &str| {
        let quoted = scan::quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let escaped = inside_quotes(trimmed);
    let as_go_escapes = escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let in_url = url::form_urlencoded::byte_serialize(trimmed.as_bytes()).collect::<String>();
    let in_markup = html_escape::encode_text(trimmed);
    all.extend([
        STANDARD_NO_PAD.encode(trimmed),
        trimmed.to_lowercase(),
        trimmed.to_uppercase(),
        trimmed.split_whitespace().collect::<Vec<_>>().join(" "),
        trimmed.replace('\'', "''"),
        trimmed.replace('\'', "'\\''"),
        inside_quotes(&escaped),
        escaped.replace('/', "\\/"),
        escaped,
        as_go_escapes,
        in_url.replace('+', "%20").replace('*', "%2A").replace("%7E", "~"),
        in_url.replace('+', "%20"),
        in_url,
        in_markup.replace('"', "&quot;").replace('\'', "&apos;"),
        in_markup.replace('"', "&#34;").replace('\'', "&#39;"),
        in_markup.into_owned(),
    ]);
    if trimmed.contains('\n') && !trimmed.contains("CERTIFICATE-----") {
        let is_material = |line: &&str| line.len() >= SHORTEST_LINE && !line.contains(' ');
        all.extend(trimmed.lines().map(str::trim).filter(is_material).map(String::from));
    }
    all.sort_unstable();
    all.dedup();
    all
}
