//! Finds the changes that only follow from other changes, and the changes that cause them.

use std::collections::{BTreeSet, HashSet};

use super::blank_reads::BlankReads;
use super::circles::{self, Upstream};
use super::reads::PlanValues;
use super::references::{Found, MAX_NAMED, References};
use super::{Change, Difference, Link, Reads, Role, output};
use crate::analysis::plan::value::leaves;
use crate::analysis::plan::{Address, Configuration, Configured, Document, Inputs};
use crate::analysis::vocabulary::Action;
use crate::analysis::{compare, conventions};

/// The most old values that are searched for in an unknown's old value.
const MAX_SEARCHED: usize = 2000;

/// The upstream causes of one difference.
#[derive(Default)]
struct UpstreamCause {
    found: Found,
    link: Link,
    reads: Reads,
    /// The difference is an unknown whose references the plan hides, and no cause has been found yet.
    is_open: bool,
    is_echo: bool,
    /// The data source of a known value.
    source: Option<Box<str>>,
}

/// Fills in each change's upstream causes. The first `resources` changes are resources, and the rest are outputs.
pub fn assign(changes: &mut [Change], resources: usize, document: &Document<'_>, configuration: &Configuration<'_>) {
    let references = References::new(&changes[..resources], document, configuration);
    let plan = Plan {
        changes,
        resources,
        values: PlanValues::new(document, &references),
        expiring: expiring(&changes[..resources], &references, document.extension().printed),
        references: &references,
    };
    let mut causes: Vec<_> = (0..changes.len()).map(|at| plan.by_reference(at)).collect();
    let triggers = plan.guess(&mut causes);
    let blank = BlankReads::of(document, &changes[..resources]);
    let blank_reads: Vec<_> = changes.iter().map(|change| blank.behind(change, &references)).collect();
    let addresses: Vec<_> = changes.iter().map(|change| change.address.clone()).collect();

    let upstream = |(at, causes): (usize, &Vec<UpstreamCause>)| {
        let (change, mut all, mut link) = (&changes[at], Found::default(), Link::Named);
        if change.is_triggered() {
            all.add(triggers.iter().copied().filter(|other| *other != at));
            link = Link::Unnamed;
        }
        for cause in causes.iter().filter(|cause| !cause.found.changes.is_empty()) {
            all.merge(&cause.found);
            link = link.max(cause.link);
        }
        Upstream { link: link.max(all.link()), changes: all.changes, has_own_root: has_own_root(change, causes) }
    };
    let mut upstream = Vec::from_iter(causes.iter().enumerate().map(upstream));
    circles::remove(&mut upstream);

    for (((change, causes), blank_reads), upstream) in changes.iter_mut().zip(causes).zip(blank_reads).zip(upstream) {
        for (difference, cause) in change.differences.iter_mut().zip(causes) {
            let follows = !cause.found.changes.is_empty() && !upstream.changes.is_empty();
            (difference.reads, difference.is_echo) = (cause.reads, cause.is_echo && follows);
            if difference.is_unknown() {
                difference.source = cause.found.deferred.first().map(|source| source.as_str().into());
                difference.role = if follows { Role::Follows } else { difference.role };
            } else if cause.source.is_some() {
                difference.source = cause.source;
            }
        }
        change.upstream.changes = upstream.changes.iter().map(|other| addresses[*other].clone()).collect();
        (change.upstream.link, change.upstream.blank_reads) = (upstream.link, blank_reads.into());
    }
}

/// Whether a change would be in the plan without any other.
fn has_own_root(change: &Change, causes: &[UpstreamCause]) -> bool {
    let is_own = |(one, cause): (&Difference, &UpstreamCause)| {
        one.role == Role::Root && !cause.is_open && (cause.found.changes.is_empty() || !one.is_unknown())
    };
    change.differences.iter().zip(causes).any(is_own)
}

