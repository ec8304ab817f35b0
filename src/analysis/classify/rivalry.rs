//! Rivals within one workspace: resources whose applies take turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

use super::Tracks;
use super::planned::Applied;
use super::track::{FailedRead, Track};
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::Confidence;

const MAX_CANDIDATES: usize = 8;
/// The most applied differences that are compared with a new difference.
const MAX_COMPARED: usize = 200;

/// How closely two differences are related, apart from their timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Relation {
    None,
    /// One holds the other's id.
    Related,
    /// One wants what the other removes.
    Opposed,
}

/// Another difference, whose apply came just before this one appeared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RivalCandidate {
    address: Address,
    path: Path,
    relation: Relation,
    turns: u32,
    /// The turns in which the candidate is known to have been applied.
    proven_turns: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rivalry {
    pub address: Address,
    pub path: Path,
    pub confidence: Confidence,
}

/// The previous plan's unedited differences, each with whether it was applied.
pub fn open_tracks(tracks: &Tracks, applied: &BTreeMap<&Address, Applied>) -> Vec<(Address, Track, Applied)> {
    let open = tracks.iter().flat_map(|(address, tracks)| {
        let applied = applied.get(address).copied().unwrap_or(Applied::No);
        let contested =
            tracks.iter().filter(move |track| track.is_open && applied != Applied::No && can_be_contested(track));
        contested.map(move |track| (address.clone(), track.clone(), applied))
    });
    open.take(MAX_COMPARED).collect()
}

pub fn can_be_contested(track: &Track) -> bool {
    let last = &track.last;
    let streak = &track.streak;
    let is_unedited = !streak.began_as_edit || streak.began_as_import || streak.survived > 0;
    is_unedited
        && last.difference.key_prefix.is_none()
        && (last.read == Some(FailedRead::Gone) || last.difference.cause().is_some_and(|cause| !cause.is_spelling()))
}

/// Counts a turn for each difference that appeared just as an applied difference disappeared.
pub fn update(tracks: &mut Tracks, was_open: &[(Address, Track, Applied)], appeared: &[(Address, Path)]) {
    let has_gone = |(address, then, _): &&(Address, Track, Applied)| {
        find(tracks, address, then.path()).is_some_and(|now| !now.is_open)
    };
    let gone: Vec<_> = was_open.iter().filter(has_gone).collect();
    for (address, path) in appeared {
        let track = tracks.get_mut(address).and_then(|tracks| tracks.at_mut(path));
        let Some(track) = track.filter(|track| can_be_contested(track)) else { continue };
        for (other_address, other, applied) in &gone {
            if other_address != address && other.provider == track.provider {
                let relation = relation(address, track, other_address, other);
                count_turn(
                    &mut track.rival_candidates,
                    other_address,
                    other.path(),
                    relation,
                    *applied == Applied::Done,
                );
            }
        }
    }
    let all = tracks.iter().flat_map(|(address, tracks)| tracks.iter().map(move |track| (address, track)));
    let found: Vec<_> = all.flat_map(|(address, track)| rivalries(tracks, address, track)).collect();
    for track in tracks.values_mut().flat_map(|tracks| tracks.iter_mut()) {
        track.rivalry.take_if(|rivalry| rivalry.confidence == Confidence::Suspected);
    }
    for (address, path, rivalry) in found {
        if let Some(track) = tracks.get_mut(&address).and_then(|tracks| tracks.at_mut(&path))
            && track.rivalry.as_ref().is_none_or(|known| known.confidence < rivalry.confidence)
        {
            track.rivalry = Some(rivalry.into());
        }
    }
}

fn find<'t>(tracks: &'t Tracks, address: &Address, path: &Path) -> Option<&'t Track> {
    tracks.get(address)?.at(path)
}

fn relation(address: &Address, track: &Track, other_address: &Address, other: &Track) -> Relation {
    let (ours, theirs) = (&track.last.difference, &other.last.difference);
    let is_related = track.identity.is_related_to(&other.identity);
    let are_twins = address.resource_type() == other_address.resource_type() && ours.path == theirs.path;
    let wants = other.identity.wants_what_is_removed(ours) || track.identity.wants_what_is_removed(theirs);
    let is_swap = ours.remote.normalized_hash == theirs.wanted.normalized_hash;
    let share_a_pointer = track.identity.pointers.iter().any(|pointer| other.identity.pointers.contains(pointer));
    if are_twins && ours.wanted.normalized_hash == theirs.wanted.normalized_hash && !ours.path.is_whole() {
        Relation::None
    } else if (wants || (are_twins && is_swap && !ours.path.is_whole()))
        && (is_related || (are_twins && share_a_pointer))
    {
        Relation::Opposed
    } else if is_related || wants {
        Relation::Related
    } else {
        Relation::None
    }
}

