//! The tracks of one resource, and of all resources.

use std::collections::{BTreeMap, HashSet};
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::Track;
use crate::analysis::compact;
use crate::analysis::plan::{Address, Path};

/// How many complete plans must lack a resource before it counts as gone.
const GONE_AFTER_PLANS: u32 = 10;
/// How many of the most recently removed resources keep their tracks.
const KEPT_GONE: usize = 50;

pub type Tracks = BTreeMap<Address, ResourceTracks>;

/// Sorted by [`Track::place`]. Whoever adds a track or changes a path calls [`Self::sort`] afterwards.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ResourceTracks(#[serde(deserialize_with = "compact::deserialize")] Vec<Track>);

impl ResourceTracks {
    /// Returns its index.
    pub fn add(&mut self, track: Track) -> usize {
        compact::push(&mut self.0, track);
        self.0.len() - 1
    }

    pub fn sort(&mut self) {
        self.0.sort_by(|a, b| a.place().cmp(&b.place()));
    }

    fn position(&self, path: &Path) -> Option<usize> {
        let at = self.0.partition_point(|track| track.path() < path);
        (self.0.get(at)?.path() == path).then_some(at)
    }

    pub fn at(&self, path: &Path) -> Option<&Track> {
        self.position(path).map(|at| &self.0[at])
    }

    pub fn at_mut(&mut self, path: &Path) -> Option<&mut Track> {
        self.position(path).map(|at| &mut self.0[at])
    }
}

impl Deref for ResourceTracks {
    type Target = [Track];

    fn deref(&self) -> &[Track] {
        &self.0
    }
}

impl DerefMut for ResourceTracks {
    fn deref_mut(&mut self) -> &mut [Track] {
        &mut self.0
    }
}

/// Drops the tracks that can lead to no finding, and most of those whose resource is gone. For each resource type and
/// attribute with a proven flap, the most recently removed resource is kept, so that the problem stays listed as
/// resolved.
pub fn retire(all: &mut Tracks) {
    all.retain(|_, tracks| {
        tracks.0.retain(|track| !track.can_be_dropped());
        !tracks.is_empty()
    });
    let absences =
        all.iter().filter_map(|(address, tracks)| Some((tracks.iter().map(|one| one.absent_plans).min()?, address)));
    let mut gone = Vec::from_iter(absences.filter(|(plans, _)| *plans >= GONE_AFTER_PLANS));
    gone.sort_unstable();
    let (mut kinds, mut retired) = (HashSet::new(), Vec::new());
    for (rank, (_, address)) in gone.into_iter().enumerate() {
        let known = kinds.len();
        let proven = all[address].iter().filter(|track| track.proven.is_some());
        kinds.extend(proven.map(|track| (address.resource_type(), track.path().top())));
        retired.extend((rank >= KEPT_GONE && kinds.len() == known).then(|| address.clone()));
    }
    for address in retired {
        all.remove(&address);
    }
}
