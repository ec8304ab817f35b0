use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Difference, Differences, Identity, Role, Side, Wanted};
use crate::analysis::lookup::Lookup;
use crate::analysis::plan::value::{Digest, is_blank, is_zero};
use crate::analysis::plan::{
    Address, Block, CAUSES, Configuration, Configured, Document, EFFECTS, Entry, Path, Step, overlapping,
};
use crate::analysis::severity::{self, Impact};
use crate::analysis::vocabulary::{Action, Cause, Effect, Severity};
use crate::analysis::{compare, conventions};

/// What a plan does to one resource instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub address: Address,
    pub action: Action,
    pub provider: String,
    pub previous_address: Option<Address>,
    /// Terraform's `action_reason`.
    pub reason: Option<Box<str>>,
    /// The steps of a replacement, unless they are the usual delete and create.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub steps: Box<[String]>,
    /// It concerns an old object that a failed replacement left behind.
    pub is_deposed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed_key: Option<Box<str>>,
    pub is_import: bool,
    pub misread: Option<Misread>,
    pub differences: Differences,
    pub wanted: Wanted,
    /// For a create: the exact hash of all that is wanted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Digest>,
    /// For a create: the attributes whose impact is high.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub created_impacts: Box<[(Path, Impact)]>,
    pub identity: Arc<Identity>,
    pub upstream: Upstream,
    /// The source of the module that declares it, if that is not a local folder.
    pub foreign_module: Option<Box<str>>,
}

/// A read that may have failed without saying so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Misread {
    Gone,
    Blank,
    /// Blank in a plan that does not show what was saved, so it may be an edit instead.
    PerhapsBlank,
}

/// The upstream causes of a change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    /// The changes that cause this one.
    pub changes: Vec<Address>,
    pub link: Link,
    /// Attributes of data sources that it may read, and that came back blank.
    pub blank_reads: Box<[String]>,
}

/// How well a plan shows what a change follows from, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// References lead to the upstream changes, and to no others.
    #[default]
    Named,
    /// References or old values lead to them, and there may be others.
    Partial,
    /// A local value hides the references, and these are the changes that leave something unknown.
    Guessed,
    /// Some other change causes this one, and these are all the candidates.
    Unnamed,
}

impl Change {
    pub fn bare(address: Address, action: Action) -> Self {
        Self {
            address,
            action,
            provider: String::new(),
            previous_address: None,
            reason: None,
            steps: Box::default(),
            is_deposed: false,
            deposed_key: None,
            is_import: false,
            misread: None,
            differences: Differences::default(),
            wanted: Wanted::default(),
            created: None,
            created_impacts: Box::default(),
            identity: Arc::default(),
            upstream: Upstream::default(),
            foreign_module: None,
        }
    }

    pub(super) fn of(
        entry: Entry<'_>,
        drift: Option<Entry<'_>>,
        configuration: &Configuration<'_>,
        printed: bool,
    ) -> Self {
        let (address, action) = (entry.address(), entry.action().unwrap_or(Action::Invoke));
        let remote = entry.change("before").value();
        let wanted = compare::with_unknowns(entry.change("after").value(), &entry.change("after_unknown").value());
        let saved = drift.map(|drift| drift.change("before").value());
        let is_gone = drift.is_some_and(|drift| drift.action() == Some(Action::Delete)) && action == Action::Create;

        let mut change = Self {
            provider: entry.provider(),
            previous_address: entry.previous_address(),
            reason: entry.text("action_reason").map(Box::from),
            is_deposed: entry.text("deposed").is_some(),
            deposed_key: entry.text("deposed").map(Box::from),
            created: (action == Action::Create).then(|| Digest::exact(&wanted)),
            is_import: !entry.change("importing").is_null(),
            misread: is_gone.then_some(Misread::Gone),
            wanted: Wanted::of(&wanted),
            identity: Identity::of(&address, saved.as_ref().filter(|_| is_gone).unwrap_or(&remote), &wanted).into(),
            foreign_module: configuration.foreign_module(&address).map(Box::from),
            ..Self::bare(address, action)
        };
        let resource_type = change.address.resource_type().to_owned();
        if action == Action::Create {
            let paths = wanted.as_object().into_iter().flatten().map(|(name, _)| Path::attribute(name));
            let impacts = paths.map(|path| (severity::of(&resource_type, &path, &Value::Null, &wanted), path));
            change.created_impacts =
                impacts.filter(|(one, _)| !one.is_normal()).map(|(one, path)| (path, one)).collect();
        }
        if action == Action::Replace {
            let steps: Vec<String> = entry.change("actions").read();
            change.steps = if steps == ["delete", "create"] { Box::default() } else { steps.into() };
        }
        if matches!(action, Action::Update | Action::Replace) {
            let block = configuration.block(&change.address);
            let units = compare::units(&remote, &wanted);
            change.differences =
                units.iter().map(|unit| Difference::of(unit, saved.as_ref(), block.as_ref())).collect();
            change.differences.iter_mut().for_each(|one| one.assess(&resource_type, &remote, &wanted));
            change.take_notes(entry);
            let sets = printed.then(|| entry.change(crate::analysis::input::printed::SETS).read::<Vec<String>>());
            super::sets::mark(&mut change.differences, sets.as_deref());
            change.recognise_renames();
            for difference in change.differences.iter_mut() {
                difference.sibling = sibling_with_wanted_value(difference, &remote, block.as_ref());
            }
            change.assign_roles(&entry.change("replace_paths").read::<Vec<Vec<Value>>>());
            change.misread = change.blank_read(printed);
        }
        change
    }

