//! A refresh-only plan has no changes of its own, so its drift decides its verdict.

use std::collections::HashMap;

use super::known::Known;
use crate::analysis::finding::{DriftCover, DriftCovers, Finding};
use crate::analysis::observe::{Drift, DriftedAttribute};
use crate::analysis::rules::Rules;
use crate::analysis::vocabulary::{Action, Pattern, Severity};

/// The drift that a normal plan would not fold: all that no rule names, and no proven or accepted finding explains.
pub fn real(all: &[Drift], known: &[Known<'_>], rules: &Rules) -> Vec<Drift> {
    let is_proven = |finding: &Finding| {
        (finding.pattern, finding.action, finding.active) == (Pattern::Perpetual, Action::Update, true)
            && finding.terms.flaps.iter().all(|flap| flap.cause.is_harmless() && flap.unproven.is_none())
    };
    let is_folded =
        |one: &&Known<'_>| is_proven(one.finding) || one.acceptance.is_some_and(|all| all.covers(one.finding));
    let mut covers = HashMap::<_, Vec<_>>::new();
    for finding in known.iter().filter(|_| !all.is_empty()).filter(is_folded).map(|one| one.finding) {
        let labelled =
            finding.drift_covers.iter().map(|cover| (cover.clone(), matches!(cover.1, DriftCover::Values(_))));
        covers.entry(&finding.address).or_default().extend(labelled);
    }
    let real = |drift: &Drift| {
        let covers = DriftCovers::new(covers.remove(&drift.address).unwrap_or_default());
        let is_real = |one: &&DriftedAttribute| {
            // A value of high severity is covered only if it is the very one that was seen.
            let is_covered =
                covers.of_attribute(one).is_some_and(|is_exact| is_exact || one.impact.severity() != Severity::High);
            !is_covered && rules.naming_sides(&drift.address, &one.path, [&one.saved, &one.remote]).is_none()
        };
        let attributes = Vec::from_iter(drift.attributes.iter().filter(is_real).cloned());
        (!attributes.is_empty() || (drift.gone && covers.of_deletion().is_none()))
            .then(|| Drift { attributes, ..drift.clone() })
    };
    all.iter().filter_map(real).collect()
}
