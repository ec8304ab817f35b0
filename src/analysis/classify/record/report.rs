//! Records the report of an apply.

use std::collections::{BTreeSet, HashMap};

use super::{applied, triggers};
use crate::analysis::classify::model::{
    Apply, Candidate, Earlier, Edited, Outcome, Planned, Reason, Resource, Resources, Seen, Sighting, StateVersion,
    Timeline, What,
};
use crate::analysis::compare;
use crate::analysis::finding::{Moment, Place};
use crate::analysis::observe::{Change, Difference, Side};
use crate::analysis::plan::{Address, Diagnostic, Inconsistency};
use crate::analysis::vocabulary::{Action, ApplyStatus, Cause, Mode, Pattern};

/// Returns what became of each change.
pub fn report<'a>(
    earlier: &mut Earlier,
    resources: &mut Resources,
    apply: &Apply<'a>,
) -> HashMap<&'a Address, Outcome> {
    (earlier.reports_applies, earlier.just_applied) = (true, true);
    let (mut errors, mut outcomes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    apply.log.diagnostics.iter().for_each(|error| errors.entry(error.address.as_ref()).or_default().push(error));
    for change in apply.of.observation.current_changes() {
        let (address, errors) = (&change.address, errors.remove(&Some(&change.address)).unwrap_or_default());
        let outcome = applied::reported(apply, change, &errors);
        let report = Report { apply, change, outcome, errors: &errors, plans: earlier.plans };
        let known = earlier.planned.get(address);
        if outcome == Outcome::Done && is_seen_already(earlier, resources, apply, change) {
            outcomes.insert(address, outcome);
            continue;
        }
        if apply.of.mode() == Mode::NoRefresh && outcome >= Outcome::Failed {
            report.add_edits(resources);
        }
        let mut planned = Planned {
            // A retry does not undo what the first attempt did.
            reported: known.filter(|one| one.moment == apply.of.moment).and_then(|one| one.reported).max(Some(outcome)),
            is_guessed: apply.is_guessed,
            absent_at: known.and_then(|one| one.absent_at),
            already_exists: change.action == Action::Create && errors.iter().any(|error| error.says_it_exists()),
            ..Planned::of(change, &apply.of)
        };
        let timelines = resources.get_mut(address).into_iter().flat_map(|resource| resource.timelines.values_mut());
        let mut is_late = false;
        timelines.filter(|_| outcome >= Outcome::Failed).for_each(|one| is_late |= report.add_to(one));
        for inconsistency in errors.iter().filter_map(|error| error.inconsistency()) {
            if planned.writes(&inconsistency.path) {
                planned.inconsistent.push(inconsistency.path);
            } else {
                report.add_side_effect(resources.entry(address.clone()).or_default(), inconsistency);
            }
        }
        earlier.before_refresh.remove(address);
        outcomes.extend(planned.reported.map(|outcome| (address, outcome)));
        // A later plan has seen the result of a late report already.
        earlier.planned.extend((!is_late).then(|| (address.clone(), planned.into())));
    }
    let (plan, is_done) = (apply.of, outcomes.values().all(|outcome| *outcome == Outcome::Done));
    let deletes_all = plan.observation.deletes_all.unwrap_or(plan.mode() == Mode::Destroy);
    // Only a plan's JSON lists all that the state has, and a plan with no change is no destroy.
    let is_sure =
        plan.mode() == Mode::Destroy || (plan.is_complete() && !plan.observation.printed && !outcomes.is_empty());
    earlier.is_destroyed =
        apply.status == ApplyStatus::Ok && is_done && deletes_all && is_sure && !apply.log.is_targeted;
    let lineage = plan.context.state.as_ref().and_then(|state| state.lineage.clone());
    earlier.state = apply.serial.map(|serial| StateVersion { serial, lineage });
    outcomes
}

/// Whether a plan that came before the report has shown the result of its apply. That apply must not count twice.
fn is_seen_already(earlier: &Earlier, resources: &Resources, apply: &Apply<'_>, change: &Change) -> bool {
    let later = earlier.last.as_ref().filter(|last| last.moment > apply.of.moment);
    let is_new = change.action == Action::Create && change.misread.is_none();
    let mut timelines = resources.get(&change.address).into_iter().flat_map(|resource| resource.timelines.values());
    (is_new && later.is_some_and(|last| last.inventory.has(&change.address)))
        || timelines.any(|timeline| timeline.unreported_write() > Some(apply.of.moment))
}

/// What a report says of one change.
struct Report<'a> {
    apply: &'a Apply<'a>,
    change: &'a Change,
    outcome: Outcome,
    errors: &'a [&'a Diagnostic],
    plans: u32,
}

