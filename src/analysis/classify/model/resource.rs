//! The timelines of one resource, and of all resources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::event::{Arrival, Event, Outcome, What};
use super::timeline::{Candidate, Timeline};
use crate::analysis::compact;
use crate::analysis::finding::{Companions, Place};
use crate::analysis::observe::{Change, Difference, Identity};
use crate::analysis::plan::{Address, Path};

pub type Resources = BTreeMap<Address, Box<Resource>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resource {
    pub provider: String,
    pub foreign_module: Option<Box<str>>,
    pub identity: Arc<Identity>,
    /// The upstream changes of the resource when it was last applied.
    pub follows: Box<[Address]>,
    /// What came with its last change in a complete plan.
    pub companions: Option<Companions>,
    pub triggers: Triggers,
    pub timelines: Timelines,
}

/// Sorted by place. Most resources have one, for which a map would take ten times the memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timelines(#[serde(deserialize_with = "compact::deserialize")] pub Vec<(Place, Timeline)>);

impl Timelines {
    /// Those at `place` and after it.
    pub fn from(&self, place: &Place) -> &[(Place, Timeline)] {
        &self.0[self.0.partition_point(|(own, _)| own < place)..]
    }

    pub fn get(&self, place: &Place) -> Option<&Timeline> {
        self.from(place).first().filter(|(own, _)| own == place).map(|(_, timeline)| timeline)
    }

    /// Starts a timeline at each place that has none.
    pub fn start(&mut self, places: impl IntoIterator<Item = Place>) {
        let new = places.into_iter().filter(|place| self.get(place).is_none());
        let new = Vec::from_iter(BTreeSet::from_iter(new).into_iter().map(|place| (place, Timeline::default())));
        if !new.is_empty() {
            self.0.reserve_exact(new.len());
            self.0.extend(new);
            self.0.sort_by(|a, b| a.0.cmp(&b.0));
        }
    }

    pub fn get_or_start(&mut self, place: Place) -> &mut Timeline {
        let at = self.0.partition_point(|(own, _)| *own < place);
        self.start([place]);
        &mut self.0[at].1
    }

    pub fn values(&self) -> impl Iterator<Item = &Timeline> {
        self.0.iter().map(|(_, timeline)| timeline)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Timeline> {
        self.0.iter_mut().map(|(_, timeline)| timeline)
    }
}

/// An attribute that may flap, with all that is known of it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub address: &'a Address,
    pub resource: &'a Resource,
    pub place: &'a Place,
    pub timeline: &'a Timeline,
    pub candidate: &'a Candidate,
}

impl<'a> Subject<'a> {
    pub fn difference(&self) -> &'a Difference {
        &self.candidate.latest.difference
    }

    pub fn triggers(&self) -> impl Iterator<Item = &'a Trigger> {
        self.resource.triggers.of(self.address, self.timeline)
    }
}

impl Resource {
    pub fn describe(&mut self, change: &Change) {
        self.provider.clone_from(&change.provider);
        self.foreign_module.clone_from(&change.foreign_module);
        self.identity.clone_from(&change.identity);
    }

    pub fn subjects<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = Subject<'a>> {
        self.timelines.0.iter().filter_map(move |(place, timeline)| {
            Some(Subject { address, resource: self, place, timeline, candidate: timeline.candidate.as_ref()? })
        })
    }

    pub fn has_candidates(&self) -> bool {
        self.timelines.values().any(|timeline| timeline.candidate.is_some())
    }
}

pub fn subjects(resources: &Resources) -> impl Iterator<Item = Subject<'_>> {
    resources.iter().flat_map(|(address, resource)| resource.subjects(address))
}

/// An attribute that was applied just before another attribute began to differ.
pub type Trigger = (Address, Path);

/// By [`Event::plan`]: what was applied after that plan, in this resource or a related one. Each list is sorted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Triggers(pub BTreeMap<u32, Box<[Trigger]>>);

impl Triggers {
    fn before(&self, event: &Event) -> &[Trigger] {
        self.0.get(&event.plan).map_or(&[], |all| all)
    }

    /// The event in which Terraform's error named the triggers, or else each appearance.
    fn events(timeline: &Timeline) -> impl Iterator<Item = &Event> {
        let reported = timeline.events_since_edit().iter().rfind(|event| matches!(event.what, What::Disturbed));
        reported.into_iter().chain(
            timeline.events_since_edit().iter().filter(move |event| reported.is_none() && Self::are_noted_for(event)),
        )
    }

    /// Whether `trigger` came before each of those events.
    pub fn has(&self, address: &Address, timeline: &Timeline, trigger: &Trigger) -> bool {
        let came_before = |event: &Event| {
            // An apply that wrote the attribute itself is no trigger of it.
            let was_written = event.root().is_some_and(|one| one.after >= Outcome::Failed);
            self.before(event).binary_search(trigger).is_ok() && !(was_written && trigger.0 == *address)
        };
        Self::events(timeline).next().is_some() && Self::events(timeline).all(came_before)
    }

    pub fn of<'a>(
        &'a self,
        address: &'a Address,
        timeline: &'a Timeline,
    ) -> impl Iterator<Item = &'a Trigger> + use<'a> {
        Self::events(timeline)
            .take(1)
            .flat_map(|event| self.before(event))
            .filter(|trigger| self.has(address, timeline, trigger))
    }

    /// A create sets everything at once, so it names no trigger.
    pub fn are_noted_for(event: &Event) -> bool {
        event.root().is_some_and(|one| matches!(one.arrival, Arrival::Appeared | Arrival::Returned(_)))
    }
}

/// Moves each entry from its old address to its new one.
pub fn rename<T>(entries: &mut BTreeMap<Address, T>, moves: &[(&Address, &Address)]) {
    // All are taken out first, because one resource may move to where another just was.
    let moved: Vec<_> = moves.iter().filter_map(|(from, to)| Some(((*to).clone(), entries.remove(*from)?))).collect();
    entries.extend(moved);
}
