//! The differences of one change, each at the place of its timeline.

use std::collections::BTreeMap;

use super::added_keys;
use super::new_plan::NewPlan;
use crate::analysis::classify::model::Sighting;
use crate::analysis::finding::Place;
use crate::analysis::observe::{Change, Difference, Role, SharedDifference};
use crate::analysis::plan::overlapping;
use crate::analysis::vocabulary::Action;

pub struct Shown {
    pub sighting: Sighting,
    /// It causes the change, so it may be a flap.
    pub is_root: bool,
}

pub fn has_roots(plan: &NewPlan<'_>, change: &Change) -> bool {
    is_whole_a_root(plan, change) || change.differences.iter().any(|one| is_root(plan, change, one))
}

/// Besides the differences: one for each prefix of added keys, and one for the whole resource where there is one.
pub fn of(plan: &NewPlan<'_>, change: &Change) -> BTreeMap<Place, Shown> {
    // Working out the digests once is enough, because a change may have very many differences.
    let (read, first) = (plan.failed_read(change), Sighting::new(plan.run, change, Difference::default().into()));
    let sighting = |difference| Sighting { difference, ..first.clone() };
    let attributes = change.differences.shared().map(|one| Shown {
        is_root: is_root(plan, change, &one),
        sighting: Sighting { is_part_of_misread: read.is_some(), ..sighting(with_hidden_drift(plan, change, one)) },
    });
    let added_keys = added_keys::differences(change).into_iter().filter(|_| !change.address.is_output());
    let added_keys = added_keys.map(|one| Shown { sighting: sighting(one.into()), is_root: true });
    let whole = if is_whole_a_root(plan, change) {
        let shared = change.roots().map(|root| root.path.clone()).reduce(|shared, path| shared.shared_with(&path));
        let whole = change.whole().filter(|whole| whole.role == Role::Root).unwrap_or_default();
        let blank_attribute = shared.filter(|path| !path.is_whole());
        Some(Shown {
            sighting: Sighting { read: read.clone(), blank_attribute, ..sighting(whole.into()) },
            is_root: true,
        })
    } else {
        change.whole().map(|whole| Shown { sighting: sighting(whole.into()), is_root: false })
    };
    attributes.chain(added_keys).chain(whole).map(|one| (Place::of(&one.sighting.difference), one)).collect()
}

fn is_root(plan: &NewPlan<'_>, change: &Change, difference: &Difference) -> bool {
    // A create that fails as inconsistent leaves the object tainted, with no attribute marked.
    let is_reported = || {
        change.is_tainted()
            && !difference.is_unknown()
            && plan.planned(&change.address).is_some_and(|planned| planned.was_inconsistent_at(&difference.path))
    };
    !change.address.is_output() && (difference.role == Role::Root || is_reported())
}

/// The resource was misread, or no attribute explains its update.
fn is_whole_a_root(plan: &NewPlan<'_>, change: &Change) -> bool {
    (change.action == Action::Update && change.differences.is_empty() && !change.is_import)
        || plan.failed_read(change).is_some()
}

/// Drift that a refresh-only apply has saved in the state is still drift.
fn with_hidden_drift(plan: &NewPlan<'_>, change: &Change, difference: SharedDifference) -> SharedDifference {
    let all = plan.earlier.before_refresh.get(&change.address).map_or(&[][..], Vec::as_slice);
    let wanted = difference.wanted.normalized_hash;
    let was_as_wanted = overlapping(all, |(path, _)| path, &difference.path)
        .any(|(path, saved)| *path == difference.path && *saved == wanted);
    if was_as_wanted && difference.saved.is_none() {
        Difference { saved: Some(wanted), ..Difference::clone(&difference) }.into()
    } else {
        difference
    }
}