impl Report<'_> {
    fn moment(&self) -> Moment {
        Moment { at: self.apply.at, ..self.apply.of.moment }
    }

    /// Returns whether the report came after a plan that was clean because of its apply.
    fn add_to(&self, timeline: &mut Timeline) -> bool {
        let (is_open, Some(candidate)) = (timeline.is_open(), &mut timeline.candidate) else { return false };
        let (latest, evidence) = (&candidate.latest, &mut candidate.evidence);
        if (self.change.action, self.outcome) == (Action::Delete, Outcome::Done) && latest.read.is_none() {
            candidate.has_stopped = true;
            timeline.push(self.moment(), self.plans, What::Absent(0));
        } else if !latest.difference.path.is_whole() && !self.change.touches(&latest.difference.path) {
            // The change did not write this attribute.
        } else if is_open {
            if evidence.last == latest.moment {
                evidence.count_apply(
                    self.errors.first().filter(|_| self.outcome == Outcome::Failed).map(|one| &*one.summary),
                );
            }
            timeline.push(self.moment(), self.plans, What::Applied(self.outcome, None));
        } else if latest.moment.at >= self.apply.of.moment.at {
            let mut since = timeline.events.iter_mut().rev().take_while(|event| event.root().is_none());
            let vanished = since.find_map(|event| match &mut event.what {
                What::Agreed(agreed) if agreed.reason == Reason::Vanished => Some(agreed),
                _ => None,
            });
            let Some(vanished) = vanished else { return false };
            (vanished.reason, vanished.after) = (Reason::Settled, self.outcome);
            candidate.confirmed.take_if(|confirmed| confirmed.diagnosis.pattern == Pattern::Phantom);
            return true;
        }
        false
    }

    /// A plan with no refresh is not recorded. What it newly wants is an edit away from the value in the state.
    fn add_edits(&self, resources: &mut Resources) {
        let roots = || self.change.roots().filter(|root| root.cause().is_some_and(Cause::is_harmless));
        let timelines = &mut resources.entry(self.change.address.clone()).or_default().timelines;
        timelines.start(roots().map(Place::of));
        for root in roots() {
            let timeline = timelines.get_or_start(Place::of(root));
            if timeline.last_differed().is_none_or(|last| last.wanted.exact != root.wanted.exact) {
                let edited = Edited {
                    former: [Seen::of(&root.remote)].into(),
                    is_elsewhere: false,
                    was_clean: true,
                    looks_harmless: true,
                };
                timeline.push(self.apply.of.moment, self.plans, What::Edited(edited));
            }
        }
    }

    /// Terraform's error proves a side effect, even if no later plan shows a difference.
    fn add_side_effect(&self, resource: &mut Resource, Inconsistency { path, values }: Inconsistency) {
        let (change, plan) = (self.change, &self.apply.of);
        let (wanted, remote) = values.clone().unwrap_or_default();
        let causes = if values.is_some() { compare::causes(&remote, &wanted) } else { [Cause::Unexplained].into() };
        let side = |value| Side { partial: true, ..Side::of(value) };
        let known =
            resource.subjects(&change.address).find(|one| !one.place.path.is_whole() && one.place.path.overlaps(&path));
        let place = known.map_or_else(|| Place::at(&path), |one| one.place.clone());
        let difference =
            Difference { path, remote: side(&remote), wanted: side(&wanted), causes, ..Difference::default() };
        let sighting =
            Sighting { action: Action::Update, lists_drift: false, ..Sighting::new(plan, change, difference.into()) };
        resource.describe(change);
        let roots = BTreeSet::from_iter(change.roots().map(|root| triggers::trigger(&change.address, &root.path)));
        resource.triggers.0.insert(self.plans, roots.into_iter().collect());

        let timeline = resource.timelines.get_or_start(place);
        timeline.push(self.moment(), self.plans, What::Disturbed);
        let candidate = timeline.candidate.get_or_insert_with(|| Candidate::new(&change.address, sighting).into());
        let evidence = &mut candidate.evidence;
        if evidence.plans == 0 {
            evidence.first = plan.moment;
        }
        (candidate.has_stopped, evidence.last, evidence.failed_applies) =
            (false, plan.moment, evidence.failed_applies + 1);
        evidence.last_error = Some("Provider produced inconsistent result after apply".into());
    }
}

/// Terraform's error may name a part of what the next plan shows as a difference. The timeline moves there.
pub fn follow_disturbed(resource: &mut Resource, roots: &[&Place]) {
    for at in 0..resource.timelines.0.len() {
        let (place, timeline) = &resource.timelines.0[at];
        let is_new = |root: &Place| !root.path.is_whole() && resource.timelines.get(root).is_none();
        let mut roots = roots.iter().take_while(|_| timeline.is_just_disturbed());
        if let Some(root) = roots.find(|root| root.path.overlaps(&place.path) && is_new(root)) {
            let (_, timeline) = resource.timelines.0.remove(at);
            *resource.timelines.get_or_start(Place::clone(root)) = timeline;
        }
    }
}
