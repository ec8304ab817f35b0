//! Replaces a run's secrets with keyed fingerprints, which still show whether a secret flaps.

mod commands;
mod copies;
mod key;
mod match_cache;
mod named;
mod names;
mod passes;
mod places;
mod secrecy;
mod secret_digests;
mod shapes;
pub mod stored;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use rayon::prelude::*;
use serde_json::Value;

use self::copies::Copies;
pub use self::key::{Key, fingerprints_in, has_fingerprint};
use self::passes::Drafts;
pub use self::secret_digests::SecretDigests;
use self::walk::Redactor;
use super::compare;
use super::input::apply::ApplyLog;
use super::plan::{Address, CAUSES, Diagnostic, Document, EXTENSION, Entry, Node};
use super::vocabulary::{Action, Cause};

/// The top-level key under which a client-redacted plan carries the digests of its secrets.
pub const SECRET_DIGESTS: &str = "driftline_traces";

/// Proof of redaction: only this module constructs it, and the store accepts plans and logs in no other form.
#[derive(Clone, Debug)]
pub struct Redacted<T>(T);

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Redacted<T> {
    /// Data derived only from redacted data is redacted too. `from` is a `fn` so that it cannot capture other data.
    pub fn derive<U>(&self, from: fn(&T) -> U) -> Redacted<U> {
        Redacted(from(&self.0))
    }
}

/// Redacts a plan. `earlier` holds the secret digests of the workspace's last JSON plan. A printed plan has no
/// sensitivity masks, so it needs them to find copied secrets.
pub fn plan<'a>(
    mut document: Document<'a>,
    key: &Key,
    earlier: &SecretDigests,
) -> (Redacted<Document<'a>>, Redacted<SecretDigests>) {
    let brought: SecretDigests = document.root.get(SECRET_DIGESTS).read();
    if let Node::Object(fields) = &mut document.root {
        fields.retain(|(name, _)| name != SECRET_DIGESTS);
    }
    let mut extension = document.extension();
    // A plan that failed may lack the resources that hold the secrets, and its errors may still quote them.
    let kept = if extension.printed || document.errored() { earlier } else { &SecretDigests::default() };
    let earlier = if extension.printed { earlier } else { &SecretDigests::default() };

    let (drafts, secrets) = Drafts::of(key, |pass| places::visit(&mut document.root, pass));
    let copies = Copies::of(secrets);
    let secret_digests = SecretDigests::of(&copies, key).joined(kept).joined(&brought);

    let clear = clear_changes(&document);
    places::visit(&mut document.root, &|fragment| drafts.finish(fragment, key, &copies, earlier));
    rayon::join(|| note_causes(&mut document, clear), || drop(drafts));
    if !document.root.get(EXTENSION).is_null() {
        let in_prose = Redactor::replacing(key, &copies, &secret_digests);
        extension.diagnostics.iter_mut().for_each(|error| diagnostic(error, &in_prose));
        document.root.set(EXTENSION, &extension);
    }
    (Redacted(document), Redacted(secret_digests))
}

/// Redacts an apply's log, using the secret digests of its plan.
pub fn log(mut log: ApplyLog, key: &Key, secret_digests: &SecretDigests) -> Redacted<ApplyLog> {
    let copies = Copies::default();
    let redactor = Redactor::replacing(key, &copies, secret_digests);
    log.diagnostics.iter_mut().for_each(|error| diagnostic(error, &redactor));
    log.resources = log.resources.into_iter().map(|(at, progress)| (address(&at, &redactor), progress)).collect();
    Redacted(log)
}

/// Redacts what a pipeline says about a run, such as a link with a token in it.
pub fn text(text: &str, key: &Key) -> String {
    Redactor::replacing(key, &Copies::default(), &SecretDigests::default()).text(text).unwrap_or_else(|| text.into())
}

fn diagnostic(error: &mut Diagnostic, redactor: &Redactor<'_>) {
    for text in [&mut error.summary, &mut error.detail] {
        if let Some(redacted) = redactor.text(text) {
            *text = redacted;
        }
    }
    error.address = error.address.as_ref().map(|at| address(at, redactor));
}

fn address(address: &Address, redactor: &Redactor<'_>) -> Address {
    redactor.address(address.as_str()).map_or_else(|| address.clone(), |text| Address::new(&text))
}

/// The updates and replacements before redaction, each with its index in `resource_changes`.
fn clear_changes<'a>(document: &Document<'a>) -> Vec<(usize, Node<'a>)> {
    let entries = document.root.get("resource_changes").items().iter().enumerate();
    let two_sided = entries.filter(|(_, node)| matches!(Entry(node).action(), Some(Action::Update | Action::Replace)));
    two_sided.map(|(at, node)| (at, node.get("change").clone())).collect()
}

/// Records why secrets differ, because their fingerprints only show that they differ.
fn note_causes(document: &mut Document<'_>, clear: Vec<(usize, Node<'_>)>) {
    let sides = |change: &Node<'_>| {
        (
            change.get("before").value(),
            compare::with_unknowns(change.get("after").value(), &change.get("after_unknown").value()),
        )
    };
    let entries = document.root.get("resource_changes").items();
    let causes_of = |(at, clear): (usize, Node<'_>)| {
        let change = entries[at].get("change");
        let is_untouched = ["before", "after"].iter().all(|side| change.get(side).raw() == clear.get(side).raw());
        if is_untouched {
            return None;
        }
        let ((remote, wanted), (clear_remote, clear_wanted)): ((Value, Value), _) = (sides(change), sides(&clear));
        let mut causes: BTreeMap<String, BTreeSet<Cause>> = compare::units(&remote, &wanted)
            .into_iter()
            .filter(|unit| has_fingerprint(unit.remote) || has_fingerprint(unit.wanted))
            .map(|unit| {
                (unit.path.to_string(), compare::causes(unit.path.find(&clear_remote), unit.path.find(&clear_wanted)))
            })
            .filter(|(_, causes)| !causes.is_empty())
            .collect();
        // Causes from an earlier redaction take precedence, because it saw the values that are now fingerprints.
        causes.append(&mut change.get(CAUSES).read());
        (!causes.is_empty()).then_some((at, causes))
    };
    let noted: Vec<_> = clear.into_par_iter().filter_map(causes_of).collect();
    for (at, causes) in noted {
        let entries = document.root.get_mut("resource_changes").map(Node::items_mut).unwrap_or_default();
        if let Some(change) = entries[at].get_mut("change") {
            change.set(CAUSES, &causes);
        }
    }
}
