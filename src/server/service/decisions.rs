//! All changes of a problem's status, whether made by people or caused by findings.

use super::Service;
use crate::analysis::text::{counted, listed};
use crate::analysis::triage::{self, ActivityKind, Facts, Status};
use crate::analysis::vocabulary::Confidence;
use crate::clock;
use crate::server::error::{Error, Result, line};
use crate::server::store::problems::{self, Problem, acceptances};
use crate::server::store::{self, Conn, activity, people, teams};

pub const MAX_TARGETS: usize = 1000;
const LONGEST_NOTE: usize = 10_000;

/// A triage request. Fields that are `None` are left unchanged.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub status: Option<Status>,
    pub reason: Option<String>,
    pub until: Option<i64>,
    /// The names of the workspaces to accept it for, if not all.
    pub workspaces: Option<Vec<String>>,
    /// The [`Problem::terms_version`] that the accept form showed.
    pub terms_version: Option<i64>,
    /// `Some(None)` clears the assignee.
    pub assignee: Option<Option<String>>,
    pub note: Option<String>,
    /// When it was made, if not now.
    pub at: Option<i64>,
}

pub struct Event<'a> {
    kind: ActivityKind,
    at: i64,
    actor: Option<&'a str>,
    detail: &'a str,
    statuses: Option<(Status, Status)>,
}

impl<'a> Event<'a> {
    pub fn own(kind: ActivityKind, at: i64, detail: &'a str) -> Self {
        Self { kind, at, actor: None, detail, statuses: None }
    }

    pub fn by(self, actor: &'a str) -> Self {
        Self { actor: Some(actor), ..self }
    }
}

pub(super) async fn note(conn: &mut Conn, problem: &Problem, event: Event<'_>) -> store::Result<()> {
    let Event { kind, at, actor, detail, statuses } = event;
    let subject = activity::Subject::Problem(problem.id);
    activity::add(conn, &activity::New { subject, at, actor, kind, detail, statuses }).await
}

/// Updates a problem from its findings. Returns the problem before and after.
pub(super) async fn refresh_summary(conn: &mut Conn, id: i64, at: i64) -> store::Result<(Problem, Problem)> {
    let before = problems::row(conn, id).await?;
    let mut problem = problems::refresh_summary(conn, id).await?;
    if before.title.is_empty() {
        note(
            conn,
            &problem,
            Event {
                statuses: Some((Status::Resolved, problem.status)),
                ..Event::own(ActivityKind::Found, problem.first_at, "")
            },
        )
        .await?;
    } else if (before.confidence, problem.confidence) == (Confidence::Suspected, Confidence::Confirmed) {
        note(conn, &problem, Event::own(ActivityKind::Confirmed, at, "")).await?;
    }
    if problem.listed {
        settle(conn, &mut problem, at).await?;
    }
    Ok((before, problem))
}

async fn settle(conn: &mut Conn, problem: &mut Problem, at: i64) -> store::Result<()> {
    let now = clock::now();
    let facts = Facts {
        status: problem.status,
        is_active: problem.active_findings > 0,
        is_covered: problem.status == Status::Accepted && acceptances::cover(conn, problem.id, now).await?,
        is_due: problem.until.is_some_and(|until| until <= now),
        awaits_next_plan: problem
            .resolved_last_at
            .zip(problem.resolved_plans)
            .is_some_and(|then| problem.last_at < then.0 || (problem.last_at == then.0 && problem.plans <= then.1)),
    };
    let Some((status, kind, why)) = triage::next_status(facts) else { return Ok(()) };
    // Only resolving a problem clears its acceptances. When it spreads, the earlier workspaces stay accepted.
    if status == Status::Resolved {
        acceptances::clear(conn, problem.id).await?;
    }
    (problem.reason, problem.until) = (None, None);
    move_to(conn, problem, status, Event::own(kind, at, why)).await?;
    problems::save_triage(conn, problem).await
}

