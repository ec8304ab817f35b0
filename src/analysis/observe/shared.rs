//! A change's differences, which the history shares instead of copying.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::Difference;

/// Sorted by path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Differences(Arc<[Difference]>);

impl Differences {
    pub fn shared(&self) -> impl Iterator<Item = SharedDifference> {
        (0..self.len()).map(|at| SharedDifference { all: Arc::clone(&self.0), at })
    }
}

impl FromIterator<Difference> for Differences {
    fn from_iter<I: IntoIterator<Item = Difference>>(all: I) -> Self {
        Self(all.into_iter().collect())
    }
}

impl Deref for Differences {
    type Target = [Difference];

    fn deref(&self) -> &[Difference] {
        &self.0
    }
}

impl DerefMut for Differences {
    fn deref_mut(&mut self) -> &mut [Difference] {
        Arc::make_mut(&mut self.0)
    }
}

impl<'a> IntoIterator for &'a Differences {
    type Item = &'a Difference;
    type IntoIter = std::slice::Iter<'a, Difference>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// One of a change's differences, without a copy of it. It is serialized as a plain [`Difference`].
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Difference")]
pub struct SharedDifference {
    all: Arc<[Difference]>,
    at: usize,
}

impl From<Difference> for SharedDifference {
    fn from(difference: Difference) -> Self {
        Self { all: Arc::new([difference]), at: 0 }
    }
}

impl Deref for SharedDifference {
    type Target = Difference;

    fn deref(&self) -> &Difference {
        &self.all[self.at]
    }
}

impl Serialize for SharedDifference {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Difference::serialize(self, to)
    }
}
