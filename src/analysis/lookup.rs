//! Finds the items that have an id or a value, without comparing each with each.

use std::collections::HashMap;
use std::hash::Hash;

/// What more than this many share, such as the name `default`, identifies none of them.
const MAX_SHARING: usize = 16;

pub struct Lookup<K>(HashMap<K, Vec<usize>>);

impl<K: Eq + Hash> Lookup<K> {
    /// `all` has the keys of each item, in order.
    pub fn new(all: impl IntoIterator<Item = impl IntoIterator<Item = K>>) -> Self {
        let mut items = HashMap::<_, Vec<_>>::new();
        for (at, keys) in all.into_iter().enumerate() {
            for key in keys {
                let known = items.entry(key).or_default();
                known.extend((known.last() != Some(&at)).then_some(at));
            }
        }
        items.retain(|_, sharing| sharing.len() <= MAX_SHARING);
        Self(items)
    }

    /// The indexes of the items that have `key`.
    pub fn get(&self, key: &K) -> &[usize] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}
