//! Blames roots, not consequences: finds which changes only follow from others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::roster::{DataAttribute, data_attributes};
use super::{Change, Difference, Output, Role};
use crate::compare;
use crate::plan::value::{leaves, marks_anything};
use crate::plan::{Address, Configuration, Configured, Document, Entry, Inputs};
use crate::vocabulary::Action;

/// The most upstream changes or blank reads that one change names.
const MAX_NAMED: usize = 32;
/// The most old values that are searched for in an unknown's old value.
const MAX_SEARCHED: usize = 2000;

/// Fills in each change's upstream, and returns the outputs that change.
pub fn assign(changes: &mut [Change], document: &Document<'_>, configuration: &Configuration<'_>) -> Vec<Output> {
    let plan = Plan::new(changes, document, configuration);
    let direct: Vec<_> = changes.iter().map(|change| plan.direct(change)).collect();
    let dependents: HashSet<_> =
        changes.iter().zip(&direct).filter(|(_, found)| !found.is_empty()).map(|(one, _)| &one.address).collect();
    let found: Vec<_> = changes
        .iter()
        .zip(direct)
        .map(|(change, mut found)| {
            plan.add_hidden(change, &dependents, &mut found);
            (found, plan.echoes(change), plan.blank_reads(change))
        })
        .collect();
    let outputs = plan.outputs(document);

    for (change, (found, echoes, blank_reads)) in changes.iter_mut().zip(found) {
        change.upstream.unnamed =
            change.reason.as_deref() == Some("replace_by_triggers") || found.values().any(Vec::is_empty);
        change.upstream.changes =
            found.values().flatten().cloned().collect::<BTreeSet<_>>().into_iter().take(MAX_NAMED).collect();
        change.upstream.blank_reads = blank_reads;
        found.into_keys().for_each(|at| change.differences[at].role = Role::Follows);
        echoes.into_iter().for_each(|at| change.differences[at].is_echo = true);
    }
    outputs
}

/// By the index of a difference, the changes that make it unknown. None, where they have no name.
type Followed = BTreeMap<usize, Vec<Address>>;

struct Plan<'a> {
    configuration: &'a Configuration<'a>,
    changes: &'a [Change],
    by_block: HashMap<String, Vec<&'a Change>>,
    /// Data sources that are put off until the apply, by block.
    deferred: HashMap<String, Entry<'a>>,
    /// What Terraform says feeds the planned changes. Plans before 1.2 and printed ones do not say.
    relevant: Option<Vec<(String, Option<String>)>>,
    /// Old values that will be computed anew, with their resource.
    expiring: Vec<(String, &'a Address)>,
    blank: Vec<DataAttribute>,
}

#[derive(Deserialize)]
struct Relevant {
    resource: Address,
    #[serde(default)]
    attribute: Vec<Value>,
}

