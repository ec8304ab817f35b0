//! Turns tracks into the findings that users see.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::acceptance::{Companions, Flap, Terms};
use super::evidence::Evidence;
use super::pair::{self, Pair};
use super::patterns::Diagnosis;
use super::track::{FailedRead, Occurrence, Track};
use super::{DriftCover, History, Rivals, added_keys};
use crate::analysis::compact;
use crate::analysis::observe::Difference;
use crate::analysis::plan::{Address, Configured, Path};
use crate::analysis::rules::{Matched, Rules};
use crate::analysis::vocabulary::{Action, Cause, Confidence, Harm, Pattern};

/// The most parts of one finding that keep their values.
pub(super) const MAX_PARTS: usize = 20;

/// One attribute of one resource instance, or the whole instance, that flaps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The resource's address when it began to flap. Identifies the finding after a move.
    pub origin: Address,
    pub address: Address,
    pub provider: String,
    /// The narrowest path that holds all its parts.
    pub path: Path,
    pub pattern: Pattern,
    pub cause: Cause,
    pub confidence: Confidence,
    pub active: bool,
    pub action: Action,
    pub rival: Option<Rival>,
    /// The least harmless first. Empty if the finding is about the whole resource.
    #[serde(deserialize_with = "compact::deserialize")]
    pub parts: Vec<Part>,
    pub read: Option<FailedRead>,
    /// For a side effect, what was applied when it happened.
    pub triggers: Vec<(Address, Path)>,
    pub remote_id: Option<String>,
    pub foreign_module: Option<String>,
    pub evidence: Evidence,
    /// What accepting it would cover.
    #[serde(default)]
    pub terms: Terms,
    /// The drift that it explains.
    #[serde(default, deserialize_with = "compact::deserialize")]
    pub drift_covers: Vec<(Path, DriftCover)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rival {
    /// `None` for the finding's own workspace.
    pub workspace: Option<String>,
    pub address: Address,
    pub path: Path,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub path: Path,
    pub remote: Value,
    pub wanted: Value,
    /// The values are cut or come from text, so they must not be written into a configuration.
    pub partial: bool,
    pub causes: BTreeSet<Cause>,
    pub configured: Configured,
    pub source: Option<String>,
    /// The remote side has returned more than one value.
    pub remote_varies: bool,
    /// The attribute under which the remote side has the wanted value instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sibling: Option<String>,
    /// If set, the part represents all keys with this prefix that were added to the map at `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_prefix: Option<String>,
    /// How many steps of `path` lead to a block that looks like a set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_depth: Option<usize>,
}

impl Part {
    /// The rules that together match the whole part.
    pub fn named_by(&self, rules: &Rules, address: &Address) -> Option<Vec<Matched>> {
        match &self.key_prefix {
            Some(prefix) => {
                rules.naming(address, &self.path.join(crate::analysis::plan::Step::Key(format!("{prefix}*"))), None)
            }
            None => None,
        }
        .or_else(|| rules.naming(address, &self.path, (!self.partial).then_some([&self.remote, &self.wanted])))
    }

    pub fn of(difference: &Difference) -> Self {
        Self {
            path: difference.path.clone(),
            remote: difference.remote.value.clone(),
            wanted: difference.wanted.value.clone(),
            partial: difference.remote.partial || difference.wanted.partial,
            causes: difference.causes.clone(),
            configured: difference.configured,
            source: difference.source.as_deref().map(String::from),
            sibling: difference.sibling.as_deref().map(String::from),
            key_prefix: difference.key_prefix.as_deref().map(String::from),
            set_depth: difference.set_depth.map(usize::from),
            remote_varies: false,
        }
    }
}

struct Diagnosed<'t> {
    track: &'t Track,
    occurrence: &'t Occurrence,
    diagnosis: Diagnosis,
    rival: Option<Rival>,
}

impl History {
    /// Whether two attributes trigger each other's side effect, so that applying either one changes the other.
    fn disturbs_its_trigger(&self, address: &Address, track: &Track) -> bool {
        track.counters.triggers.iter().any(|(at, path)| {
            let other = self.tracks.get(at).and_then(|tracks| tracks.at(path));
            other.is_some_and(|other| {
                other.counters.triggers.iter().any(|(at, path)| at == address && path == track.path())
            })
        })
    }

