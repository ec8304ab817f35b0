//! Reduces a redacted plan to what the classifier needs.
//!
//! An observation does not depend on the history, so it is made once and outlives the plan's body.

mod blank_reads;
mod change;
mod circles;
mod difference;
mod drift;
mod fit;
mod identity;
mod inventory;
mod late_reads;
mod output;
mod reads;
mod references;
mod roles;
mod second_plan;
mod sets;
mod shared;
mod upstream;
mod wanted;

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::change::{Change, Link, Misread};
pub use self::difference::{Difference, Role, Side};
pub use self::drift::{Drift, DriftedAttribute};
pub use self::fit::Fit;
pub use self::identity::Identity;
pub use self::inventory::ResourceInventory;
pub use self::output::Output;
pub use self::reads::Reads;
pub use self::second_plan::{Remaining, SecondPlan, Unusable};
pub use self::shared::{Differences, SharedDifference};
pub use self::wanted::Wanted;
use super::plan::value::Digest;
use super::plan::{Address, Diagnostic, Document, Entry};
use super::vocabulary::{Action, Mode};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    /// The mode as inferred from the plan. `-refresh=false` cannot be detected.
    pub mode: Mode,
    pub errored: bool,
    /// Read from text, where what is hidden is unknown rather than absent.
    pub printed: bool,
    /// The plan lists drift, so a value without a drift entry equals the saved state.
    pub lists_drift: bool,
    /// Applying it leaves no resource in the state. Observations of earlier releases lack it.
    #[serde(default)]
    pub deletes_all: Option<bool>,
    pub variables: Option<Digest>,
    pub configuration: Option<Digest>,
    pub changes: Vec<Change>,
    pub outputs: Vec<Output>,
    pub drift: Vec<Drift>,
    pub diagnostics: Vec<Diagnostic>,
    /// It arrives after the plan. The history does not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_plan: Option<SecondPlan>,
}

/// How many managed resources a plan touches. A replacement counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Counts {
    pub create: i64,
    pub update: i64,
    pub delete: i64,
    pub replace: i64,
}

impl Observation {
    pub fn of(document: &Document<'_>) -> Self {
        let extension = document.extension();
        let configuration = document.configuration();
        let drifted: HashMap<_, _> = document.drift().map(|entry| (entry.address(), entry)).collect();
        let changing: Vec<_> =
            document.changes().filter(|entry| entry.action().is_some() && entry.is_managed()).collect();
        let lists_drift = !extension.printed && (!drifted.is_empty() || document.is_at_least((0, 15, 4)));

        let read = |entry: &Entry<'_>| {
            let drift = drifted.get(&entry.address()).filter(|_| entry.text("deposed").is_none());
            Change::of(*entry, drift.copied(), &configuration, extension.printed)
        };
        let mut changes: Vec<_> = changing.par_iter().with_min_len(16).map(read).collect();
        if let Some(time) = document.root.get("timestamp").text() {
            let differences = changes.iter_mut().flat_map(|change| change.differences.iter_mut());
            differences
                .for_each(|one| one.is_plan_time = one.wanted.value.as_str().is_some_and(|text| text.contains(&*time)));
        }
        let resources = changes.len();
        changes.extend(output::changes(document));
        upstream::assign(&mut changes, resources, document, &configuration);
        let outputs = changes.drain(resources..).map(Output::of).collect();
        if extension.printed {
            late_reads::assign(&mut changes, document);
        }
        identity::find_rivals(&mut changes, document);
        changes.extend(Change::beside_resources(document));

