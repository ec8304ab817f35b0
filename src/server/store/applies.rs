use super::packed::pack;
use super::sql::sql;
use super::{Conn, Packed, Position, Result};
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::redact::Redacted;
use crate::analysis::vocabulary::ApplyStatus;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Apply {
    pub id: i64,
    pub run_id: i64,
    #[sqlx(flatten)]
    pub position: Position,
    #[sqlx(try_from = "String")]
    pub status: ApplyStatus,
    #[sqlx(try_from = "Vec<u8>")]
    pub log: Packed<ApplyLog>,
}

pub async fn insert(
    conn: &mut Conn,
    workspace: i64,
    run: i64,
    at: Position,
    status: ApplyStatus,
    log: &Redacted<ApplyLog>,
) -> Result<()> {
    sql!(
        "INSERT INTO applies (workspace_id, run_id, at, sequence, status, log) VALUES (?, ?, ?, ?, ?, ?)",
        workspace,
        run,
        at.at,
        at.sequence,
        status.as_str(),
        pack(&**log)
    )
    .run(conn)
    .await
    .map(drop)
}

/// Oldest first.
pub async fn of_run(conn: &mut Conn, run: i64) -> Result<Vec<Apply>> {
    sql!("SELECT * FROM applies WHERE run_id = ? ORDER BY at, sequence, id", run).all(conn).await
}

/// Oldest first.
pub async fn between(conn: &mut Conn, workspace: i64, after: Position, before: Position) -> Result<Vec<Apply>> {
    sql!(
        "SELECT * FROM applies WHERE workspace_id = ? AND (at, sequence) > (?, ?) AND (at, sequence) < (?, ?) ORDER BY at, sequence, id",
        workspace, after.at, after.sequence, before.at, before.sequence
    )
    .all(conn)
    .await
}

pub async fn set_log(conn: &mut Conn, id: i64, log: &Redacted<ApplyLog>) -> Result<()> {
    sql!("UPDATE applies SET log = ? WHERE id = ?", pack(&**log), id).run(conn).await.map(drop)
}

pub async fn delete(conn: &mut Conn, id: i64) -> Result<()> {
    sql!("DELETE FROM applies WHERE id = ?", id).run(conn).await.map(drop)
}
