//! The queue of outgoing notices, with their delivery state.

use serde::{Deserialize, Serialize};

use super::packed::pack;
use super::sql::{Sql, sql};
use super::{Conn, Packed, Result};
use crate::analysis::classify::DAY;
use crate::analysis::vocabulary::{Action, Cause, Confidence, Pattern, string_enum};

string_enum! {
    /// What a notice is about. Listed from the most urgent to the least.
    NoticeTopic { Hazard, Regressed, New, Spreading }
}

string_enum! {
    /// How far a notice has come. A failed one has been given up on.
    NoticeState { Queued, Sent, Failed }
}

/// The content of a notice. It holds no attribute values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct News {
    pub topic: NoticeTopic,
    pub at: i64,
    pub workspace: String,
    pub about: About,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum About {
    Problem { id: i64, title: String, pattern: Pattern, cause: Cause, confidence: Confidence, workspaces: i64 },
    Hazards { first: Vec<Hazard>, count: usize },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hazard {
    pub address: String,
    pub action: Action,
    pub note: Option<String>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Notice {
    pub id: i64,
    pub channel_id: i64,
    pub run_id: i64,
    #[sqlx(rename = "body", try_from = "Vec<u8>")]
    pub news: Packed<News>,
    #[sqlx(try_from = "String")]
    pub state: NoticeState,
    pub queued_at: i64,
    pub due_at: i64,
    pub attempts: i64,
    pub error: Option<String>,
}

/// Does nothing if the channel has had a notice with this `subject` within a day.
pub async fn queue(conn: &mut Conn, channel: i64, run: i64, subject: &str, news: &News, now: i64) -> Result<()> {
    let duplicate = sql!("SELECT 1 FROM notices WHERE channel_id = ? AND subject = ?", channel, subject)
        .and(sql!("queued_at > ?", now - DAY));
    sql!("INSERT INTO notices (channel_id, run_id, subject, body, queued_at, due_at)")
        .then(sql!("SELECT id, ?, ?, ?, ?, ? FROM channels WHERE id = ?", run, subject, pack(news), now, now, channel))
        .and(sql!("NOT EXISTS (").then(duplicate).then(sql!(")")))
        .run(conn)
        .await
        .map(drop)
}

/// Oldest first.
pub async fn due(conn: &mut Conn, channel: i64, now: i64, limit: i64) -> Result<Vec<Notice>> {
    sql!("SELECT * FROM notices WHERE state = 'queued' AND due_at <= ?", now)
        .then(sql!("AND channel_id = ? ORDER BY id LIMIT ?", channel, limit))
        .all(conn)
        .await
}

/// Stores how an attempt went.
pub async fn save(conn: &mut Conn, notice: &Notice) -> Result<()> {
    let Notice { id, state, due_at, attempts, error, .. } = notice;
    sql!("UPDATE notices SET state = ?, due_at = ?,", state.as_str(), due_at)
        .then(sql!("attempts = ?, error = ? WHERE id = ?", attempts, error, id))
        .run(conn)
        .await
        .map(drop)
}

pub async fn give_up_on_channel(conn: &mut Conn, channel: i64, why: &str) -> Result<()> {
    sql!("UPDATE notices SET state = 'failed', error = ? WHERE state = 'queued' AND channel_id = ?", why, channel)
        .run(conn)
        .await
        .map(drop)
}

/// Makes all of a channel's unsent notices due now, and returns their number.
pub async fn retry(conn: &mut Conn, channel: i64, now: i64) -> Result<u64> {
    sql!("UPDATE notices SET attempts = CASE state WHEN 'failed' THEN 0 ELSE attempts END, state = 'queued',")
        .then(sql!("due_at = ? WHERE channel_id = ? AND state <> 'sent'", now, channel))
        .run(conn)
        .await
}

#[derive(Clone, Copy, Default)]
pub struct Filter {
    pub channel: Option<i64>,
    pub state: Option<NoticeState>,
    /// Only those whose last attempt failed.
    pub last_attempt_failed: bool,
    pub before: Option<i64>,
}

fn matching(select: Sql, filter: Filter) -> Sql {
    select
        .then(sql!("FROM notices WHERE TRUE"))
        .and(filter.channel.map(|id| sql!("channel_id = ?", id)))
        .and(filter.state.map(|state| sql!("state = ?", state.as_str())))
        .and(filter.last_attempt_failed.then(|| sql!("error IS NOT NULL")))
        .and(filter.before.map(|id| sql!("id < ?", id)))
}

/// Newest first.
pub async fn list(conn: &mut Conn, filter: Filter, limit: i64) -> Result<Vec<Notice>> {
    matching(sql!("SELECT *"), filter).then(sql!("ORDER BY id DESC LIMIT ?", limit)).all(conn).await
}

#[derive(Clone, Copy, Debug, Default, sqlx::FromRow)]
pub struct Backlog {
    pub queued: i64,
    pub failed: i64,
}

/// The backlog of one channel, or of all.
pub async fn backlog(conn: &mut Conn, channel: Option<i64>) -> Result<Backlog> {
    let counts = sql!(
        "SELECT COUNT(*) FILTER (WHERE state = 'queued') AS queued, COUNT(*) FILTER (WHERE state = 'failed') AS failed"
    );
    matching(counts, Filter { channel, ..Filter::default() }).and(sql!("state IN ('queued', 'failed')")).one(conn).await
}

pub async fn delete_before(conn: &mut Conn, at: i64) -> Result<()> {
    sql!("DELETE FROM notices WHERE state <> 'queued' AND queued_at < ?", at).run(conn).await.map(drop)
}
