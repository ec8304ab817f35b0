//! Rivals within one workspace: resources whose applies take turns. A turn is a plan in which one difference appears
//! just as the other has been applied and is gone.

use std::collections::{BTreeSet, HashMap};

use crate::analysis::classify::model::{Arrival, Outcome, Resources, Subject, subjects};
use crate::analysis::finding::{FailedRead, Rival};
use crate::analysis::lookup::Lookup;
use crate::analysis::observe::Identity;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::Confidence;

/// Where nothing tells the candidates apart, an attribute is compared with this many. Any of them gives the same verdict.
const EQUALLY_LIKELY: usize = 8;

/// How closely two differences are related, apart from their timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    None,
    /// One holds the other's id.
    Related,
    /// One wants what the other removes.
    Opposed,
}

/// An attribute that may have taken a turn.
struct Contender<'a> {
    /// Its position in [`subjects`].
    at: usize,
    subject: Subject<'a>,
    /// The plans in which it appeared.
    appeared: Vec<u32>,
    /// The plans in which it was gone, each with whether it is known to have been applied.
    settled: Vec<(u32, bool)>,
}

pub fn can_be_contested(subject: &Subject<'_>) -> bool {
    let (timeline, latest) = (subject.timeline, &subject.candidate.latest);
    let is_damage =
        latest.read == Some(FailedRead::Gone) || latest.difference.cause().is_some_and(|one| !one.is_spelling());
    is_damage
        && subject.place.key_prefix.is_none()
        && (!timeline.began_as_edit()
            || timeline.arrival() == Some(Arrival::Imported)
            || timeline.survived(Outcome::Done) > 0)
}

/// The rival of each of the [`subjects`].
pub fn find(resources: &Resources) -> Vec<Option<(Rival, Confidence)>> {
    let all = Vec::from_iter(subjects(resources).enumerate().filter_map(contender));
    let mut closest = HashMap::new();
    let pairs = if all.iter().any(|one| !one.settled.is_empty()) {
        &related(&all) | &alternating(&all)
    } else {
        BTreeSet::new()
    };
    for (a, b) in pairs.into_iter().map(|(a, b)| (&all[a], &all[b])) {
        let relation = relation(&a.subject, &b.subject);
        for (confidence, (own, other)) in
            confidence(a, b, relation).into_iter().flat_map(|one| [(one, (a, b)), (one, (b, a))])
        {
            let (rank, other) = ((relation, confidence), other.subject);
            if closest.get(&own.at).is_none_or(|(known, _)| *known < rank) {
                closest.insert(own.at, (rank, rival(other.address, other.place.path.clone())));
            }
        }
    }
    let best = |(at, subject)| {
        let by_turns = closest.remove(&at).map(|((_, confidence), rival)| (rival, confidence));
        named_in_plan(&subject).into_iter().chain(by_turns).max_by_key(|(_, confidence)| *confidence)
    };
    subjects(resources).enumerate().map(best).collect()
}

fn rival(address: &Address, path: Path) -> Rival {
    Rival { workspace: None, address: address.clone(), path }
}

/// The resource in the same plan that wants what this difference removes.
fn named_in_plan(subject: &Subject<'_>) -> Option<(Rival, Confidence)> {
    let other =
        subject.difference().rival.as_ref().filter(|_| subject.timeline.is_open() && can_be_contested(subject))?;
    let is_twin = other.resource_type() == subject.address.resource_type();
    let confidence = if subject.timeline.has_come_back() { Confidence::Confirmed } else { Confidence::Suspected };
    Some((rival(other, if is_twin { subject.place.path.clone() } else { Path::default() }), confidence))
}

