//! One planned change, with what the earlier history knows of each of its differences.

use std::collections::{BTreeSet, HashMap};

use crate::analysis::classify::model::{
    Diagnosis, FailedRead, LastWrite, Moment, Outcome, Pair, Place, Resources, Revision, Run, Timeline, Unproven,
};
use crate::analysis::classify::record::{NewPlan, added_keys};
use crate::analysis::observe::{Change, Difference, Drift, Link, Output, Role};
use crate::analysis::plan::value::{Digest, is_blank};
use crate::analysis::plan::{Address, Configured};
use crate::analysis::vocabulary::{Action, Cause, ChangeOrigin, Effect};

/// The most origins that one consequence names.
const MAX_ORIGINS: usize = 32;

/// What the history knows of one plan.
#[derive(Clone, Debug)]
pub struct Readings {
    pub changes: Vec<Reading>,
    /// For a refresh-only plan, which has no changes of its own: the drift that is not routine.
    pub drift: Vec<Drift>,
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub address: Address,
    pub action: Action,
    pub read: Option<FailedRead>,
    pub manner: Digest,
    pub revision: Revision,
    pub is_printed: bool,
    pub is_output: bool,
    pub attributes: Box<[Attribute]>,
    /// The change also moves or imports the object, or concerns a deposed object.
    pub does_more: bool,
    /// Why the change is in the plan, if the action alone shows that.
    pub origin: Option<ChangeOrigin>,
    pub follows: Vec<Address>,
    pub link: Link,
    /// The indexes of the changes at the start of the `follows` chains.
    pub origins: BTreeSet<usize>,
    /// The last plan that did not have this change, or whose apply has carried it out.
    pub absent_at: Option<Moment>,
}

/// One difference of a change.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub pair: Pair,
    pub kind: Kind,
    /// The cause that the values alone show.
    pub cause: Option<Cause>,
    /// Whether the configuration sets its unknown parts, if it has any.
    pub unknown: Option<Configured>,
    pub is_hidden: bool,
    pub is_wanted_blank: bool,
    pub last_write: Option<LastWrite>,
    /// The diagnosis that the history has proven.
    pub diagnosis: Option<Diagnosis>,
    pub unproven: Option<Unproven>,
    /// The remote value opens access or weakens protection.
    pub is_remote_unsafe: bool,
    /// The remote side only lacks values, so applying takes nothing away.
    pub only_lacks: bool,
    /// The plan that showed an unreported write of the state since the last reported apply.
    pub unreported_write: Option<Moment>,
    /// Someone edited the wanted value, and the edit has not been applied.
    pub is_edit: bool,
    /// The wanted value is the one last applied, last seen clean, or saved in the state.
    pub is_wanted_unedited: bool,
    /// For a key added to a map: the pair that represents all added keys with the same prefix.
    pub added_keys: Option<Box<Pair>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The difference causes the change.
    Root,
    /// A known value copied from an attribute that changes elsewhere in the plan.
    Echo,
    /// Unknown because of other changes.
    Follows,
    /// A known copy of another attribute, as `tags_all` is of `tags`.
    Mirror,
    /// It differs because the resource is updated or replaced for another reason.
    Incidental,
}

impl Attribute {
    fn of(difference: &Difference) -> Self {
        Self {
            pair: Pair::of(difference),
            kind: match difference.role {
                Role::Root if difference.is_echo => Kind::Echo,
                Role::Root => Kind::Root,
                Role::Follows => Kind::Follows,
                Role::Computed if !difference.is_unknown() => Kind::Mirror,
                Role::Computed | Role::Incidental => Kind::Incidental,
            },
            cause: difference.cause(),
            unknown: difference.unknown_parts(),
            is_hidden: difference.is_withheld(),
            is_wanted_blank: is_blank(&difference.wanted.value),
            last_write: None,
            diagnosis: None,
            unproven: Some(Unproven::OneApply),
            is_remote_unsafe: difference
                .remote_effects
                .iter()
                .any(|one| matches!(one, Effect::OpensAccess | Effect::WeakensProtection)),
            only_lacks: difference.only_lacks,
            unreported_write: None,
            is_edit: false,
            is_wanted_unedited: false,
            added_keys: added_keys::place(difference)
                .map(|(path, prefix)| Box::new(Pair { path, key_prefix: Some(prefix.into()), ..Pair::default() })),
        }
    }

    fn add_history(&mut self, timeline: &Timeline, now: Moment) {
        (self.last_write, self.unreported_write) = (timeline.last_write(), timeline.unreported_write());
        self.is_wanted_unedited = timeline.last_differed().is_some_and(|one| one.is_unedited);
        if let Some(candidate) = timeline.candidate.as_ref().filter(|candidate| candidate.latest.moment == now) {
            let is_applied = self.last_write.as_ref().is_some_and(|last| last.is_wanted_by(&self.pair));
            self.unproven = timeline.unproven(&candidate.latest.difference);
            self.diagnosis = candidate.confirmed().map(|(diagnosis, _)| diagnosis);
            self.is_edit = timeline.began_as_edit() && timeline.survived(Outcome::Done) == 0 && !is_applied;
        }
    }

