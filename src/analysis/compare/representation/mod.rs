//! The same value, spelled differently.

mod amounts;
mod keys;
mod names;
mod times;

pub use self::names::are_two_kinds_of_handle;
pub use self::times::duration;

/// Longer texts are prose or documents. They are only checked for hashes, quoting and key material.
const MAX_LENGTH: usize = 2048;

pub fn is_instant(text: &str) -> bool {
    text.contains(['-', ':']) && times::instant(text).is_some()
}

/// Called with the sides in both orders, so a rule may assume that `short` is the shorter spelling.
pub fn differs(short: &str, long: &str) -> bool {
    fn equal<T: PartialEq>(read: fn(&str) -> Option<T>, a: &str, b: &str) -> bool {
        read(a).is_some_and(|a| read(b) == Some(a))
    }
    names::is_hash_of(short, long)
        || names::is_quoted(short, long)
        || equal(keys::material, short, long)
        || (short.len().max(long.len()) <= MAX_LENGTH
            && (equal(amounts::number, short, long)
                || equal(amounts::quantity, short, long)
                || equal(amounts::memory, short, long)
                || amounts::is_range_of_one(short, long)
                || equal(names::host, short, long)
                || names::is_same_type(short, long)
                || names::is_same_balancer(short, long)
                || equal(times::duration, short, long)
                || equal(times::instant, short, long)
                || equal(names::network, short, long)
                || equal(names::url, short, long)
                || equal(names::digest, short, long)
                || equal(names::words, short, long)
                || names::are_synonyms(short, long)
                || amounts::is_version_of(short, long)
                || names::is_short_for(short, long)))
}
