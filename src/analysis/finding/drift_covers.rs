//! Which drift a finding explains.

use serde::{Deserialize, Serialize};

use crate::analysis::observe::{DriftedAttribute, Side};
use crate::analysis::plan::value::{Digest, is_zero};
use crate::analysis::plan::{Path, PathIndex, Step};

/// The remote values at one path that belong to a flap. Any other value there is real drift.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriftCover {
    Values(Vec<Digest>),
    AnyValue,
    /// The keys with this prefix that are added to a map.
    AddedKeys(String),
    /// The empty or zero values that a failed read leaves.
    Blanks,
    Gone,
}

impl DriftCover {
    /// `rest` is the part of the drifted path below the cover's own.
    fn holds(&self, rest: &[Step], saved: &Side, remote: &Side) -> bool {
        match self {
            Self::Values(values) => values.contains(&remote.normalized_hash),
            Self::AnyValue => true,
            Self::AddedKeys(prefix) => {
                matches!(rest, [Step::Key(key)] if key.starts_with(prefix)) && saved.value.is_null()
            }
            Self::Blanks => !remote.partial && is_zero(&remote.value),
            Self::Gone => false,
        }
    }
}

/// The covers of one resource, each with a label such as its finding's id.
pub struct DriftCovers<T>(PathIndex<(DriftCover, T)>);

impl<T: Copy> DriftCovers<T> {
    pub fn new(covers: impl IntoIterator<Item = ((Path, DriftCover), T)>) -> Self {
        Self(covers.into_iter().map(|((path, cover), label)| (path, (cover, label))).collect())
    }

    pub fn of_attribute(&self, DriftedAttribute { path, saved, remote, .. }: &DriftedAttribute) -> Option<T> {
        let at = |path: &Path| {
            // A cover within the drifted value explains only a part of it.
            let mut around = self.0.overlapping(path).take_while(|(own, _)| own.0.len() <= path.0.len());
            let found = around.find(|(own, (cover, _))| cover.holds(&path.0[own.0.len()..], saved, remote));
            found.map(|(_, (_, label))| *label)
        };
        at(path).or_else(|| at(&path.before_merging()?))
    }

    pub fn of_deletion(&self) -> Option<T> {
        self.0.iter().find(|(_, (cover, _))| *cover == DriftCover::Gone).map(|(_, (_, label))| *label)
    }
}