    /// The change would be in the plan for this difference alone.
    pub fn causes_change(&self) -> bool {
        matches!(self.kind, Kind::Root | Kind::Echo | Kind::Follows)
    }

    /// Whether part of the value is unknown and may come from an expression.
    pub fn may_hide_an_edit(&self) -> bool {
        self.unknown.is_some_and(|configured| configured != Configured::No)
    }

    /// Whether exactly this pair came back after an apply.
    pub fn has_returned(&self) -> bool {
        self.last_write.as_ref().is_some_and(|last| last.has_returned(&self.pair))
    }

    /// Whether the provider seems to set the value, by computing it or by filling it in on each apply.
    pub fn looks_computed(&self) -> bool {
        match self.cause {
            None => self.unknown != Some(Configured::Yes),
            Some(cause) => self.is_wanted_blank || cause.is_harmless(),
        }
    }
}

impl Reading {
    /// Uses no history, so nothing covers the result.
    fn of(change: &Change, run: &Run<'_>) -> Self {
        let whole = change.whole();
        let does_more = change.previous_address.is_some() || change.is_import || change.is_deposed;
        Self {
            address: change.address.clone(),
            action: change.action,
            read: None,
            manner: change.manner(),
            revision: Revision::of(run),
            is_printed: run.observation.printed,
            is_output: change.address.is_output(),
            attributes: whole.iter().chain(&change.differences).map(Attribute::of).collect(),
            does_more,
            origin: match change.action {
                _ if change.is_deposed || change.is_tainted() => Some(ChangeOrigin::Unknown),
                _ if does_more || change.reason.as_deref() == Some("replace_by_request") => Some(ChangeOrigin::Edit),
                Action::Delete | Action::Forget => Some(ChangeOrigin::Edit),
                _ => None,
            },
            follows: change.upstream.changes.clone(),
            link: change.upstream.link,
            origins: BTreeSet::new(),
            absent_at: None,
        }
    }

    fn add_history(&mut self, plan: &NewPlan<'_>, change: &Change, resources: &Resources) {
        (self.read, self.absent_at) = (plan.failed_read(change), plan.absent_at(change));
        if let Some(resource) = resources.get(&self.address).filter(|_| !change.is_deposed) {
            for attribute in &mut self.attributes {
                let timeline = resource.timelines.get(&Place::at(&attribute.pair.path));
                timeline.into_iter().for_each(|timeline| attribute.add_history(timeline, plan.run.moment));
            }
        }
        // A change that is new does not follow from those that were in the last plan already.
        let is_new = |address: &Address| plan.planned(address).is_none();
        if self.link >= Link::Guessed
            && is_new(&self.address)
            && plan.was_there(change)
            && self.follows.iter().any(is_new)
        {
            self.follows.retain(is_new);
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|one| one.kind == Kind::Root)
    }
}

/// The plan's changes, then the deletes that it attempted, then its outputs.
pub fn of_plan(plan: &NewPlan<'_>, deletes: &[Change], resources: &Resources) -> Vec<Reading> {
    let (observation, compares) = (plan.run.observation, plan.run.mode().compares());
    let outputs = Vec::from_iter(observation.outputs.iter().map(Output::change));
    let reading = |change: &Change| {
        let mut reading = Reading::of(change, plan.run);
        if compares {
            reading.add_history(plan, change, resources);
        }
        reading
    };
    let mut readings =
        Vec::from_iter(observation.changes.iter().chain(deletes).chain(outputs.iter().map(AsRef::as_ref)).map(reading));
    if compares {
        trace_origins(&mut readings);
    }
    readings
}

/// For each change of a plan, the indexes of the changes that follow from it directly.
pub fn followers(readings: &[Reading]) -> Vec<Vec<usize>> {
    let mut indexes: HashMap<_, Vec<_>> = HashMap::new();
    readings.iter().enumerate().for_each(|(at, one)| indexes.entry(&one.address).or_default().push(at));
    let mut followers = vec![Vec::new(); readings.len()];
    for (at, reading) in readings.iter().enumerate() {
        for upstream in reading.follows.iter().filter_map(|address| indexes.get(address)).flatten() {
            followers[*upstream].push(at);
        }
    }
    followers
}

/// Follows each chain of consequences to its origins.
fn trace_origins(readings: &mut [Reading]) {
    let followers = followers(readings);
    let is_origin = |at: &usize| readings[*at].follows.is_empty() || readings[*at].roots().next().is_some();
    let mut waiting: Vec<_> = (0..readings.len()).filter(is_origin).map(|at| (at, at)).collect();
    while let Some((at, origin)) = waiting.pop() {
        for &follower in followers[at].iter().filter(|follower| **follower != origin) {
            let origins = &mut readings[follower].origins;
            if origins.len() < MAX_ORIGINS && origins.insert(origin) {
                waiting.push((follower, origin));
            }
        }
    }
}