impl<'a> Plan<'a> {
    fn new(changes: &'a [Change], document: &'a Document<'_>, configuration: &'a Configuration<'a>) -> Self {
        let mut by_block: HashMap<_, Vec<_>> = HashMap::new();
        changes.iter().for_each(|change| by_block.entry(change.address.without_keys()).or_default().push(change));
        let reads = document.changes().filter(|entry| entry.change("actions").raw() == r#"["read"]"#);
        let relevant = document.root.get("relevant_attributes").read::<Vec<Relevant>>().into_iter();
        let relevant = relevant
            .map(|one| (one.resource.without_keys(), one.attribute.first().and_then(Value::as_str).map(String::from)));
        // Text does not say which of two unknowns is configured. One that forces a replacement is.
        let beside_a_replacement =
            document.extension().printed && changes.iter().any(|other| other.action == Action::Replace);
        let is_only_an_update = move |change: &Change| beside_a_replacement && change.action == Action::Update;
        let expiring = changes.iter().flat_map(|change| {
            let computed = change
                .differences
                .iter()
                .filter(move |one| one.is_unknown() && (one.role != Role::Root || is_only_an_update(change)));
            // A plain word is shared by chance; what a provider generates has digits in it.
            let is_telling = |one: &Difference, old: &str| {
                one.path.top() == "id" || (old.len() >= 4 && old.contains(|c: char| c.is_ascii_digit()))
            };
            computed
                .flat_map(move |one| leaves(&one.remote.value).into_iter().filter(move |old| is_telling(one, old)))
                .map(|old| (old, &change.address))
        });
        let destroys = changes.iter().any(|change| change.action != Action::Create);
        Self {
            configuration,
            changes,
            by_block,
            deferred: reads.map(|entry| (entry.address().without_keys(), entry)).collect(),
            relevant: (document.is_at_least((1, 2, 0)) && !document.extension().printed).then(|| relevant.collect()),
            expiring: expiring.take(MAX_SEARCHED).collect(),
            blank: if destroys { data_attributes(document).filter(|read| read.is_blank).collect() } else { Vec::new() },
        }
    }

    fn inputs(&self, change: &Change, difference: &Difference) -> Option<Inputs> {
        Some(self.configuration.block(&change.address)?.inputs(&difference.path))
    }

    /// The changes that leave `attribute` of `block` unknown.
    fn unknown_in(&self, block: &str, attribute: Option<&str>) -> impl Iterator<Item = &'a Change> {
        self.by_block.get(block).into_iter().flatten().copied().filter(move |change| {
            let is_read = |one: &&Difference| attribute.is_none_or(|name| name == one.path.top());
            change.action == Action::Create
                || change.differences.iter().filter(is_read).any(|one| has_unknown(&one.wanted.value))
        })
    }

    /// The changes behind some inputs, if any stand there.
    fn behind(&self, inputs: &Inputs, except: Option<&Address>) -> Option<Vec<Address>> {
        let (mut found, mut is_explained) = (Vec::new(), false);
        for (block, attribute) in &inputs.reads {
            found.extend(self.unknown_in(block, attribute.as_deref()).take(MAX_NAMED));
            if let Some(source) = self.deferred.get(block) {
                let waits =
                    self.configuration.block(&source.address()).map(|block| block.dependencies()).unwrap_or_default();
                found.extend(
                    waits.reads.iter().filter_map(|(block, _)| self.by_block.get(block)).flatten().take(MAX_NAMED),
                );
                is_explained |=
                    source.text("action_reason").is_some_and(|reason| reason == "read_because_dependency_pending")
                        || waits.reads.iter().any(|(block, _)| self.deferred.contains_key(block))
                        || (waits.through_locals && self.changes.iter().any(is_made_on_purpose));
            }
        }
        let found: Vec<_> =
            found.into_iter().map(|change| &change.address).filter(|at| Some(*at) != except).cloned().collect();
        (is_explained || !found.is_empty()).then_some(found)
    }

    fn direct(&self, change: &Change) -> Followed {
        let behind =
            |(at, difference)| Some((at, self.behind(&self.inputs(change, difference)?, Some(&change.address))?));
        unknown_roots(change).filter_map(behind).collect()
    }

    /// Locals hide references, and a printed plan has none. In doubt, an unknown is a consequence.
    fn add_hidden(&self, change: &Change, dependents: &HashSet<&Address>, found: &mut Followed) {
        let is_origin = |other: &Address| *other != change.address && !dependents.contains(other);
        for (at, difference) in unknown_roots(change) {
            if found.contains_key(&at) || self.inputs(change, difference).is_some_and(|inputs| !inputs.through_locals) {
                continue;
            }
            let old = leaves(&difference.remote.value);
            let holds =
                |value: &String| old.iter().any(|old| old == value || (value.len() >= 6 && old.contains(value)));
            let mut origins: Vec<_> =
                self.expiring.iter().filter(|(value, _)| holds(value)).map(|(_, from)| *from).collect();
            origins.retain(|from| is_origin(from) && self.may_feed_a_change(from));
            if origins.is_empty() {
                let candidates: Vec<_> = match &self.relevant {
                    Some(reads) => reads
                        .iter()
                        .flat_map(|(block, name)| self.unknown_in(block, name.as_deref()))
                        .take(MAX_NAMED)
                        .collect(),
                    None => self.changes.iter().filter(|other| is_made_on_purpose(other)).take(MAX_NAMED).collect(),
                };
                origins.extend(candidates.into_iter().map(|other| &other.address).filter(|from| is_origin(from)));
            }
            let waits = self
                .deferred
                .values()
                .any(|source| source.text("action_reason").as_deref() != Some("read_because_config_unknown"));
            if !origins.is_empty()
                || (waits && self.changes.iter().any(|other| other.roots().any(|one| !one.is_unknown())))
            {
                found.insert(at, origins.into_iter().cloned().collect());
            }
        }
    }

