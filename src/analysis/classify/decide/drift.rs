//! Which drift is real, and what it does to a plan's verdict.

use std::collections::HashMap;

use super::hazard::AcknowledgedHazard;
use super::known::Known;
use super::reading::Readings;
use crate::analysis::conventions;
use crate::analysis::finding::{DriftCover, DriftCovers, Finding};
use crate::analysis::observe::{Drift, DriftedAttribute};
use crate::analysis::plan::{Address, Path};
use crate::analysis::rules::Rules;
use crate::analysis::verdict::{self, ClassifiedAttribute, ClassifiedChange};
use crate::analysis::vocabulary::{Action, ChangeOrigin, Class, DriftDecision, Mode, Pattern, Severity};

/// How the note on a change that would undo kept drift begins.
const UNDOES_KEPT: &str = "This undoes a change that somebody chose to keep";

/// Open, real drift that is of high severity, has a decision, or follows one.
pub struct WatchedDrift {
    pub id: i64,
    pub what: Drift,
    pub decision: Option<DriftDecision>,
    /// The drift that was kept before these attributes changed again.
    pub follows_kept: Option<i64>,
}

/// Which finding explains a drift.
pub struct DriftCauses<'a>(HashMap<&'a Address, DriftCovers<(&'a Known<'a>, &'a DriftCover)>>);

impl<'a> DriftCauses<'a> {
    pub fn new(known: impl IntoIterator<Item = &'a Known<'a>>) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        for one in known {
            let labelled = one.finding.drift_covers.iter().map(|cover| (cover.clone(), (one, &cover.1)));
            all.entry(&one.finding.address).or_default().extend(labelled);
        }
        Self(all.into_iter().map(|(address, covers)| (address, DriftCovers::new(covers))).collect())
    }

    /// An unsafe value is real however often it comes back, until somebody accepts that very value.
    pub fn of_attribute(&self, address: &Address, attribute: &DriftedAttribute) -> Option<(i64, &'a DriftCover)> {
        let (known, cover) = self.0.get(address)?.of_attribute(attribute)?;
        let is_accepted = || known.acceptance.is_some_and(|all| all.has_remote(known.finding, attribute.remote.exact));
        (!attribute.is_unsafe() || *cover == DriftCover::Blanks || is_accepted()).then_some((known.id, cover))
    }

    pub fn of_deletion(&self, address: &Address) -> Option<i64> {
        self.0.get(address)?.of_deletion().map(|(known, _)| known.id)
    }
}

