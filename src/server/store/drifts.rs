use super::packed::pack;
use super::sql::{BATCH, Sql, sql};
use super::{Conn, Packed, Position, Result, Scope};
use crate::analysis::classify::{DAY, DriftEnd, DriftEvent};
use crate::analysis::observe;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Drift {
    pub id: i64,
    pub workspace_id: i64,
    pub workspace: String,
    pub began_at: i64,
    pub began_run: i64,
    pub ended_at: Option<i64>,
    pub ended_run: Option<i64>,
    ending: Option<String>,
    #[sqlx(rename = "body", try_from = "Vec<u8>")]
    pub what: Packed<observe::Drift>,
}

impl Drift {
    pub fn ending(&self) -> Option<DriftEnd> {
        self.ending.as_deref()?.parse().ok()
    }
}

/// Undoes what the events after a position recorded, before they are replayed.
pub async fn rewind(conn: &mut Conn, workspace: i64, to: Position) -> Result<()> {
    sql!(
        "DELETE FROM drifts WHERE workspace_id = ? AND began_at >= ? AND (began_at, began_sequence) > (?, ?)",
        workspace,
        to.at,
        to.at,
        to.sequence
    )
    .run(conn)
    .await?;
    sql!(
        "UPDATE drifts SET ended_at = NULL, ended_sequence = NULL, ended_run = NULL, ending = NULL
         WHERE workspace_id = ? AND ended_at >= ? AND (ended_at, ended_sequence) > (?, ?)",
        workspace,
        to.at,
        to.at,
        to.sequence
    )
    .run(conn)
    .await
    .map(drop)
}

pub async fn record(conn: &mut Conn, workspace: i64, at: Position, run: i64, events: &[DriftEvent]) -> Result<()> {
    for &ending in DriftEnd::ALL {
        let ended: Vec<_> = events
            .iter()
            .filter_map(|event| match event {
                DriftEvent::Ended(address, how) if *how == ending => Some(address.as_str()),
                _ => None,
            })
            .collect();
        for batch in ended.chunks(BATCH) {
            sql!(
                "UPDATE drifts SET ended_at = ?, ended_sequence = ?, ended_run = ?, ending = ? WHERE workspace_id = ? AND ended_at IS NULL AND address",
                at.at, at.sequence, run, ending.as_str(), workspace
            )
            .among(batch.iter().copied())
            .run(conn)
            .await?;
        }
    }
    let began = events.iter().filter_map(|event| match event {
        DriftEvent::Began(drift) => Some(sql!(
            "(?, ?, ?, ?, ?, ?, ?)",
            workspace,
            drift.address.as_str(),
            &drift.provider,
            at.at,
            at.sequence,
            run,
            pack(drift)
        )),
        DriftEvent::Ended(..) => None,
    });
    let head = "INSERT INTO drifts (workspace_id, address, provider, began_at, began_sequence, began_run, body)";
    Sql::insert::<()>(conn, head, began.collect(), "").await.map(drop)
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub workspace: Option<i64>,
    pub address: Option<&'a str>,
    pub provider: Option<&'a str>,
    pub open: Option<bool>,
    pub since: Option<i64>,
    /// The time and id of the last drift on the previous page.
    pub before: Option<(i64, i64)>,
}

fn matching(select: Sql, scope: &Scope, filter: &Filter<'_>) -> Sql {
    select
        .and(scope.ids("d.workspace_id"))
        .and(filter.workspace.map(|id| sql!("d.workspace_id = ?", id)))
        .and(filter.address.map(|address| sql!("d.address = ?", address)))
        .and(filter.provider.map(|provider| sql!("d.provider = ?", provider)))
        .and(filter.open.map(|open| sql!(if open { "d.ended_at IS NULL" } else { "d.ended_at IS NOT NULL" })))
        .and(filter.since.map(|since| sql!("d.began_at >= ?", since)))
        .and(filter.before.map(|(at, id)| sql!("(d.began_at, d.id) < (?, ?)", at, id)))
}

/// Newest first.
pub async fn list(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>, limit: i64) -> Result<Vec<Drift>> {
    let select =
        sql!("SELECT d.*, w.name AS workspace FROM drifts d JOIN workspaces w ON w.id = d.workspace_id WHERE TRUE");
    matching(select, scope, filter).then(sql!("ORDER BY d.began_at DESC, d.id DESC LIMIT ?", limit)).all(conn).await
}

pub async fn count(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<i64> {
    matching(sql!("SELECT COUNT(*) FROM drifts d WHERE TRUE"), scope, filter).number(conn).await
}

/// How many began on each day.
pub async fn by_day(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Vec<(i64, i64)>> {
    matching(sql!("SELECT d.began_at / ?, COUNT(*) FROM drifts d WHERE TRUE", DAY), scope, filter)
        .then(sql!("GROUP BY 1"))
        .all(conn)
        .await
}

/// The median of the seconds from a drift's first plan to the apply that repaired it.
pub async fn time_to_repair(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Option<i64>> {
    let repaired =
        |select| matching(sql!(select).then(sql!("FROM drifts d WHERE d.ending = 'repaired'")), scope, filter);
    let count = repaired("SELECT COUNT(*)").number(conn).await?;
    Ok(repaired("SELECT d.ended_at - d.began_at")
        .then(sql!("ORDER BY 1 LIMIT 1 OFFSET ?", count / 2))
        .numbers(conn)
        .await?
        .pop())
}

pub async fn providers(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Vec<String>> {
    let select = sql!("SELECT DISTINCT d.provider FROM drifts d WHERE TRUE");
    let rows: Vec<(String,)> =
        matching(select, scope, &Filter { provider: None, ..*filter }).then(sql!("ORDER BY 1")).all(conn).await?;
    Ok(rows.into_iter().map(|(provider,)| provider).collect())
}
