//! A timeline as people read it.

use crate::analysis::classify::model::{Arrival, Differed, Event, Failure, Outcome, Reason, Seen, Subject, What};
use crate::analysis::compare::UNKNOWN;
use crate::analysis::finding::{Entry, ProofKind};
use crate::analysis::plan::value::Digest;
use crate::analysis::text::{code, counted};

pub fn entries(subject: &Subject<'_>) -> Vec<Entry> {
    let mut names = Names(Vec::new());
    let entry = |event: &Event| {
        let values = match &event.what {
            _ if subject.place.path.is_whole() => None,
            What::Differed(one) => Some(names.of_difference(one)),
            What::Edited(one) => one.former.first().map(|former| format!("it was {}", names.of(former))),
            _ => None,
        };
        let plans =
            event.differed().filter(|one| one.plans > 1).map(|one| format!("in {}", counted(one.plans, "plan")));
        let detail = values.into_iter().chain(plans).reduce(|values, plans| format!("{values}, {plans}"));
        Entry { kind: kind(event), moment: event.moment, detail: detail.map(Box::from), omitted: event.omitted }
    };
    let mut entries = Vec::from_iter(subject.timeline.events.iter().map(entry));
    // An apply that only the next plan shows is one event to the reader.
    entries.dedup_by(|next, written| {
        let is_one = (written.kind, next.kind, next.omitted) == (ProofKind::StateWritten, ProofKind::Applied, 0)
            && next.moment < written.moment;
        if is_one {
            *written = Entry {
                detail: Some("the next plan shows that, with no report".into()),
                omitted: written.omitted,
                ..next.clone()
            };
        }
        is_one
    });
    entries
}

/// The long values seen so far. Each is named by its position.
struct Names(Vec<Digest>);

impl Names {
    fn of(&mut self, value: &Seen) -> String {
        match &value.text {
            Some(text) if text.trim_matches('"') == UNKNOWN => "an unknown".into(),
            Some(text) => code(text),
            None => {
                self.0.extend((!self.0.contains(&value.exact)).then_some(value.exact));
                format!("value {}", self.0.iter().take_while(|known| **known != value.exact).count() + 1)
            }
        }
    }

    fn of_difference(&mut self, one: &Differed) -> String {
        let drift = if one.is_drifted() { " (listed as drift)" } else { "" };
        format!("from {}{drift} to {}", self.of(&one.remote), self.of(&one.wanted))
    }
}

fn kind(event: &Event) -> ProofKind {
    match &event.what {
        What::Differed(one) => match (one.arrival, one.after) {
            _ if one.failure == Some(Failure::TriedToDelete) => ProofKind::TriedToDelete,
            (Arrival::NotTheCause, _) => ProofKind::Alongside,
            (Arrival::Created, _) | (Arrival::Again, Outcome::Likely | Outcome::Failed | Outcome::Done) => {
                ProofKind::WantedAgain
            }
            (Arrival::Returned(_), _) => ProofKind::CameBack,
            (Arrival::NewValue { .. }, _) => ProofKind::NewValue,
            _ => ProofKind::Shown,
        },
        What::Agreed(one) => match one.reason {
            Reason::Settled => ProofKind::Settled,
            Reason::Vanished => ProofKind::Vanished,
            Reason::Undisturbed => ProofKind::Undisturbed,
            Reason::Other => ProofKind::NotShown,
        },
        What::Absent(_) => ProofKind::Absent,
        What::Applied(Outcome::Done, _) => ProofKind::Applied,
        What::Applied(Outcome::Failed, _) => ProofKind::ApplyFailed,
        What::Applied(..) => ProofKind::PerhapsApplied,
        What::Edited(one) if one.is_elsewhere => ProofKind::EditedElsewhere,
        What::Edited(_) => ProofKind::Edited,
        What::Disturbed => ProofKind::Inconsistent,
        What::StateWritten => ProofKind::StateWritten,
    }
}
