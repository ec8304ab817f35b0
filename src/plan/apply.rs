//! What an apply printed, as text or `-json`, reduced to outcomes and errors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Address, Diagnostic, console};
use crate::text::regex;
use crate::vocabulary::ApplyStatus;

/// How far an apply got with one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Work began and was not seen to end.
    Started,
    Destroyed,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ApplyLog {
    pub resources: BTreeMap<Address, Progress>,
    pub diagnostics: Vec<Diagnostic>,
    /// The closing summary was there.
    pub completed: bool,
    /// Someone declined the prompt, or the plan was stale.
    pub cancelled: bool,
}

/// Matches an address, whose keys may hold anything.
pub(super) const ADDRESS: &str = r#"[A-Za-z_](?:[\w.-]|\[\d+\]|\["(?:[^"\\]|\\.)*"\])*"#;

impl ApplyLog {
    pub fn read(text: &str) -> Self {
        let lines = console::lines(text);
        let mut log = Self { diagnostics: Diagnostic::all_in(&lines), ..Self::default() };
        let progress = regex!(&format!(
            r"^\s*({ADDRESS}): (Creating\.\.\.|Modifying\.\.\.|Destroying\.\.\.|(?:Creation|Modifications|Destruction) complete)"
        ));
        for line in &lines {
            if let Some(found) = progress.captures(line) {
                log.note(&found[1], found[2].ends_with("complete"), found[2].starts_with("Destr"));
            }
            log.completed |= regex!(r"^\s*(Apply|Destroy) complete!").is_match(line);
            log.cancelled |= regex!(r"^\s*(Apply|Destroy) cancelled\.").is_match(line);
        }
        for event in console::stream(&lines) {
            let (kind, action) = (event["type"].as_str().unwrap_or_default(), &event["hook"]["action"]);
            match (kind, event["hook"]["resource"]["addr"].as_str()) {
                ("apply_start" | "apply_complete", Some(address)) if action != "read" => {
                    log.note(address, kind == "apply_complete", action == "delete");
                }
                ("change_summary", _) => log.completed |= event["changes"]["operation"] != "plan",
                _ => {}
            }
        }
        log.cancelled |= log.diagnostics.iter().any(Diagnostic::stopped_before_applying);
        log.cancelled &= log.resources.is_empty() && !log.completed;
        log
    }

    fn note(&mut self, address: &str, ended: bool, destroying: bool) {
        let progress = self.resources.entry(Address::new(address)).or_insert(Progress::Started);
        *progress = match (ended, destroying) {
            // With `create_before_destroy`, the old object goes after the new one is done.
            (_, true) if *progress == Progress::Done => Progress::Done,
            (true, true) => Progress::Destroyed,
            (true, false) => Progress::Done,
            (false, _) => Progress::Started,
        };
    }

    /// How the apply ended, if the log shows it.
    pub fn status(&self) -> Option<ApplyStatus> {
        if self.completed {
            Some(ApplyStatus::Ok)
        } else {
            (!self.diagnostics.is_empty()).then_some(ApplyStatus::Failed)
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_that_fails_halfway_is_not_done() {
        let log = ApplyLog::read(
            "a_b.c[\"x: y\"]: Destroying... [id=1]\na_b.d: Modifying... [id=2]\na_b.c[\"x: y\"]: Destruction complete after 1s\na_b.c[\"x: y\"]: Creating...\na_b.d: Modifications complete after 1s [id=2]\n\nError: boom\n",
        );
        assert_eq!(log.resources.values().collect::<Vec<_>>(), [&Progress::Started, &Progress::Done]);
        assert_eq!(log.status(), Some(ApplyStatus::Failed));
    }

    #[test]
    fn a_stale_plan_is_no_apply() {
        assert!(ApplyLog::read("\nError: Saved plan is stale\n\nThe state changed.\n").cancelled);
        assert!(ApplyLog::read("Enter a value: no\n\nApply cancelled.\n").cancelled);
        assert!(!ApplyLog::read("Error: quota exceeded\n").cancelled);
    }
}
