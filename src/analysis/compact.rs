//! Lists without spare capacity. A large plan has many lists of one item, and a `Vec` that grows reserves four.

use serde::{Deserialize, Deserializer};

pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    Box::<[T]>::from_iter(items).into_vec()
}

/// For `#[serde(deserialize_with)]`.
pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Box::<[T]>::deserialize(from).map(Vec::from)
}

pub fn push<T>(list: &mut Vec<T>, item: T) {
    if list.is_empty() {
        list.reserve_exact(1);
    }
    list.push(item);
}
