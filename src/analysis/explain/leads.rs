//! What one plan, or one error, suggests. Leads are guesses: they are never stored, and fold nothing.

use std::collections::BTreeMap;

use super::guesses::{Guess, guesses};
use crate::analysis::finding::{Evidence, FailedRead, Finding, MAX_PARTS, Moment, Part, Terms};
use crate::analysis::observe::{Change, Difference, Observation, Side};
use crate::analysis::plan::{Diagnostic, Inconsistency, Path};
use crate::analysis::text::code;
use crate::analysis::vocabulary::{Action, Cause, Confidence, Pattern};

const MAX_PER_RESOURCE: usize = 3;

pub struct Lead {
    /// The finding that would result if the change came back after an apply.
    pub finding: Finding,
    guess: Guess,
}

/// The leads of one plan.
#[derive(Default)]
pub struct Leads {
    /// By resource, the likeliest first.
    pub leads: Vec<Lead>,
    /// The attributes that look like ordinary edits, each as the finding that would result if it came back.
    pub edits: Vec<Finding>,
}

impl Leads {
    /// Leaves out what `known` findings explain.
    pub fn of(plan: &Observation, moment: Moment, known: &[&Finding]) -> Self {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        known.iter().for_each(|finding| found.entry(&finding.address).or_default().push(finding.path.top()));
        let mut all = Self::default();
        for change in plan.changes.iter().filter(|change| !change.is_deposed && !change.is_import) {
            all.add(change, moment, found.get(&change.address).map_or(&[], Vec::as_slice));
        }
        all
    }

    fn add(&mut self, change: &Change, moment: Moment, explained: &[&str]) {
        let whole = change.whole().filter(|_| change.action == Action::Update || change.misread.is_some());
        let mut groups = BTreeMap::<_, (Option<Guess>, Vec<&Difference>)>::new();
        for difference in change.roots().chain(&whole).filter(|one| !explained.contains(&one.path.top())) {
            let all = guesses(change, difference);
            for guess in all.iter().cloned().map(Some).chain(all.is_empty().then_some(None)) {
                let (best, parts) =
                    groups.entry((difference.path.top(), guess.as_ref().map(|one| one.cause))).or_default();
                *best = best.take().into_iter().chain(guess).max_by_key(|one| one.weight);
                parts.push(difference);
            }
        }
        let mut leads = Vec::new();
        for (guess, parts) in groups.into_values() {
            let mut finding =
                Finding::suspected(change, guess.as_ref().map_or(Cause::NotPersisted, |one| one.cause), &parts);
            finding.evidence.show(moment, false, None);
            match guess {
                Some(guess) => leads.push(Lead { finding, guess }),
                None => self.edits.push(finding),
            }
        }
        leads.sort_by_key(|lead| std::cmp::Reverse(lead.guess.weight));
        self.leads.extend(leads.into_iter().take(MAX_PER_RESOURCE.saturating_sub(explained.len())));
    }

    /// The likeliest finding for each attribute, assuming that the changes came back after an apply.
    pub fn into_findings(self) -> Vec<Finding> {
        let mut seen = std::collections::HashSet::new();
        let all = self.leads.into_iter().map(|lead| lead.finding).chain(self.edits);
        all.filter(|one| seen.insert((one.address.clone(), one.path.top().to_owned()))).collect()
    }
}

impl Lead {
    /// The guess, and its reason.
    pub fn explanation(&self) -> String {
        format!("Perhaps {}. {}", self.finding.cause_clause(), self.guess.reason)
    }

    pub fn to_confirm(&self) -> String {
        let name = if self.finding.path.is_whole() { code(&self.finding.address) } else { code(&self.finding.path) };
        match self.finding.cause {
            Cause::ReadFailure => "Do not apply. Plan again later: if the change is gone, the read had failed.".into(),
            Cause::VolatileValue => format!(
                "Plan twice with no edit. If {name} has a new value each time, or is still unknown after an apply, this is it."
            ),
            Cause::ExternalWriter => format!(
                "Apply, and plan at once and again a day later. If only the later plan changes {name}, this is it."
            ),
            _ => format!("Apply, and plan again at once. If the plan changes {name} in the same way, this is it."),
        }
    }
}

impl Finding {
    fn suspected(change: &Change, cause: Cause, differences: &[&Difference]) -> Self {
        let paths = differences.iter().map(|one| one.path.clone());
        let parts = differences.iter().filter(|one| !one.path.is_whole()).take(MAX_PARTS);
        Self {
            origin: change.address.clone(),
            address: change.address.clone(),
            provider: change.provider.clone(),
            path: paths.reduce(|shared, path| shared.shared_with(&path)).unwrap_or_default(),
            pattern: match cause {
                Cause::ReadFailure => Pattern::Phantom,
                Cause::ExternalWriter => Pattern::Recurring,
                _ => Pattern::Perpetual,
            },
            cause,
            confidence: Confidence::Suspected,
            active: true,
            action: change.action,
            rival: None,
            parts: parts.map(|one| Part::of(one)).collect(),
            read: None,
            triggers: Vec::new(),
            remote_id: change.identity.id.clone(),
            foreign_module: change.foreign_module.as_deref().map(String::from),
            evidence: Evidence::default(),
            terms: Terms::default(),
            drift_covers: Vec::new(),
        }
    }

    /// The finding that an apply's inconsistency error suggests, without any plan.
    pub fn of_error(error: &Diagnostic, moment: Moment) -> Option<Self> {
        let address = error.address.clone().filter(|_| error.is_inconsistency())?;
        let Inconsistency { path, values } =
            error.changed_value().unwrap_or(Inconsistency { path: Path::default(), values: None });
        // The other error, "inconsistent final plan", means that the configuration gave a new value during the apply.
        let is_result = error.summary.contains("result after apply");
        let cause = if is_result { Cause::InconsistentApply } else { Cause::VolatileValue };
        let (wanted, remote) = values.clone().unwrap_or_default();
        let side = |value| Side { partial: values.is_none(), ..Side::of(value) };
        let difference = Difference { path, remote: side(&remote), wanted: side(&wanted), ..Difference::default() };
        let mut change = Change::bare(address, Action::Update);
        change.provider = change.address.implied_provider().into();
        let last_error = Some(error.summary.clone());
        let evidence = Evidence { first: moment, last: moment, failed_applies: 1, last_error, ..Evidence::default() };
        Some(Self { evidence, ..Self::suspected(&change, cause, &[&difference]) })
    }

    /// The finding that a plan's error suggests, if the provider tried to delete what it was reading.
    pub fn of_attempted_delete(error: &Diagnostic, moment: Moment) -> Option<Self> {
        let mut change = Change::bare(error.address.clone().filter(|_| error.tried_to_delete())?, Action::Delete);
        change.provider = change.address.implied_provider().into();
        let mut finding =
            Self { read: Some(FailedRead::TriedToDelete), ..Self::suspected(&change, Cause::ReadFailure, &[]) };
        finding.evidence.show(moment, false, None);
        Some(finding)
    }

    /// Confirms the finding because the user says that the change was applied and came back.
    pub fn confirm(&mut self) {
        if self.confidence == Confidence::Suspected && self.evidence.plans > 0 {
            self.confidence = Confidence::Confirmed;
            (self.evidence.plans, self.evidence.applies) = (self.evidence.plans.max(2), self.evidence.applies.max(1));
        }
    }
}
