//! Was it applied? The answer is given once for each resource, from the report and from what the next plan shows.

use std::collections::HashMap;
use std::sync::Arc;

use super::edited;
use super::new_plan::NewPlan;
use crate::analysis::classify::model::{Apply, Event, Outcome, Pair, Place, Planned, Resources, Timeline, What, Write};
use crate::analysis::compare;
use crate::analysis::input::apply::Progress;
use crate::analysis::observe::{Change, Difference};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Diagnostic, Path};
use crate::analysis::vocabulary::{Action, ApplyStatus};

/// What a report says of one change: its lines in the log, or else the status of the whole apply.
pub fn reported(apply: &Apply<'_>, change: &Change, errors: &[&Diagnostic]) -> Outcome {
    let log = apply.log;
    let is_all_unknown = change.action == Action::Update
        && !change.differences.is_empty()
        && change.differences.iter().all(Difference::is_unknown);
    match log.resources.get(&change.address) {
        _ if change.address.is_output() && apply.status == ApplyStatus::Ok => Outcome::Done,
        Some(Progress::Done) => Outcome::Done,
        Some(Progress::Destroyed) if change.action == Action::Delete => Outcome::Done,
        _ if errors.iter().any(|error| error.inconsistency().is_some()) => Outcome::Failed,
        _ if errors.iter().any(|error| error.is_refusal()) => Outcome::No,
        _ if !errors.is_empty() => Outcome::Failed,
        Some(_) => Outcome::Perhaps,
        // Terraform silently skips an update whose unknowns turn out unchanged.
        None if log.completed && !log.is_targeted && is_all_unknown => Outcome::Done,
        // The log is complete and omits the resource, so `-target` on the apply left it out.
        None if !log.resources.is_empty() && (log.completed || apply.status == ApplyStatus::Failed) => Outcome::No,
        None if apply.status == ApplyStatus::Ok => Outcome::Done,
        None => Outcome::Perhaps,
    }
}

/// What became of each change that was planned before `plan`.
pub fn outcomes<'a>(plan: &NewPlan<'a>, resources: &Resources) -> HashMap<&'a Address, Outcome> {
    let all = || plan.earlier.planned.iter().map(|(address, planned)| Signs { plan, address, planned });
    // After a report, or with a tainted object, one applied change does not show that the others were.
    let may_be_whole = !plan.earlier.just_applied && !plan.changes.values().any(|change| change.is_tainted());
    let others_landed = may_be_whole && all().any(|signs| signs.object_changed() || signs.edit_landed());
    let outcome = |signs: &Signs<'_, 'a>| match signs.planned.reported {
        Some(Outcome::Done) => Outcome::Done,
        _ if signs.object_stayed() => Outcome::No,
        Some(Outcome::Failed) => Outcome::Failed,
        _ if signs.object_changed() => Outcome::Done,
        // Drift could explain why values no longer differ.
        _ if !plan.drift.contains_key(signs.address) && (signs.update_landed() || signs.edit_landed()) => Outcome::Done,
        reported => {
            let otherwise = if others_landed { Outcome::Likely } else { plan.without_a_sign() };
            reported.unwrap_or(otherwise).max(signs.in_saved_values(resources))
        }
    };
    all().map(|signs| (signs.address, outcome(&signs))).collect()
}

/// What a plan shows of an earlier change.
struct Signs<'p, 'a> {
    plan: &'p NewPlan<'a>,
    address: &'a Address,
    planned: &'a Planned,
}

impl Signs<'_, '_> {
    fn now(&self) -> Option<&Change> {
        self.plan.changes.get(self.address).copied()
    }

    /// The object was created, replaced or deleted.
    fn object_changed(&self) -> bool {
        let (run, old_id) = (self.plan.run, self.planned.identity.id.as_deref().map(Digest::of_text));
        let has_new_id = run.inventory.id(self.address).is_some_and(|id| Some(id) != old_id);
        match self.planned.action {
            // An object read as gone may only have been misread, so require a new id.
            Action::Create => run.inventory.has(self.address) && (old_id.is_none() || has_new_id),
            Action::Replace => old_id.is_some() && has_new_id,
            Action::Delete => run.is_complete() && !run.observation.printed && !run.inventory.has(self.address),
            _ => false,
        }
    }

