//! Notification channels.

use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::vocabulary::{Confidence, string_enum};

string_enum! {
    /// The form in which a channel takes its notices.
    ChannelKind { Slack, Webhook }
}

#[derive(Clone, sqlx::FromRow)]
pub struct Channel {
    pub id: i64,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub kind: ChannelKind,
    /// `None` for the whole fleet. If the team is deleted, the channel gets no notices.
    pub team: Option<String>,
    /// The minimum confidence of the problems that the channel is notified of.
    #[sqlx(try_from = "String")]
    pub confidence: Confidence,
    pub enabled: bool,
    /// Its URL and its signing secret, encrypted.
    pub sealed: Vec<u8>,
    /// The origin at which it was set up, for links where there is no public URL.
    pub site: String,
}

pub async fn all(conn: &mut Conn) -> Result<Vec<Channel>> {
    sql!("SELECT * FROM channels ORDER BY name").all(conn).await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Channel>> {
    sql!("SELECT * FROM channels WHERE id = ?", id).first(conn).await
}

/// Returns its id.
pub async fn insert(conn: &mut Conn, channel: &Channel) -> Result<i64> {
    let Channel { name, kind, team, confidence, enabled, sealed, site, .. } = channel;
    sql!("INSERT INTO channels (name, kind, team, confidence, enabled, sealed, site)")
        .then(sql!("VALUES (?, ?, ?, ?,", name, kind.as_str(), team, confidence.as_str()))
        .then(sql!("?, ?, ?) RETURNING id", *enabled, sealed.as_slice(), site))
        .number(conn)
        .await
}

pub async fn save(conn: &mut Conn, channel: &Channel) -> Result<()> {
    let Channel { id, name, team, confidence, enabled, sealed, site, .. } = channel;
    sql!("UPDATE channels SET name = ?, team = ?, confidence = ?,", name, team, confidence.as_str())
        .then(sql!("enabled = ?, sealed = ?, site = ? WHERE id = ?", *enabled, sealed.as_slice(), site, id))
        .run(conn)
        .await
        .map(drop)
}

pub async fn turn_off(conn: &mut Conn, id: i64) -> Result<()> {
    sql!("UPDATE channels SET enabled = FALSE WHERE id = ?", id).run(conn).await.map(drop)
}

/// Returns whether there was one.
pub async fn delete(conn: &mut Conn, id: i64) -> Result<bool> {
    Ok(sql!("DELETE FROM channels WHERE id = ?", id).run(conn).await? > 0)
}

/// The channels that have a due notice and are not leased.
pub async fn due(conn: &mut Conn, now: i64) -> Result<Vec<i64>> {
    sql!("SELECT id FROM channels WHERE enabled AND held_until <= ?", now)
        .and(sql!("id IN (SELECT channel_id FROM notices WHERE state = 'queued' AND due_at <= ?)", now))
        .numbers(conn)
        .await
}

/// Leases a channel for sending. If several servers try at once, only one succeeds.
pub async fn lease(conn: &mut Conn, id: i64, now: i64, until: i64) -> Result<Option<Channel>> {
    sql!("UPDATE channels SET held_until = ? WHERE id = ? AND enabled AND held_until <= ? RETURNING *", until, id, now)
        .first(conn)
        .await
}

/// Ends the lease that ran until `leased_until`. Nobody sends to the channel before `until`.
pub async fn release(conn: &mut Conn, id: i64, leased_until: i64, until: i64) -> Result<()> {
    sql!("UPDATE channels SET held_until = ? WHERE id = ? AND held_until = ?", until, id, leased_until)
        .run(conn)
        .await
        .map(drop)
}
