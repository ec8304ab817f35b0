//! What a team goes through in a review, and the minutes that it leaves.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{ActivityKind, Alerts, Status};
use crate::analysis::text::markdown_text;
use crate::analysis::vocabulary::string_enum;

string_enum! {
    /// Why a problem is on the agenda.
    Topic { Regressed, New, Spreading, Due, Fixed }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct AgendaItem {
    pub problem: i64,
    pub topic: Topic,
    pub title: String,
    /// What people did about it during the review, in order.
    pub decisions: Vec<String>,
    /// People only wrote notes about it, or did nothing. It then stays on the next agenda while it is open.
    #[serde(default)]
    pub undecided: bool,
}

#[derive(Clone, Debug)]
pub struct Agenda {
    pub alerts: Vec<Alerts>,
    pub items: Vec<AgendaItem>,
}

impl Agenda {
    pub fn count(&self) -> usize {
        self.alerts.iter().map(|group| group.items.len()).sum::<usize>() + self.items.len()
    }
}

impl Topic {
    /// The topic of a problem to which these things have happened since the last review.
    pub fn of(status: Status, happened: &[ActivityKind]) -> Option<Self> {
        let has = |kind| happened.contains(&kind);
        match status {
            Status::Resolved => has(ActivityKind::Resolved).then_some(Self::Fixed),
            Status::Snoozed | Status::Accepted => None,
            _ if has(ActivityKind::Regressed) => Some(Self::Regressed),
            _ if has(ActivityKind::Found) => Some(Self::New),
            _ if has(ActivityKind::Spread) || has(ActivityKind::Reopened) => Some(Self::Spreading),
            _ => has(ActivityKind::Due).then_some(Self::Due),
        }
    }
}

/// `site` is the start of each link.
pub fn minutes(heading: &str, Agenda { alerts, items }: &Agenda, site: &str) -> String {
    let mut minutes = format!("# {}\n", markdown_text(heading));
    for group in alerts {
        let _ = writeln!(minutes, "\n## {}\n", group.kind.heading());
        for alert in &group.items {
            minutes +=
                &entry(&alert.workspace, &format!("{site}{}", alert.path()), &alert.title, &alert.decisions, true);
        }
        if group.more() > 0 {
            let _ = writeln!(minutes, "- [And {} more]({site}{})", group.more(), group.kind.list_path());
        }
    }
    for topic in items.chunk_by(|a, b| a.topic == b.topic) {
        let _ = writeln!(minutes, "\n## {}\n", topic[0].topic.label());
        for AgendaItem { problem, topic, title, decisions, .. } in topic {
            let url = format!("{site}/problems/{problem}");
            minutes += &entry(&format!("Problem {problem}"), &url, title, decisions, *topic != Topic::Fixed);
        }
    }
    if alerts.is_empty() && items.is_empty() {
        minutes.push_str("\nNothing was on the agenda.\n");
    }
    minutes
}

fn entry(name: &str, url: &str, title: &str, decisions: &[String], needs_decision: bool) -> String {
    let mut entry = format!("- [{}]({url}): {}\n", markdown_text(name), markdown_text(&title.replace('`', "")));
    for decision in decisions {
        let _ = writeln!(entry, "  - {}", markdown_text(decision));
    }
    if decisions.is_empty() && needs_decision {
        entry.push_str("  - No decision.\n");
    }
    entry
}
