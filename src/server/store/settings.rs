use std::collections::BTreeMap;

use super::sql::sql;
use super::{Conn, Result};

/// The origin of the server that started last.
pub const SERVED_AT: &str = "served_at";
const AUDIT_LINKS: &str = "audit_links";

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

/// The template of the link to an audit log, by provider.
pub async fn audit_links(conn: &mut Conn) -> Result<BTreeMap<String, String>> {
    Ok(get(conn, AUDIT_LINKS).await?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
}

pub async fn set_audit_links(conn: &mut Conn, links: &BTreeMap<String, String>) -> Result<()> {
    set(conn, AUDIT_LINKS, &super::packed::to_json(links)).await
}