    /// The object is no longer to be made again, and has the id that it had. A new object would have another.
    fn object_stayed(&self) -> bool {
        let id = self.planned.identity.id.as_deref().filter(|id| compare::is_generated_id(id));
        self.planned.makes_an_object()
            && self.now().is_none_or(|now| now.action == Action::Update)
            && id.is_some_and(|id| self.plan.run.inventory.id(self.address) == Some(Digest::of_text(id)))
    }

    /// The plan wants the same values, and finds them in place.
    fn update_landed(&self) -> bool {
        let (planned, Some(now)) = (self.planned, self.now()) else { return false };
        let is_settled = |(path, ..): &(Path, Digest, bool)| {
            let wanted = planned.wanted.get(path.top());
            wanted.is_some() && wanted == now.wanted.get(path.top()) && !now.touches(&path.prefix(1))
        };
        (planned.action, now.action) == (Action::Update, Action::Update)
            && self.plan.run.observation.lists_drift
            && planned.had_no_drift
            && !planned.roots.is_empty()
            && planned.roots.iter().all(is_settled)
    }

    /// An edited literal is still in the configuration, and no longer differs.
    fn edit_landed(&self) -> bool {
        let has_landed =
            |(path, _, is_edit): &(Path, Digest, bool)| *is_edit && self.now().is_none_or(|now| !now.touches(path));
        self.plan.run.inventory.has(self.address)
            && self.plan.revision.has_literals_of(&self.planned.revision)
            && self.planned.roots.iter().any(has_landed)
    }

    /// The state now holds a value that was wanted, or a new value for an unknown.
    fn in_saved_values(&self, resources: &Resources) -> Outcome {
        let sign = |now: &Difference| {
            let has_new_value = |then: &Pair| {
                then.wanted == now.wanted.exact
                    && then.remote != now.remote.exact
                    && !then.is_drifted
                    && now.saved.is_none()
            };
            if now.may_be_configured_unknown() && self.planned.pair_at(&now.path).is_some_and(has_new_value) {
                return Some(Outcome::Done);
            }
            let timeline = resources.get(self.address)?.timelines.get(&Place::of(now)).filter(|one| one.is_open())?;
            let then = &timeline.latest().filter(|latest| latest.lists_drift)?.difference;
            let saved = Some(now.saved_hash()).filter(|saved| *saved != then.saved_hash())?;
            let is_written =
                saved == then.wanted.normalized_hash || (then.is_unknown() && saved != then.remote.normalized_hash);
            // A provider may save the wanted value although the apply failed, or the remote side refused the edit.
            let may_be_refused = timeline.began_as_edit() && then.remote.exact == now.remote.exact;
            (is_written && (now.is_unknown() || !self.planned.has_failed())).then_some(if may_be_refused {
                Outcome::Likely
            } else {
                Outcome::Done
            })
        };
        let differences = self.now().into_iter().filter(|_| self.plan.run.observation.lists_drift);
        differences.flat_map(|now| &now.differences).filter_map(sign).max().unwrap_or(Outcome::No)
    }
}

/// Adds the apply of the resource's last change to the timeline at `path`. `now` is the difference there in `plan`.
pub fn add(
    plan: &NewPlan<'_>,
    address: &Address,
    path: &Path,
    timeline: &mut Timeline,
    now: Option<(&Change, &Difference)>,
) {
    let (Some(planned), outcome) = (plan.planned(address), plan.outcome(address)) else { return };
    let own = planned.pair_at(path);
    if outcome < Outcome::Perhaps || !plan.covers(address) || (own.is_none() && !planned.writes(path)) {
        return;
    }
    let mut written = None;
    if outcome == Outcome::Done {
        let unlisted = now.filter(|(change, now)| edited::was_written(plan, planned, change, now));
        let pair = own.cloned().or_else(|| unlisted.map(|(_, now)| Pair::of(now)));
        let manner = own.map(|_| planned.manner);
        written = pair.map(|pair| Arc::new(Write { pair, moment: planned.moment, revision: planned.revision, manner }));
        for event in &mut timeline.events {
            if let What::Applied(_, earlier) = &mut event.what {
                *earlier = None;
            }
        }
    }
    match timeline.events.last_mut() {
        // The report has added it already.
        Some(Event { what: What::Applied(known, write), .. })
            if *known == outcome && planned.reported == Some(outcome) =>
        {
            *write = written;
        }
        _ => timeline.push(planned.moment, plan.earlier.plans, What::Applied(outcome, written)),
    }
}
