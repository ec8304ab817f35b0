//! The outcome of posting, as text and as an exit code.

use std::collections::HashSet;

use super::options::GateMode;
use crate::analysis::text::{counted, printable};
use crate::analysis::vocabulary::{ChangeOrigin, Class, Severity, Verdict};
use crate::client::{api, report};
use crate::terminal;
use crate::wire::briefs::{BriefChange, BriefDrift};
use crate::wire::posting::ApplyReceipt;
use crate::wire::runs::{Change, Run};

pub const FAILED: u8 = 1;
pub const CHANGES: u8 = 2;
pub const HAZARD: u8 = 3;
const MAX_LINKS: usize = 5;

/// The outcome of posting to one workspace.
#[derive(Default)]
pub struct Outcome {
    pub workspace: String,
    pub runs: Vec<Run>,
    /// The server's descriptions of the last run's changes. Empty if they were not fetched.
    pub described: Vec<BriefChange>,
    /// The real drift that was open at the last run.
    pub drift: Vec<BriefDrift>,
    /// The indexes of the last run's changes that `--gate=reviewed` or `--fail-on` stops at.
    pub stopped: Vec<usize>,
    pub applies: Vec<ApplyReceipt>,
    /// The gate goes by what is new.
    pub tells_what_is_new: bool,
    pub has_cancelled_apply: bool,
    /// The server took a report that named no run for a repeat.
    pub has_repeated_apply: bool,
    pub errors: Vec<anyhow::Error>,
}

impl Outcome {
    pub fn new(workspace: String) -> Self {
        Self { workspace, ..Self::default() }
    }

    pub fn failed(workspace: String, error: anyhow::Error) -> Self {
        Self { errors: vec![error], ..Self::new(workspace) }
    }

    /// A line for each run, and the changes of the last.
    pub fn text(&self) -> String {
        let (name, mut text) = (printable(&self.workspace), String::new());
        for run in &self.runs {
            let applied = run.apply_status.as_ref().map(|status| format!("; apply {status}"));
            let standing = applied.or(run.speculative.then(|| "; speculative".into())).unwrap_or_default();
            let meaning = report::meaning(run.verdict_now().known(), &run.changes);
            let is_partly_old = run.speculative || self.tells_what_is_new;
            let new = run.new_verdict.as_ref().filter(|new| is_partly_old && *new != run.verdict_now());
            let standing = new.map(|new| format!("; what is new: {new}")).unwrap_or_default() + &standing;
            text += &format!("{name}: {}, {meaning}{standing} ({})\n", run.verdict_now(), printable(&run.url));
        }
        if let Some(run) = self.runs.last().filter(|_| !self.stopped.is_empty()) {
            let is_listed =
                |at: usize| self.stopped.binary_search(&at).is_ok() || run.changes[at].class() == Class::Hazard;
            text += &format!("{name}: the gate stops at {}\n", counted(self.stopped.len(), "change"));
            text += &report::changes(&run.changes, &self.described, is_listed, false);
        } else if let Some(run) = self.runs.last().filter(|run| run.apply_status.is_none()) {
            text += &report::changes(&run.changes, &self.described, |_| true, run.speculative);
            for BriefDrift { title, url, rating } in &self.drift {
                let mark = report::mark(rating.severity());
                text += &format!("  {}\n", printable(&format!("Drift{mark}: {title} outside Terraform: {url}")));
                let reason = rating.severity_reason.as_ref().filter(|_| rating.severity() == Severity::High);
                text.extend(reason.map(|reason| format!("         {}\n", printable(reason))));
            }
            let site = run.url.rsplit_once("/runs/").map_or("", |(site, _)| site);
            // Drift or an edit beside a known flap is not that flap.
            let may_flap =
                |change: &&Change| matches!(change.origin.known(), Some(ChangeOrigin::Flap | ChangeOrigin::Unknown));
            let unfolded = run.changes.iter().filter(|change| change.class() != Class::Noise).filter(may_flap);
            for (change, finding) in
                unfolded.filter_map(|change| Some((change, change.findings.first()?))).take(MAX_LINKS)
            {
                text += &format!(
                    "  {}\n",
                    printable(&format!("Why {} may be flapping: {site}/findings/{finding}", change.address))
                );
            }
        }
        for apply in self.applies.iter().filter(|apply| self.runs.iter().all(|run| run.id != apply.run)) {
            text.extend(
                apply.status.as_ref().map(|status| format!("{name}: apply {status} ({})\n", printable(&apply.url))),
            );
        }
        if self.has_repeated_apply {
            text += &format!(
                "{name}: this was reported before, so nothing changed. If it is another apply, name its run with --run\n"
            );
        }
        if self.has_cancelled_apply {
            text += &format!("{name}: the apply never began, so there is none to report\n");
        }
        text
    }
}

pub fn is_unreachable(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(api::Error::Unreachable(_)))
}

/// Prints each error, as a warning unless `is_fatal` is true for it. Returns whether any was fatal.
pub fn complain(outcomes: &[Outcome], is_fatal: impl Fn(&anyhow::Error) -> bool) -> bool {
    let (mut has_failed, mut said) = (false, HashSet::new());
    for (outcome, error) in outcomes.iter().flat_map(|outcome| outcome.errors.iter().map(move |error| (outcome, error)))
    {
        let text = match is_unreachable(error) {
            true => format!("{error:#}"),
            false => format!("{}: {error:#}", printable(&outcome.workspace)),
        };
        has_failed |= is_fatal(error);
        if said.insert(text.clone()) {
            terminal::tell(&format!("driftline: {}{text}\n", if is_fatal(error) { "" } else { "warning: " }));
        }
    }
    has_failed
}

/// Prints the errors, and returns the exit code. The gate uses each workspace's last plan.
pub fn conclude(outcomes: &[Outcome], gate: Option<GateMode>) -> u8 {
    let has_failed = complain(outcomes, |error| gate.is_some() || !is_unreachable(error));
    let verdict = |outcome: &Outcome| {
        let run = outcome.runs.last()?;
        let word = run.new_verdict.as_ref().filter(|_| gate == Some(GateMode::New)).unwrap_or(run.verdict_now());
        // A verdict that this version does not know fails the gate, as a failed plan does.
        Some(if outcome.stopped.is_empty() { word.known().unwrap_or(Verdict::Errored) } else { Verdict::Hazard })
    };
    match gate.and(outcomes.iter().filter_map(verdict).min()) {
        Some(Verdict::Hazard) => HAZARD,
        _ if has_failed => FAILED,
        Some(Verdict::Errored) => FAILED,
        Some(Verdict::Changes) => CHANGES,
        _ => 0,
    }
}

/// Prints the errors, and returns the exit code if a gated apply must not go on.
pub fn stops_apply(outcomes: &[Outcome]) -> Option<u8> {
    let mut changes = outcomes.iter().filter_map(|outcome| outcome.runs.last()).flat_map(|run| &run.changes);
    match conclude(outcomes, Some(GateMode::All)) {
        code @ (FAILED | HAZARD) => Some(code),
        _ => changes.any(|change| change.stops_apply.is_some()).then_some(HAZARD),
    }
}
