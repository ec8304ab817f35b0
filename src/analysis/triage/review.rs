//! What a team goes through in a review, and the minutes that it leaves.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{ActivityKind, Status};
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

pub fn minutes(heading: &str, items: &[AgendaItem], link: impl Fn(i64) -> String) -> String {
    let mut minutes = format!("# {}\n", markdown_text(heading));
    for topic in items.chunk_by(|a, b| a.topic == b.topic) {
        let _ = writeln!(minutes, "\n## {}\n", topic[0].topic.label());
        for item in topic {
            let _ = writeln!(
                minutes,
                "- [Problem {}]({}): {}",
                item.problem,
                link(item.problem),
                markdown_text(&item.title.replace('`', ""))
            );
            for decision in &item.decisions {
                let _ = writeln!(minutes, "  - {}", markdown_text(decision));
            }
            if item.decisions.is_empty() && item.topic != Topic::Fixed {
                minutes.push_str("  - No decision.\n");
            }
        }
    }
    if items.is_empty() {
        minutes.push_str("\nNothing was on the agenda.\n");
    }
    minutes
}
