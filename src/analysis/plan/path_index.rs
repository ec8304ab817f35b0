use serde::{Deserialize, Serialize};

use super::Path;

/// The items at `path`, around it and within it, of a list that is sorted by `path_of`.
pub fn overlapping<'a, T>(sorted: &'a [T], path_of: fn(&T) -> &Path, path: &Path) -> impl Iterator<Item = &'a T> {
    (0..=path.0.len()).flat_map(move |length| {
        let (prefix, is_all) = (&path.0[..length], length == path.0.len());
        let rest = &sorted[sorted.partition_point(|other| &path_of(other).0[..] < prefix)..];
        rest.iter().take_while(
            move |other| if is_all { path_of(other).0.starts_with(prefix) } else { *path_of(other).0 == *prefix },
        )
    })
}

/// Values by path. A path may occur more than once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PathIndex<T>(Vec<(Path, T)>);

impl<T> FromIterator<(Path, T)> for PathIndex<T> {
    fn from_iter<I: IntoIterator<Item = (Path, T)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Self(entries)
    }
}

impl<T> PathIndex<T> {
    pub fn iter(&self) -> impl Iterator<Item = &(Path, T)> {
        self.0.iter()
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&Path, &mut T) -> bool) {
        self.0.retain_mut(|(path, value)| keeps(path, value));
    }

    /// The entries at `path`, around it and within it.
    pub fn overlapping(&self, path: &Path) -> impl Iterator<Item = &(Path, T)> {
        overlapping(&self.0, |(own, _)| own, path)
    }

    pub fn overlaps(&self, path: &Path) -> bool {
        self.overlapping(path).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_all_entries_finds() {
        let paths = ["", "a", "a", "a.b", "a.b.c", "a.d", "a[0]", "ab", "b.a"].map(Path::parse);
        let index = PathIndex::from_iter(paths.iter().cloned().map(|path| (path, ())));
        for path in paths.iter().chain(&["a.b.c.d", "a.c", "z"].map(Path::parse)) {
            let expected = Vec::from_iter(index.iter().filter(|(other, ())| other.overlaps(path)));
            assert_eq!(Vec::from_iter(index.overlapping(path)), expected, "{path}");
        }
    }
}