        let digest = |section: &str| document.root.get(section).digest();
        Self {
            mode: extension.mode.unwrap_or_else(|| infer_mode(document, &changing, &configuration)),
            errored: document.errored(),
            printed: extension.printed,
            lists_drift,
            deletes_all: Some(deletes_all(document)),
            variables: (!extension.printed).then(|| digest("variables")),
            configuration: (!document.root.get("configuration").is_null()).then(|| digest("configuration")),
            changes,
            outputs,
            drift: document.drift().filter_map(Drift::of).collect(),
            diagnostics: extension.diagnostics,
            second_plan: None,
        }
    }

    /// The changes whose unknowns a second plan has shown to be new values.
    pub fn revealed_changes(&self) -> impl Iterator<Item = &Change> {
        let remaining = self.second_plan.iter().flat_map(|second| &second.remaining);
        remaining.filter(|one| !one.revealed.is_empty()).map(|one| &one.change)
    }

    /// The changes of current objects, and of the outputs that follow from them.
    pub fn current_changes(&self) -> impl Iterator<Item = &Change> {
        let outputs = self.outputs.iter().filter_map(|output| output.consequence.as_ref());
        self.changes.iter().filter(|change| !change.is_deposed).chain(outputs)
    }

    /// The deletes that the errors of a failed plan show the provider attempting while it read.
    pub fn attempted_deletes(&self) -> Vec<Change> {
        let errors = self.diagnostics.iter().filter(|error| error.tried_to_delete());
        let delete = |address: &Address| Change {
            provider: address.implied_provider().into(),
            ..Change::bare(address.clone(), Action::Delete)
        };
        BTreeSet::from_iter(errors.filter_map(|error| error.address.as_ref())).into_iter().map(delete).collect()
    }

    pub fn attempted_delete_of(&self, address: &Address) -> Option<&Diagnostic> {
        self.diagnostics.iter().rfind(|error| error.address.as_ref() == Some(address) && error.tried_to_delete())
    }

    pub fn drift_by_address(&self) -> HashMap<&Address, &Drift> {
        self.drift.iter().map(|drift| (&drift.address, drift)).collect()
    }

    /// How many differences and drifted values it has, counting each change at least once.
    pub fn size(&self) -> usize {
        let changes = self.changes.iter().map(|change| change.differences.len());
        changes.chain(self.drift.iter().map(|drift| drift.attributes.len())).map(|count| count.max(1)).sum()
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for change in &self.changes {
            match change.action {
                Action::Create => counts.create += 1,
                Action::Update => counts.update += 1,
                Action::Delete => counts.delete += 1,
                Action::Replace => counts.replace += 1,
                _ => {}
            }
        }
        counts
    }
}

fn resources_in_state(document: &Document<'_>) -> usize {
    document.state().iter().filter(|(_, one)| one.get("mode").raw() == "\"managed\"").count()
}

fn deletes_all(document: &Document<'_>) -> bool {
    let entries = || document.changes().filter(|entry| entry.is_managed());
    entries().all(|entry| matches!(entry.action(), Some(Action::Delete | Action::Forget)))
        && entries().count() >= resources_in_state(document)
}

fn infer_mode(
    document: &Document<'_>,
    changing: &[Entry<'_>],
    configuration: &crate::analysis::plan::Configuration<'_>,
) -> Mode {
    if document.errored() {
        return Mode::Normal;
    }
    let entries = document.changes().filter(|entry| entry.is_managed()).count();
    let in_state = resources_in_state(document);
    let is_bare_delete =
        |entry: &Entry<'_>| entry.action() == Some(Action::Delete) && entry.text("action_reason").is_none();
    let is_incomplete =
        document.root.get("complete").raw() == "false" && document.root.get("deferred_changes").items().is_empty();
    let created = changing.iter().filter(|entry| entry.action() == Some(Action::Create)).count();
    if entries == 0 && in_state > 0 && !is_incomplete {
        Mode::RefreshOnly
    } else if entries > 0
        && changing.iter().filter(|entry| is_bare_delete(entry)).count() == entries
        && changing.iter().any(|entry| configuration.declares(&entry.address()))
    {
        Mode::Destroy
    } else if is_incomplete || in_state > entries - created {
        Mode::Targeted
    } else {
        Mode::Normal
    }
}
