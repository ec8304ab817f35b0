//! A plan's verdict and its changes: hazards, then real changes, then the noise folded away.

use std::collections::HashMap;

use askama::Template;

use super::{Badge, Badged, Defined, Diffs, LIMITS, Numeral, Row, Sentence, Time, html_safe};
use crate::analysis::diff::{ChangeDiff, Limits, PlanValues, Reviewed};
use crate::analysis::finding::Finding;
use crate::analysis::text::{capitalised, some_names};
use crate::analysis::verdict::ClassifiedChange;
use crate::analysis::vocabulary::{Action, Cause, Class, Pattern, Severity, Verdict};

const MAX_FINDINGS: usize = 5;
/// The diff lines of one page, divided among its changes, and the minimum and maximum for one change.
const PAGE_LINES: usize = 3000;
const CHANGE_LINES: (usize, usize) = (30, 300);

#[derive(Template)]
#[template(path = "parts/change.html")]
pub struct PlannedChange {
    pub judged: ClassifiedChange,
    /// The link to the resource's page, if it has one.
    pub link: Option<String>,
    /// The page of all its values.
    pub all_values: Option<String>,
    /// The URL that the acknowledge form posts to. Set only for what stops a gated apply, and only if the caller may triage.
    pub acknowledge: Option<String>,
    pub is_nested: bool,
    action: Badge,
    severity_reason: Option<Box<str>>,
    reasons: Vec<String>,
    diffs: Diffs,
    /// What `diffs` leaves out.
    unknown: Vec<String>,
    minor: Vec<String>,
    more_lines: usize,
    is_partial: bool,
    lacks_values: bool,
    findings: Vec<Mention>,
}

struct Mention {
    link: String,
    title: String,
    pattern: Pattern,
    cause: Cause,
}

impl PlannedChange {
    /// The changes of one page.
    pub fn all(changes: &[Reviewed<'_>], plan: &PlanValues) -> Vec<Self> {
        let lines = (PAGE_LINES / changes.len().max(1)).clamp(CHANGE_LINES.0, CHANGE_LINES.1);
        let shown = |change: &Reviewed<'_>| {
            let mut diff = change.diff(plan, Limits { lines, ..LIMITS });
            let more_lines = diff.fit(lines);
            Self::new(change, diff, more_lines)
        };
        changes.iter().map(shown).collect()
    }

    fn new(change: &Reviewed<'_>, diff: ChangeDiff, more_lines: usize) -> Self {
        let judged = change.classified.clone();
        let tone = if judged.action.destroys() && !change.destroys() { "changes" } else { judged.action.badge().tone };
        Self {
            link: None,
            all_values: None,
            acknowledge: None,
            is_nested: change.is_nested,
            action: Badge::new(tone, "", capitalised(&change.action())),
            severity_reason: change
                .severity_reason()
                .filter(|_| judged.rating.severity == Severity::High || judged.rating.rule.is_some()),
            reasons: change.reasons(),
            is_partial: diff.is_partial()
                || more_lines > 0
                || (judged.action != Action::Create && !diff.unknown.is_empty()),
            diffs: Diffs(diff.attributes.into_iter().map(|one| Row::of(one, judged.class == Class::Noise)).collect()),
            unknown: diff.unknown,
            minor: diff.minor,
            lacks_values: diff.lacks_values,
            more_lines,
            findings: Vec::new(),
            judged,
        }
    }

    /// The first few, as a list in a sentence.
    fn named(paths: &[String]) -> String {
        const MAX_NAMED: usize = 12;
        some_names(paths, MAX_NAMED)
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
        for row in &mut self.diffs.0 {
            row.link = row.finding.and_then(&known).map(|(_, link)| link);
        }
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

    /// `all` are the plan's changes, and `shown` those of this page.
    pub fn new(verdict: Verdict, all: &[ClassifiedChange], shown: Vec<PlannedChange>) -> Self {
        let mut totals = HashMap::new();
        all.iter().for_each(|change| *totals.entry(change.class).or_default() += 1);
        Self { verdict, shown, totals }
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
                "All that it changes is proven harmless, accepted by your team, or under a rule.".into(),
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
