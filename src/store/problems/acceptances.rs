//! The workspaces for which a team has accepted a problem.

use crate::store::sql::sql;
use crate::store::{Conn, Result};

pub async fn add(conn: &mut Conn, problem: i64, workspaces: Option<&[i64]>, until: Option<i64>) -> Result<()> {
    sql!("INSERT INTO acceptances SELECT problem_id, workspace_id, ?, COUNT(*) FILTER (WHERE replaces) > 0 FROM findings WHERE listed AND problem_id = ?", until, problem)
        .and(workspaces.map(|ids| sql!("workspace_id").among(ids)))
        .then(sql!(
            "GROUP BY problem_id, workspace_id
             ON CONFLICT (problem_id, workspace_id) DO UPDATE SET until = excluded.until, replaces = excluded.replaces"
        ))
        .run(conn)
        .await
        .map(drop)
}

pub async fn clear(conn: &mut Conn, problem: i64) -> Result<()> {
    sql!("DELETE FROM acceptances WHERE problem_id = ?", problem).run(conn).await.map(drop)
}

pub async fn copy(conn: &mut Conn, from: i64, to: i64, workspace: i64) -> Result<()> {
    sql!(
        "INSERT INTO acceptances SELECT ?, workspace_id, until, replaces FROM acceptances WHERE problem_id = ? AND workspace_id = ? ON CONFLICT DO NOTHING",
        to, from, workspace
    )
    .run(conn)
    .await
    .map(drop)
}

/// The problems that are accepted in a workspace, and whether that covers a replacement.
pub async fn in_workspace(conn: &mut Conn, workspace: i64, now: i64) -> Result<Vec<(i64, bool)>> {
    sql!(
        "SELECT problem_id, replaces FROM acceptances WHERE workspace_id = ? AND (until IS NULL OR until > ?)",
        workspace,
        now
    )
    .all(conn)
    .await
}

/// Each workspace that a problem reaches: its id and name, and whether it is accepted there.
pub async fn workspaces(conn: &mut Conn, problem: i64, now: i64) -> Result<Vec<(i64, String, bool)>> {
    sql!(
        "SELECT w.id, w.name, EXISTS (SELECT 1 FROM acceptances a WHERE a.problem_id = ? AND a.workspace_id = w.id AND (a.until IS NULL OR a.until > ?))
         FROM workspaces w WHERE w.id IN (SELECT workspace_id FROM findings WHERE problem_id = ? AND listed) ORDER BY w.name",
        problem, now, problem
    )
    .all(conn)
    .await
}

/// Whether every active finding is accepted as it now is.
pub async fn cover(conn: &mut Conn, problem: i64, now: i64) -> Result<bool> {
    let uncovered = sql!(
        "SELECT f.id FROM findings f WHERE f.problem_id = ? AND f.listed AND f.active AND NOT EXISTS (
             SELECT 1 FROM acceptances a WHERE a.problem_id = f.problem_id AND a.workspace_id = f.workspace_id
                 AND (a.replaces OR NOT f.replaces) AND (a.until IS NULL OR a.until > ?)) LIMIT 1",
        problem,
        now
    );
    Ok(uncovered.numbers(conn).await?.is_empty())
}
