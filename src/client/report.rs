//! A run's verdict, for the terminal.

use std::fmt::Write as _;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::analysis::classify::follows_from;
use crate::analysis::text::{counted, printable};
use crate::analysis::vocabulary::{Class, Verdict};
use crate::terminal::tell;
use crate::wire::runs::{Attribute, Change};

/// The most changes of one class that are listed.
const MAX_LISTED: usize = 50;
/// The most attributes of one change that are named.
const MAX_ATTRIBUTES: usize = 5;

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

/// Counts one more as done. A CI log shows no bar, so slow work gets a line for each tenth there.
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

/// A line for each change: hazards, then real changes, then noise.
pub fn changes(changes: &[Change]) -> String {
    let mut text = String::new();
    for &class in Class::ALL {
        let of_class: Vec<_> = changes.iter().filter(|change| change.class() == class).collect();
        for change in of_class.iter().take(MAX_LISTED) {
            let _ = writeln!(
                text,
                "  {:<6} {:<7} {}",
                class.as_str(),
                change.action.to_string(),
                printable(&change.address)
            );
            let follows = follows_from(&change.follows).map(|sentence| sentence + ".");
            for line in [attributes(change), follows, change.note.clone(), acknowledgement(change)].iter().flatten() {
                let _ = writeln!(text, "         {}", printable(line));
            }
        }
        if of_class.len() > MAX_LISTED {
            let _ = writeln!(text, "  {:<6} and {} more", class.as_str(), of_class.len() - MAX_LISTED);
        }
    }
    text
}

/// The attributes that a change is in the plan for, the real ones first.
fn attributes(change: &Change) -> Option<String> {
    let leading = change.leading_attributes();
    let named = |one: &&Attribute| match one.remark().filter(|_| change.class() != Class::Noise) {
        Some(remark) => format!("{} ({remark})", one.path),
        None => one.path.clone(),
    };
    let more = (leading.len() > MAX_ATTRIBUTES).then(|| format!("{} more", leading.len() - MAX_ATTRIBUTES));
    let all: Vec<_> = leading.iter().take(MAX_ATTRIBUTES).map(named).chain(more).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

fn acknowledgement(change: &Change) -> Option<String> {
    change.acknowledgement.as_ref().map(|made| format!("A hazard that {} acknowledged: {}", made.by, made.reason))
}
