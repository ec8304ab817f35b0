//! Does this plan matter?

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Finding;
use super::track::Read;
use crate::observe::{Change, Observation, Role};
use crate::plan::{Address, Path};
use crate::text::{code, listed};
use crate::vocabulary::{Action, Cause, Class, Confidence, Harm, Pattern, Verdict};

/// How far a change is followed back to what brings it about.
const MAX_CHAIN: usize = 64;

/// One planned change, as it reads against the history before it.
#[derive(Clone, Debug)]
pub struct Reading {
    pub address: Address,
    action: Action,
    pub read: Option<Read>,
    pub(super) roots: Vec<Root>,
    /// An output that stays null is planned as a create again after each apply.
    pub(super) outlasting_outputs: Vec<String>,
    /// Every path that it is to blame for, whether or not that has a track.
    paths: Vec<Path>,
    follows: Vec<Address>,
    follows_unnamed: bool,
    /// It also moves, imports or takes in a known value, so it does more than flap.
    does_more: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Root {
    pub path: Path,
    pub cause: Option<Cause>,
    pub is_harmless_repeat: bool,
    /// What it wants is what it wanted before, or moves by itself.
    pub is_unedited: bool,
}

impl Reading {
    pub(super) fn of(change: &Change, read: Option<Read>, roots: Vec<Root>) -> Self {
        let brings_an_edit = |one: &crate::observe::Difference| {
            one.role == Role::Incidental
                && !one.is_unknown()
                && one.is_literal
                && one.configured == crate::plan::Configured::Yes
                && !one.is_spelling()
        };
        Self {
            address: change.address.clone(),
            action: change.action,
            read,
            roots,
            outlasting_outputs: Vec::new(),
            paths: change.roots().map(|root| root.path.clone()).collect(),
            follows: change.upstream.changes.clone(),
            follows_unnamed: change.upstream.unnamed,
            does_more: change.previous_address.is_some()
                || change.is_import
                || change.is_deposed
                || change.differences.iter().any(brings_an_edit),
        }
    }
}

/// A finding as the store knows it.
pub struct Known<'a> {
    pub id: i64,
    pub finding: &'a Finding,
    /// The team has accepted its problem for this workspace.
    pub is_accepted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judged {
    pub verdict: Verdict,
    pub changes: Vec<JudgedChange>,
}

/// One change of a plan, and whether it matters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = Change)]
pub struct JudgedChange {
    /// A resource instance, or `output.NAME`.
    pub address: String,
    pub action: Action,
    pub class: Class,
    /// The findings that it shows, or follows from.
    pub findings: Vec<i64>,
    /// Why it is a hazard and what to do, or a warning about applying it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

const CONSEQUENCE: &str = "Only because of";

impl JudgedChange {
    /// It is a hazard only because another change is.
    pub fn is_consequence(&self) -> bool {
        self.note.as_ref().is_some_and(|note| note.starts_with(CONSEQUENCE))
    }
}

pub fn judge(readings: &[Reading], observation: &Observation, known: &[Known<'_>]) -> Judged {
    let mut by_address: HashMap<_, Vec<_>> = HashMap::new();
    known.iter().for_each(|one| by_address.entry(&one.finding.address).or_default().push(one));
    let side_effects: Vec<_> = known
        .iter()
        .map(|one| one.finding)
        .filter(|finding| finding.active && !finding.triggers.is_empty() && finding.confidence == Confidence::Confirmed)
        .collect();
    let own = |reading: &Reading| {
        on_its_own(reading, by_address.get(&reading.address).map_or(&[], Vec::as_slice), &side_effects)
    };
    let plan = Plan {
        readings,
        own: readings.iter().map(own).collect(),
        at: readings.iter().enumerate().map(|(at, one)| (&one.address, at)).collect(),
    };

    let mut changes: Vec<_> = (0..readings.len()).map(|at| plan.with_upstream(at)).collect();
    for output in &observation.outputs {
        let behind: Vec<_> =
            output.follows.iter().filter_map(|address| plan.at.get(address)).map(|at| &changes[*at]).collect();
        let has_outlasted =
            |address| plan.at.get(address).is_some_and(|at| readings[*at].outlasting_outputs.contains(&output.name));
        let is_new = output.action == Action::Create && !output.follows.iter().any(has_outlasted);
        let is_noise = !is_new && !behind.is_empty() && behind.iter().all(|change| change.class == Class::Noise);
        let findings = behind.iter().flat_map(|change| change.findings.clone()).collect();
        let class = if is_noise { Class::Noise } else { Class::Real };
        changes.push(JudgedChange {
            address: format!("output.{}", output.name),
            action: output.action,
            class,
            findings,
            note: None,
        });
    }
    let verdict = match changes.iter().map(|change| change.class).min() {
        Some(Class::Hazard) => Verdict::Hazard,
        _ if observation.errored => Verdict::Errored,
        Some(Class::Real) => Verdict::Changes,
        Some(Class::Noise) => Verdict::Noise,
        None => Verdict::Clean,
    };
    Judged { verdict, changes }
}

struct Own {
    change: JudgedChange,
    is_accepted: bool,
}

fn on_its_own(reading: &Reading, known: &[&Known<'_>], side_effects: &[&Finding]) -> Own {
    let of = |root: &Root| known.iter().copied().find(|one| one.finding.covers(&root.path));
    let shown: Vec<_> = reading.roots.iter().filter_map(|root| Some((root, of(root)?))).collect();
    let is_accepted = |root: &Root| {
        of(root).is_some_and(|one| {
            // Accepting a spelling does not accept another value in its place.
            let is_alike = !one.finding.cause.is_harmless()
                || root.cause.is_none_or(|cause| cause <= one.finding.cause.max(Cause::Representation));
            one.is_accepted
                && root.is_unedited
                && is_alike
                && (reading.action == Action::Update || one.finding.action == reading.action)
        })
    };
    let is_known_noise = |root: &Root| {
        let is_harmless =
            of(root).is_some_and(|one| one.finding.pattern == Pattern::Perpetual && one.finding.cause.is_harmless());
        reading.action == Action::Update && root.is_harmless_repeat && is_harmless
    };
    let is_all_shown = !reading.does_more && !reading.roots.is_empty() && reading.roots.len() >= reading.paths.len();
    let rival = shown.iter().find(|(root, one)| {
        root.is_unedited && one.finding.confidence == Confidence::Confirmed && one.finding.rival.is_some()
    });
    let misread = reading.read.as_ref().filter(|_| reading.action != Action::Update && rival.is_none());
    // A destroy after a failed read is never folded, whatever the team has accepted.
    let may_fold = is_all_shown
        && (misread.is_none()
            || shown.iter().all(|(_, one)| one.finding.cause != Cause::ReadFailure)
                && shown.len() == reading.roots.len());

    let (class, note) = if may_fold && reading.roots.iter().all(|root| is_accepted(root) || is_known_noise(root)) {
        let breaks = shown.iter().any(|(_, one)| one.finding.harm() == Harm::BreaksApplies);
        (Class::Noise, breaks.then(|| "Applying this has failed before.".to_owned()))
    } else if let Some(rival) = rival.and_then(|(_, one)| one.finding.rival.as_ref()) {
        let who =
            if rival.workspace.is_some() { "a resource in another workspace".into() } else { code(&rival.address) };
        (
            Class::Hazard,
            Some(format!(
                "This undoes what {who} applies, which will then undo this. Give the thing one owner before you apply."
            )),
        )
    } else if let Some(read) = misread {
        (Class::Hazard, Some(advice(read)))
    } else {
        (Class::Real, warning(reading, side_effects))
    };
    let mut findings: Vec<_> = shown.iter().filter(|(_, one)| one.finding.active).map(|(_, one)| one.id).collect();
    findings.sort_unstable();
    findings.dedup();
    Own {
        is_accepted: class == Class::Noise && reading.roots.iter().any(is_accepted),
        change: JudgedChange { address: reading.address.to_string(), action: reading.action, class, findings, note },
    }
}

fn advice(read: &Read) -> String {
    let what = match read {
        Read::TriedToDelete => {
            return "The provider tried to delete this while it was only reading it. Stop planning until the API is well: every plan sends the delete again, and `prevent_destroy` does not stop it.".into();
        }
        Read::Gone => "The provider read this as gone".into(),
        Read::Blank => "The provider read this with its settings blank".into(),
        Read::BlankSource(read) => format!("{} came back blank", code(read)),
    };
    format!("{what}, though nobody edited it. The read may have failed: plan again before you apply.")
}

fn warning(reading: &Reading, side_effects: &[&Finding]) -> Option<String> {
    side_effects.iter().find_map(|finding| {
        let is_repeated =
            |(address, path): &&(Address, Path)| *address == reading.address && reading.paths.contains(path);
        let repeated: Vec<_> = finding.triggers.iter().filter(is_repeated).map(|(_, path)| code(path)).collect();
        (!repeated.is_empty()).then(|| {
            format!(
                "Last time, changing {} disturbed {} of {}. Plan again after you apply.",
                listed(&repeated),
                code(&finding.path),
                code(&finding.address)
            )
        })
    })
}

struct Plan<'a> {
    readings: &'a [Reading],
    own: Vec<Own>,
    at: HashMap<&'a Address, usize>,
}

impl Plan<'_> {
    /// A change that follows from another shares its findings, and its class where that is safe.
    fn with_upstream(&self, at: usize) -> JudgedChange {
        let (reading, mut change) = (&self.readings[at], self.own[at].change.clone());
        if reading.follows.is_empty() && !reading.follows_unnamed {
            return change;
        }
        let origins = self.origins(at);
        if !reading.follows_unnamed {
            change.findings.extend(origins.iter().flat_map(|origin| &origin.change.findings));
            change.findings.sort_unstable();
            change.findings.dedup();
        }
        let hazard = origins.iter().find(|origin| origin.change.class == Class::Hazard);
        let is_only_a_consequence = (reading.paths.is_empty() && !reading.does_more) || change.class == Class::Noise;
        if let Some(hazard) =
            hazard.filter(|_| reading.action.destroys() && reading.paths.is_empty() && !reading.follows_unnamed)
        {
            change.class = Class::Hazard;
            change.note = Some(format!("{CONSEQUENCE} {}.", code(&hazard.change.address)));
        } else if change.class != Class::Hazard {
            let is_accepted = origins.iter().all(|origin| origin.change.class == Class::Noise)
                && origins.iter().any(|origin| origin.is_accepted);
            change.class = if is_only_a_consequence && is_accepted { Class::Noise } else { Class::Real };
        }
        change
    }

    /// The changes at the far end of what a change follows. Where that has no name, all of them.
    fn origins(&self, start: usize) -> Vec<&Own> {
        let is_origin = |at: &usize| {
            let reading = &self.readings[*at];
            *at != start && (!reading.paths.is_empty() || (reading.follows.is_empty() && !reading.follows_unnamed))
        };
        let (mut chain, mut next) = (vec![start], 0);
        while let Some(&at) = chain.get(next) {
            if self.readings[at].follows_unnamed || chain.len() > MAX_CHAIN {
                return (0..self.readings.len()).filter(is_origin).map(|at| &self.own[at]).collect();
            }
            let upstream: Vec<_> = self.readings[at]
                .follows
                .iter()
                .filter_map(|address| self.at.get(address))
                .filter(|at| !chain.contains(at))
                .collect();
            chain.extend(upstream);
            next += 1;
        }
        chain.into_iter().filter(is_origin).map(|at| &self.own[at]).collect()
    }
}
