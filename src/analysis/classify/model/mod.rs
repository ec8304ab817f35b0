//! The data that the stages share. It depends on none of them.

mod event;
mod evidence;
mod finding;
pub mod pair;
mod planned;
mod resource;
mod revision;
mod run;
mod terms;
mod timeline;

pub use self::event::{
    Agreed, Arrival, Differed, Edited, Event, Failure, Movement, Outcome, Reason, Saved, Seen, What, Write,
};
pub use self::evidence::{DAY, Entry, Evidence, Moment, ProofKind};
pub use self::finding::{DriftCover, FailedRead, Finding, MAX_PARTS, Part, Rival};
pub use self::pair::{Pair, Place};
pub use self::planned::{Earlier, LastPlan, Planned};
pub use self::resource::{Resource, Resources, Subject, Trigger, Triggers, rename, subjects};
pub use self::revision::{Edit, Inputs, Revision};
pub use self::run::{Apply, Context, Run, StateVersion, version_in};
pub use self::terms::{Companions, Consequence, Flap, Terms, Unproven};
pub use self::timeline::{Candidate, Confirmed, Diagnosis, LastWrite, Sighting, Timeline};
