use super::sql::sql;
use super::{Conn, Result};
use crate::analysis::vocabulary::Role;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Token {
    pub id: i64,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub prefix: Option<String>,
    pub created_at: i64,
    pub created_by: String,
    pub last_used_at: Option<i64>,
}

pub async fn all(conn: &mut Conn) -> Result<Vec<Token>> {
    sql!("SELECT * FROM tokens ORDER BY id").all(conn).await
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Token>> {
    sql!("SELECT * FROM tokens WHERE id = ?", id).first(conn).await
}

pub async fn with_digest(conn: &mut Conn, digest: &str) -> Result<Option<Token>> {
    sql!("SELECT * FROM tokens WHERE digest = ?", digest).first(conn).await
}

pub async fn create(
    conn: &mut Conn,
    digest: &str,
    name: &str,
    role: Role,
    prefix: Option<&str>,
    by: &str,
    now: i64,
) -> Result<Token> {
    sql!(
        "INSERT INTO tokens (digest, name, role, prefix, created_at, created_by) VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
        digest,
        name,
        role.as_str(),
        prefix,
        now,
        by
    )
    .one(conn)
    .await
}

pub async fn mark_used(conn: &mut Conn, id: i64, now: i64) -> Result<()> {
    sql!("UPDATE tokens SET last_used_at = ? WHERE id = ?", now, id).run(conn).await.map(drop)
}

/// Returns whether there was one.
pub async fn revoke(conn: &mut Conn, id: i64) -> Result<bool> {
    Ok(sql!("DELETE FROM tokens WHERE id = ?", id).run(conn).await? > 0)
}
