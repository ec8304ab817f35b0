//! The activity log: people's actions and automatic status changes.

use super::problems::Filter;
use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::triage::{ActivityKind, Status};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Activity {
    pub id: i64,
    problem_id: Option<i64>,
    drift_id: Option<i64>,
    workspace_id: Option<i64>,
    pub at: i64,
    pub actor: Option<String>,
    #[sqlx(try_from = "String")]
    pub kind: ActivityKind,
    pub detail: String,
}

/// What an entry is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Problem(i64),
    Drift(i64),
    Workspace(i64),
}

impl Subject {
    fn column(self) -> (&'static str, i64) {
        match self {
            Self::Problem(id) => ("problem_id", id),
            Self::Drift(id) => ("drift_id", id),
            Self::Workspace(id) => ("workspace_id", id),
        }
    }
}

impl Activity {
    pub fn subject(&self) -> Option<Subject> {
        let (problem, drift) = (self.problem_id.map(Subject::Problem), self.drift_id.map(Subject::Drift));
        problem.or(drift).or(self.workspace_id.map(Subject::Workspace))
    }

    /// The headline with the remark.
    pub fn sentence(&self) -> String {
        self.remark().map_or_else(|| self.headline(), |remark| format!("{}: {remark}", self.headline()))
    }

    /// Who did what. For an assignment and a spread, this includes the detail.
    pub fn headline(&self) -> String {
        let who = self.actor.as_deref().unwrap_or("Driftline");
        match self.kind {
            ActivityKind::Found => "First seen".into(),
            ActivityKind::Confirmed => "Confirmed by the history".into(),
            ActivityKind::Spread => format!("Spread to {}", self.detail),
            ActivityKind::Regrouped => "Regrouped".into(),
            ActivityKind::Due => "Open again".into(),
            ActivityKind::Regressed => "Regressed".into(),
            ActivityKind::Assigned if self.detail.is_empty() => format!("{who} took the assignee off"),
            ActivityKind::Assigned => format!("{who} assigned it to {}", self.detail),
            ActivityKind::Acknowledged => format!("{who} acknowledged a hazard"),
            ActivityKind::Noted => format!("{who} left a note"),
            ActivityKind::Reopened | ActivityKind::Snoozed | ActivityKind::Accepted | ActivityKind::Resolved => {
                format!("{who} {} it", self.kind)
            }
        }
    }

    /// What the headline leaves out.
    pub fn remark(&self) -> Option<&str> {
        Some(self.detail.as_str())
            .filter(|detail| !detail.is_empty() && !matches!(self.kind, ActivityKind::Assigned | ActivityKind::Spread))
    }
}

pub struct New<'a> {
    pub subject: Subject,
    pub at: i64,
    pub actor: Option<&'a str>,
    pub kind: ActivityKind,
    pub detail: &'a str,
    /// If it changed a problem's status: from what, and to what.
    pub statuses: Option<(Status, Status)>,
}

impl<'a> New<'a> {
    /// What a person has just done.
    pub fn by(actor: &'a str, subject: Subject, kind: ActivityKind, detail: &'a str) -> Self {
        Self { subject, at: crate::clock::now(), actor: Some(actor), kind, detail, statuses: None }
    }
}

pub async fn add(conn: &mut Conn, new: &New<'_>) -> Result<()> {
    let (column, id) = new.subject.column();
    let change = |counts: fn(Status) -> bool| {
        new.statuses.map_or(0, |(from, to)| i64::from(counts(to)) - i64::from(counts(from)))
    };
    let (accepted, snoozed) = (change(|one| one == Status::Accepted), change(|one| one == Status::Snoozed));
    sql!("INSERT INTO activity (at, actor, kind, detail, opened, accepted, snoozed,")
        .then(sql!(column))
        .then(sql!(") VALUES (?, ?, ?, ?,", new.at, new.actor, new.kind.as_str(), new.detail))
        .then(sql!("?, ?, ?, ?)", change(Status::is_open), accepted, snoozed, id))
        .run(conn)
        .await
        .map(drop)
}

/// Newest first.
pub async fn of(conn: &mut Conn, subject: Subject, before: i64, limit: i64) -> Result<Vec<Activity>> {
    let (column, id) = subject.column();
    let rest = sql!("= ? AND id < ? ORDER BY id DESC LIMIT ?", id, before, limit);
    sql!("SELECT * FROM activity WHERE").then(sql!(column)).then(rest).all(conn).await
}

/// Copies people's activity from one problem to another.
pub async fn copy(conn: &mut Conn, from: i64, to: i64) -> Result<()> {
    sql!(
        "INSERT INTO activity (problem_id, at, actor, kind, detail, opened)
         SELECT ?, at, actor, kind, detail, 0 FROM activity old WHERE problem_id = ? AND actor IS NOT NULL AND NOT EXISTS (
             SELECT 1 FROM activity had WHERE had.problem_id = ? AND (had.at, had.kind, had.actor, had.detail) = (old.at, old.kind, old.actor, old.detail))
         ORDER BY id",
        to, from, to
    )
    .run(conn)
    .await
    .map(drop)
}

/// When a person last accepted a problem.
pub async fn accepted_at(conn: &mut Conn, problem: i64) -> Result<Option<i64>> {
    let query = sql!(
        "SELECT MAX(at) FROM activity WHERE problem_id = ? AND kind = ?",
        problem,
        ActivityKind::Accepted.as_str()
    );
    Ok(query.one::<(Option<i64>,)>(conn).await?.0)
}

pub async fn last_id(conn: &mut Conn) -> Result<i64> {
    sql!("SELECT COALESCE(MAX(id), 0) FROM activity").number(conn).await
}

/// The kinds of thing that have happened to each matching problem after an activity.
pub async fn kinds_after(conn: &mut Conn, filter: &Filter<'_>, after: i64) -> Result<Vec<(i64, ActivityKind)>> {
    let rows: Vec<(i64, String)> = sql!(
        "SELECT DISTINCT a.problem_id, a.kind FROM activity a JOIN problems p ON p.id = a.problem_id WHERE a.id > ?",
        after
    )
    .and(filter.condition())
    .all(conn)
    .await?;
    Ok(rows.into_iter().filter_map(|(problem, kind)| Some((problem, kind.parse().ok()?))).collect())
}

/// What people did after an activity, oldest first.
pub async fn by_people(conn: &mut Conn, after: i64) -> Result<Vec<Activity>> {
    sql!("SELECT * FROM activity WHERE actor IS NOT NULL AND id > ? ORDER BY id", after).all(conn).await
}
