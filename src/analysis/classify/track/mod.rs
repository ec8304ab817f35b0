//! The evidence about one attribute of one resource.

mod following;

use serde::{Deserialize, Serialize};

use super::Moment;
use super::evidence::Evidence;
use super::patterns::Diagnosis;
use super::planned::Applied;
use super::revision::Revision;
use super::rivalry::{RivalCandidate, Rivalry};
use crate::analysis::observe::{Difference, Identity};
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
    pub difference: Difference,
    /// The action, as [`crate::analysis::observe::Change::manner`] gives it.
    pub manner: Digest,
    pub revision: Revision,
    pub lists_drift: bool,
    pub version: Option<String>,
    pub read: Option<Read>,
    /// The one attribute through which a blank read shows, if there is only one.
    pub blank_attribute: Option<Path>,
    /// It is one of several blanks, which the resource's own track answers for.
    pub is_part_of_misread: bool,
}

impl Occurrence {
    /// What tells its track from the resource's others.
    pub fn place(&self) -> (&Path, Option<&str>) {
        (&self.difference.path, self.difference.key_prefix.as_deref())
    }
}

/// What a read did, where that is the whole resource's trouble.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Read {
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
    /// The resource was made with this very value wanted.
    pub created: bool,
    pub is_import: bool,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// Another attribute of the resource is being edited, which can bring artefacts with it.
    pub beside_edit: bool,
    /// What was applied just before, other than this attribute: its own resource or a related one.
    pub triggers: Vec<(Address, Path)>,
    pub edit_ruled_out: bool,
    /// The plan before had the resource, and no difference at this path.
    pub was_clean: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    /// The resource's address when the track began. It outlasts moves.
    pub origin: Address,
    pub provider: String,
    pub foreign_module: Option<String>,
    pub identity: Identity,
    pub last: Occurrence,
    /// The last plan that looked showed it.
    pub is_open: bool,
    pub streak: Streak,
    pub tally: Tally,
    pub moves: Moves,
    pub rival_candidates: Vec<RivalCandidate>,
    pub rivalry: Option<Rivalry>,
    /// What has been proven, with the occurrence that showed it. An edit does not undo it.
    pub proven: Option<(Diagnosis, Occurrence)>,
    /// It has appeared as drift after a clean plan, so the remote side does not add it at each write.
    pub came_after_clean_plan: bool,
    pub has_stopped: bool,
    /// Plans that could have shown it since it was last seen, and did not.
    pub quiet_plans: u32,
    pub first_plan: u32,
    pub evidence: Evidence,
}

/// The present stretch of plans that all want the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Streak {
    pub began_as_edit: bool,
    /// The plan before it had the same commit and variables.
    pub began_unedited: bool,
    pub after_create: bool,
    pub began_as_import: bool,
    pub plans: u32,
    /// Applies after which the next plan wanted it again.
    pub survived: u32,
    pub likely_survived: u32,
    pub inconsistent: bool,
    pub already_exists: bool,
    /// The remote value was the same before and after an apply, or the apply itself read it back.
    pub remote_after_apply: Option<Digest>,
    /// The remote value moved while nobody applied anything.
    pub moved_alone: bool,
    /// The last apply itself left another remote value than the one before.
    pub is_restamped: bool,
}

/// What has happened since the wanted value last changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// How the last stretch ended.
    pub ended: Option<Applied>,
    /// Times that it came back after a known apply and a clean plan.
    pub returns: u32,
    /// Times that it came back, where the clean plan may or may not have followed an apply.
    pub unproven_returns: u32,
    /// Times that it was back at once after an apply, in all stretches.
    pub survived: u32,
    pub applies: u32,
    /// The runs that showed it last before it went by itself, and whether no apply is certain.
    pub vanishings: Vec<(Moment, bool)>,
    pub remotes: Vec<Digest>,
    /// The fields that differed each time that the remote value was a new one.
    pub fields: Vec<Vec<Digest>>,
    /// The first remote value that outlasted an apply.
    pub usual_remote: Option<Digest>,
    /// What was applied before every one of its appearances.
    pub triggers: Vec<(Address, Path)>,
    /// How many appearances those are.
    pub triggered: u32,
    pub appearances: u32,
    /// Terraform said that an apply of something else changed it.
    pub reported_disturbed: bool,
    /// It said so since the last plan.
    pub just_disturbed: bool,
    /// Times since then that a trigger was applied and did no harm.
    pub spared: u32,
}

/// A wanted value that moves though nobody is seen to edit it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moves {
    /// New values in a row with an edit ruled out.
    pub proven: u32,
    /// New values in a row that followed a plan that was not applied.
    pub unapplied: u32,
    /// New values in a row where the plans show the same configuration and variables.
    pub unseen: u32,
    pub applied: bool,
    /// Applied returns to the value before last, with an edit ruled out.
    pub swings: u32,
    pub wanted: Vec<Digest>,
}
