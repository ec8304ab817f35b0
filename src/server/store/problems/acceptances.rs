//! What a team has accepted of a problem, in each workspace.

use std::collections::HashMap;

use crate::analysis::classify;
use crate::analysis::finding::Acceptance;
use crate::analysis::vocabulary::Action;
use crate::server::store::packed::{pack, unpack};
use crate::server::store::sql::{BATCH, Sql, sql};
use crate::server::store::{Conn, Result, findings};

/// The acceptance of one problem in one workspace.
#[derive(Clone)]
pub struct Accepted {
    pub until: Option<i64>,
    /// The problem was already replacing a resource when it was accepted.
    pub replaces: bool,
    /// `None` if the acceptance dates from before the workspace's findings had value pairs.
    pub terms: Option<Acceptance>,
}

/// Accepts a problem's findings in these workspaces, in their current state.
pub async fn add(conn: &mut Conn, problem: i64, workspaces: &[i64], until: Option<i64>) -> Result<()> {
    for batch in workspaces.chunks(BATCH) {
        let outdated = sql!("SELECT id FROM workspaces WHERE classifier <> ? AND id", classify::VERSION).among(batch);
        let (outdated, found) = (outdated.numbers(conn).await?, findings::of_problem_in(conn, problem, batch).await?);
        let row = |here: &[findings::Stored]| {
            let (workspace, found) = (here[0].workspace_id, || here.iter().map(|one| &one.finding.0));
            let terms = (!outdated.contains(&workspace)).then(|| Acceptance::of(found()));
            let replaces = found().any(|one| one.action != Action::Update);
            values(problem, workspace, &Accepted { until, replaces, terms })
        };
        upsert(conn, found.chunk_by(|a, b| a.workspace_id == b.workspace_id).map(row).collect()).await?;
        let reset =
            sql!("UPDATE findings SET exceeds_acceptance = FALSE WHERE problem_id = ? AND workspace_id", problem);
        reset.among(batch).run(conn).await?;
    }
    Ok(())
}

pub async fn save(conn: &mut Conn, problem: i64, workspace: i64, accepted: &Accepted) -> Result<()> {
    upsert(conn, vec![values(problem, workspace, accepted)]).await
}

fn values(problem: i64, workspace: i64, Accepted { until, replaces, terms }: &Accepted) -> Sql {
    sql!("(?, ?, ?, ?, ?)", problem, workspace, *until, *replaces, terms.as_ref().map(pack))
}

async fn upsert(conn: &mut Conn, rows: Vec<Sql>) -> Result<()> {
    let head = "INSERT INTO acceptances (problem_id, workspace_id, until, replaces, terms)";
    let tail = "ON CONFLICT (problem_id, workspace_id) DO UPDATE
        SET until = excluded.until, replaces = excluded.replaces, terms = excluded.terms";
    Sql::insert::<()>(conn, head, rows, tail).await.map(drop)
}

pub async fn set_until(conn: &mut Conn, problem: i64, workspace: i64, until: Option<i64>) -> Result<()> {
    let update = "UPDATE acceptances SET until = ? WHERE problem_id = ? AND workspace_id = ?";
    sql!(update, until, problem, workspace).run(conn).await.map(drop)
}

pub async fn clear(conn: &mut Conn, problem: i64, workspace: i64) -> Result<()> {
    sql!("DELETE FROM acceptances WHERE problem_id = ? AND workspace_id = ?", problem, workspace)
        .run(conn)
        .await
        .map(drop)
}

/// Copies a workspace's acceptance from one problem to another, which also keeps its own.
pub async fn copy(conn: &mut Conn, from: i64, to: i64, workspace: i64, now: i64) -> Result<()> {
    let mut both = load(conn, standing(workspace, now).and(sql!("problem_id").among([from, to]))).await?;
    let Some(mut copied) = both.remove(&from) else { return Ok(()) };
    if let Some(own) = both.remove(&to) {
        copied.until = copied.until.into_iter().chain(own.until).min();
        copied.terms.iter_mut().zip(own.terms).for_each(|(terms, own)| terms.merge(own));
    }
    save(conn, to, workspace, &copied).await
}

/// By problem.
pub async fn in_workspace(conn: &mut Conn, workspace: i64, now: i64) -> Result<HashMap<i64, Accepted>> {
    load(conn, standing(workspace, now)).await
}

fn standing(workspace: i64, now: i64) -> Sql {
    sql!("workspace_id = ? AND (until IS NULL OR until > ?)", workspace, now)
}

async fn load(conn: &mut Conn, condition: Sql) -> Result<HashMap<i64, Accepted>> {
    type Row = (i64, Option<i64>, bool, Option<Vec<u8>>);
    let rows = sql!("SELECT problem_id, until, replaces, terms FROM acceptances WHERE").then(condition);
    let accepted = |(problem, until, replaces, terms): Row| {
        Ok((problem, Accepted { until, replaces, terms: terms.as_deref().map(unpack).transpose()? }))
    };
    rows.all(conn).await?.into_iter().map(accepted).collect()
}

/// Whether the acceptance covers every active finding in its current state.
pub async fn covers(conn: &mut Conn, problem: i64, workspace: i64, now: i64) -> Result<bool> {
    let exceeding = "NOT EXISTS (SELECT 1 FROM findings WHERE problem_id = ? AND workspace_id = ? AND listed AND active AND exceeds_acceptance)";
    let query = sql!("SELECT COUNT(*) FROM acceptances WHERE problem_id = ?", problem).and(standing(workspace, now));
    Ok(query.and(sql!(exceeding, problem, workspace)).number(conn).await? > 0)
}
