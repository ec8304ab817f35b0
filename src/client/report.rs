//! A run's verdict, for the terminal.

use std::fmt::Write as _;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::summary::Summary;
use crate::analysis::text::{counted, printable};
use crate::analysis::vocabulary::{Action, ChangeOrigin, Class, Severity, Verdict};
use crate::terminal::tell;
use crate::wire::briefs::BriefChange;
use crate::wire::runs::Change;

/// The most changes of one class that are listed. Hazards, high changes and changes that destroy are always listed.
const MAX_LISTED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

/// A bar on standard error, if that is a terminal.
pub fn progress(total: usize, doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}").expect("a valid template");
    ProgressBar::new(total as u64).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}

/// Advances the bar. A CI log shows no bar, so slow work prints a line there at every 10%.
pub fn advance(bar: &ProgressBar) {
    bar.inc(1);
    let (done, total) = (bar.position(), bar.length().unwrap_or(0));
    if bar.is_hidden() && bar.elapsed().as_secs() >= 5 && done.is_multiple_of(total.div_ceil(10)) {
        tell(&format!("{} {done}/{total}\n", bar.message()));
    }
}

/// What a verdict means, as the end of a sentence.
pub fn meaning(verdict: Option<Verdict>, changes: &[Change]) -> String {
    let count = |class| changes.iter().filter(|change| change.class() == class).count();
    let Some(verdict) = verdict else { return "a verdict that this version does not know. Upgrade driftline".into() };
    match (verdict, count(Class::Noise)) {
        (Verdict::Hazard, _) => format!("{}; do not apply this plan as it is", counted(count(Class::Hazard), "hazard")),
        (Verdict::Errored, _) => "the plan failed".into(),
        (Verdict::Changes, 0) => counted(count(Class::Real), "real change"),
        (Verdict::Changes, noise) => {
            format!("{}, and {noise} of known noise", counted(count(Class::Real), "real change"))
        }
        (Verdict::Noise, noise) => format!("{}, all known noise", counted(noise, "change")),
        (Verdict::Clean, _) => "nothing to apply".into(),
    }
}

/// A few lines for each change: hazards, then real changes, then noise. `is_listed` takes a change's index.
pub fn changes(
    changes: &[Change],
    briefs: &[BriefChange],
    is_listed: impl Fn(usize) -> bool,
    marks_old: bool,
) -> String {
    let (mut all, mut text) = (Summary::all(changes, briefs), String::new());
    all.retain(|one| is_listed(one.index));
    let change = |one: &Summary<'_>| change(one, marks_old && !one.change.is_new && one.change.class() != Class::Noise);
    for &class in Class::ALL {
        let (mut listed, mut left_out) = (0, 0);
        for one in all.iter().filter(|one| one.change.class() == class) {
            if class == Class::Hazard || one.destroys() || one.severity() == Severity::High {
                text += &change(one);
            } else if listed < MAX_LISTED {
                text += &change(one);
                listed += 1;
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            let _ = writeln!(text, "  {:<6} and {left_out} more", class.as_str());
        }
    }
    text
}

/// What follows the name of something that is high or low.
pub fn mark(severity: Severity) -> String {
    if severity == Severity::Normal { String::new() } else { format!(" [{severity}]") }
}

fn change(summary: &Summary<'_>, is_old: bool) -> String {
    let change = summary.change;
    let indent = if summary.is_nested() { "  " } else { "" };
    let action = summary.action().map(|action| format!(" ({action})")).unwrap_or_default();
    let (class, verb) = (change.class().as_str(), change.action.to_string());
    let mut text =
        printable(&format!("  {class:<6} {verb:<7} {indent}{}{action}{}", change.address, mark(summary.severity())))
            .into_owned()
            + "\n";
    let paths = Some(summary.paths()).filter(|paths| !paths.is_empty() && summary.lines().is_empty());
    let acknowledged =
        change.acknowledgement.as_ref().map(|made| format!("{} acknowledged this: {}", made.by, made.reason));
    // The note says why an object is gone or no longer wanted, and it need not have been changed.
    let is_explained = matches!(change.action.known(), Some(Action::Create | Action::Delete)) && change.note.is_some();
    let drifted = (change.origin.known() == Some(ChangeOrigin::Drift) && !is_explained)
        .then(|| "It was changed outside Terraform.".into());
    let old = is_old.then(|| "The tracked branch already had this.".into());
    for line in paths
        .into_iter()
        .chain(old)
        .chain(drifted)
        .chain(summary.sentences())
        .chain(acknowledged)
        .chain(summary.lines())
    {
        let _ = writeln!(text, "         {indent}{}", printable(&line));
    }
    text
}
