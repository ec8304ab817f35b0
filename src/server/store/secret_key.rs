//! Lets a database recognise its secret key without storing it.

use super::sql::sql;
use super::{Conn, Result, settings};
use crate::analysis::redact::Key;

const CHECK: &str = "secret_key_check";
const ADOPTED_AFTER_RUN: &str = "secret_key_adopted_after_run";

fn check(key: &Key) -> String {
    key.digest("check", &[]).to_string()
}

pub async fn is_set(conn: &mut Conn) -> Result<bool> {
    Ok(settings::get(conn, CHECK).await?.is_some())
}

/// `None` if the database has no key yet.
pub async fn is_known(conn: &mut Conn, key: &Key) -> Result<Option<bool>> {
    Ok(settings::get(conn, CHECK).await?.map(|known| known == check(key)))
}

pub async fn adopt(conn: &mut Conn, key: &Key) -> Result<()> {
    let last_run = sql!("SELECT COALESCE(MAX(id), 0) FROM runs").number(conn).await?;
    settings::set(conn, ADOPTED_AFTER_RUN, &last_run.to_string()).await?;
    settings::set(conn, CHECK, &check(key)).await
}

/// Whether the run predates the current key, so that its secret digests can no longer be matched.
pub async fn is_from_earlier_key(conn: &mut Conn, run: i64) -> Result<bool> {
    Ok(settings::get(conn, ADOPTED_AFTER_RUN)
        .await?
        .and_then(|id| id.parse().ok())
        .is_some_and(|last: i64| run <= last))
}
