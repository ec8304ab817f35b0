//! Matches each apply to its plan, and merges a plan that a log shows more than once into one run.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::ParsedRun;
use super::split::{Found, Source};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Document, EXTENSION, Extension, ReadError};

/// Identical plans that are further apart than this count as separate runs.
const MAX_GAP: TimeDelta = TimeDelta::minutes(30);

/// What can be compared between two forms of one plan.
#[derive(Clone, Copy)]
struct Signature {
    /// The addresses that change, and how.
    actions: Digest,
    /// The changed values. Comparable only between plans in the same format.
    values: Digest,
    errored: bool,
}

impl Signature {
    fn of(run: &ParsedRun) -> Option<Self> {
        let plan = Document::parse(run.plan.as_ref()?.as_ref().ok()?).ok()?;
        let (mut actions, mut values) = (Vec::new(), blake3::Hasher::new());
        for (entry, action) in plan.changes().filter_map(|entry| Some((entry, entry.action()?))) {
            actions.push(format!("{} {action:?}", entry.address()));
            // Ignore `id`: it comes from the refresh lines, which `show` does not print.
            for mut side in [entry.change("before").value(), entry.change("after").value()] {
                side.as_object_mut().map(|fields| fields.remove("id"));
                values.update(side.to_string().as_bytes());
            }
        }
        values.update(plan.root.get("output_changes").to_json().as_bytes());
        values.update(plan.root.get("timestamp").raw().as_bytes());
        actions.sort_unstable();
        let actions = Digest::of_text(&actions.join("\n"));
        Some(Self { actions, values: values.finalize().into(), errored: plan.errored() })
    }
}

struct Kept {
    run: ParsedRun,
    source: Source,
    signature: Option<Signature>,
}

impl Kept {
    fn is_repeated_by(&self, next: &Self) -> bool {
        let Some((first, second)) = self.signature.zip(next.signature) else { return false };
        let is_soon = self.run.at.zip(next.run.at).is_none_or(|(first, second)| second - first <= MAX_GAP);
        let is_same = match (self.source, next.source) {
            (_, Source::Planned) => false,
            (Source::Json, Source::Shown) | (Source::Planned | Source::Shown, Source::Json) => true,
            _ => first.values == second.values,
        };
        let is_alike = first.actions == second.actions && first.errored == second.errored;
        is_same && is_alike && is_soon && self.run.apply.is_none()
    }

    fn takes_an_apply(&self) -> bool {
        self.run.apply.is_none() && !self.signature.is_some_and(|plan| plan.errored)
    }

    /// Replaces the printed plan with its JSON, keeping the mode and errors that only the text has.
    fn prefer(&mut self, json: Self) {
        if let (Some(Ok(printed)), Some(Ok(text))) = (&self.run.plan, json.run.plan)
            && let (Ok(printed), Ok(mut plan)) = (Document::parse(printed), Document::parse(&text))
        {
            let told = Extension { printed: false, ..printed.extension() };
            let plan = if told.mode.is_some() || !told.diagnostics.is_empty() {
                plan.root.set(EXTENSION, &told);
                plan.root.to_json()
            } else {
                text.clone()
            };
            (self.run.plan, self.source, self.signature) = (Some(Ok(plan)), Source::Json, json.signature);
        }
    }
}

pub fn merged(mut found: Vec<Found>) -> Vec<ParsedRun> {
    drop_fragments(&mut found);
    let mut kept: Vec<Kept> = Vec::new();
    let mut latest: HashMap<Option<String>, usize> = HashMap::new();
    // Terragrunt puts no prefix before JSON, so assign it to the only unit that printed the same actions.
    let mut printed_by: HashMap<Digest, Option<usize>> = HashMap::new();
    let is_alone = found.len() == 1;
    for Found { run, source, .. } in found {
        let next = Kept { signature: if is_alone { None } else { Signature::of(&run) }, run, source };
        let is_stray_json = source == Source::Json && next.run.unit.is_none();
        let printer = next.signature.filter(|_| is_stray_json).and_then(|plan| *printed_by.get(&plan.actions)?);
        match printer.or(latest.get(&next.run.unit).copied()).map(|place| &mut kept[place]) {
            Some(last) if source == Source::Apply && last.takes_an_apply() => last.run.apply = next.run.apply,
            Some(last) if last.is_repeated_by(&next) => {
                if source == Source::Json && last.source != Source::Json {
                    last.prefer(next);
                }
            }
            _ => {
                if let Some(plan) = next.signature.filter(|_| next.run.unit.is_some()) {
                    printed_by.entry(plan.actions).and_modify(|only| *only = None).or_insert(Some(kept.len()));
                }
                latest.insert(next.run.unit.clone(), kept.len());
                kept.push(next);
            }
        }
    }
    kept.into_iter().map(|kept| kept.run).collect()
}

/// A stray error or summary counts as a plan only if its unit has no other plan or apply. Terragrunt repeats its units'
/// errors without a prefix, and any program may print `Error:`.
fn drop_fragments(found: &mut Vec<Found>) {
    let whole = found.iter().filter(|found| found.source != Source::Fragment);
    let mut told: HashSet<_> = whole.map(|found| found.run.unit.clone()).collect();
    if found.iter().any(|found| found.run.unit.is_some()) {
        told.insert(None);
    }
    found.retain(|Found { source, run, .. }| {
        *source != Source::Fragment || told.insert(run.unit.clone()) || matches!(run.plan, Some(Err(ReadError::Stream)))
    });
}