struct Plan<'a> {
    changes: &'a [Change],
    resources: usize,
    references: &'a References<'a>,
    values: PlanValues<'a>,
    /// Old values that will be recomputed, each with the index of its change.
    expiring: Vec<(String, usize)>,
}

impl Plan<'_> {
    fn by_reference(&self, at: usize) -> Vec<UpstreamCause> {
        let (change, configuration) = (&self.changes[at], self.references.configuration);
        let block = (!change.differences.is_empty()).then(|| configuration.block(&change.address)).flatten();
        let cause = |difference: &Difference| {
            let may_repeat = difference.role == Role::Root && !difference.is_literal;
            let inputs = || match at < self.resources {
                true => block.as_ref().map(|block| block.inputs(&difference.path)),
                false => configuration.output(output::name(change)),
            };
            if may_follow(difference) {
                self.of_unknown(at, difference, inputs())
            } else {
                may_repeat
                    .then(inputs)
                    .flatten()
                    .map(|inputs| self.of_known(at, difference, &inputs))
                    .unwrap_or_default()
            }
        };
        change.differences.iter().map(cause).collect()
    }

    fn of_unknown(&self, at: usize, difference: &Difference, inputs: Option<Inputs>) -> UpstreamCause {
        let mut found = match &inputs {
            Some(inputs) => self.references.behind(&self.changes[at].address, inputs),
            None => Found { is_partial: true, ..Found::default() },
        };
        found.changes.remove(&at);
        let reads = inputs.map(|inputs| self.values.behind_unknown(&inputs, &found)).unwrap_or_default();
        let may_be_root = difference.role == Role::Root || difference.unknown == Some(Configured::Yes);
        let is_hidden = found.changes.is_empty() && (found.is_partial || found.awaits_unnamed) && may_be_root;
        if is_hidden {
            let old = leaves(&difference.remote.value);
            let holds =
                |value: &String| old.iter().any(|old| old == value || (value.len() >= 6 && old.contains(value)));
            found.add(self.expiring.iter().filter(|(value, from)| *from != at && holds(value)).map(|(_, from)| *from));
        }
        // An old value that is a time comes from `timestamp()`, whatever else the plan changes.
        let is_stamp = difference.remote.value.as_str().is_some_and(compare::is_instant);
        let is_open = is_hidden && found.changes.is_empty() && !is_stamp && difference.is_unknown();
        UpstreamCause { link: found.link(), found, reads, is_open, ..UpstreamCause::default() }
    }

    fn of_known(&self, at: usize, difference: &Difference, inputs: &Inputs) -> UpstreamCause {
        let mut found = self.references.repeated(&self.changes[at].address, inputs);
        found.changes.remove(&at);
        let source =
            difference.source.clone().or_else(|| self.values.source_behind_local(inputs, &difference.wanted.value));
        let may_move = |source: &&str| !conventions::publishes_releases(Address::new(source).resource_type());
        let reads = self.values.behind_known(inputs, source.as_deref().filter(may_move));
        UpstreamCause { link: found.link(), is_echo: !found.changes.is_empty(), found, reads, is_open: false, source }
    }

    /// Guesses the upstream changes of each unknown whose references are hidden. Returns the changes that could trigger
    /// a `replace_triggered_by`.
    fn guess(&self, causes: &mut [Vec<UpstreamCause>]) -> Vec<usize> {
        let is_origin = |at: &usize| {
            let change = &self.changes[*at];
            has_own_root(change, &causes[*at]) || (change.roots().next().is_none() && !change.is_triggered())
        };
        let origins: Vec<_> = (0..self.resources).filter(is_origin).collect();
        let explained = self.explained(&origins, causes);
        let mut feeding = self.references.feeding();
        if self.references.relevant.is_none() {
            feeding.changes.extend((0..self.resources).filter(|at| is_made_on_purpose(&self.changes[*at])));
        }
        let first_few =
            |all: &mut dyn Iterator<Item = &usize>| -> Vec<_> { all.copied().take(MAX_NAMED + 1).collect() };
        let sure_feeders = first_few(&mut feeding.changes.iter().filter(|at| explained.contains(at)));
        let (any_feeders, origins) = (first_few(&mut feeding.changes.iter()), first_few(&mut origins.iter()));

        for (at, causes) in causes.iter_mut().enumerate() {
            for cause in causes.iter_mut().filter(|cause| cause.is_open) {
                let awaits_unnamed = cause.found.awaits_unnamed || feeding.awaits_unnamed;
                let choices = [
                    (&sure_feeders, Link::Guessed, true),
                    (&origins, Link::Unnamed, awaits_unnamed),
                    // Two changes that may each feed the other are both roots.
                    (&any_feeders, Link::Guessed, !feeding.changes.contains(&at)),
                ];
                let fitting = choices.into_iter().find(|(all, _, fits)| *fits && all.iter().any(|other| *other != at));
                if let Some((all, link, _)) = fitting {
                    cause.found.add(all.iter().copied().filter(|other| *other != at));
                    cause.link = link;
                }
            }
        }
        if origins.is_empty() { any_feeders } else { origins }
    }

    /// The origins, the triggered replacements, and all that is known to follow from those.
    fn explained(&self, origins: &[usize], causes: &[Vec<UpstreamCause>]) -> HashSet<usize> {
        let mut followers = vec![BTreeSet::new(); causes.len()];
        for (at, causes) in causes.iter().enumerate() {
            for upstream in causes.iter().flat_map(|cause| &cause.found.changes) {
                followers[*upstream].insert(at);
            }
        }
        let triggered = (0..self.resources).filter(|at| self.changes[*at].is_triggered());
        let (mut explained, mut waiting) = (HashSet::new(), Vec::from_iter(triggered.chain(origins.iter().copied())));
        while let Some(at) = waiting.pop() {
            if explained.insert(at) {
                waiting.extend(&followers[at]);
            }
        }
        explained
    }
}

