//! The real changes at which a pipeline has asked its gate to stop.

use super::ClassifiedChange;
use crate::analysis::text::some_names;
use crate::analysis::vocabulary::{Action, ChangeOrigin, Class, FailOn, Severity};

const UNREVIEWED: &str = "Nobody has reviewed this";
const FAILS_ON: &str = "The pipeline stops at";
const MAX_NAMED: usize = 10;

/// Whether a change's `stops_apply` comes from a gate. An acknowledgement of it holds only for the very same values.
pub fn is_its_note(note: &str) -> bool {
    note.starts_with(UNREVIEWED) || note.starts_with(FAILS_ON)
}

/// Drift that a plan only lists is not applied.
pub fn may_stop_at(change: &ClassifiedChange) -> bool {
    change.class != Class::Noise && change.action != Action::Drift
}

/// Why no change of a plan was reviewed.
pub fn without_review(pull_request: Option<i64>) -> String {
    match pull_request {
        None => format!("{UNREVIEWED}: the commit came by no pull request."),
        Some(number) => format!("{UNREVIEWED}: pull request {number} has no plan of this workspace."),
    }
}

/// Without `paths`, it is said of the whole change.
pub fn not_shown(pull_request: i64, paths: &[String]) -> String {
    let what = if paths.is_empty() { "it".into() } else { some_names(paths, MAX_NAMED) };
    format!("{UNREVIEWED}: the last plan of pull request {pull_request} did not show {what} like this.")
}

/// Why the gate stops at a change, if it meets one of the conditions. With `only_new`, its old attributes do not count.
pub fn fails_on(change: &ClassifiedChange, conditions: &[FailOn], only_new: bool) -> Option<String> {
    let real = change.attributes.iter().filter(|one| one.class != Class::Noise && !(only_new && one.is_old));
    let mut parts = Vec::from_iter(real.map(|one| (&one.rating, one.origin)));
    // Only an update's rating is made of nothing but its attributes'.
    parts.extend(
        (change.action != Action::Update || change.attributes.is_empty()).then_some((&change.rating, change.origin)),
    );
    let is_met = |condition: &&FailOn| {
        parts.iter().any(|(rating, origin)| match condition {
            FailOn::High => rating.severity == Severity::High,
            FailOn::UndoesDrift => *origin == ChangeOrigin::Drift,
            effect => rating.effects.iter().any(|own| own.as_str() == effect.as_str()),
        })
    };
    let met = conditions.iter().find(is_met).filter(|_| !(only_new && change.is_old))?;
    Some(format!("{FAILS_ON} `{met}`, which holds for this change."))
}