    fn may_feed_a_change(&self, address: &Address) -> bool {
        let block = address.without_keys();
        self.relevant.as_ref().is_none_or(|reads| reads.iter().any(|(read, _)| *read == block))
    }

    fn echoes(&self, change: &Change) -> Vec<usize> {
        let changes_there = |(block, name): &(String, Option<String>)| {
            let others = self.by_block.get(block).into_iter().flatten().filter(|other| other.address != change.address);
            others
                .take(MAX_NAMED)
                .any(|other| other.differences.iter().any(|one| name.as_deref() == Some(one.path.top())))
        };
        let is_echo = |one: &Difference| {
            one.role == Role::Root
                && !one.is_literal
                && self.inputs(change, one).is_some_and(|inputs| inputs.reads.iter().any(changes_there))
        };
        (0..change.differences.len()).filter(|&at| is_echo(&change.differences[at])).collect()
    }

    fn blank_reads(&self, change: &Change) -> Vec<String> {
        let block = (!self.blank.is_empty()).then(|| self.configuration.block(&change.address)).flatten();
        let all: Vec<_> = match block {
            Some(block) if change.action == Action::Delete => vec![block.repetition()],
            Some(block) => {
                change.roots().filter(|one| one.saved.is_none()).map(|one| block.inputs(&one.path)).collect()
            }
            None => return Vec::new(),
        };
        let names = |reads: &mut dyn Iterator<Item = &(String, Option<String>)>, read: &DataAttribute| {
            reads
                .filter(|(block, _)| *block == read.block)
                .any(|(_, name)| name.as_ref().is_none_or(|name| *name == read.name))
        };
        let is_read = |read: &&DataAttribute| {
            all.iter().any(|inputs| {
                let is_relevant =
                    || change.action == Action::Delete || names(&mut self.relevant.iter().flatten(), read);
                names(&mut inputs.reads.iter(), read) || (inputs.through_locals && is_relevant())
            })
        };
        self.blank.iter().filter(is_read).take(MAX_NAMED).map(DataAttribute::reference).collect()
    }

    fn outputs(&self, document: &Document<'_>) -> Vec<Output> {
        let output = |(name, change): &(std::borrow::Cow<'_, str>, crate::plan::Node<'_>)| {
            let action = Entry::output_action(change)?;
            let mask = change.get("after_unknown").value();
            let wanted = compare::with_unknowns(change.get("after").value(), &mask);
            let only_unknown = matches!(action, Action::Update | Action::Create)
                && marks_anything(&mask)
                && compare::leaves(&change.get("before").value(), &wanted)
                    .iter()
                    .all(|leaf| compare::is_unknown(&leaf.wanted));
            let inputs = self.configuration.output(name).filter(|inputs| only_unknown && !inputs.through_locals);
            let follows = inputs.and_then(|inputs| self.behind(&inputs, None)).unwrap_or_default();
            Some(Output { name: crate::text::printable(name).into_owned(), action, follows })
        };
        document.root.get("output_changes").fields().iter().filter_map(output).collect()
    }
}

fn unknown_roots(change: &Change) -> impl Iterator<Item = (usize, &Difference)> {
    let may_follow = |one: &Difference| one.configured != Configured::No || one.path.0.len() > 1;
    change
        .differences
        .iter()
        .enumerate()
        .filter(move |(_, one)| one.role == Role::Root && one.is_unknown() && may_follow(one))
}

/// A new object, for a reason other than an unknown.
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

fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(fields) => fields.values().any(has_unknown),
        _ => compare::is_unknown(value),
    }
}
