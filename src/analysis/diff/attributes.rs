//! The diffs of one change's attributes.

use std::collections::HashMap;

use serde_json::Value;

use super::shape::is_unset;
use super::{Diff, Limits};
use crate::analysis::observe::{Change, Difference, Drift, Role};
use crate::analysis::plan::Path;
use crate::analysis::verdict::{self, ClassifiedAttribute, ClassifiedChange};
use crate::analysis::vocabulary::{Action, ChangeOrigin, Class, Severity};
use crate::analysis::{compare, conventions};

pub struct AttributeDiff {
    pub forces_replacement: bool,
    /// `None` if the difference is incidental, or the change is not classified.
    pub classified: Option<ClassifiedAttribute>,
    /// The state, the remote side and the configuration have three different values.
    is_edit_and_drift: bool,
    pub diff: Diff,
}

impl AttributeDiff {
    pub fn is_noise(&self) -> bool {
        self.classified.as_ref().is_some_and(|one| one.class == Class::Noise)
    }

    pub fn severity(&self) -> Severity {
        self.classified.as_ref().map(|one| one.rating.severity).unwrap_or_default()
    }

    pub fn remark(&self) -> Option<&'static str> {
        let classified = self.classified.as_ref()?;
        match classified.origin {
            ChangeOrigin::Edit | ChangeOrigin::Drift if self.is_edit_and_drift => Some("edit and drift"),
            origin => verdict::remark(classified.class, origin),
        }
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
    /// Its values are only in the stored plan, which was not available.
    pub lacks_values: bool,
}

impl ChangeDiff {
    /// `whole` is the resource before and after, from the stored plan. It supplies the values that the observation cut.
    pub fn of_update(
        change: &Change,
        classified: Option<&ClassifiedChange>,
        whole: Option<&[Value; 2]>,
        limits: Limits,
    ) -> Self {
        let attributes = classified.into_iter().flat_map(|one| &one.attributes).filter(|one| !one.incidental);
        let attributes: HashMap<_, _> = attributes.map(|one| (one.path.as_str(), one)).collect();
        let has_findings = classified.is_some_and(|one| !one.findings.is_empty());
        let mut diff = Self::default();
        let mut rows = Vec::new();
        let values = HashMap::<_, _>::from_iter(change.differences.iter().map(|one| (&one.path, one.wanted.exact)));
        let says_more =
            |one: &&Difference| one.path.before_merging().is_none_or(|own| values.get(&own) != Some(&one.wanted.exact));
        for one in change.differences.iter().filter(says_more) {
            let path = one.path.to_string();
            let classified = attributes.get(path.as_str()).copied().cloned();
            let leads =
                classified.is_some() || one.forces_replacement || matches!(one.role, Role::Root | Role::Follows);
            let [old, new] = sides_of(one, whole);
            let may_be_named_only = !leads && !limits.is_unlimited();
            if may_be_named_only && compare::is_unknown(new) {
                diff.unknown.push(path);
            } else if may_be_named_only && (one.role == Role::Computed || (is_unset(old) && is_unset(new))) {
                diff.minor.push(path);
            } else {
                let lines = Diff::of(&path, Some(old), Some(new), limits);
                // A flap, an unknown or a server's default also keeps the state from matching the configuration.
                let is_comparable = !has_findings && one.unknown_parts().is_none() && !is_unset(new);
                let is_edit_and_drift = is_comparable && one.saved.is_some() && !one.is_drift();
                rows.push((
                    leads,
                    AttributeDiff {
                        forces_replacement: one.forces_replacement,
                        classified,
                        is_edit_and_drift,
                        diff: lines,
                    },
                ));
            }
        }
        rows.sort_by_key(|(leads, one)| {
            (
                one.is_noise(),
                !one.forces_replacement,
                one.severity(),
                !leads,
                one.classified.as_ref().map(|one| one.origin),
            )
        });
        Self { attributes: rows.into_iter().map(|(_, one)| one).collect(), ..diff }
    }

    /// From the saved values to the remote ones.
    pub(super) fn of_drift(
        drift: &Drift,
        classified: &ClassifiedChange,
        whole: Option<&[Value; 2]>,
        limits: Limits,
    ) -> Self {
        let real = HashMap::<_, _>::from_iter(classified.attributes.iter().map(|one| (one.path.as_str(), one)));
        let row = |(path, saved, remote): (Path, Value, Value)| {
            let classified = (*real.get(path.to_string().as_str()).filter(|_| !drift.only_repeats(&path))?).clone();
            let diff = Diff::of(&classified.path, Some(&saved), Some(&remote), limits);
            Some(AttributeDiff {
                forces_replacement: false,
                classified: Some(classified),
                is_edit_and_drift: false,
                diff,
            })
        };
        let mut attributes = Vec::from_iter(drift.values(whole).into_iter().filter_map(row));
        attributes.sort_by_key(AttributeDiff::severity);
        Self { attributes, lacks_values: whole.is_none() && drift.is_cut(), ..Self::default() }
    }

    pub(super) fn of_object(action: Action, is_output: bool, [old, new]: &[Value; 2], limits: Limits) -> Self {
        let is_leaving = matches!(action, Action::Delete | Action::Forget);
        let mut diff = Self::default();
        let object = if is_leaving { old } else { new };
        for (name, value) in object.as_object().into_iter().flatten() {
            let beyond = conventions::merged_from(name).zip(value.as_object()).map(|(own, merged)| {
                let others = merged.iter().filter(|(key, tag)| object[own][key] != **tag);
                Value::from_iter(others.map(|(key, tag)| (key.clone(), tag.clone())))
            });
            let value = beyond.as_ref().unwrap_or(value);
            let path = Path::attribute(name).to_string();
            let (old, new) = match action {
                _ if is_leaving => (Some(value), None),
                Action::Update => (Some(&old[name]), Some(value)),
                _ => (None, Some(value)),
            };
            if compare::is_unknown(value) && !is_output && !limits.is_unlimited() {
                diff.unknown.push(path);
            } else if is_output || !is_unset(value) {
                let mut lines = Diff::of(&path, old, new, limits);
                // An import or a forget changes nothing on the remote side.
                if matches!(action, Action::Import | Action::Forget) {
                    lines.lines.iter_mut().for_each(|line| line.sign = super::Sign::Same);
                }
                diff.attributes.push(AttributeDiff {
                    forces_replacement: false,
                    classified: None,
                    is_edit_and_drift: false,
                    diff: lines,
                });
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

    /// Whether [`Limits::UNLIMITED`] would show more.
    pub fn is_partial(&self) -> bool {
        self.lacks_values || !self.minor.is_empty() || self.attributes.iter().any(|one| one.diff.is_partial)
    }
}

pub(super) fn is_cut(difference: &Difference) -> bool {
    difference.remote.partial || difference.wanted.partial
}

pub(super) fn sides_of<'v>(difference: &'v Difference, whole: Option<&'v [Value; 2]>) -> [&'v Value; 2] {
    match whole.filter(|_| is_cut(difference) && !difference.is_revealed) {
        Some(sides) => sides.each_ref().map(|side| difference.path.find(side)),
        None => [&difference.remote.value, &difference.wanted.value],
    }
}
