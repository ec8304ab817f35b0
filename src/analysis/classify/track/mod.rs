//! The evidence about one attribute of one resource.

mod following;
mod resource;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

pub use self::resource::{ResourceTracks, Tracks, retire};
use super::Moment;
use super::evidence::Evidence;
use super::patterns::Diagnosis;
use super::planned::Applied;
use super::revision::Revision;
use super::rivalry::{RivalCandidate, Rivalry};
use crate::analysis::compact;
use crate::analysis::observe::{Identity, SharedDifference};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::Action;

/// One plan showing one difference. An empty path stands for the whole resource.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occurrence {
    pub moment: Moment,
    /// The plan's number in the history.
    pub plan: u32,
    pub action: Action,
    pub difference: SharedDifference,
    /// The action, as [`crate::analysis::observe::Change::manner`] gives it.
    pub manner: Digest,
    pub revision: Revision,
    pub lists_drift: bool,
    pub version: Option<Box<str>>,
    pub read: Option<FailedRead>,
    /// The one attribute through which a blank read shows, if there is only one.
    pub blank_attribute: Option<Path>,
    /// The attribute is one of several blanks, which the whole resource's track accounts for.
    pub is_part_of_misread: bool,
}

impl Occurrence {
    /// Distinguishes this track from the resource's other tracks.
    pub fn place(&self) -> (&Path, Option<&str>) {
        (&self.difference.path, self.difference.key_prefix.as_deref())
    }
}

/// How a read failed, when the failure affects the whole resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailedRead {
    Gone,
    Blank,
    /// This attribute of a data source came back blank.
    BlankSource(String),
    TriedToDelete,
}

/// What happened between a track's last plan and this one.
pub struct Since {
    pub applied: Applied,
    /// The configuration moved away from what the remote side has.
    pub is_edit: bool,
    /// The resource was created with exactly this wanted value.
    pub created: bool,
    pub is_import: bool,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// Another attribute of the resource is being edited, which can cause spurious differences.
    pub beside_edit: bool,
    /// The other attributes that were just applied, in this resource or a related one.
    pub triggers: Vec<(Address, Path)>,
    pub edit_ruled_out: bool,
    /// The plan before had the resource, and no difference at this path.
    pub was_clean: bool,
}

/// A large plan has very many tracks, so lists that are mostly empty are `ThinVec`s, which then take one word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    /// The resource's address when the track began. A move does not change it.
    pub origin: Address,
    pub provider: String,
    pub foreign_module: Option<Box<str>>,
    pub identity: Arc<Identity>,
    pub last: Occurrence,
    /// The last plan that covered the resource showed the difference.
    pub is_open: bool,
    pub streak: Streak,
    pub counters: Counters,
    pub moves: WantedChanges,
    pub rival_candidates: ThinVec<RivalCandidate>,
    pub rivalry: Option<Box<Rivalry>>,
    /// What has been proven. An edit does not undo it.
    pub proven: Option<Diagnosis>,
    /// The occurrence that proved it, unless that is `last`.
    proven_by: Option<Box<Occurrence>>,
    /// The latest remote values with which it has been proven.
    pub proven_remotes: ThinVec<Digest>,
    /// The difference appeared as drift after a clean plan, so the remote side does not add it on each write.
    pub came_after_clean_plan: bool,
    pub has_stopped: bool,
    /// How many plans since the last occurrence could have shown the difference and did not.
    pub quiet_plans: u32,
    /// How many complete plans in a row have lacked the resource.
    pub absent_plans: u32,
    pub first_plan: u32,
    pub evidence: Evidence,
}

/// The current series of consecutive plans with the same wanted value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Streak {
    pub began_as_edit: bool,
    /// The plan before the streak had the same commit and variables.
    pub began_unedited: bool,
    pub after_create: bool,
    pub began_as_import: bool,
    pub plans: u32,
    /// Applies after which the next plan showed the difference again.
    pub survived: u32,
    pub likely_survived: u32,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// The remote value was the same before and after an apply, or the apply itself read it back.
    pub remote_after_apply: Option<Digest>,
    /// The remote value moved while nobody applied anything.
    pub moved_alone: bool,
    /// The last apply itself changed the remote value.
    pub is_restamped: bool,
}

/// What has happened since the wanted value last changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    /// Whether the last streak ended with an apply.
    pub ended: Option<Applied>,
    /// How often the difference came back after a known apply and a clean plan.
    pub returns: u32,
    /// How often it came back after a clean plan that may or may not have followed an apply.
    pub unproven_returns: u32,
    /// How often it was back right after an apply, over all streaks.
    pub survived: u32,
    pub applies: u32,
    /// For each time it vanished by itself: the last run that showed it, and whether an apply is ruled out.
    pub vanishings: ThinVec<(Moment, bool)>,
    pub remotes: ThinVec<Digest>,
    /// The fields that differed each time that the remote value was a new one.
    #[serde(deserialize_with = "compact::deserialize")]
    pub fields: Vec<Box<[Digest]>>,
    /// The first remote value that survived an apply.
    pub usual_remote: Option<Digest>,
    /// The attributes that were applied before every appearance.
    pub triggers: ThinVec<(Address, Path)>,
    /// How many appearances `triggers` is based on.
    pub triggered: u32,
    pub appearances: u32,
    /// Terraform reported that applying something else changed this attribute.
    pub reported_disturbed: bool,
    /// That report came after the last plan.
    pub just_disturbed: bool,
    /// How often a trigger has since been applied without the side effect.
    pub harmless_triggers: u32,
}

/// Counts changes of the wanted value that no visible edit explains.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WantedChanges {
    /// New values in a row with an edit ruled out.
    pub proven: u32,
    /// New values in a row that followed a plan that was not applied.
    pub unapplied: u32,
    /// New values in a row where the plans show the same configuration and variables.
    pub unseen: u32,
    pub applied: bool,
    /// How often an apply was followed by a plan that wants the value before that apply, with an edit ruled out.
    pub swings: u32,
    pub wanted: ThinVec<Digest>,
}
