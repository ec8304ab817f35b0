//! The pull requests that plans were posted for. `pull_requests` has those that `fix` opened.

use std::collections::HashMap;

use super::packed::{pack, unpack};
use super::runs::{self, Run};
use super::sql::{BATCH, contains, sql};
use super::{Conn, Result, Scope};
use crate::analysis::distinct::Reduced;
use crate::wire::repository;

/// The most workspaces of one pull request that are read.
const MAX_WORKSPACES: i64 = 10_000;

#[derive(sqlx::FromRow)]
pub struct Proposal {
    pub repository: Option<String>,
    pub number: i64,
    pub branch: Option<String>,
    pub last_at: i64,
}

pub enum Wanted<'a> {
    /// Planned since then, and not known to be merged or applied.
    OpenSince(i64),
    /// This is its number, or a part of its branch.
    Matching(&'a str),
}

/// The latest planned first.
pub async fn list(
    conn: &mut Conn,
    scope: &Scope,
    wanted: Wanted<'_>,
    offset: i64,
    limit: i64,
) -> Result<Vec<Proposal>> {
    let (rows, groups) = match wanted {
        Wanted::OpenSince(at) => (
            sql!("r.at >= ?", at),
            "HAVING COUNT(*) FILTER (WHERE r.is_merged) = 0
                 AND COUNT(DISTINCT r.workspace_id) > COUNT(DISTINCT r.workspace_id) FILTER (WHERE r.apply_status = 'ok')",
        ),
        Wanted::Matching(text) => {
            let number = text.trim_start_matches(['#', '!']).parse::<i64>().ok();
            (sql!("r.pull_request = ? OR", number).then(contains("r.branch", text)), "")
        }
    };
    sql!("SELECT w.repository, r.pull_request AS number, MAX(r.branch) AS branch, MAX(r.at) AS last_at")
        .then(sql!("FROM runs r JOIN workspaces w ON w.id = r.workspace_id WHERE r.pull_request IS NOT NULL"))
        .and(scope.names())
        .and(rows)
        .then(sql!("GROUP BY 1, 2"))
        .then(sql!(groups))
        .then(sql!("ORDER BY 4 DESC, 2 DESC LIMIT ? OFFSET ?", limit, offset))
        .all(conn)
        .await
}

/// The latest run of each workspace that a pull request has planned, by the workspace's name.
pub async fn latest_runs(conn: &mut Conn, scope: &Scope, repository: Option<&str>, number: i64) -> Result<Vec<Run>> {
    let is_latest = "NOT EXISTS (SELECT 1 FROM runs later WHERE later.pull_request = r.pull_request
        AND later.workspace_id = r.workspace_id AND (later.at, later.sequence) > (r.at, r.sequence))";
    let query = runs::select().and(sql!("r.pull_request = ?", number)).and(scope.names()).and(sql!(is_latest));
    let mut all: Vec<Run> = query.then(sql!("ORDER BY w.name LIMIT ?", MAX_WORKSPACES)).all(conn).await?;
    all.retain(|run| match (run.repository.as_deref(), repository) {
        (Some(bound), Some(wanted)) => repository::is_same(bound, wanted),
        (bound, wanted) => bound == wanted,
    });
    Ok(all)
}

/// Those of these runs after which the tracked branch was planned at another commit than their base's, or applied.
pub async fn behind(conn: &mut Conn, runs: &[Run]) -> Result<Vec<i64>> {
    let mut all = Vec::new();
    for batch in runs.chunks(BATCH) {
        let query = sql!(
            "SELECT r.id FROM runs r LEFT JOIN runs base ON base.id = r.base_run WHERE NOT r.in_history AND EXISTS (
                 SELECT 1 FROM runs later WHERE later.workspace_id = r.workspace_id AND later.in_history AND later.at >= r.at
                     AND (later.at, later.sequence) > (r.at, r.sequence)
                     AND (later.apply_status IS NOT NULL OR COALESCE(later.commit_id, '') <> COALESCE(base.commit_id, ''))
             ) AND r.id"
        );
        all.extend(query.among(batch.iter().map(|run| run.id)).numbers(conn).await?);
    }
    Ok(all)
}

pub async fn set_merged(conn: &mut Conn, workspace: i64, number: i64) -> Result<()> {
    sql!("UPDATE runs SET is_merged = TRUE WHERE workspace_id = ? AND pull_request = ?", workspace, number)
        .run(conn)
        .await
        .map(drop)
}

/// By run, for those that are stored.
pub async fn changes(conn: &mut Conn, runs: &[Run]) -> Result<HashMap<i64, Reduced>> {
    let mut all = HashMap::new();
    for batch in runs.chunks(BATCH) {
        let query =
            sql!("SELECT run_id, body FROM distinct_changes WHERE run_id").among(batch.iter().map(|run| run.id));
        // What another version stored is worked out again.
        all.extend(
            query
                .all::<(i64, Vec<u8>)>(conn)
                .await?
                .into_iter()
                .filter_map(|(id, body)| Some((id, unpack(&body).ok()?))),
        );
    }
    Ok(all)
}

pub async fn save_changes(conn: &mut Conn, run: i64, changes: &Reduced) -> Result<()> {
    sql!("INSERT INTO distinct_changes VALUES (?, ?)", run, pack(changes)).run(conn).await.map(drop)
}

pub(super) async fn forget_changes(conn: &mut Conn, run: &Run) -> Result<()> {
    match run.pull_request {
        Some(_) => sql!("DELETE FROM distinct_changes WHERE run_id = ?", run.id).run(conn).await.map(drop),
        None => Ok(()),
    }
}
