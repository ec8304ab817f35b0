//! The comments above a resource's block, which say what happens to it and why.

use serde_json::{Value, json};

use crate::analysis::input::apply::ADDRESS;
use crate::analysis::text::regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Changes,
    Drift,
    /// Deferred to a later plan, or an ephemeral resource.
    Neither,
}

pub struct Header<'a> {
    pub address: &'a str,
    pub deposed: Option<&'a str>,
    pub previous_address: Option<&'a str>,
    pub section: Section,
    pub actions: &'static [&'static str],
    pub reason: Option<&'static str>,
    pub importing: Option<Value>,
}

const REPLACE: &[&str] = &["delete", "create"];

/// How each phrase begins. The first that fits counts.
const PHRASES: [(&str, Section, &[&str], Option<&str>); 19] = [
    ("will be created", Section::Changes, &["create"], None),
    ("will be updated in", Section::Changes, &["update"], None),
    ("will be destroyed", Section::Changes, &["delete"], None),
    ("will be read during apply", Section::Changes, &["read"], None),
    ("must be replaced, but", Section::Changes, &["create", "forget"], None),
    ("must be replaced", Section::Changes, REPLACE, Some("replace_because_cannot_update")),
    ("is tainted, so", Section::Changes, REPLACE, Some("replace_because_tainted")),
    ("will be replaced, as requested", Section::Changes, REPLACE, Some("replace_by_request")),
    ("will be replaced due to", Section::Changes, REPLACE, Some("replace_by_triggers")),
    ("will be replaced", Section::Changes, REPLACE, None),
    ("will no longer be managed", Section::Changes, &["forget"], None),
    ("will be removed from", Section::Changes, &["forget"], None),
    ("will be imported", Section::Changes, &["no-op"], None),
    ("has moved to ", Section::Changes, &["no-op"], None),
    ("has changed", Section::Drift, &["update"], None),
    ("has been changed", Section::Drift, &["update"], None),
    ("has been deleted", Section::Drift, &["delete"], None),
    ("was deferred", Section::Neither, &["no-op"], None),
    ("will be opened", Section::Neither, &["no-op"], None),
];

/// A part of each note that gives a reason. The first that fits counts.
const REASONS: [(&str, &str); 10] = [
    ("(config refers to values", "read_because_config_unknown"),
    ("(depends on a resource", "read_because_dependency_pending"),
    ("(config will be reloaded", "read_because_check_nested"),
    ("(because index ", "delete_because_count_index"),
    ("(because key ", "delete_because_each_key"),
    ("(because resource ", "delete_because_wrong_repetition"),
    ("(because enabled is false", "delete_because_enabled_false"),
    (", which is not in configuration)", "delete_because_no_move_target"),
    ("(because module.", "delete_because_no_module"),
    (" is not in configuration)", "delete_because_no_resource_config"),
];

impl<'a> Header<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let found = regex!(&format!(r"^# +({ADDRESS})(?: \(deposed object (\w+)\))? +(.*)")).captures(line)?;
        let (address, phrase) = (found.get(1)?.as_str(), found.get(3)?.as_str());
        let &(_, section, actions, reason) = PHRASES.iter().find(|(start, ..)| phrase.starts_with(start))?;
        let moved_to = phrase.strip_prefix("has moved to ");
        address.contains('.').then(|| Self {
            address: moved_to.unwrap_or(address),
            deposed: found.get(2).map(|key| key.as_str()),
            previous_address: moved_to.map(|_| address),
            section,
            actions,
            reason,
            importing: phrase.starts_with("will be imported").then(|| json!({})),
        })
    }

    /// Reads one of the comments between the first header line and the block.
    pub fn note(&mut self, comment: &'a str) {
        let comment = comment.trim_start_matches(['#', ' ']);
        let inside = |start: &str, end: &str| comment.strip_prefix(start)?.strip_suffix(end);
        if let Some(previous) = inside("(moved from ", ")") {
            self.previous_address = Some(previous);
        } else if let Some(id) = inside("(imported from \"", "\")") {
            self.importing = Some(json!({ "id": id }));
        } else if comment.starts_with("(will be imported first") || comment.starts_with("(imported ") {
            self.importing = Some(json!({}));
        } else if let Some((_, reason)) = REASONS.iter().find(|(part, _)| comment.contains(part)) {
            self.reason = Some(reason);
        }
    }

    /// Only the block's symbol gives the order of a replacement.
    pub fn symbol(&mut self, symbol: &str) {
        match symbol {
            "+/-" => self.actions = &["create", "delete"],
            "+/." => self.actions = &["create", "forget"],
            "./+" => self.actions = &["forget", "create"],
            _ => {}
        }
    }
}
