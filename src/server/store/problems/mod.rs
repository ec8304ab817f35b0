pub mod acceptances;
mod search;
mod sums;

pub use self::search::{Filter, Order, Standing, count_by_status, list, open_in_workspaces, providers};
pub use self::sums::{Days, days, refresh_summary, set_days};
use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::triage::Status;
use crate::analysis::vocabulary::{Cause, Confidence, Harm, Pattern};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Problem {
    pub id: i64,
    pub listed: bool,
    pub title: String,
    pub provider: String,
    pub resource_type: String,
    pub attribute: Option<String>,
    #[sqlx(try_from = "String")]
    pub pattern: Pattern,
    #[sqlx(try_from = "String")]
    pub cause: Cause,
    #[sqlx(try_from = "String")]
    pub confidence: Confidence,
    harm: i64,
    pub findings: i64,
    pub active_findings: i64,
    pub workspaces: i64,
    pub plans: i64,
    pub first_at: i64,
    pub last_at: i64,
    #[sqlx(try_from = "String")]
    pub status: Status,
    pub reason: Option<String>,
    pub until: Option<i64>,
    pub assignee: Option<String>,
    pub resolved_last_at: Option<i64>,
    pub resolved_plans: Option<i64>,
    pub version: i64,
    /// Incremented whenever accepting the problem would cover something different.
    pub terms_version: i64,
}

impl Problem {
    pub fn harm(&self) -> Harm {
        Harm::ALL.iter().copied().find(|harm| *harm as i64 == self.harm).unwrap_or(Harm::Cosmetic)
    }
}

pub async fn row(conn: &mut Conn, id: i64) -> Result<Problem> {
    sql!("SELECT * FROM problems WHERE id = ?", id).one(conn).await
}

/// For a merged problem, returns the problem that it was merged into.
pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Problem>> {
    sql!(
        "SELECT * FROM problems WHERE listed AND id = (SELECT COALESCE(merged_into, id) FROM problems WHERE id = ?)",
        id
    )
    .first(conn)
    .await
}

pub async fn with_key(conn: &mut Conn, key: &str) -> Result<Option<i64>> {
    Ok(sql!("SELECT id FROM problems WHERE group_key = ?", key).numbers(conn).await?.pop())
}

pub async fn create(conn: &mut Conn, key: &str) -> Result<i64> {
    sql!("INSERT INTO problems (group_key) VALUES (?) RETURNING id", key).number(conn).await
}

pub async fn set_key(conn: &mut Conn, id: i64, key: &str) -> Result<()> {
    sql!("UPDATE problems SET group_key = ? WHERE id = ?", key, id).run(conn).await?;
    sql!("UPDATE findings SET group_key = ? WHERE problem_id = ?", key, id).run(conn).await.map(drop)
}

pub async fn is_in_other_workspaces(conn: &mut Conn, id: i64, workspace: i64) -> Result<bool> {
    let other =
        sql!("SELECT id FROM findings WHERE problem_id = ? AND listed AND workspace_id <> ? LIMIT 1", id, workspace);
    Ok(!other.numbers(conn).await?.is_empty())
}

/// Stores what people and the status rules decide.
pub async fn save_triage(conn: &mut Conn, problem: &mut Problem) -> Result<()> {
    problem.version += 1;
    sql!(
        "UPDATE problems SET status = ?, reason = ?, until = ?, assignee = ?, resolved_last_at = ?, resolved_plans = ?, version = ? WHERE id = ?",
        problem.status.as_str(), &problem.reason, problem.until, &problem.assignee, problem.resolved_last_at, problem.resolved_plans, problem.version, problem.id
    )
    .run(conn)
    .await
    .map(drop)
}

pub async fn raise_terms_version(conn: &mut Conn, id: i64) -> Result<()> {
    sql!("UPDATE problems SET terms_version = terms_version + 1 WHERE id = ?", id).run(conn).await.map(drop)
}

pub async fn merge(conn: &mut Conn, from: i64, into: i64) -> Result<()> {
    sql!(
        "UPDATE problems SET merged_into = ?, group_key = NULL, listed = FALSE WHERE id = ? OR merged_into = ?",
        into,
        from,
        from
    )
    .run(conn)
    .await?;
    sql!("UPDATE findings SET problem_id = ?, group_key = (SELECT group_key FROM problems WHERE id = ?) WHERE problem_id = ?", into, into, from).run(conn).await.map(drop)
}

pub async fn due(conn: &mut Conn, now: i64) -> Result<Vec<i64>> {
    sql!("SELECT id FROM problems WHERE listed AND status IN ('accepted', 'snoozed') AND until <= ?", now)
        .numbers(conn)
        .await
}
