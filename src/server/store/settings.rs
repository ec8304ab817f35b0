use super::sql::sql;
use super::{Conn, Result};

/// The origin of the server that started last.
pub const SERVED_AT: &str = "served_at";

pub async fn get(conn: &mut Conn, name: &str) -> Result<Option<String>> {
    Ok(sql!("SELECT value FROM settings WHERE name = ?", name).first(conn).await?.map(|(value,)| value))
}

pub async fn set(conn: &mut Conn, name: &str, value: &str) -> Result<()> {
    sql!("INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)
        .run(conn)
        .await
        .map(drop)
}

/// Returns whether this call was the one that set it.
pub async fn set_once(conn: &mut Conn, name: &str, value: &str) -> Result<bool> {
    Ok(sql!("INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING", name, value).run(conn).await? > 0)
}
