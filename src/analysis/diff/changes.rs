//! A plan's changes as a reviewer reads them: in order, each with its action and its attributes' diffs.

use std::collections::HashMap;

use serde_json::Value;

use super::{Diff, Limits, PlanValues};
use crate::analysis::classify::{self, ClassifiedAttribute, ClassifiedChange};
use crate::analysis::compare;
use crate::analysis::observe::{Change, Difference, Observation, Role};
use crate::analysis::plan::Path;
use crate::analysis::plan::value::is_blank;
use crate::analysis::text::{code, listed};
use crate::analysis::vocabulary::{Action, Class};

/// The most attributes that one sentence names.
const MAX_NAMED: usize = 5;

/// A change, with what the plan shows of it.
#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    /// Its place in the run's list of changes.
    pub index: usize,
    pub classified: &'a ClassifiedChange,
    pub observed: Option<&'a Change>,
    /// How many earlier changes have its address and action. Only deposed objects share those.
    ordinal: usize,
    /// It stands under the change that it follows from.
    pub is_nested: bool,
}

/// Hazards, then real changes, then noise. In each, what destroys comes first, and a consequence after its origin.
pub fn reviewed<'a>(changes: &'a [ClassifiedChange], observation: &'a Observation) -> Vec<Reviewed<'a>> {
    let mut observed: HashMap<_, Vec<_>> = HashMap::new();
    observation
        .changes
        .iter()
        .for_each(|one| observed.entry((one.address.as_str(), one.action)).or_default().push(one));
    let mut seen: HashMap<_, usize> = HashMap::new();
    let review = |(index, classified): (usize, &'a ClassifiedChange)| {
        let key = (classified.address.as_str(), classified.action);
        let ordinal = *seen.entry(key).and_modify(|count| *count += 1).or_default();
        let observed = observed.get(&key).and_then(|all| all.get(ordinal)).copied();
        Reviewed { index, classified, observed, ordinal, is_nested: false }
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
    groups.sort_by_cached_key(|group| (group[0].classified.class, !group.iter().any(Reviewed::destroys)));
    groups.concat()
}

/// A diff for each attribute that has drifted, from its saved value to its remote one.
pub fn drift_diffs([saved, remote]: &[Value; 2], limits: Limits) -> Vec<Diff> {
    let mut units = compare::units(saved, remote);
    units.retain(|unit| !(is_blank(unit.remote) && is_blank(unit.wanted)));
    units.iter().map(|unit| Diff::of(&unit.path.to_string(), Some(unit.remote), Some(unit.wanted), limits)).collect()
}

pub struct AttributeDiff {
    pub forces_replacement: bool,
    /// `None` if it only comes with the change.
    pub classified: Option<ClassifiedAttribute>,
    pub diff: Diff,
}

impl AttributeDiff {
    pub fn is_noise(&self) -> bool {
        self.classified.as_ref().is_some_and(|one| one.class == Class::Noise)
    }

    pub fn remark(&self) -> Option<&'static str> {
        self.classified.as_ref().and_then(|one| classify::remark(one.class, one.origin))
    }
}

#[derive(Default)]
pub struct ChangeDiff {
    /// The real ones first.
    pub attributes: Vec<AttributeDiff>,
    /// Attributes that only become unknown along with the change.
    pub unknown: Vec<String>,
    /// Attributes that only repeat another, or turn from null into empty.
    pub minor: Vec<String>,
    /// Its values are only in the stored plan, which was not at hand.
    pub lacks_values: bool,
}

impl Reviewed<'_> {
    pub fn destroys(&self) -> bool {
        self.classified.action.destroys()
            && !self.observed.is_some_and(|one| one.steps.iter().any(|step| step == "forget"))
    }

    /// An observation keeps only the values of updates and replacements, and only up to a size.
    pub fn needs_plan(&self) -> bool {
        match (self.classified.action, self.observed) {
            (Action::Move | Action::Invoke | Action::Defer, _) => false,
            (Action::Update | Action::Replace, Some(change)) => change.differences.iter().any(is_cut),
            _ => true,
        }
    }

    /// In Terraform's own words.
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
            Some(one) if one.is_deposed => format!("{action} deposed object"),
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
            "delete_because_no_move_target" => "It was moved to an address that is not in the configuration.",
            _ => "",
        };
        let forcing: Vec<_> =
            change.differences.iter().filter(|one| one.forces_replacement).map(|one| code(&one.path)).collect();
        let more = (forcing.len() > MAX_NAMED).then(|| format!("{} more", forcing.len() - MAX_NAMED));
        let forcing = Vec::from_iter(forcing.into_iter().take(MAX_NAMED).chain(more));
        let is_forgotten = change.action == Action::Forget || change.steps.iter().any(|step| step == "forget");
        let all = [
            change.previous_address.as_ref().map(|previous| format!("It has moved from {}.", code(previous))),
            (!reason.is_empty()).then(|| reason.into()),
            (!forcing.is_empty()).then(|| format!("Replacement is forced by {}.", listed(&forcing))),
            is_forgotten.then(|| "The existing object is no longer managed by Terraform, but is not destroyed.".into()),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn diff(&self, plan: &PlanValues, limits: Limits) -> ChangeDiff {
        let (address, action) = (&self.classified.address, self.classified.action);
        let sides = plan.changes.get(&(address.clone(), action)).and_then(|all| all.get(self.ordinal));
        let mut diff = match (self.observed, sides) {
            (Some(change), _) if matches!(action, Action::Update | Action::Replace) => {
                ChangeDiff::of_update(change, Some(self.classified), sides, limits)
            }
            (_, Some(sides)) if action != Action::Move => {
                ChangeDiff::of_object(action, self.observed.is_none(), sides, limits)
            }
            _ => ChangeDiff::default(),
        };
        diff.lacks_values = sides.is_none() && self.needs_plan();
        diff
    }
}

