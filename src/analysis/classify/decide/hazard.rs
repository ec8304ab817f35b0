//! Changes that nobody asked for, and that would do harm.

use serde::{Deserialize, Serialize};

use super::known::Findings;
use super::reading::Reading;
use crate::analysis::classify::model::{FailedRead, Moment};
use crate::analysis::text::code;
use crate::analysis::vocabulary::{Action, Confidence};

/// The first sentence of the note for a delete that the provider attempted during a plan.
pub const TRIED_TO_DELETE: &str = "The provider tried to delete this while it was only reading it.";

/// A person has understood a hazard, so that it counts as a real change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Acknowledgement {
    /// The run on which it was made.
    pub run: i64,
    pub by: String,
    pub reason: String,
    pub at: chrono::DateTime<chrono::Utc>,
}

/// An acknowledgement, with the hazard that it is for.
pub struct AcknowledgedHazard {
    pub address: String,
    pub action: Action,
    /// Why the change was a hazard. A different reason needs a new acknowledgement.
    pub note: String,
    /// The plan that showed it.
    pub moment: Moment,
    pub acknowledgement: Acknowledgement,
}

impl AcknowledgedHazard {
    /// An acknowledgement holds until the change is applied or goes away.
    pub fn holds_for(&self, reading: &Reading, note: &str) -> bool {
        (self.action, self.note.as_str()) == (reading.action, note) && reading.absent_at < Some(self.moment)
    }
}

/// If a change that is not noise is a hazard: the reason, and what to do.
pub fn of<'a>(reading: &'a Reading, findings: &Findings<'a>) -> Option<String> {
    let unedited = reading.attributes.iter().filter(|one| one.causes_change() && !one.is_edit);
    let known = unedited.filter_map(|one| findings.of(reading, one)).chain(findings.of_whole(reading));
    let mut confirmed = known.map(|one| one.known.finding).filter(|one| one.confidence == Confidence::Confirmed);
    let is_undone = reading.action != Action::Create || reading.read.is_some();
    if let Some(rival) =
        confirmed.find_map(|one| one.rival.as_ref()).filter(|_| is_undone && !reading.attributes.is_empty())
    {
        let who =
            if rival.workspace.is_some() { "a resource in another workspace".into() } else { code(&rival.address) };
        return Some(format!(
            "This undoes what {who} applies, which will then undo this. Give the thing one owner before you apply."
        ));
    }
    reading.read.as_ref().filter(|_| reading.action != Action::Update).map(advice)
}

fn advice(read: &FailedRead) -> String {
    let what = match read {
        FailedRead::TriedToDelete => {
            return format!(
                "{TRIED_TO_DELETE} Stop planning until the API is healthy: every plan sends the delete again, and `prevent_destroy` does not stop it."
            );
        }
        FailedRead::Gone => "The provider read this as gone".into(),
        FailedRead::Blank => "The provider read this with its settings blank".into(),
        FailedRead::BlankSource(read) => format!("{} came back blank", code(read)),
    };
    format!("{what}, though nobody edited it. The read may have failed: plan again before you apply.")
}
