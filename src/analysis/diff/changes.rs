//! A plan's changes as a reviewer reads them: in order, each with its action and its attributes' diffs.

use std::collections::HashMap;

use serde_json::Value;

use super::attributes::{is_cut, sides_of};
use super::shape::is_unset;
use super::{ChangeDiff, Limits, PlanValues};
use crate::analysis::observe::{Change, Difference, Drift, Observation};
use crate::analysis::plan::value::scalar_text;
use crate::analysis::text::{code, some_names};
use crate::analysis::verdict::ClassifiedChange;
use crate::analysis::vocabulary::Action;

/// The most attributes that one sentence names.
const MAX_NAMED: usize = 5;

/// A change, with what the plan shows of it.
#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    /// Its place in the run's list of changes.
    pub index: usize,
    pub classified: &'a ClassifiedChange,
    pub observed: Option<&'a Change>,
    /// For a change with the action `drift`.
    pub drift: Option<&'a Drift>,
    /// How many earlier changes have its address and action. Only deposed objects share those.
    ordinal: usize,
    /// It is shown under the change that it follows from.
    pub is_nested: bool,
    only: &'a [String],
}

/// Hazards, then real changes, then noise. In each, the highest severity comes first, then what destroys, and a
/// consequence after its origin.
pub fn reviewed<'a>(changes: &'a [ClassifiedChange], observation: &'a Observation) -> Vec<Reviewed<'a>> {
    let mut observed: HashMap<_, Vec<_>> = HashMap::new();
    observation
        .changes
        .iter()
        .for_each(|one| observed.entry((one.address.as_str(), one.action)).or_default().push(one));
    observed.extend(observation.revealed_changes().map(|one| ((one.address.as_str(), one.action), vec![one])));
    let drifted = HashMap::<_, _>::from_iter(observation.drift.iter().map(|one| (one.address.as_str(), one)));
    let mut seen: HashMap<_, usize> = HashMap::new();
    let review = |(index, classified): (usize, &'a ClassifiedChange)| {
        let key = (classified.address.as_str(), classified.action);
        let ordinal = *seen.entry(key).and_modify(|count| *count += 1).or_default();
        let observed = observed.get(&key).and_then(|all| all.get(ordinal)).copied();
        let drift = drifted.get(key.0).copied().filter(|_| key.1 == Action::Drift);
        Reviewed { index, classified, observed, drift, ordinal, is_nested: false, only: &[] }
    };
    let all: Vec<_> = changes.iter().enumerate().map(review).collect();

    let indexes: HashMap<_, _> =
        changes.iter().enumerate().map(|(at, one)| ((one.address.as_str(), one.class), at)).collect();
    let origin =
        |one: &'a ClassifiedChange| one.follows.iter().find_map(|address| indexes.get(&(address.as_str(), one.class)));
    let mut followers = vec![Vec::new(); all.len()];
    changes.iter().enumerate().for_each(|(at, one)| origin(one).into_iter().for_each(|from| followers[*from].push(at)));
    let (mut groups, mut is_placed) = (Vec::new(), vec![false; all.len()]);
    // The second round places changes that follow from each other.
    for first in (0..all.len()).filter(|at| origin(&changes[*at]).is_none()).chain(0..all.len()) {
        let (mut group, mut waiting) = (Vec::new(), vec![first]);
        while let Some(at) = waiting.pop() {
            if !std::mem::replace(&mut is_placed[at], true) {
                group.push(Reviewed { is_nested: at != first, ..all[at] });
                waiting.extend(followers[at].iter().rev());
            }
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups.sort_by_cached_key(|group| {
        let severity = group.iter().map(|one| one.classified.rating.severity).min();
        (group[0].classified.class, severity, !group.iter().any(Reviewed::destroys))
    });
    groups.concat()
}

impl<'a> Reviewed<'a> {
    /// By itself, and with only these attributes in its diff. None stands for all.
    #[must_use]
    pub fn narrowed(self, only: &'a [String]) -> Self {
        Self { only, is_nested: false, ..self }
    }

    pub fn destroys(&self) -> bool {
        self.classified.action.destroys() && !self.forgets()
    }

    fn forgets(&self) -> bool {
        self.observed.is_some_and(Change::forgets)
    }

    /// Why its severity is high or low, with values.
    pub fn severity_reason(&self) -> Option<Box<str>> {
        let own = self.observed.map(Change::own_impact);
        let of_attributes = self.observed.into_iter().flat_map(|change| {
            change.differences.iter().map(|one| &one.impact).chain(change.created_impacts.iter().map(|(_, one)| one))
        });
        let drifted = self.drift.into_iter().flat_map(|drift| &drift.attributes).map(|one| &one.impact);
        self.classified.rating.reason_with_values(own.iter().chain(of_attributes).chain(drifted))
    }

    /// An observation keeps only the values of updates and replacements, and only up to a size.
    pub fn needs_plan(&self) -> bool {
        match (self.classified.action, self.observed) {
            (Action::Move | Action::Invoke | Action::Defer, _) => false,
            (Action::Drift, _) => self.drift.is_some_and(Drift::is_cut),
            (Action::Update | Action::Replace, Some(change)) => change.differences.iter().any(is_cut),
            _ => true,
        }
    }

    /// Its action, and an import or a move that comes with it.
    pub fn actions(&self) -> impl Iterator<Item = Action> {
        let import = self.observed.filter(|one| one.is_import).map(|_| Action::Import);
        let moved = self.observed.filter(|one| one.previous_address.is_some()).map(|_| Action::Move);
        [Some(self.classified.action), import, moved].into_iter().flatten()
    }

    /// Whether `text`, in lower case, is in one of its addresses, or in a path or a value that it changes.
    pub fn mentions(&self, text: &str, plan: &PlanValues) -> bool {
        let has = |part: &str| part.to_lowercase().contains(text);
        let in_sides = |sides: [&Value; 2]| sides.into_iter().any(|side| has_text(side, &has));
        let whole = plan.of_change(&self.classified.address, self.classified.action, self.ordinal);
        let in_difference = |one: &Difference| has(&one.path.to_string()) || in_sides(sides_of(one, whole));
        has(&self.classified.address)
            || self.observed.and_then(|one| one.previous_address.as_ref()).is_some_and(|from| has(from.as_str()))
            || match self.observed.filter(|one| !one.differences.is_empty()) {
                Some(change) => change.differences.iter().any(in_difference),
                None => whole.is_some_and(|sides| in_sides(sides.each_ref())),
            }
    }

    /// The action, worded as Terraform prints it.
    pub fn action(&self) -> String {
        let steps = self.observed.map_or(Vec::new(), |one| one.steps.iter().map(String::as_str).collect());
        let action = match (self.classified.action, &steps[..]) {
            (Action::Update, _) if self.observed.is_some() => "update in-place",
            (Action::Delete, _) => "destroy",
            (Action::Replace, ["create", "delete"]) => "create replacement and then destroy",
            (Action::Replace, ["create", "forget"]) => "create replacement and then forget",
            (Action::Replace, ["forget", "create"]) => "forget and then create replacement",
            (Action::Replace, _) => "destroy and then create replacement",
            (other, _) => other.as_str(),
        };
        match self.observed {
            Some(one) if one.is_deposed => {
                format!("{action} deposed object {}", one.deposed_key.as_deref().unwrap_or_default()).trim_end().into()
            }
            Some(one) if one.is_import && one.action != Action::Import => format!("import and {action}"),
            Some(one) if one.previous_address.is_some() && one.action != Action::Move => format!("move and {action}"),
            _ => action.into(),
        }
    }

    /// Why it has this action, in sentences that quote no value.
    pub fn reasons(&self) -> Vec<String> {
        let Some(change) = self.observed else { return Vec::new() };
        let reason = match change.reason.as_deref().unwrap_or_default() {
            _ if change.is_deposed => "It is left over from a replacement that failed partway.",
            "replace_because_tainted" => "It is tainted.",
            "replace_by_request" => "It was asked for with `-replace`.",
            "replace_by_triggers" => "Something in its `replace_triggered_by` changes.",
            "delete_because_no_resource_config" => "It is not in the configuration.",
            "delete_because_no_module" => "Its module is not in the configuration.",
            "delete_because_wrong_repetition" => "Its block has gained or lost `count` or `for_each`.",
            "delete_because_count_index" => "Its index is out of range for `count`.",
            "delete_because_each_key" => "Its key is not in `for_each`.",
            "delete_because_enabled_false" => "Its `enabled` is false.",
            "delete_because_no_move_target" => "It was moved to an address that is not in the configuration.",
            _ if change.action == Action::Update && change.differences.is_empty() => {
                "No value changes. This happens when only a value's sensitivity does."
            }
            _ => "",
        };
        let forcing = change.differences.iter().filter(|one| one.forces_replacement);
        let forcing = Vec::from_iter(forcing.map(|one| one.path.to_string()));
        let all = [
            change.previous_address.as_ref().map(|previous| format!("It has moved from {}.", code(previous))),
            (!reason.is_empty()).then(|| reason.into()),
            (!forcing.is_empty()).then(|| format!("Replacement is forced by {}.", some_names(&forcing, MAX_NAMED))),
            self.forgets()
                .then(|| "The existing object is no longer managed by Terraform, but is not destroyed.".into()),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn diff(&self, plan: &PlanValues, limits: Limits) -> ChangeDiff {
        if let Some(drift) = self.drift {
            return ChangeDiff::of_drift(drift, self.classified, plan.drift.get(&self.classified.address), limits);
        }
        let action = self.classified.action;
        let sides = plan.of_change(&self.classified.address, action, self.ordinal);
        let mut diff = match (self.observed, sides) {
            (Some(change), _) if matches!(action, Action::Update | Action::Replace) => {
                ChangeDiff::of_update(change, Some(self.classified), sides, limits)
            }
            (_, Some(sides)) if action != Action::Move => {
                ChangeDiff::of_object(action, self.observed.is_none(), sides, limits)
            }
            _ => ChangeDiff::default(),
        };
        if !self.only.is_empty() {
            diff.attributes.retain(|one| one.classified.as_ref().is_some_and(|own| self.only.contains(&own.path)));
        }
        diff.lacks_values = sides.is_none() && self.needs_plan();
        diff
    }
}

fn has_text(value: &Value, is_match: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_text(item, is_match)),
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| (is_match(key) && !is_unset(field)) || has_text(field, is_match))
        }
        _ => scalar_text(value).is_some_and(|text| is_match(&text)),
    }
}
