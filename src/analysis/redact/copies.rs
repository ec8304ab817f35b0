//! Finds copies of a plan's secrets in its other values.
//!
//! A plan can hold megabytes of secrets, so this indexes their first and last bytes instead of building an automaton
//! over all their bytes.

use std::cmp::Reverse;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use foldhash::HashSet;
use rayon::prelude::*;

use crate::analysis::plan::scan;

/// Shorter secrets would match all over a plan by chance.
pub const SHORTEST: usize = 6;
/// The lines of a long secret, such as a key, count as copies from this length.
const SHORTEST_LINE: usize = 32;
/// Past this many names of short secrets, walking a value again is faster than searching it for each.
const MAX_SHORT_NAMES: usize = 32;
/// A longer stride would need a filter too large for the processor's cache.
const MAX_STRIDE: usize = 6;

/// A secret, and the name of its attribute.
pub struct Secret {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub struct Copies {
    /// Every spelling that is looked for, in ASCII lower case.
    spellings: HashSet<Vec<u8>>,
    /// Sorted, so that of those that begin alike the longest is first.
    ends: Vec<Ends>,
    /// Texts are probed at this distance. It is as large as the shortest spelling allows.
    stride: usize,
    /// The prefixes at the first `stride` offsets of each spelling.
    filter: BloomFilter,
    /// Secrets too short to search for. They are still replaced in attributes with the same name.
    short: HashSet<(String, String)>,
    short_names: HashSet<String>,
}

/// A spelling's first bytes, its length and its last bytes.
type Ends = (u64, Reverse<usize>, u64);

/// Rejects nearly every position of a text with one read from memory. Each entry sets two bits of one word.
#[derive(Default)]
struct BloomFilter(Vec<u64>);

impl BloomFilter {
    fn of(entries: impl Iterator<Item = u64>, count: usize) -> Self {
        let mut filter = Self(vec![0; (count / 4).next_power_of_two().max(256)]);
        for entry in entries {
            let (word, bits) = filter.place(entry);
            filter.0[word] |= bits;
        }
        filter
    }

    fn place(&self, entry: u64) -> (usize, u64) {
        let hash = entry.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
        ((hash >> 12) as usize & (self.0.len() - 1), 1 << (hash % 64) | 1 << (hash / 64 % 64))
    }

    fn may_hold(&self, entry: u64) -> bool {
        let (word, bits) = self.place(entry);
        self.0[word] & bits == bits
    }
}

impl Copies {
    pub fn of<'s>(secrets: impl Iterator<Item = &'s Secret>) -> Self {
        let (short, long): (Vec<_>, Vec<_>) = secrets.partition(|one| one.text.trim().chars().count() < SHORTEST);
        let long: HashSet<_> = long.into_iter().map(|secret| secret.text.as_str()).collect();
        let spellings: HashSet<_> = (long.into_par_iter().flat_map_iter(spellings))
            .filter(|spelling| spelling.len() >= SHORTEST)
            .map(|mut spelling| {
                spelling.make_ascii_lowercase();
                spelling.into_bytes()
            })
            .collect();
        let mut ends: Vec<_> = spellings
            .iter()
            .map(|one| (prefix(one), Reverse(one.len()), prefix(&one[one.len() - SHORTEST..])))
            .collect();
        ends.sort_unstable();
        ends.dedup();
        let stride = spellings.iter().map(|one| one.len() - SHORTEST + 1).fold(MAX_STRIDE, usize::min);
        let prefixes = spellings.iter().flat_map(|one| one.windows(SHORTEST).take(stride).map(prefix));
        Self {
            filter: BloomFilter::of(prefixes, stride * spellings.len()),
            stride,
            spellings,
            ends,
            short: short.iter().map(|secret| (secret.name.clone(), secret.text.clone())).collect(),
            short_names: short.iter().map(|secret| secret.name.clone()).collect(),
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
        let mut probe = 0;
        while let Some(six) = bytes.get(probe..probe + SHORTEST) {
            if self.filter.may_hold(prefix(six)) {
                ((probe + 1).saturating_sub(self.stride)..=probe).for_each(|start| self.find_at(bytes, start, found));
            }
            probe += self.stride;
        }
    }

    #[cold]
    fn find_at(&self, bytes: &[u8], start: usize, found: &mut Vec<Range<usize>>) {
        let first = prefix(&bytes[start..]);
        if !self.filter.may_hold(first) {
            return;
        }
        let covered = found.last().filter(|last| last.start <= start).map_or(0, |last| last.end);
        let is_copy = |&&(_, Reverse(length), last): &&Ends| {
            bytes.get(start..start + length).is_some_and(|window| {
                prefix(&window[length - SHORTEST..]) == last && self.spellings.contains(&window.to_ascii_lowercase())
            })
        };
        let candidates = self.ends[self.ends.partition_point(|ends| ends.0 < first)..].iter();
        let longest = candidates.take_while(|ends| ends.0 == first && start + ends.1.0 > covered).find(is_copy);
        found.extend(longest.map(|(_, Reverse(length), _)| start..start + length));
    }
}

/// The first [`SHORTEST`] bytes. Folds letter case, which also merges some punctuation. Matches are verified afterwards.
fn prefix(bytes: &[u8]) -> u64 {
    let (four, two) = ([bytes[0], bytes[1], bytes[2], bytes[3]], [bytes[4], bytes[5]]);
    u64::from(u32::from_le_bytes(four)) | u64::from(u16::from_le_bytes(two)) << 32 | 0x2020_2020_2020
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
