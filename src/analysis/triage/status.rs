use crate::analysis::vocabulary::string_enum;

string_enum! {
    /// Where a problem stands. Over several workspaces, it is the first of these that one of them has.
    Status { Open, Regressed, Snoozed, Accepted, Resolved }
}

impl Status {
    /// Whether the problem waits for a decision or a fix.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Regressed)
    }
}

string_enum! {
    /// What happened to a problem.
    ActivityKind {
        Found,
        Confirmed,
        Spread,
        /// Better evidence changed its cause, or joined another problem to it.
        Regrouped,
        Reopened,
        /// The date of its acceptance or its snooze has passed.
        Due,
        Regressed,
        Snoozed,
        Accepted,
        Resolved,
        Assigned,
        Noted,
        /// A person acknowledged a hazard that it explains.
        Acknowledged,
        /// An acknowledgement was deleted with its run.
        Withdrawn,
        /// Of a drift, as are the next three.
        Kept,
        ToRevert,
        Undecided,
        /// Somebody said who made the change.
        Attributed,
        /// Of a rule, as are the next two.
        Created,
        Changed,
        Deleted,
    }
}

/// What decides a problem's status in one workspace, apart from people.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub status: Status,
    pub is_active: bool,
    /// The acceptance still covers what plans show now.
    pub is_covered: bool,
    pub is_due: bool,
    /// A person resolved it, and no plan has shown it since.
    pub awaits_next_plan: bool,
}

/// The status that a problem moves to by itself, if any, and why.
pub fn next_status(facts: Facts) -> Option<(Status, ActivityKind, &'static str)> {
    match facts.status {
        Status::Resolved if facts.is_active && !facts.awaits_next_plan => {
            Some((Status::Regressed, ActivityKind::Regressed, "A plan shows it again."))
        }
        Status::Resolved => None,
        _ if !facts.is_active => Some((Status::Resolved, ActivityKind::Resolved, "Plans no longer show it.")),
        Status::Snoozed if facts.is_due => Some((Status::Open, ActivityKind::Due, "The snooze has ended.")),
        Status::Accepted if facts.is_due => Some((Status::Open, ActivityKind::Due, "The acceptance has run out.")),
        Status::Accepted if !facts.is_covered => Some((
            Status::Open,
            ActivityKind::Reopened,
            "It is no longer what was accepted: it shows other values, another cause or another action.",
        )),
        _ => None,
    }
}