    /// The parts of one top-level attribute that behave alike make one finding.
    pub fn findings(&self, elsewhere: &Rivals) -> Vec<Finding> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let prefixes: HashSet<_> = self
            .all_tracks()
            .filter(|(_, track)| track.place().1.is_some() && track.diagnosis(self.reports_applies).is_some())
            .map(|(address, track)| (address, track.place()))
            .collect();
        for (address, track) in self.all_tracks() {
            let key = added_keys::place(&track.last.difference);
            if key.is_some_and(|(map, prefix)| prefixes.contains(&(address, (&map, Some(prefix))))) {
                continue;
            }
            let mut own = track.diagnosis(self.reports_applies);
            if let Some((found, ..)) = &mut own
                && found.pattern == Pattern::SideEffect
                && self.disturbs_its_trigger(address, track)
            {
                found.pattern = Pattern::Oscillating;
            }
            let rivalry = track.rivalry.as_ref().map(|rivalry| Rival {
                workspace: None,
                address: rivalry.address.clone(),
                path: rivalry.path.clone(),
            });
            let (diagnosis, confidence, occurrence, rival) =
                match (elsewhere.get(&(address.clone(), track.path().clone())), own) {
                    (Some((rival, confidence)), own) if own.is_none_or(|(_, own, _)| own <= *confidence) => (
                        Diagnosis { pattern: Pattern::Oscillating, cause: Cause::CompetingOwner },
                        *confidence,
                        &track.last,
                        Some(rival.clone()),
                    ),
                    (_, Some((found, confidence, occurrence))) => {
                        (found, confidence, occurrence, rivalry.filter(|_| found.cause == Cause::CompetingOwner))
                    }
                    _ => continue,
                };
            let circumstance = diagnosis.cause.is_circumstance().then_some(diagnosis.cause);
            let key = (address, track.path().top(), diagnosis.pattern, circumstance, confidence, !track.has_stopped);
            compact::push(groups.entry(key).or_default(), Diagnosed { track, occurrence, diagnosis, rival });
        }
        groups
            .into_iter()
            .map(|((address, .., confidence, active), group)| {
                finding(address, confidence, active, group, self.companions.get(address))
            })
            .collect()
    }
}

impl Diagnosed<'_> {
    fn flap(&self) -> Flap {
        let (difference, cause) = (&self.occurrence.difference, self.diagnosis.cause);
        let seen = || self.track.counters.fields.iter().flatten();
        let moving = seen().filter(|field| seen().filter(|other| other == field).count() > 1);
        let fields: BTreeSet<_> = moving.chain(&difference.fields).copied().collect();
        Flap {
            pair: Pair { fields: fields.into_iter().collect(), ..Pair::of(difference) },
            cause,
            takes_any_remote: self.track.takes_any_remote(cause, difference),
            has_unknown: difference.may_be_configured_unknown(),
            is_hidden: difference.is_withheld(),
        }
    }
}

fn finding(
    address: &Address,
    confidence: Confidence,
    active: bool,
    mut group: Vec<Diagnosed<'_>>,
    companions: Option<&Companions>,
) -> Finding {
    group.sort_by_key(|one| (std::cmp::Reverse(one.diagnosis.cause), one.track.path()));
    let Diagnosed { track, occurrence, diagnosis, rival } = &group[0];
    let part = |one: &Diagnosed<'_>| {
        let difference = &one.occurrence.difference;
        (!difference.path.is_whole()).then(|| Part {
            remote_varies: one.track.counters.remotes.len() > 1
                && one.track.streak.remote_after_apply != Some(difference.remote.normalized_hash),
            ..Part::of(difference)
        })
    };
    Finding {
        origin: track.origin.clone(),
        address: address.clone(),
        provider: track.provider.clone(),
        path: occurrence.blank_attribute.clone().unwrap_or_else(|| {
            group.iter().fold(track.path().clone(), |shared, one| shared.shared_with(one.track.path()))
        }),
        pattern: diagnosis.pattern,
        cause: diagnosis.cause,
        confidence,
        active,
        action: occurrence.action,
        rival: rival.clone(),
        parts: compact::collect(group.iter().filter_map(part).take(MAX_PARTS)),
        read: occurrence.read.clone(),
        triggers: if diagnosis.cause == Cause::InconsistentApply && diagnosis.pattern != Pattern::Perpetual {
            track.counters.triggers.to_vec()
        } else {
            Vec::new()
        },
        remote_id: track.identity.id.clone(),
        foreign_module: track.foreign_module.as_deref().map(String::from),
        evidence: track.evidence.clone(),
        drift_covers: compact::collect(
            group.iter().filter_map(|one| DriftCover::of(one.track, one.diagnosis, confidence, one.occurrence)),
        ),
        terms: Terms {
            manner: occurrence.manner,
            moment: occurrence.moment,
            revision: Some(occurrence.revision),
            flaps: pair::sorted(group.iter().map(Diagnosed::flap)),
            companions: companions.cloned().unwrap_or_default(),
        },
    }
}

impl Finding {
    pub fn attribute(&self) -> Option<String> {
        (!self.path.is_whole()).then(|| self.path.to_string())
    }

    pub fn harm(&self) -> Harm {
        if self.rival.is_some() || self.pattern == Pattern::Oscillating {
            Harm::UndoesAnApply
        } else if self.action != Action::Update {
            Harm::Destroys
        } else if self.evidence.failed_applies > 0 {
            Harm::BreaksApplies
        } else if self.cause.is_harmless() {
            Harm::Cosmetic
        } else {
            Harm::Unsettled
        }
    }

    /// Whether a difference at `path` belongs to this finding.
    pub fn covers(&self, path: &Path) -> bool {
        match self.parts.len() {
            0 => path.is_whole(),
            MAX_PARTS => !path.is_whole() && self.path.overlaps(path),
            _ => self.parts.iter().any(|part| part.path == *path),
        }
    }
}