fn contender((at, subject): (usize, Subject<'_>)) -> Option<Contender<'_>> {
    let events = can_be_contested(&subject).then(|| subject.timeline.events_since_edit())?;
    let appeared = events.iter().filter(|event| event.root().is_some_and(|one| one.arrival.is_unprompted()));
    let settled = events.iter().filter_map(|event| {
        event.agreed().filter(|one| one.after != Outcome::No).map(|one| (event.plan, one.after == Outcome::Done))
    });
    Some(Contender { at, subject, appeared: appeared.map(|event| event.plan).collect(), settled: settled.collect() })
}

/// For each turn that `own` took after `other`: whether `other` is known to have been applied.
fn turns<'c>(own: &'c Contender<'_>, other: &'c Contender<'_>) -> impl Iterator<Item = bool> {
    other.settled.iter().filter(|(plan, _)| own.appeared.contains(plan)).map(|(_, is_applied)| *is_applied)
}

/// The pairs whose resources share an id or a value.
fn related(all: &[Contender<'_>]) -> BTreeSet<(usize, usize)> {
    let indexes = Vec::from_iter(0..all.len());
    let resources = Vec::from_iter(indexes.chunk_by(|a, b| all[*a].subject.address == all[*b].subject.address));
    let identities = Vec::from_iter(resources.iter().map(|own| &*all[own[0]].subject.resource.identity));
    let holders = Lookup::new(identities.iter().map(|identity| identity.holds.iter().copied()));
    let wanting =
        Lookup::new(all.iter().map(|one| [(&one.subject.place.path, one.subject.difference().wanted.normalized_hash)]));

    let linked = Identity::related(&identities, &identities);
    let linked = linked.into_iter().flat_map(|(own, other)| resources[own].iter().map(move |own| (*own, other)));
    let holding = all.iter().enumerate().flat_map(|(own, one)| {
        one.subject.difference().removed.iter().flat_map(|value| holders.get(value)).map(move |other| (own, *other))
    });
    let pairs = linked.chain(holding).flat_map(|(own, other)| {
        let others = resources[other];
        let twin = others.binary_search_by_key(&all[own].subject.place, |at| all[*at].subject.place).ok();
        others.iter().take(EQUALLY_LIKELY).chain(twin.map(|at| &others[at])).map(move |other| (own, *other))
    });
    let swapped = all.iter().enumerate().flat_map(|(own, one)| {
        let others = wanting.get(&(&one.subject.place.path, one.subject.difference().remote.normalized_hash));
        others.iter().map(move |other| (own, *other))
    });
    pairs.chain(swapped).collect()
}

/// The pairs of which each was gone the last two times that the other appeared.
fn alternating(all: &[Contender<'_>]) -> BTreeSet<(usize, usize)> {
    let times = |one: &Contender<'_>| {
        Some((*one.appeared.last_chunk::<2>()?, one.settled.last_chunk::<2>()?.map(|(plan, _)| plan)))
    };
    let all = Vec::from_iter(all.iter().enumerate().filter_map(|(at, one)| Some((at, times(one)?))));
    let mut by_times = HashMap::<_, Vec<_>>::new();
    all.iter().for_each(|(at, times)| by_times.entry(*times).or_default().push(*at));
    let pairs = all.iter().flat_map(|&(own, (appeared, settled))| {
        by_times.get(&(settled, appeared)).into_iter().flatten().take(EQUALLY_LIKELY).map(move |other| (own, *other))
    });
    pairs.collect()
}

fn relation(own: &Subject<'_>, other: &Subject<'_>) -> Relation {
    let (ours, theirs) = (own.difference(), other.difference());
    let (identity, other_identity) = (&own.resource.identity, &other.resource.identity);
    let is_related = identity.is_related_to(other_identity);
    let are_twins = own.address.resource_type() == other.address.resource_type() && ours.path == theirs.path;
    let wants = other_identity.wants_what_is_removed(ours) || identity.wants_what_is_removed(theirs);
    let is_swap = ours.remote.normalized_hash == theirs.wanted.normalized_hash && !ours.path.is_whole();
    let share_a_pointer = identity.pointers.iter().any(|pointer| other_identity.pointers.contains(pointer));
    if are_twins && ours.wanted.normalized_hash == theirs.wanted.normalized_hash && !ours.path.is_whole() {
        Relation::None
    } else if (wants || (are_twins && is_swap)) && (is_related || (are_twins && share_a_pointer)) {
        Relation::Opposed
    } else if is_related || wants {
        Relation::Related
    } else {
        Relation::None
    }
}

/// A weaker relation needs more turns to confirm a rivalry.
fn confidence(a: &Contender<'_>, b: &Contender<'_>, relation: Relation) -> Option<Confidence> {
    let (own, other) = (&a.subject, &b.subject);
    let has_turns = [turns(a, b).next().is_some(), turns(b, a).next().is_some()];
    if own.address == other.address || own.resource.provider != other.resource.provider || has_turns == [false; 2] {
        return None;
    }
    let [ours, theirs] =
        [(a, b), (b, a)].map(|(own, other)| turns(own, other).filter(|is_applied| *is_applied).count());
    let names = |one: &Subject<'_>, address| one.difference().rival.as_ref() == Some(address);
    let never_otherwise = ours + 1 >= a.appeared.len() && theirs + 1 >= b.appeared.len();
    let is_proven = match relation {
        Relation::Opposed => {
            ours + theirs >= if names(own, other.address) || names(other, own.address) { 1 } else { 2 }
        }
        Relation::Related => ours >= 1 && theirs >= 1 && ours + theirs >= 3 && never_otherwise,
        Relation::None => {
            let is_alike = own.place == other.place
                && own.difference().wanted.normalized_hash == other.difference().wanted.normalized_hash;
            let is_steady = own.timeline.remotes().len() <= 1 && other.timeline.remotes().len() <= 1;
            ours >= 2 && theirs >= 2 && never_otherwise && is_steady && (!is_alike || own.place.path.is_whole())
        }
    };
    let is_suspect =
        relation == Relation::Opposed && (own.timeline.is_open() || other.timeline.is_open() || has_turns == [true; 2]);
    is_proven.then_some(Confidence::Confirmed).or(is_suspect.then_some(Confidence::Suspected))
}
