//! What the terminal says about one change.

use crate::analysis::text::counted;
use crate::analysis::verdict::follows_from;
use crate::analysis::vocabulary::{Class, Severity};
use crate::wire::briefs::{BriefAttribute, BriefChange};
use crate::wire::runs::Change;

/// Terraform's action names that add nothing to the API's action, and so are not shown.
const PLAIN_ACTIONS: [&str; 9] =
    ["create", "update", "update in-place", "move", "import", "forget", "invoke", "defer", "drift"];

#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub index: usize,
    pub change: &'a Change,
    /// `None` where the server is too old to describe it.
    brief: Option<&'a BriefChange>,
}

impl<'a> Summary<'a> {
    /// The summaries of all changes, in display order.
    pub fn all(changes: &'a [Change], briefs: &'a [BriefChange]) -> Vec<Self> {
        let described = briefs.iter().filter_map(|brief| {
            Some(Self { index: brief.change, change: changes.get(brief.change)?, brief: Some(brief) })
        });
        let mut all: Vec<_> = described.collect();
        if all.len() != changes.len() {
            all = changes.iter().enumerate().map(|(index, change)| Self { index, change, brief: None }).collect();
            all.sort_by_key(|one| (one.change.class(), one.severity(), !one.destroys()));
        }
        all
    }

    pub fn destroys(&self) -> bool {
        self.brief.map_or(self.change.destroys(), |brief| brief.destroys)
    }

    pub fn severity(&self) -> Severity {
        self.change.rating.severity()
    }

    pub fn is_nested(&self) -> bool {
        self.brief.is_some_and(|brief| brief.nested)
    }

    /// Terraform's words for the action, where they say more than the API's.
    pub fn action(&self) -> Option<&str> {
        self.brief.map(|brief| brief.action.as_str()).filter(|action| !PLAIN_ACTIONS.contains(action))
    }

    /// What changes.
    pub fn paths(&self) -> String {
        let named = |paths: &[String], remark: Option<&str>| {
            let paths = paths.join(", ");
            remark.map_or(paths.clone(), |remark| format!("{paths} ({remark})"))
        };
        let all: Vec<_> = match self.brief {
            Some(brief) => {
                let all = brief.attributes.iter().filter(|one| !one.paths.is_empty());
                let more = (brief.more_paths > 0).then(|| format!("{} more", brief.more_paths));
                all.map(|one| named(&one.paths, remark(one).as_deref())).chain(more).collect()
            }
            None => {
                let is_noise = self.change.class() == Class::Noise;
                let leading = self.change.leading_attributes().into_iter().take(5);
                leading.map(|one| named(std::slice::from_ref(&one.path), one.remark().filter(|_| !is_noise))).collect()
            }
        };
        all.join(", ")
    }

    /// Driftline's notes on the change. Untrusted text in them is between backticks.
    pub fn sentences(&self) -> Vec<String> {
        let notes = self.brief.map(|brief| brief.notes.join(" ")).filter(|notes| !notes.is_empty());
        let follows = follows_from(&self.change.follows).map(|sentence| sentence + ".");
        let severity = self.brief.and_then(|brief| brief.severity_reason.clone());
        let stop = self.change.stops_apply.as_ref();
        let stop = stop.map(|why| format!("{why} A gated apply stops here until this is acknowledged."));
        [severity, notes, follows, self.change.note.clone(), stop].into_iter().flatten().collect()
    }

    /// Its diff, if values were asked for.
    pub fn lines(&self) -> Vec<String> {
        let Some(brief) = self.brief else { return Vec::new() };
        let mut lines = Vec::new();
        for attribute in &brief.attributes {
            let first = lines.len();
            lines.extend(attribute.lines.iter().cloned());
            if let Some((line, remark)) = lines.get_mut(first).zip(remark(attribute)) {
                *line += &format!("  ({remark})");
            }
        }
        lines.extend((brief.more_lines > 0).then(|| format!("  # and {}", counted(brief.more_lines, "more line"))));
        lines
    }
}

/// Such as `edit`, or `drift, high`.
fn remark(attribute: &BriefAttribute) -> Option<String> {
    let high = (attribute.severity.known() == Some(Severity::High)).then(|| Severity::High.to_string());
    attribute.remark.clone().into_iter().chain(high).reduce(|remark, high| format!("{remark}, {high}"))
}