async fn move_to(conn: &mut Conn, problem: &mut Problem, status: Status, event: Event<'_>) -> store::Result<()> {
    let statuses = Some((problem.status, status));
    let is_resolved_by_hand = status == Status::Resolved && event.actor.is_some();
    (problem.resolved_last_at, problem.resolved_plans) =
        is_resolved_by_hand.then_some((problem.last_at, problem.plans)).unzip();
    problem.status = status;
    note(conn, problem, Event { statuses, ..event }).await
}

impl Service {
    /// Applies one decision to several problems atomically. Each comes with the version that the person saw, if known.
    pub async fn decide(
        &self,
        targets: &[(i64, Option<i64>)],
        decision: &Decision,
        actor: &str,
    ) -> Result<Vec<Problem>> {
        if targets.len() > MAX_TARGETS {
            return Err(Error::Invalid(format!(
                "That is more than {MAX_TARGETS} problems at once, which is the limit. Narrow it down."
            )));
        }
        let mut conn = self.database.write().await?;
        conn.lock_fleet().await?;
        let decision = checked(&mut conn, decision.clone()).await?;
        let mut decided = Vec::new();
        for &(id, seen) in targets {
            let mut problem = problems::get(&mut conn, id).await?.ok_or_else(|| Error::no_such("problem", id))?;
            if seen.is_some_and(|seen| seen != problem.version)
                && (decision.status.is_some() || decision.assignee.is_some())
            {
                return Err(Error::Conflict(format!(
                    "Problem {id} changed after you loaded it: it is now {} and assigned to {}. Nothing was saved. Look at it again, then decide.",
                    problem.status,
                    problem.assignee.as_deref().unwrap_or("nobody")
                )));
            }
            if decision.terms_version.is_some_and(|seen| seen != problem.terms_version) {
                return Err(Error::Conflict(format!(
                    "A plan has changed what problem {id} shows since you loaded it. Nothing was saved. Look at it again, then decide."
                )));
            }
            execute(&mut conn, &mut problem, &decision, actor).await?;
            decided.push(problem);
        }
        conn.commit().await?;
        Ok(decided)
    }

    /// Reopens the problems whose snooze or acceptance has run out.
    pub async fn reopen_due(&self) -> Result<()> {
        let due = problems::due(&mut self.database.read().await?, clock::now()).await?;
        for id in due {
            let mut conn = self.database.write().await?;
            conn.lock_fleet().await?;
            let mut problem = problems::row(&mut conn, id).await?;
            settle(&mut conn, &mut problem, clock::now()).await?;
            conn.commit().await?;
        }
        Ok(())
    }
}

/// Trims a note or a reason. An empty one counts as none.
pub(super) fn long_text(name: &str, text: Option<String>) -> Result<Option<String>> {
    match text.map(|text| text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()) {
        Some(long) if long.len() > LONGEST_NOTE => {
            Err(Error::Invalid(format!("The {name} is over the limit of {LONGEST_NOTE} bytes. Shorten it.")))
        }
        text => Ok(text),
    }
}

/// API clients may identify a person by e-mail address.
pub(super) async fn assignee_name(conn: &mut Conn, given: &str) -> Result<String> {
    let name = line("assignee", given, 200)?;
    if teams::named(conn, &name).await?.is_some() {
        return Ok(name);
    }
    Ok(people::with_email(conn, &name).await?.map_or(name, |person| person.name))
}

async fn checked(conn: &mut Conn, mut decision: Decision) -> Result<Decision> {
    let invalid = |message: &str| Err(Error::Invalid(message.into()));
    (decision.reason, decision.note) = (long_text("reason", decision.reason)?, long_text("note", decision.note)?);
    if let Some(Some(name)) = &mut decision.assignee {
        *name = assignee_name(conn, name).await?;
    }
    match decision.status {
        Some(Status::Regressed) => invalid("Only the server sets `regressed`. Use `open` to reopen a problem."),
        Some(Status::Snoozed) if decision.until.is_none() => invalid("A snooze needs an end. Give `until`."),
        _ if decision.until.is_some_and(|until| until <= clock::now()) => {
            invalid("`until` has already passed. Give a time in the future.")
        }
        _ if decision.workspaces.as_ref().is_some_and(Vec::is_empty) => {
            invalid("No workspace is chosen. Choose at least one to accept it for.")
        }
        _ => Ok(decision),
    }
}