/// The drift that a normal plan would not fold: all that no rule names, and no proven or accepted finding explains.
pub fn real(all: &[Drift], known: &[Known<'_>], rules: &Rules) -> Vec<Drift> {
    let is_proven = |finding: &Finding| {
        (finding.pattern, finding.action, finding.active) == (Pattern::Perpetual, Action::Update, true)
            && finding.terms.flaps.iter().all(|flap| flap.cause.is_harmless() && flap.unproven.is_none())
    };
    let is_folded =
        |one: &&Known<'_>| is_proven(one.finding) || one.acceptance.is_some_and(|all| all.covers(one.finding));
    let causes = DriftCauses::new(known.iter().filter(|_| !all.is_empty()).filter(is_folded));
    let real = |drift: &Drift| {
        let is_real = |one: &&DriftedAttribute| {
            // A value of high severity is covered only if it is the very one that was seen.
            let is_covered = causes.of_attribute(&drift.address, one).is_some_and(|(_, cover)| match cover {
                DriftCover::Values(_) => true,
                DriftCover::Blanks => one.impact.severity() != Severity::High,
                _ => one.impact.severity() != Severity::High || one.is_unsafe(),
            });
            !is_covered && rules.naming_sides(&drift.address, &one.path, [&one.saved, &one.remote]).is_none()
        };
        let attributes = Vec::from_iter(drift.attributes.iter().filter(is_real).cloned());
        (!attributes.is_empty() || (drift.gone && causes.of_deletion(&drift.address).is_none()))
            .then(|| drift.with(attributes))
    };
    all.iter().filter_map(real).collect()
}

/// Adds the drift that a plan lists. A refresh-only plan has no changes of its own, so all its real drift counts. In
/// other plans, only what is of high severity and shows in no change.
pub fn add_listed(changes: &mut Vec<ClassifiedChange>, readings: &Readings, known: &[Known<'_>], rules: &Rules) {
    let (mut listed, places) = (Vec::new(), Places::of(changes));
    for drift in real(&readings.drift, known, rules) {
        let is_hidden = |one: &&DriftedAttribute| {
            verdict::rate_drifted(&drift.address, one, rules).severity == Severity::High
                && places.overwriting(changes, &drift.with(vec![(*one).clone()])).is_none()
        };
        if readings.mode == Mode::RefreshOnly {
            let kind = drift.address.resource_type();
            let is_lost = drift.gone && !conventions::expires(kind) && !conventions::lives_on_runner(kind);
            let why = "Applying this removes the object from the state. The read may have failed: plan again first.";
            listed.push(ClassifiedChange { stops_apply: is_lost.then(|| why.into()), ..as_change(&drift, rules) });
        } else if readings.mode.compares() && !places.is_removed(changes, &drift) {
            let hidden = drift.with(drift.attributes.iter().filter(is_hidden).cloned().collect());
            let note = Some("It changed outside Terraform, and this plan would not undo it.".into());
            listed.extend(
                (!hidden.attributes.is_empty()).then(|| ClassifiedChange { note, ..as_change(&hidden, rules) }),
            );
        }
    }
    changes.extend(listed);
}

/// Makes a hazard of each change that would undo kept drift, and lists the other watched drift that no change would undo.
/// It can be used again on its own result, after a decision has changed.
pub fn with_decisions(
    changes: &mut Vec<ClassifiedChange>,
    watched: &[WatchedDrift],
    rules: &Rules,
    acknowledged: &[AcknowledgedHazard],
) {
    let is_own = |note: &Option<String>| note.as_ref().is_some_and(|note| note.starts_with(UNDOES_KEPT));
    for change in changes.iter_mut() {
        if is_own(&change.note) {
            change.set_real();
        } else if is_own(&change.stops_apply) {
            change.stops_apply = None;
        }
    }
    let mut places = Places::of(changes);
    for WatchedDrift { id, what, decision, follows_kept } in watched {
        let (undoing, is_kept) = (places.overwriting(changes, what), *decision == Some(DriftDecision::Keep));
        let note = match (decision, follows_kept) {
            _ if is_kept => Some(format!(
                "{UNDOES_KEPT}, drift {id}. Write it into the code with `driftline fix --drift {id}`, or change the decision."
            )),
            (None, Some(kept)) => {
                Some(format!("{UNDOES_KEPT}, drift {kept}, which has changed again. Decide on drift {id}."))
            }
            _ => None,
        };
        if let Some((change, note)) = undoing.map(|at| &mut changes[at]).zip(note) {
            match acknowledged.iter().find(|one| one.note == note) {
                Some(made) => change.acknowledgement = Some(made.acknowledgement.clone()),
                None if change.class == Class::Hazard => change.stops_apply = Some(note),
                None => change.set_hazard(note),
            }
        }
        let listed = places.find(changes, what, |change| change.action == Action::Drift);
        let new = as_change(what, rules);
        if decision.is_none() && new.rating.severity != Severity::High {
            continue;
        }
        if let Some(at) = listed {
            let is_other = |old: &ClassifiedAttribute| !what.touches(&Path::parse(&old.path));
            changes[at].attributes.retain(is_other);
        }
        if is_kept {
            // Marks it for removal, which would move the places now.
            let emptied = listed.filter(|at| changes[*at].attributes.is_empty());
            emptied.into_iter().for_each(|at| changes[at].class = Class::Noise);
        } else if listed.is_some() || (undoing.is_none() && !places.is_removed(changes, what)) {
            let at = listed
                .unwrap_or_else(|| places.add(changes, ClassifiedChange { attributes: Vec::new(), ..new.clone() }));
            let state = if decision.is_some() { "is to be reverted" } else { "is of high severity and undecided" };
            let change = &mut changes[at];
            change.note = Some(format!("Drift {id} {state}, and this plan would not undo it."));
            change.attributes.extend(new.attributes);
            change.class = Class::Real;
            change.rating = new.rating.min(change.rating.clone());
        }
    }
    changes.retain(|change| (change.action, change.class) != (Action::Drift, Class::Noise));
}

/// The indexes of a plan's changes, by their address.
struct Places(HashMap<String, Vec<usize>>);

impl Places {
    fn of(changes: &[ClassifiedChange]) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        changes.iter().enumerate().for_each(|(at, one)| all.entry(one.address.clone()).or_default().push(at));
        Self(all)
    }

    fn add(&mut self, changes: &mut Vec<ClassifiedChange>, change: ClassifiedChange) -> usize {
        self.0.entry(change.address.clone()).or_default().push(changes.len());
        changes.push(change);
        changes.len() - 1
    }

    fn find(
        &self,
        changes: &[ClassifiedChange],
        drift: &Drift,
        is_it: impl Fn(&ClassifiedChange) -> bool,
    ) -> Option<usize> {
        self.0.get(drift.address.as_str())?.iter().copied().find(|at| is_it(&changes[*at]))
    }

    /// The change that would undo a drift.
    fn overwriting(&self, changes: &[ClassifiedChange], drift: &Drift) -> Option<usize> {
        self.find(changes, drift, |change| match change.action {
            Action::Create => drift.gone,
            Action::Update | Action::Replace => {
                !drift.gone
                    && change.attributes.iter().any(|one| !one.incidental && drift.touches(&Path::parse(&one.path)))
            }
            _ => false,
        })
    }

    fn is_removed(&self, changes: &[ClassifiedChange], drift: &Drift) -> bool {
        self.find(changes, drift, |change| change.action == Action::Delete).is_some()
    }
}

fn as_change(drift: &Drift, rules: &Rules) -> ClassifiedChange {
    let (class, origin) = (Class::Real, ChangeOrigin::Drift);
    let attribute = |one: &DriftedAttribute| ClassifiedAttribute {
        path: one.path.to_string(),
        class,
        origin,
        rating: verdict::rate_drifted(&drift.address, one, rules),
        finding: None,
        rules: Vec::new(),
        incidental: false,
        is_old: false,
    };
    ClassifiedChange {
        address: drift.address.to_string(),
        action: Action::Drift,
        class,
        rating: verdict::rate_drift(drift, rules),
        findings: Vec::new(),
        note: drift.gone.then(|| "It no longer exists.".into()),
        origin,
        follows: Vec::new(),
        attributes: drift.attributes.iter().map(attribute).collect(),
        stops_apply: None,
        acknowledgement: None,
        is_old: false,
        is_old_hazard: false,
    }
}
