//! Denormalised totals for problem lists, updated as findings change.

use std::collections::BTreeMap;

use super::Problem;
use crate::server::store::sql::{Sql, sql};
use crate::server::store::{Conn, Result, Scope, findings};

#[derive(sqlx::FromRow)]
struct Sums {
    findings: i64,
    active: i64,
    workspaces: i64,
    plans: i64,
    first_at: Option<i64>,
    last_at: Option<i64>,
    harm: Option<i64>,
}

/// Returns the updated problem.
pub async fn refresh_summary(conn: &mut Conn, id: i64) -> Result<Problem> {
    let sums: Sums = sql!(
        "SELECT CAST(COALESCE(SUM(findings), 0) AS BIGINT) AS findings, CAST(COALESCE(SUM(active), 0) AS BIGINT) AS active,
             COUNT(*) AS workspaces, CAST(COALESCE(SUM(plans), 0) AS BIGINT) AS plans,
             MIN(first_at) AS first_at, MAX(last_at) AS last_at, COALESCE(MAX(active_harm), MAX(harm)) AS harm
         FROM (SELECT COUNT(*) AS findings, COUNT(*) FILTER (WHERE active) AS active, MAX(plans) AS plans,
                   MIN(first_at) AS first_at, MAX(last_at) AS last_at, MAX(harm) AS harm, MAX(harm) FILTER (WHERE active) AS active_harm
               FROM findings WHERE problem_id = ? AND listed GROUP BY workspace_id) AS each_workspace",
        id
    )
    .one(conn)
    .await?;
    let lead = sql!("SELECT id FROM findings WHERE problem_id = ? AND listed ORDER BY rank DESC, id LIMIT 1", id)
        .numbers(conn)
        .await?;
    let about = match findings::with_ids(conn, &lead).await?.pop() {
        Some(findings::Stored { finding, .. }) => sql!(
            "listed = TRUE, title = ?, provider = ?, resource_type = ?, attribute = ?, pattern = ?, cause = ?, confidence = ?",
            finding.title(),
            &finding.provider,
            finding.address.resource_type(),
            &(!finding.path.is_whole()).then(|| finding.path.without_indexes().to_string()),
            finding.pattern.as_str(),
            finding.cause.as_str(),
            finding.confidence.as_str()
        ),
        // Hide a suspected problem that was withdrawn, unless people have worked on it.
        None => sql!("listed = EXISTS (SELECT 1 FROM activity WHERE problem_id = problems.id AND actor IS NOT NULL)"),
    };
    sql!(
        "UPDATE problems SET findings = ?, active_findings = ?, workspaces = ?, plans = ?,
             first_at = COALESCE(?, first_at), last_at = COALESCE(?, last_at), harm = COALESCE(?, harm),",
        sums.findings,
        sums.active,
        sums.workspaces,
        sums.plans,
        sums.first_at,
        sums.last_at,
        sums.harm
    )
    .then(about)
    .then(sql!("WHERE id = ? RETURNING *", id))
    .one(conn)
    .await
}

/// Plans affected, by problem and day.
pub type Days = BTreeMap<(i64, i64), i64>;

/// Replaces one workspace's contribution to the sparklines, from `old` to `new`.
pub async fn set_days(conn: &mut Conn, workspace: i64, old: &Days, new: &Days) -> Result<()> {
    for (problem, day) in old.keys().filter(|key| !new.contains_key(key)) {
        sql!("DELETE FROM problem_days WHERE problem_id = ? AND day = ? AND workspace_id = ?", problem, day, workspace)
            .run(conn)
            .await?;
    }
    let changed = new.iter().filter(|(key, plans)| old.get(key) != Some(plans));
    let rows = changed.map(|((problem, day), plans)| sql!("(?, ?, ?, ?)", problem, day, workspace, plans)).collect();
    let tail = "ON CONFLICT (problem_id, day, workspace_id) DO UPDATE SET plans = excluded.plans";
    Sql::insert::<()>(conn, "INSERT INTO problem_days", rows, tail).await.map(drop)
}

pub async fn days(conn: &mut Conn, scope: &Scope, problems: &[i64], since_day: i64) -> Result<Days> {
    let rows: Vec<(i64, i64, i64)> = sql!(
        "SELECT problem_id, day, CAST(SUM(plans) AS BIGINT) FROM problem_days WHERE day >= ? AND problem_id",
        since_day
    )
    .among(problems)
    .and(scope.ids("workspace_id"))
    .then(sql!("GROUP BY problem_id, day"))
    .all(conn)
    .await?;
    Ok(rows.into_iter().map(|(problem, day, plans)| ((problem, day), plans)).collect())
}
