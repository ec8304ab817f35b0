//! Which drift a finding explains.

use serde::{Deserialize, Serialize};

use crate::analysis::classify::patterns::Diagnosis;
use crate::analysis::classify::track::{FailedRead, Occurrence, Track};
use crate::analysis::observe::{Drift, DriftedAttribute, Side};
use crate::analysis::plan::value::{Digest, is_zero};
use crate::analysis::plan::{Path, PathIndex, Step};
use crate::analysis::vocabulary::{Cause, Confidence, Pattern};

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
    pub(in crate::analysis::classify) fn of(
        track: &Track,
        Diagnosis { pattern, cause }: Diagnosis,
        confidence: Confidence,
        occurrence: &Occurrence,
    ) -> Option<(Path, Self)> {
        let difference = &occurrence.difference;
        let cover = match (&occurrence.read, &difference.key_prefix) {
            // A suspected finding explains only a different spelling, and only if no clean plan came before it.
            _ if confidence == Confidence::Suspected => (cause.is_spelling() && !track.came_after_clean_plan)
                .then(|| Self::Values(vec![difference.remote.normalized_hash]))?,
            (Some(FailedRead::Gone), _) => Self::Gone,
            (Some(FailedRead::Blank), _) => Self::Blanks,
            (_, Some(prefix)) => Self::AddedKeys(prefix.to_string()),
            _ if difference.path.is_whole() => return None,
            // With these causes the wanted value changes, which does not explain a change of the remote value.
            _ if matches!(cause, Cause::VolatileValue | Cause::AlwaysUnknown) && !difference.is_respelled => {
                return None;
            }
            _ if cause == Cause::ReadFailure && is_zero(&difference.remote.value) => Self::Blanks,
            _ if pattern != Pattern::Perpetual || track.takes_any_remote(cause, difference) => Self::AnyValue,
            _ => Self::Values(track.proven_remotes.to_vec()),
        };
        Some((difference.path.clone(), cover))
    }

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

    pub fn explain(&self, drift: &Drift) -> bool {
        match drift.gone {
            true => self.of_deletion().is_some(),
            false => drift.attributes.iter().all(|one| self.of_attribute(one).is_some()),
        }
    }
}