fn count_turn(
    rival_candidates: &mut ThinVec<RivalCandidate>,
    address: &Address,
    path: &Path,
    relation: Relation,
    is_proven: bool,
) {
    let at = rival_candidates.iter().position(|known| (&known.address, &known.path) == (address, path)).unwrap_or_else(
        || {
            rival_candidates.push(RivalCandidate {
                address: address.clone(),
                path: path.clone(),
                relation,
                turns: 0,
                proven_turns: 0,
            });
            rival_candidates.len() - 1
        },
    );
    let candidate = &mut rival_candidates[at];
    candidate.relation = candidate.relation.max(relation);
    candidate.turns += 1;
    candidate.proven_turns += u32::from(is_proven);
    rival_candidates.sort_by_key(|candidate| std::cmp::Reverse((candidate.relation, candidate.turns)));
    rival_candidates.truncate(MAX_CANDIDATES);
}

/// The rivalries that one track is evidence for, listed for both sides. Only the closest candidates count.
fn rivalries(tracks: &Tracks, address: &Address, track: &Track) -> Vec<(Address, Path, Rivalry)> {
    let mut found = Vec::new();
    let closest = track.rival_candidates.first().map(|candidate| candidate.relation);
    for candidate in track.rival_candidates.iter().filter(|candidate| Some(candidate.relation) == closest) {
        let Some(other) = find(tracks, &candidate.address, &candidate.path) else { continue };
        if let Some(confidence) = rivalry_confidence(address, track, candidate, other) {
            let rivalry = |address: &Address, track: &Track| Rivalry {
                address: address.clone(),
                path: track.path().clone(),
                confidence,
            };
            found.push((address.clone(), track.path().clone(), rivalry(&candidate.address, other)));
            found.push((candidate.address.clone(), candidate.path.clone(), rivalry(address, track)));
        }
    }
    if let Some(rival) = track.last.difference.rival.as_ref().filter(|_| track.is_open && can_be_contested(track)) {
        let is_back = track.counters.survived + track.counters.returns > 0;
        let confidence = if is_back { Confidence::Confirmed } else { Confidence::Suspected };
        let is_twin = rival.resource_type() == address.resource_type();
        let path = if is_twin { track.path().clone() } else { Path::default() };
        found.push((address.clone(), track.path().clone(), Rivalry { address: rival.clone(), path, confidence }));
    }
    found
}

/// A weaker relation needs more turns to confirm a rivalry.
fn rivalry_confidence(
    address: &Address,
    track: &Track,
    candidate: &RivalCandidate,
    other: &Track,
) -> Option<Confidence> {
    let reverse = other.rival_candidates.iter().find(|back| back.address == *address && back.path == *track.path());
    let (ours, theirs) = (candidate.proven_turns, reverse.map_or(0, |back| back.proven_turns));
    let is_named_in_plan = other.last.difference.rival.as_ref() == Some(address)
        || track.last.difference.rival.as_ref() == Some(&candidate.address);
    let never_otherwise = ours + 1 >= track.counters.appearances && theirs + 1 >= other.counters.appearances;
    let is_alike = track.path() == other.path()
        && track.last.difference.wanted.normalized_hash == other.last.difference.wanted.normalized_hash;
    let is_steady = track.counters.remotes.len() <= 1 && other.counters.remotes.len() <= 1;
    let is_proven = match candidate.relation {
        Relation::Opposed => ours + theirs >= 2 || (is_named_in_plan && ours + theirs >= 1),
        Relation::Related => ours >= 1 && theirs >= 1 && ours + theirs >= 3 && never_otherwise,
        Relation::None => {
            ours >= 2 && theirs >= 2 && never_otherwise && is_steady && (!is_alike || track.path().is_whole())
        }
    };
    let is_suspect = candidate.relation == Relation::Opposed && (track.is_open || other.is_open || reverse.is_some());
    is_proven.then_some(Confidence::Confirmed).or(is_suspect.then_some(Confidence::Suspected))
}
