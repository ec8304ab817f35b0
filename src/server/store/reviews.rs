use super::packed::to_json;
use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::triage::Agenda;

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
    alerts: String,
}

impl Review {
    pub fn agenda(&self) -> Agenda {
        Agenda {
            alerts: serde_json::from_str(&self.alerts).unwrap_or_default(),
            items: serde_json::from_str(&self.agenda).unwrap_or_default(),
        }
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
    agenda: &Agenda,
) -> Result<Review> {
    let after = super::activity::last_id(conn).await?;
    sql!("INSERT INTO reviews (team, started_by, since, started_at, after_activity, agenda, alerts)")
        .then(sql!("VALUES (?, ?, ?, ?, ?,", team, by, since, now, after))
        .then(sql!("?, ?) RETURNING *", to_json(&agenda.items), to_json(&agenda.alerts)))
        .one(conn)
        .await
}

pub async fn finish(conn: &mut Conn, id: i64, now: i64, minutes: &Agenda) -> Result<Review> {
    sql!("UPDATE reviews SET finished_at = ?, agenda = ?,", now, to_json(&minutes.items))
        .then(sql!("alerts = ? WHERE id = ? RETURNING *", to_json(&minutes.alerts), id))
        .one(conn)
        .await
}
