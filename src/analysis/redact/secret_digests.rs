//! Digests of a plan's secrets, used to recognise them in a log that arrives later.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Key;
use super::copies::{Copies, SHORTEST};
use crate::analysis::plan::value::Digest;

/// A log's errors are cut at this length, so no error holds the whole of a longer secret.
const LONGEST: usize = 16 << 10;

/// For each spelling of each secret: a 16-bit keyed hash of its first bytes, its length, and a keyed digest of it all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SecretDigests(Vec<(u16, usize, Digest)>);

impl SecretDigests {
    pub(super) fn of(copies: &Copies, key: &Key) -> Self {
        let spellings: Vec<_> = copies.spellings().filter(|spelling| spelling.len() <= LONGEST).collect();
        let entry = |spelling: &[u8]| (beginning(key, spelling), spelling.len(), digest(key, spelling));
        Self(spellings.into_par_iter().map(entry).collect())
    }

    #[must_use]
    pub fn joined(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().filter(|entry| (SHORTEST..=LONGEST).contains(&entry.1)));
        self.0.sort_unstable();
        self.0.dedup();
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn find(&self, key: &Key, text: &str, found: &mut Vec<Range<usize>>) {
        if self.is_empty() {
            return;
        }
        let lower = text.as_bytes().to_ascii_lowercase();
        for (start, first) in lower.windows(SHORTEST).enumerate() {
            let first = beginning(key, first);
            let from = self.0.partition_point(|entry| entry.0 < first);
            let to = self.0.partition_point(|entry| entry.0 <= first);
            for same_length in self.0[from..to].chunk_by(|a, b| a.1 == b.1) {
                let span = start..start + same_length[0].1;
                let here = lower.get(span.clone()).map(|window| digest(key, window));
                if here.is_some_and(|here| same_length.binary_search_by_key(&here, |entry| entry.2).is_ok()) {
                    found.push(span);
                }
            }
        }
    }
}

fn beginning(key: &Key, spelling: &[u8]) -> u16 {
    let digest = key.digest("beginning", &spelling[..SHORTEST]);
    u16::from_le_bytes([digest.as_bytes()[0], digest.as_bytes()[1]])
}

fn digest(key: &Key, spelling: &[u8]) -> Digest {
    key.digest("trace", spelling).into()
}
