use super::packed::to_json;
use super::sql::sql;
use super::{Conn, Result};

/// A saved set of workspace prefixes.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Team {
    pub id: i64,
    pub name: String,
    prefixes: String,
}

impl Team {
    pub fn prefixes(&self) -> Vec<String> {
        serde_json::from_str(&self.prefixes).unwrap_or_default()
    }
}

pub async fn all(conn: &mut Conn) -> Result<Vec<Team>> {
    sql!("SELECT * FROM teams ORDER BY name").all(conn).await
}

pub async fn named(conn: &mut Conn, name: &str) -> Result<Option<Team>> {
    sql!("SELECT * FROM teams WHERE name = ?", name).first(conn).await
}

/// Makes a team, or gives the one of that name these prefixes.
pub async fn save(conn: &mut Conn, name: &str, prefixes: &[String]) -> Result<Team> {
    sql!("INSERT INTO teams (name, prefixes) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET prefixes = excluded.prefixes RETURNING *", name, to_json(&prefixes)).one(conn).await
}

/// Returns whether there was one.
pub async fn delete(conn: &mut Conn, id: i64) -> Result<bool> {
    Ok(sql!("DELETE FROM teams WHERE id = ?", id).run(conn).await? > 0)
}
