//! Gives each change, attribute and drift its severity. That depends on the plan and the rules, not on the history.

use std::collections::{HashMap, HashSet};

use super::ClassifiedChange;
use crate::analysis::observe::{Change, Difference, Drift, DriftedAttribute, Observation};
use crate::analysis::plan::{Address, Path};
use crate::analysis::rules::Rules;
use crate::analysis::severity::{self, Impact, Rating};
use crate::analysis::vocabulary::{Action, Severity};

pub fn rate_changes(changes: &mut [ClassifiedChange], plan: &Observation, rules: &Rules) {
    let observed = plan.changes.iter().chain(plan.revealed_changes());
    let observed = HashMap::<_, _>::from_iter(observed.map(|one| ((one.address.as_str(), one.action), one)));
    for change in changes {
        if let Some(observed) = observed.get(&(change.address.as_str(), change.action)) {
            rate(change, observed, rules);
        }
    }
}

fn rate(classified: &mut ClassifiedChange, change: &Change, rules: &Rules) {
    let address = &change.address;
    let mut parts = Vec::new();
    if change.action != Action::Update {
        parts.push(rules.rate(address, &Path::default(), None, &change.own_impact()));
    }
    if change.action == Action::Create {
        let of = |name| {
            let found = change.created_impacts.iter().find(|(path, _)| path.top() == name);
            rules.rate(address, &Path::attribute(name), None, found.map_or(&Impact::Normal, |(_, impact)| impact))
        };
        let rated = change.wanted.names().filter(|_| rules.has_ratings() || !change.created_impacts.is_empty());
        parts.extend(rated.map(of).filter(|one| one.severity == Severity::High || one.rule.is_some()));
    }
    let mut attributes =
        HashMap::<_, _>::from_iter(classified.attributes.iter_mut().map(|one| (one.path.clone(), one)));
    for one in &change.differences {
        let rating = rules.rate(address, &one.path, Some([&one.remote, &one.wanted]), &one.impact);
        let attribute = attributes.remove(&one.path.to_string());
        // What only comes along, such as a new `updated_at`, does not lift an edit of tags.
        if rating.severity == Severity::High || attribute.as_ref().is_none_or(|own| !own.incidental) {
            parts.push(rating.clone());
        }
        attribute.into_iter().for_each(|own| own.rating.clone_from(&rating));
    }
    classified.rating = Rating::of_all(&Vec::from_iter(&parts));
}

pub fn rate_drift(drift: &Drift, rules: &Rules) -> Rating {
    let address = &drift.address;
    if drift.gone {
        return rules.rate(address, &Path::default(), None, &severity::of_deletion(address.resource_type()));
    }
    let all = Vec::from_iter(drift.attributes.iter().map(|one| rate_drifted(address, one, rules)));
    Rating::of_all(&Vec::from_iter(&all))
}

pub fn rate_drifted(address: &Address, one: &DriftedAttribute, rules: &Rules) -> Rating {
    rules.rate(address, &one.path, Some([&one.saved, &one.remote]), &one.impact)
}

/// The differences whose severity a rule has made high.
pub type Raised<'a> = HashSet<(&'a Address, &'a Path)>;

pub fn raised<'p>(plan: &'p Observation, rules: &Rules) -> Raised<'p> {
    let updates = plan.changes.iter().filter(|change| rules.has_ratings() && change.action == Action::Update);
    let all = updates.flat_map(|change| change.roots().map(|one| (&change.address, one)));
    let is_raised = |(address, one): &(&Address, &Difference)| {
        rules.rate(address, &one.path, Some([&one.remote, &one.wanted]), &Impact::Normal).severity == Severity::High
    };
    all.filter(is_raised).map(|(address, one)| (address, &one.path)).collect()
}