    /// The plan's provider actions and deferred changes. A plan that has any is never clean.
    pub(super) fn beside_resources(document: &Document<'_>) -> Vec<Self> {
        let section = |name| document.root.get(name).items().iter();
        let address = |node: &crate::analysis::plan::Node<'_>| {
            Address::new(&node.get("address").text().unwrap_or("action".into()))
        };
        let invoked = section("action_invocations").map(|node| Self::bare(address(node), Action::Invoke));
        let deferred =
            section("deferred_changes").map(|node| Self::bare(address(node.get("resource_change")), Action::Defer));
        invoked.chain(deferred).collect()
    }

    /// Reads what redaction and the reader of printed plans left in the entry.
    fn take_notes(&mut self, entry: Entry<'_>) {
        let mut secret_causes: BTreeMap<String, BTreeSet<Cause>> = entry.change(CAUSES).read();
        let partial: Vec<String> = entry.change(crate::analysis::input::printed::PARTIAL).read();
        let mut secret_effects: BTreeMap<String, [BTreeSet<Effect>; 2]> = entry.change(EFFECTS).read();
        for difference in self.differences.iter_mut() {
            let path = difference.path.to_string();
            if let Some(mut causes) = secret_causes.remove(&path) {
                causes.remove(&Cause::AlwaysUnknown);
                let [of_applying, of_remote] = secret_effects.remove(&path).unwrap_or_default();
                difference.remote_effects = of_remote.into_iter().collect();
                if of_applying.is_empty() && causes.last().is_some_and(|cause| cause.is_spelling()) {
                    difference.impact = Impact::Low;
                } else if !of_applying.is_empty() && difference.impact.severity() != Severity::High {
                    difference.impact = severity::of_secret(&of_applying);
                }
                difference.causes = causes;
            }
            if partial.iter().any(|name| name == difference.path.top()) {
                difference.mark_partial();
            }
        }
    }

    /// A value that comes back under a sibling attribute makes two differences with one cause.
    fn recognise_renames(&mut self) {
        let is_dropped = |one: &Difference| is_blank(&one.remote.value) && !is_blank(&one.wanted.value);
        let dropped =
            Lookup::new(self.differences.iter().map(|one| is_dropped(one).then_some(one.wanted.normalized_hash)));
        let added = self.differences.iter().enumerate().filter(|(_, one)| is_blank(&one.wanted.value));
        let pairs =
            added.flat_map(|(from, one)| dropped.get(&one.remote.normalized_hash).iter().map(move |to| [from, *to]));
        for pair in Vec::from_iter(pairs) {
            if let Ok([from, to]) = self.differences.get_disjoint_mut(pair)
                && let Some(cause) = compare::renaming(&from.path, &to.path, &to.wanted.value)
            {
                (from.causes, to.causes) = ([cause].into(), [cause].into());
            }
        }
    }

    fn blank_read(&self, printed: bool) -> Option<Misread> {
        let is_blanked = |one: &Difference| {
            is_zero(&one.remote.value)
                && !is_zero(&one.wanted.value)
                && !one.is_unknown()
                && one.sibling.is_none()
                && (one.saved.is_some() || printed)
        };
        let blanked: BTreeSet<_> = self
            .differences
            .iter()
            .filter(|one| is_blanked(one) && one.role != Role::Computed)
            .map(|one| &one.path)
            .collect();
        let is_blank = match self.action {
            Action::Replace => self.roots().next().is_some() && self.roots().all(is_blanked),
            _ => blanked.len() >= 2,
        };
        let is_certain = self.differences.iter().any(|one| is_blanked(one) && one.saved.is_some());
        is_blank.then_some(if is_certain { Misread::Blank } else { Misread::PerhapsBlank })
    }

    /// The impact of the action itself.
    pub fn own_impact(&self) -> Impact {
        let destroys = self.action.destroys() && !self.forgets();
        if destroys { severity::of_deletion(self.address.resource_type()) } else { Impact::Normal }
    }

    /// The old object is kept, and no longer managed.
    pub fn forgets(&self) -> bool {
        self.action == Action::Forget || self.steps.iter().any(|step| step == "forget")
    }

    /// Terraform skips such an update if its unknowns turn out unchanged.
    pub fn is_all_unknown(&self) -> bool {
        self.action == Action::Update
            && !self.differences.is_empty()
            && self.differences.iter().all(Difference::is_unknown)
    }

    /// Whether applying it always prints a line about it.
    pub fn is_logged(&self) -> bool {
        match self.action {
            Action::Update => !self.differences.is_empty() && !self.is_all_unknown(),
            action => matches!(action, Action::Create | Action::Replace | Action::Delete) && !self.forgets(),
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = &Difference> {
        self.differences.iter().filter(|difference| difference.role == Role::Root)
    }

    pub(super) fn differences_at(&self, path: &Path) -> impl Iterator<Item = &Difference> {
        overlapping(&self.differences, |one| &one.path, path)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.differences_at(path).next().is_some()
    }

    pub fn is_tainted(&self) -> bool {
        self.reason.as_deref() == Some("replace_because_tainted")
    }

    /// `replace_triggered_by` replaces it.
    pub fn is_triggered(&self) -> bool {
        self.reason.as_deref() == Some("replace_by_triggers")
    }

    /// Equal for two changes with the same action, in the same steps and for the same reason.
    pub fn manner(&self) -> Digest {
        let reason = self.reason.as_deref().filter(|reason| *reason != "replace_because_cannot_update");
        Digest::of_text(&format!("{} {} {}", self.action, self.steps.join(","), reason.unwrap_or_default()))
    }

    /// A difference at the empty path that stands for the whole change, if no attribute causes it.
    pub fn whole(&self) -> Option<Difference> {
        let unseen = Difference { unknown: Some(Configured::Yes), ..Difference::default() };
        match self.action {
            Action::Create if self.differences.is_empty() => {
                Some(Difference { wanted: Side { exact: self.wanted.digest(), ..Side::default() }, ..unseen })
            }
            Action::Replace if self.is_triggered() => Some(Difference { role: Role::Follows, ..unseen }),
            Action::Update if self.differences.is_empty() => Some(Difference::default()),
            _ => None,
        }
    }
}

/// A similarly named, unconfigured attribute that holds the value missing from this one.
fn sibling_with_wanted_value(difference: &Difference, remote: &Value, block: Option<&Block<'_>>) -> Option<Box<str>> {
    let (Step::Key(name), parent) = difference.path.0.split_last()? else { return None };
    let wanted = &difference.wanted.value;
    let is_map_key = difference.path.is_map_key(parent.len());
    if is_map_key
        || !is_blank(&difference.remote.value)
        || is_zero(wanted)
        || !(wanted.is_string() || wanted.is_array())
    {
        return None;
    }
    let words =
        |name: &str| -> BTreeSet<_> { name.split('_').map(|word| word.trim_end_matches('s').to_owned()).collect() };
    let (parent, own) = (Path(parent.into()), words(name));
    let is_sibling = |(other, value): &(&String, &Value)| {
        let path = parent.join(Step::Key((*other).clone()));
        *value == wanted
            && !path.is_in_merged_tags()
            && (own.is_subset(&words(other)) || own.is_superset(&words(other)))
            && !conventions::HANDLES.contains(&other.as_str())
            && block.is_none_or(|block| block.configured(&path) != Configured::Yes)
    };
    parent.find(remote).as_object()?.iter().find(is_sibling).map(|(name, _)| name.as_str().into())
}