fn may_follow(difference: &Difference) -> bool {
    // In a block, what looks unconfigured may be set by a `dynamic` one.
    let is_nested_root = difference.role == Role::Root && difference.is_unknown() && difference.path.0.len() > 1;
    difference.may_be_configured_unknown() || is_nested_root
}

fn expiring(changes: &[Change], references: &References<'_>, printed: bool) -> Vec<(String, usize)> {
    // A printed plan does not say which of two unknowns is configured. Assume the one that forces a replacement.
    let beside_a_replacement = printed && changes.iter().any(|other| other.action == Action::Replace);
    let relevant: Option<HashSet<_>> =
        references.relevant.as_ref().map(|reads| reads.iter().map(|(block, _)| block).collect());
    let may_feed = |(_, change): &(usize, &Change)| {
        relevant.as_ref().is_none_or(|blocks| blocks.contains(&change.address.without_keys()))
    };
    let old_values = changes.iter().enumerate().filter(may_feed).flat_map(|(at, change)| {
        let is_only_an_update = beside_a_replacement && change.action == Action::Update;
        let computed = change
            .differences
            .iter()
            .filter(move |one| one.is_unknown() && (one.role != Role::Root || is_only_an_update));
        // Plain words match by chance. Values that a provider generates contain digits.
        let is_distinctive = |one: &Difference, old: &str| {
            one.path.top() == "id" || (old.len() >= 4 && old.contains(|c: char| c.is_ascii_digit()))
        };
        computed
            .flat_map(move |one| leaves(&one.remote.value).into_iter().filter(move |old| is_distinctive(one, old)))
            .map(move |old| (old, at))
    });
    old_values.take(MAX_SEARCHED).collect()
}

/// Whether the change creates an object for a reason other than an unknown.
fn is_made_on_purpose(change: &Change) -> bool {
    match change.action {
        Action::Create => true,
        Action::Replace => {
            change.roots().any(|one| !one.is_unknown())
                || change.is_tainted()
                || change.reason.as_deref() == Some("replace_by_request")
        }
        _ => false,
    }
}
