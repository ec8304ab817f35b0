//! Automatic changes to a problem's status, caused by findings, rules and time, in one workspace and in the fleet.

use super::Service;
use crate::analysis::classify::Finding;
use crate::analysis::pattern;
use crate::analysis::rules::Rules;
use crate::analysis::triage::{self, ActivityKind, Facts, Status};
use crate::analysis::vocabulary::{Action, Confidence};
use crate::clock;
use crate::server::store::activity::{self, New, Subject};
use crate::server::store::problems::in_workspace::{self, InWorkspace};
use crate::server::store::problems::{self, Problem, acceptances};
use crate::server::store::workspaces::Workspace;
use crate::server::store::{Conn, Result, Scope, teams};

/// What new findings did to a problem in one workspace.
pub struct Refreshed {
    /// Its status there before, if it had one, and now.
    pub statuses: (Option<Status>, Status),
    pub was_resolved_in_fleet: bool,
    pub workspaces: i64,
}

/// Why a problem's fleet-wide row is recomputed.
#[derive(Clone, Copy, PartialEq)]
pub enum UpdateReason {
    /// A plan, a rule or an expiry, with the last status change that it caused in a workspace.
    Event(Option<(ActivityKind, &'static str)>),
    Decision,
    /// A workspace was archived or brought back, which is neither a fix nor a regression.
    Archiving,
}

/// Updates a problem from its findings in one workspace. Returns `None` if there is nothing to announce.
pub async fn refresh(
    conn: &mut Conn,
    id: i64,
    workspace: &Workspace,
    findings: &[&Finding],
    rules: &Rules,
    at: i64,
) -> Result<Option<Refreshed>> {
    let before = in_workspace::get(conn, id, workspace.id).await?;
    let is_back = before.as_ref().is_some_and(|row| row.status != Status::Resolved && row.active_findings == 0);
    let (mut status, mut event) = (None, None);
    if findings.is_empty() && (before.is_none() || !activity::has_human_activity(conn, id, Some(workspace.id)).await?) {
        in_workspace::delete(conn, id, workspace.id).await?;
    } else {
        let mut row = in_workspace::set_sums(conn, id, workspace.id, findings).await?;
        match &before {
            None => begin(conn, &mut row).await?,
            Some(then) if then.confidence < row.confidence => note(conn, &row, ActivityKind::Confirmed, at, "").await?,
            Some(_) => {}
        }
        event = settle(conn, &mut row, at).await?;
        event = follow_rules(conn, &mut row, findings, rules, at).await?.or(event);
        status = Some(row.status);
    }
    let update_reason =
        if workspace.archived || is_back { UpdateReason::Archiving } else { UpdateReason::Event(event) };
    let (then, now) = sum_up(conn, id, update_reason, at).await?;
    Ok(status.filter(|_| update_reason != UpdateReason::Archiving).map(|status| Refreshed {
        statuses: (before.map(|row| row.status), status),
        was_resolved_in_fleet: then.listed && then.status == Status::Resolved,
        workspaces: now.workspaces,
    }))
}

/// Adds an activity entry that shows in the views of the workspace's teams, but not in the fleet's.
async fn note(conn: &mut Conn, row: &InWorkspace, kind: ActivityKind, at: i64, detail: &str) -> Result<()> {
    let entry = New::own(Subject::Problem(row.problem_id), kind, at, detail);
    activity::add(
        conn,
        &New { place: Some(&row.workspace), workspaces: &[row.workspace_id], is_for_fleet: false, ..entry },
    )
    .await
}

/// In a new workspace, a problem inherits the snooze and assignee of the team's other workspaces, or else the fleet's.
async fn begin(conn: &mut Conn, row: &mut InWorkspace) -> Result<()> {
    let fleet = problems::fleet_decision(conn, row.problem_id).await?;
    (row.until, row.assignee) = (fleet.fleet_snoozed_until, fleet.fleet_assignee);
    if row.until.is_some() {
        row.reason = problems::row(conn, row.problem_id).await?.reason;
    }
    for team in teams::all(conn).await? {
        if team.prefixes().iter().any(|one| pattern::covers(one, &row.workspace)) {
            let scope = Scope::default().matching(conn, team.prefixes()).await?;
            let mut others = in_workspace::all(conn, &scope, row.problem_id).await?;
            others.retain(|other| other.workspace_id != row.workspace_id && other.status != Status::Resolved);
            let Some(first) = others.first() else { continue };
            if others.iter().all(|other| other.assignee == first.assignee) {
                row.assignee.clone_from(&first.assignee);
            }
            let is_snoozed = others.iter().all(|other| other.status == Status::Snoozed);
            (row.until, row.reason, row.team_id) =
                if is_snoozed { (first.until, first.reason.clone(), first.team_id) } else { (None, None, None) };
        }
    }
    if row.until.is_some_and(|until| until > clock::now()) {
        row.status = Status::Snoozed;
    } else {
        (row.until, row.reason) = (None, None);
    }
    in_workspace::save(conn, row, None, row.first_at).await?;
    note(conn, row, ActivityKind::Found, row.first_at, "").await
}

/// Changes the status if the findings or the time require it, and returns why.
async fn settle(conn: &mut Conn, row: &mut InWorkspace, at: i64) -> Result<Option<(ActivityKind, &'static str)>> {
    let (now, was) = (clock::now(), row.status);
    let shown_since = |then: (i64, i64)| (row.last_at, row.plans) > then;
    let facts = Facts {
        status: was,
        is_active: row.active_findings > 0,
        is_covered: was == Status::Accepted
            && (row.rule_id.is_some() || acceptances::covers(conn, row.problem_id, row.workspace_id, now).await?),
        is_due: row.until.is_some_and(|until| until <= now),
        awaits_next_plan: row.resolved_last_at.zip(row.resolved_plans).is_some_and(|then| !shown_since(then)),
    };
    let Some((status, kind, why)) = triage::next_status(facts).filter(|_| !row.archived) else { return Ok(None) };
    // A problem that reopens with other values keeps its acceptance of the earlier ones.
    if status == Status::Resolved {
        acceptances::clear(conn, row.problem_id, row.workspace_id).await?;
    }
    (row.status, row.reason, row.until, row.team_id) = (status, None, None, None);
    (row.resolved_last_at, row.resolved_plans, row.rule_id) = (None, None, None);
    in_workspace::save(conn, row, Some(was), at).await?;
    note(conn, row, kind, at, why).await?;
    Ok(Some((kind, why)))
}

/// Accepts an open problem while rules name all of its active findings, and opens it again when they no longer do.
pub async fn follow_rules(
    conn: &mut Conn,
    row: &mut InWorkspace,
    findings: &[&Finding],
    rules: &Rules,
    at: i64,
) -> Result<Option<(ActivityKind, &'static str)>> {
    let naming = |finding: &&Finding| {
        let can_fold = finding.action == Action::Update && finding.rival.is_none();
        let each = finding.parts.iter().map(|part| part.named_by(rules, &finding.address)?.pop());
        each.collect::<Option<Vec<_>>>()?.pop().filter(|_| can_fold)
    };
    let all: Option<Vec<_>> = findings.iter().filter(|one| one.active).map(naming).collect();
    let (was, rule) = (row.status, all.and_then(|mut all| all.pop()).map(|matched| matched.by));
    let event = match &rule {
        _ if row.archived || !(was.is_open() || row.rule_id.is_some()) => return Ok(None),
        None if row.rule_id.is_none() => return Ok(None),
        None => (ActivityKind::Reopened, "A rule no longer names all of it."),
        Some(_) => (ActivityKind::Accepted, "A rule names all of it."),
    };
    let decided = rule.map_or((Status::Open, None, None, None), |one| {
        (Status::Accepted, Some(format!("By the rule {}: {}", one.rule.name, one.rule.reason)), one.end, Some(one.id))
    });
    if decided != (was, row.reason.clone(), row.until, row.rule_id) {
        (row.status, row.reason, row.until, row.rule_id) = decided;
        in_workspace::save(conn, row, Some(was), at).await?;
    }
    if row.status == was {
        return Ok(None);
    }
    note(conn, row, event.0, at, event.1).await?;
    Ok(Some(event))
}

/// Recomputes and stores the problem's fleet-wide row. Returns the old row and the new one.
pub async fn sum_up(conn: &mut Conn, id: i64, update_reason: UpdateReason, at: i64) -> Result<(Problem, Problem)> {
    let then = problems::row(conn, id).await?;
    let mut now = match problems::summed(conn, &Scope::default(), id).await? {
        Some(summed) => summed,
        None => then.withdrawn(activity::has_human_activity(conn, id, None).await?),
    };
    let is_event = matches!(update_reason, UpdateReason::Event(_));
    if now.status.is_open() {
        let stays_regressed = then.status == Status::Regressed && (is_event || now.status == Status::Regressed);
        let has_regressed = stays_regressed || (then.status == Status::Resolved && is_event);
        now.status = if has_regressed { Status::Regressed } else { Status::Open };
    }
    let has_changed =
        update_reason == UpdateReason::Decision || (now.status, &now.assignee) != (then.status, &then.assignee);
    (now.version, now.terms_version) = (then.version + i64::from(has_changed), then.terms_version);
    problems::save_for_fleet(conn, &now).await?;

    let entry = |kind, at, detail| New::own(Subject::Problem(id), kind, at, detail);
    if then.title.is_empty() {
        activity::add(conn, &entry(ActivityKind::Found, now.first_at, "")).await?;
    } else if (then.confidence, now.confidence) == (Confidence::Suspected, Confidence::Confirmed) {
        activity::add(conn, &entry(ActivityKind::Confirmed, at, "")).await?;
    }
    if let UpdateReason::Event(event) = update_reason
        && let Some((kind, why)) = fleet_event(then.status, now.status, event)
    {
        activity::add(conn, &entry(kind, at, why)).await?;
    }
    if now.status == Status::Resolved && then.status != Status::Resolved {
        let fleet = problems::fleet_decision(conn, id).await?;
        problems::set_fleet_decision(conn, id, &problems::FleetDecision { fleet_snoozed_until: None, ..fleet }).await?;
    }
    Ok((then, now))
}

fn fleet_event(
    was: Status,
    is: Status,
    in_workspace: Option<(ActivityKind, &'static str)>,
) -> Option<(ActivityKind, &'static str)> {
    match is {
        _ if was == is => None,
        Status::Resolved => Some((ActivityKind::Resolved, "Plans no longer show it.")),
        Status::Regressed => Some((ActivityKind::Regressed, "A plan shows it again.")),
        Status::Open => in_workspace.or(Some((ActivityKind::Reopened, "It has reached another workspace."))),
        Status::Snoozed | Status::Accepted => None,
    }
}

impl Service {
    /// Reopens problems and drift where their snooze, acceptance or rule has run out.
    pub async fn reopen_due(&self) -> crate::server::error::Result<()> {
        let due = in_workspace::due(&mut self.database.read().await?, clock::now()).await?;
        for id in due {
            let (mut conn, mut event) = (self.database.write().await?, None);
            conn.lock_fleet().await?;
            for mut row in in_workspace::all(&mut conn, &Scope::default(), id).await? {
                event = settle(&mut conn, &mut row, clock::now()).await?.or(event);
            }
            sum_up(&mut conn, id, UpdateReason::Event(event), clock::now()).await?;
            conn.commit().await?;
        }
        self.release_expired_rules().await
    }
}