impl ChangeDiff {
    /// `whole` has the values that an observation has cut.
    pub fn of_update(
        change: &Change,
        classified: Option<&ClassifiedChange>,
        whole: Option<&[Value; 2]>,
        limits: Limits,
    ) -> Self {
        let attributes = classified.into_iter().flat_map(|one| &one.attributes).filter(|one| !one.incidental);
        let attributes: HashMap<_, _> = attributes.map(|one| (one.path.as_str(), one)).collect();
        let mut diff = Self::default();
        let mut rows = Vec::new();
        for one in &change.differences {
            let path = one.path.to_string();
            let classified = attributes.get(path.as_str()).copied().cloned();
            let leads =
                classified.is_some() || one.forces_replacement || matches!(one.role, Role::Root | Role::Follows);
            let [old, new] = match whole.filter(|_| is_cut(one)) {
                Some(sides) => sides.each_ref().map(|side| one.path.find(side)),
                None => [&one.remote.value, &one.wanted.value],
            };
            let may_be_named_only = !leads && !limits.is_none();
            if may_be_named_only && compare::is_unknown(new) {
                diff.unknown.push(path);
            } else if may_be_named_only && (one.role == Role::Computed || (is_blank(old) && is_blank(new))) {
                diff.minor.push(path);
            } else {
                let lines = Diff::of(&path, Some(old), Some(new), limits);
                rows.push((
                    leads,
                    AttributeDiff { forces_replacement: one.forces_replacement, classified, diff: lines },
                ));
            }
        }
        rows.sort_by_key(|(leads, one)| {
            (one.is_noise(), !one.forces_replacement, !leads, one.classified.as_ref().map(|one| one.origin))
        });
        Self { attributes: rows.into_iter().map(|(_, one)| one).collect(), ..diff }
    }

    fn of_object(action: Action, is_output: bool, [old, new]: &[Value; 2], limits: Limits) -> Self {
        let is_leaving = matches!(action, Action::Delete | Action::Forget);
        let mut diff = Self::default();
        for (name, value) in if is_leaving { old } else { new }.as_object().into_iter().flatten() {
            let path = Path::attribute(name).to_string();
            let (old, new) = match action {
                _ if is_leaving => (Some(value), None),
                Action::Update => (Some(&old[name]), Some(value)),
                _ => (None, Some(value)),
            };
            if compare::is_unknown(value) && !is_output && !limits.is_none() {
                diff.unknown.push(path);
            } else if is_output || !is_blank(value) {
                let mut lines = Diff::of(&path, old, new, limits);
                // An import or a forget changes nothing on the remote side.
                if matches!(action, Action::Import | Action::Forget) {
                    lines.lines.iter_mut().for_each(|line| line.sign = super::Sign::Same);
                }
                diff.attributes.push(AttributeDiff { forces_replacement: false, classified: None, diff: lines });
            }
        }
        diff
    }

    /// Shares `lines` among the attributes, the short ones first, and drops the attributes that get none.
    /// Returns how many lines are left out in all.
    pub fn fit(&mut self, mut lines: usize) -> usize {
        let total = |one: &AttributeDiff| one.diff.lines.len() + one.diff.more_lines;
        let dropped: usize = self.attributes.drain(lines.min(self.attributes.len())..).map(|one| total(&one)).sum();
        let mut by_length: Vec<_> = self.attributes.iter_mut().collect();
        by_length.sort_by_key(|one| (one.is_noise(), one.diff.lines.len()));
        let mut real = by_length.iter().filter(|one| !one.is_noise()).count();
        for (left, one) in (1..=by_length.len()).rev().zip(by_length) {
            // Noise gets one line each, and then whatever the real attributes leave.
            let share = (lines - (left - real)).checked_div(real).unwrap_or(lines / left);
            real = real.saturating_sub(1);
            one.diff.truncate(share);
            lines -= one.diff.lines.len();
        }
        dropped + self.attributes.iter().map(|one| one.diff.more_lines).sum::<usize>()
    }

    /// Showing it without limits would show more.
    pub fn is_partial(&self) -> bool {
        self.lacks_values || !self.minor.is_empty() || self.attributes.iter().any(|one| one.diff.is_partial)
    }
}

fn is_cut(difference: &Difference) -> bool {
    difference.remote.partial || difference.wanted.partial
}
