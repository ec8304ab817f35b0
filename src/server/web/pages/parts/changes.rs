//! A plan's verdict and its changes: hazards, then real changes, then the noise folded away.

use std::collections::HashMap;

use askama::Template;

use super::{Badged, Defined, Differences, Numeral, Sentence, Time, html_safe};
use crate::analysis::classify::{ClassifiedChange, Finding};
use crate::analysis::observe::{Change, Observation};
use crate::analysis::text::code;
use crate::analysis::vocabulary::{Action, Cause, Class, Pattern, Verdict};

const MAX_DIFFERENCES: usize = 12;
const MAX_FINDINGS: usize = 5;

#[derive(Template)]
#[template(path = "parts/change.html")]
pub struct PlannedChange {
    pub judged: ClassifiedChange,
    /// Where the resource has a page.
    pub link: Option<String>,
    /// Where its stored plan is, for the values that are not shown here.
    pub all_values: Option<String>,
    /// Where the form that acknowledges it posts, for a hazard and a person who may.
    pub acknowledge: Option<String>,
    remark: Option<String>,
    differences: Option<Differences>,
    findings: Vec<Mention>,
}

struct Mention {
    link: String,
    title: String,
    pattern: Pattern,
    cause: Cause,
}

fn remark(change: &Change) -> Option<String> {
    match (&change.previous_address, &change.reason) {
        (Some(previous), _) => Some(format!("Moved from {}", code(previous))),
        _ if change.is_deposed => Some("An old object that a failed replacement left behind".into()),
        _ if change.is_import => Some("Imported".into()),
        _ if change.is_tainted() => Some("Tainted".into()),
        (_, Some(reason)) if reason == "replace_by_request" => Some("Asked for with `-replace`".into()),
        (_, Some(reason)) if reason == "delete_because_no_resource_config" => {
            Some("No longer in the configuration".into())
        }
        _ => None,
    }
}

impl PlannedChange {
    pub fn new(judged: ClassifiedChange, observed: Option<&Change>, limit: usize) -> Self {
        let (remark, differences) = (
            observed.and_then(remark).or_else(|| judged.follows_from()),
            observed.and_then(|change| Differences::planned(change, Some(&judged), limit)),
        );
        Self { judged, link: None, all_values: None, acknowledge: None, remark, differences, findings: Vec::new() }
    }

    /// Pairs judged changes with what the plan shows of them.
    pub fn all(judged: impl IntoIterator<Item = ClassifiedChange>, observation: &Observation) -> Vec<Self> {
        let observed: HashMap<(&str, Action), _> =
            observation.changes.iter().map(|one| ((one.address.as_str(), one.action), one)).collect();
        let pair = |judged: ClassifiedChange| {
            let change = observed.get(&(judged.address.as_str(), judged.action)).copied();
            Self::new(judged, change, MAX_DIFFERENCES)
        };
        judged.into_iter().map(pair).collect()
    }

    fn leaves_values_out(&self) -> bool {
        let has_values =
            matches!(self.judged.action, Action::Create | Action::Update | Action::Delete | Action::Replace);
        self.differences.as_ref().map_or(has_values, |differences| differences.more > 0)
    }

    pub fn finding_ids(&self) -> &[i64] {
        &self.judged.findings[..self.judged.findings.len().min(MAX_FINDINGS)]
    }

    /// `known` gives a finding with the link to it.
    pub fn mention<'f>(&mut self, known: impl Fn(i64) -> Option<(&'f Finding, String)>) {
        let mention = |(finding, link): (&Finding, _)| Mention {
            link,
            title: finding.title(),
            pattern: finding.pattern,
            cause: finding.cause,
        };
        self.findings = self.finding_ids().iter().copied().filter_map(known).map(mention).collect();
        self.findings.dedup_by(|a, b| a.title == b.title);
    }
}

#[derive(Template)]
#[template(path = "parts/changes.html")]
pub struct Changes {
    pub verdict: Verdict,
    /// Those of this page, in the order of their classes.
    pub shown: Vec<PlannedChange>,
    /// How many of each class the whole plan has.
    totals: HashMap<Class, usize>,
}

impl Changes {
    pub const PER_PAGE: usize = 100;
    /// Each class with its tone, its word in the manual, and its heading.
    const SECTIONS: [(Class, &str, &str, &str); 3] = [
        (Class::Hazard, "hazard", "hazard", "Hazards"),
        (Class::Real, "changes", "verdict", "Real changes"),
        (Class::Noise, "noise", "noise", "Known noise"),
    ];

    /// Pages count from 1.
    pub fn page(verdict: Verdict, judged: &[ClassifiedChange], observation: &Observation, page: usize) -> Self {
        let (mut ordered, mut totals) = (Vec::from_iter(judged), HashMap::new());
        // What destroys is never on a later page than what does not, and a cause precedes what follows from it.
        ordered.sort_by_key(|change| (change.class, !change.action.destroys(), !change.follows.is_empty()));
        judged.iter().for_each(|change| *totals.entry(change.class).or_default() += 1);
        let on_page = ordered.into_iter().skip((page - 1) * Self::PER_PAGE).take(Self::PER_PAGE).cloned();
        Self { verdict, shown: PlannedChange::all(on_page, observation), totals }
    }

    /// A heading and a sentence that say what to do with the plan.
    pub fn summary(&self) -> (&'static str, String) {
        let [hazards, real, noise] = [Class::Hazard, Class::Real, Class::Noise].map(|class| self.count(class));
        let beside =
            if noise > 0 { format!(", beside {} of known noise", noise.counted("change")) } else { String::new() };
        match self.verdict {
            Verdict::Hazard => (
                "Do not apply this plan yet",
                format!(
                    "It has {} that nobody seems to have asked for, and that would do harm.",
                    hazards.counted("change")
                ),
            ),
            Verdict::Errored => (
                "This plan failed",
                "It stopped before it had looked at everything, so it says nothing of the rest.".into(),
            ),
            Verdict::Changes => (
                "This plan needs a look",
                format!("It has {} not known to be harmless{beside}.", real.counted("change")),
            ),
            Verdict::Noise => (
                "Nothing here but known noise",
                "All that it changes has come back after an apply and is harmless, or your team has accepted it."
                    .into(),
            ),
            Verdict::Clean => ("Nothing to apply", "The infrastructure matches the configuration.".into()),
        }
    }

    fn count(&self, class: Class) -> usize {
        self.totals.get(&class).copied().unwrap_or(0)
    }

    fn of(&self, class: Class) -> Vec<&PlannedChange> {
        self.shown.iter().filter(|change| change.judged.class == class).collect()
    }
}

html_safe!(PlannedChange, Changes);
