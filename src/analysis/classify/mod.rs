//! Turns runs into findings and a verdict.
//!
//! A workspace's [`History`] is built from its plans and applies, in the order in which they happened. It keeps a track
//! of evidence for each attribute that has differed, and each file in `patterns/` reads one pattern from a track.

mod acceptance;
mod added_keys;
mod applying;
mod baseline;
mod claims;
mod classified;
mod drift;
mod evidence;
mod explain;
mod finding;
mod hazard;
mod known;
mod leads;
mod noise;
mod notes;
mod origin;
mod pair;
mod patterns;
mod planned;
mod planning;
mod rating;
mod reading;
mod revision;
mod rivalry;
mod step;
#[cfg(test)]
mod tests;
mod track;
mod verdict;

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use self::acceptance::Companions;
pub use self::acceptance::{Acceptance, Flap, Terms};
use self::baseline::Baselines;
pub use self::claims::{Claim, Rivals, pair_claims};
pub use self::classified::{ClassifiedAttribute, ClassifiedChange, ClassifiedPlan, follows_from, remark};
pub use self::drift::{DriftCover, DriftCovers, DriftEnd, DriftEvent, NewDrift, Routine};
pub use self::evidence::{DAY, Proof, ProofKind};
pub use self::finding::{Finding, Part, Rival};
pub use self::hazard::{AcknowledgedHazard, Acknowledgement, TRIED_TO_DELETE};
pub use self::known::Known;
pub use self::leads::{Lead, Leads};
use self::planned::Planned;
pub use self::rating::{rate_changes, rate_drift};
pub use self::reading::Reading;
use self::revision::Revision;
pub use self::track::FailedRead;
use self::track::{Track, Tracks};
pub use self::verdict::judge;
use super::input::apply::ApplyLog;
use super::observe::{Observation, ResourceInventory};
use super::plan::value::Digest;
use super::plan::{Address, Path};
use super::vocabulary::{ApplyStatus, Mode};

/// Raise this whenever a code change could alter what is redacted, a stored plan's observation or a history's findings.
/// The server then redacts and observes the stored plans again, and rebuilds all findings.
pub const VERSION: i64 = 4;

/// A run's id, and when it was planned in seconds since the epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub run: i64,
    pub at: i64,
}

impl Ord for Moment {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.at, self.run).cmp(&(other.at, other.run))
    }
}

impl PartialOrd for Moment {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// What the pipeline said about a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Context {
    pub mode: Option<Mode>,
    pub commit: Option<String>,
    pub config_hash: Option<String>,
    /// A digest of all the files of the module, and of the local modules that it calls.
    pub files_hash: Option<String>,
    /// Versions by provider, such as `hashicorp/aws`.
    pub providers: BTreeMap<String, String>,
}

impl Context {
    fn version_of(&self, provider: &str) -> Option<&String> {
        version_in(&self.providers, provider)
    }
}

/// Old and printed plans name a provider without its namespace.
fn version_in<'v>(versions: &'v BTreeMap<String, String>, provider: &str) -> Option<&'v String> {
    let by_name =
        || versions.iter().find(|(source, _)| source.rsplit('/').next() == Some(provider)).map(|(_, version)| version);
    versions.get(provider).or_else(by_name)
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub moment: Moment,
    pub context: &'a Context,
    pub observation: &'a Observation,
    pub inventory: &'a ResourceInventory,
}

impl Run<'_> {
    pub fn mode(&self) -> Mode {
        self.context.mode.unwrap_or(self.observation.mode)
    }

    /// Whether the plan covers every resource in the workspace.
    fn is_complete(&self) -> bool {
        self.mode() == Mode::Normal && !self.observation.errored
    }
}

#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub of: Run<'a>,
    pub at: i64,
    pub status: ApplyStatus,
    pub log: &'a ApplyLog,
}

/// The state accumulated from a workspace's runs. It grows with the number of flaps, not the number of runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// How many plans have compared the configuration with the remote side.
    plans: u32,
    reports_applies: bool,
    /// An apply has been reported since the last plan.
    just_applied: bool,
    last: Option<LastPlan>,
    /// The latest change of each resource, until a plan looks at that resource again.
    planned: BTreeMap<Address, Box<Planned>>,
    tracks: Tracks,
    baselines: Baselines,
    /// The companions of each tracked resource's last change.
    companions: BTreeMap<Address, Companions>,
    drift: drift::Drifts,
    /// The state's values before a refresh-only plan. Applying that plan would hide the drift.
    before_refresh: BTreeMap<Address, Vec<(Path, Digest)>>,
    /// The outputs that followed from other changes, and were applied since the last plan.
    applied_outputs: BTreeMap<Address, Planned>,
}

/// The last complete plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct LastPlan {
    moment: Moment,
    revision: Revision,
    inventory: ResourceInventory,
    providers: BTreeMap<String, String>,
}

impl History {
    /// Makes equal values share their memory again, as they did before the history was stored.
    pub fn share_memory(&mut self) {
        // A map that is collected has full nodes. One that is deserialized has half-empty ones.
        self.tracks = std::mem::take(&mut self.tracks).into_iter().collect();
        let shared = |address: Address| self.tracks.get_key_value(&address).map_or(address, |(same, _)| same.clone());
        self.planned =
            std::mem::take(&mut self.planned).into_iter().map(|(address, one)| (shared(address), one)).collect();

        let mut paths = HashSet::<Path>::new();
        let mut share = |path: &mut Path| match paths.get(path) {
            Some(same) => path.clone_from(same),
            None => _ = paths.insert(path.clone()),
        };
        for planned in self.planned.values_mut() {
            planned.roots.iter_mut().for_each(|(path, ..)| share(path));
            planned.pairs.iter_mut().for_each(|pair| share(&mut pair.path));
        }
        for (address, tracks) in &mut self.tracks {
            let identity = self.planned.get(address).map(|planned| &planned.identity);
            for track in tracks.iter_mut() {
                if let Some(difference) = track.last.difference.get_mut() {
                    share(&mut difference.path);
                }
                if track.origin == *address {
                    track.origin = address.clone();
                }
                if let Some(identity) = identity.filter(|identity| **identity == track.identity) {
                    track.identity.clone_from(identity);
                }
            }
        }
    }

    /// Frees all that only a later plan or apply would need. The findings and claims stay the same.
    pub fn for_publishing(self) -> Self {
        Self {
            reports_applies: self.reports_applies,
            tracks: self.tracks,
            companions: self.companions,
            ..Self::default()
        }
    }

    fn all_tracks(&self) -> impl Iterator<Item = (&Address, &Track)> {
        self.tracks.iter().flat_map(|(address, tracks)| tracks.iter().map(move |track| (address, track)))
    }
}