async fn execute(conn: &mut Conn, problem: &mut Problem, decision: &Decision, actor: &str) -> Result<()> {
    let now = decision.at.unwrap_or_else(clock::now);
    let event = |kind, detail| Event::own(kind, now, detail).by(actor);
    let mut is_changed = false;
    if let Some(assignee) = decision.assignee.as_ref().filter(|assignee| **assignee != problem.assignee) {
        problem.assignee.clone_from(assignee);
        note(conn, problem, event(ActivityKind::Assigned, assignee.as_deref().unwrap_or_default())).await?;
        is_changed = true;
    }
    // A reason or date without a status amends the current decision.
    let amends = decision.status.is_none() && (decision.reason.is_some() || decision.until.is_some());
    if amends && !matches!(problem.status, Status::Accepted | Status::Snoozed) {
        return Err(Error::Invalid("`reason` and `until` belong to a decision. Give `status` too.".into()));
    }
    if let Some(status) = decision.status.or(amends.then_some(problem.status)) {
        let until = decision
            .until
            .or(problem.until.filter(|_| amends))
            .filter(|_| matches!(status, Status::Accepted | Status::Snoozed));
        let reason = decision.reason.clone().or(problem.reason.clone().filter(|_| amends));
        let (reached, place) = set_acceptances(conn, problem, status, decision, until).await?;
        let until_text = until.map(|until| format!("Until {}.", clock::moment(until).format("%-d %B %Y")));
        let detail = [place, until_text, reason.clone()].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let kind = match status {
            Status::Accepted => ActivityKind::Accepted,
            Status::Snoozed => ActivityKind::Snoozed,
            Status::Resolved => ActivityKind::Resolved,
            Status::Open | Status::Regressed => ActivityKind::Reopened,
        };
        (problem.reason, problem.until) = (reason, until.filter(|_| reached == status));
        move_to(conn, problem, reached, Event::own(kind, now, &detail).by(actor)).await?;
        is_changed = true;
    }
    if let Some(text) = &decision.note {
        note(conn, problem, event(ActivityKind::Noted, text)).await?;
    }
    if is_changed {
        problems::save_triage(conn, problem).await?;
    }
    Ok(())
}

/// Returns the resulting status, and a description of the workspaces if the decision covers only some.
async fn set_acceptances(
    conn: &mut Conn,
    problem: &Problem,
    status: Status,
    decision: &Decision,
    until: Option<i64>,
) -> Result<(Status, Option<String>)> {
    let now = clock::now();
    // Changing only the reason or date must not accept new values.
    if status == Status::Accepted && decision.status.is_none() && decision.workspaces.is_none() {
        acceptances::set_until(conn, problem.id, until).await?;
        return Ok((status, None));
    }
    if status != Status::Snoozed {
        acceptances::clear(conn, problem.id).await?;
    }
    if status != Status::Accepted {
        return Ok((status, None));
    }
    let reached = acceptances::workspaces(conn, problem.id, now).await?;
    let Some(names) = &decision.workspaces else {
        acceptances::add(conn, problem.id, &reached.iter().map(|(id, ..)| *id).collect::<Vec<_>>(), until).await?;
        return Ok((status, None));
    };
    let id = |name: &String| {
        let found = reached.iter().find(|(_, reached, _)| reached == name).map(|(id, ..)| *id);
        found.ok_or_else(|| {
            Error::Invalid(format!("Problem {} does not reach the workspace {name}. Choose among its own.", problem.id))
        })
    };
    acceptances::add(conn, problem.id, &names.iter().map(id).collect::<Result<Vec<_>>>()?, until).await?;
    if acceptances::cover(conn, problem.id, now).await? {
        return Ok((status, None));
    }
    let place = if names.len() <= 3 { listed(names) } else { counted(names.len(), "workspace") };
    Ok((Status::Open, Some(format!("Only for {place}."))))
}
