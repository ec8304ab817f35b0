use super::packed::to_json;
use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::triage::AgendaItem;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Review {
    pub id: i64,
    pub team: Option<String>,
    pub started_by: String,
    pub since: Option<i64>,
    pub started_at: i64,
    pub after_activity: i64,
    pub finished_at: Option<i64>,
    agenda: String,
}

impl Review {
    pub fn agenda(&self) -> Vec<AgendaItem> {
        serde_json::from_str(&self.agenda).unwrap_or_default()
    }
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Review>> {
    sql!("SELECT * FROM reviews WHERE id = ?", id).first(conn).await
}

/// A team's reviews, or the whole fleet's, newest first.
pub async fn list(conn: &mut Conn, team: Option<&str>, before: i64, limit: i64) -> Result<Vec<Review>> {
    sql!(
        "SELECT * FROM reviews WHERE COALESCE(team, '') = ? AND id < ? ORDER BY id DESC LIMIT ?",
        team.unwrap_or_default(),
        before,
        limit
    )
    .all(conn)
    .await
}

pub async fn start(
    conn: &mut Conn,
    team: Option<&str>,
    by: &str,
    since: Option<i64>,
    now: i64,
    agenda: &[AgendaItem],
) -> Result<Review> {
    let after = super::activity::last_id(conn).await?;
    sql!("INSERT INTO reviews (team, started_by, since, started_at, after_activity, agenda) VALUES (?, ?, ?, ?, ?, ?) RETURNING *", team, by, since, now, after, to_json(&agenda)).one(conn).await
}

pub async fn finish(conn: &mut Conn, id: i64, now: i64, minutes: &[AgendaItem]) -> Result<Review> {
    sql!("UPDATE reviews SET finished_at = ?, agenda = ? WHERE id = ? RETURNING *", now, to_json(&minutes), id)
        .one(conn)
        .await
}
