//! Counts over the whole fleet, for monitoring.

use super::sql::sql;
use super::{Conn, Result};

pub async fn plans_by_verdict(conn: &mut Conn) -> Result<Vec<(String, i64)>> {
    sql!("SELECT verdict, CAST(SUM(plans) AS BIGINT) FROM plan_days GROUP BY verdict").all(conn).await
}

pub async fn workspaces_by_verdict(conn: &mut Conn) -> Result<Vec<(String, i64)>> {
    sql!("SELECT last_verdict, COUNT(*) FROM workspaces WHERE NOT archived AND last_verdict IS NOT NULL GROUP BY 1")
        .all(conn)
        .await
}

pub async fn open_problems_by_cause(conn: &mut Conn) -> Result<Vec<(String, i64)>> {
    sql!("SELECT cause, COUNT(*) FROM problems WHERE listed AND NOT archived AND status IN ('open', 'regressed') GROUP BY cause")
        .all(conn)
        .await
}
