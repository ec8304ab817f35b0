//! Snapshots of the classifier's state for a workspace, so that a new run need not replay the old ones.

use super::packed::pack;
use super::sql::sql;
use super::{Conn, Packed, Position, Result};
use crate::analysis::classify::History;

/// Besides the latest checkpoint, one is kept per this many events, to replay late arrivals from.
const EVERY: i64 = 32;
pub const KEPT: i64 = 3;

#[derive(sqlx::FromRow)]
pub struct Checkpoint {
    #[sqlx(flatten)]
    pub position: Position,
    pub events: i64,
    #[sqlx(rename = "body", try_from = "Vec<u8>")]
    pub history: Packed<History>,
}

impl Checkpoint {
    pub fn start() -> Self {
        Self { position: Position::START, events: 0, history: Packed(History::default()) }
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.events % EVERY == 0
    }

    pub fn pack(&self) -> PackedCheckpoint {
        PackedCheckpoint { position: self.position, events: self.events, body: pack(&self.history.0) }
    }
}

pub struct PackedCheckpoint {
    position: Position,
    events: i64,
    body: Vec<u8>,
}

/// The bytes of a workspace's largest checkpoint, packed.
pub async fn size(conn: &mut Conn, workspace: i64) -> Result<i64> {
    let query = "SELECT CAST(COALESCE(MAX(length(body)), 0) AS BIGINT) FROM checkpoints WHERE workspace_id = ?";
    sql!(query, workspace).number(conn).await
}

pub async fn before(conn: &mut Conn, workspace: i64, position: Position) -> Result<Checkpoint> {
    let latest = sql!(
        "SELECT * FROM checkpoints WHERE workspace_id = ? AND (at, sequence) < (?, ?) ORDER BY at DESC, sequence DESC LIMIT 1",
        workspace,
        position.at,
        position.sequence
    );
    let mut checkpoint = latest.first(conn).await?.unwrap_or_else(Checkpoint::start);
    checkpoint.history.0.share_memory();
    Ok(checkpoint)
}

pub async fn delete_after(conn: &mut Conn, workspace: i64, position: Position) -> Result<()> {
    sql!(
        "DELETE FROM checkpoints WHERE workspace_id = ? AND (at, sequence) > (?, ?)",
        workspace,
        position.at,
        position.sequence
    )
    .run(conn)
    .await
    .map(drop)
}

pub async fn save(conn: &mut Conn, workspace: i64, checkpoint: PackedCheckpoint) -> Result<()> {
    let PackedCheckpoint { position, events, body } = checkpoint;
    sql!(
        "DELETE FROM checkpoints WHERE workspace_id = ? AND (events % ? <> 0 OR events <= ?)",
        workspace,
        EVERY,
        events - EVERY * KEPT
    )
    .run(conn)
    .await?;
    sql!(
        "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?)
         ON CONFLICT (workspace_id, at, sequence) DO UPDATE SET events = excluded.events, body = excluded.body",
        workspace,
        position.at,
        position.sequence,
        events,
        body
    )
    .run(conn)
    .await
    .map(drop)
}
