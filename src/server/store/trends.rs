//! Sums over time, for the charts.

use super::problems::Filter;
use super::runs::Run;
use super::sql::{Sql, sql};
use super::{Conn, Result, Scope};
use crate::analysis::classify::DAY;
use crate::analysis::vocabulary::{Category, Verdict};

/// Adds a run to the totals, or removes it if `by` is -1.
pub async fn count_run(conn: &mut Conn, run: &Run, by: i64) -> Result<()> {
    sql!(
        "INSERT INTO plan_days VALUES (?, ?, ?, ?)",
        run.position.at / DAY,
        run.verdict.as_str(),
        run.category.as_str(),
        by
    )
    .then(sql!("ON CONFLICT (day, verdict, category) DO UPDATE SET plans = plan_days.plans + excluded.plans"))
    .run(conn)
    .await?;
    let providers = run.context().providers.into_iter().filter(|_| run.mode.compares());
    let rows =
        providers.map(|(provider, version)| sql!("(?, ?, ?, ?)", run.workspace_id, provider, version, by)).collect();
    let tail =
        "ON CONFLICT (workspace_id, provider, version) DO UPDATE SET plans = provider_versions.plans + excluded.plans";
    Sql::insert::<()>(conn, "INSERT INTO provider_versions", rows, tail).await.map(drop)
}

pub async fn uncount_workspace(conn: &mut Conn, workspace: i64) -> Result<()> {
    sql!(
        "UPDATE plan_days SET plans = plans - gone.count
         FROM (SELECT at / ? AS day, verdict, category, COUNT(*) AS count FROM runs
               WHERE workspace_id = ? AND in_history GROUP BY 1, 2, 3) AS gone
         WHERE (gone.day, gone.verdict, gone.category) = (plan_days.day, plan_days.verdict, plan_days.category)",
        DAY,
        workspace
    )
    .run(conn)
    .await
    .map(drop)
}

#[derive(sqlx::FromRow)]
pub struct DailyPlans {
    pub day: i64,
    #[sqlx(try_from = "String")]
    pub verdict: Verdict,
    #[sqlx(try_from = "String")]
    pub category: Category,
    pub plans: i64,
}

/// A filter for a kind of problem picks the workspaces that have had one.
pub async fn daily_plans(conn: &mut Conn, filter: &Filter<'_>, since: i64) -> Result<Vec<DailyPlans>> {
    if filter.scope.is_everything() && !filter.filters_by_kind() && since % DAY == 0 {
        return sql!("SELECT * FROM plan_days WHERE day >= ?", since / DAY).all(conn).await;
    }
    let with_problems = || {
        sql!("workspace_id IN (SELECT f.workspace_id FROM findings f JOIN problems p ON p.id = f.problem_id WHERE f.listed").and(filter.condition()).then(sql!(")"))
    };
    sql!(
        "SELECT at / ? AS day, verdict, category, COUNT(*) AS plans FROM runs WHERE in_history AND at >= ?",
        DAY,
        since
    )
    .and(filter.scope.ids("workspace_id"))
    .and(filter.filters_by_kind().then(with_problems))
    .then(sql!("GROUP BY 1, 2, 3"))
    .all(conn)
    .await
}

#[derive(sqlx::FromRow)]
pub struct DailyProblemCounts {
    pub day: i64,
    /// The changes in the numbers of open, accepted and snoozed problems.
    pub opened: i64,
    pub accepted: i64,
    pub snoozed: i64,
    pub arrived: i64,
    pub resolved: i64,
}

pub async fn daily_problem_counts(conn: &mut Conn, filter: &Filter<'_>, since: i64) -> Result<Vec<DailyProblemCounts>> {
    sql!(
        "SELECT a.at / ? AS day, CAST(SUM(a.opened) AS BIGINT) AS opened,
             CAST(SUM(a.accepted) AS BIGINT) AS accepted, CAST(SUM(a.snoozed) AS BIGINT) AS snoozed,
             COUNT(*) FILTER (WHERE a.kind IN ('found', 'regressed')) AS arrived, COUNT(*) FILTER (WHERE a.kind = 'resolved') AS resolved
         FROM activity a JOIN problems p ON p.id = a.problem_id
         WHERE a.at >= ? AND (a.opened <> 0 OR a.accepted <> 0 OR a.snoozed <> 0 OR a.kind = 'resolved')",
        DAY,
        since
    )
    .and(filter.condition())
    .then(sql!("GROUP BY 1"))
    .all(conn)
    .await
}

/// Active findings by cause and provider.
pub async fn findings(conn: &mut Conn, filter: &Filter<'_>) -> Result<Vec<(String, String, i64)>> {
    sql!("SELECT cause, provider, COUNT(*) FROM findings WHERE listed = TRUE AND active = TRUE")
        .and(filter.scope.ids("workspace_id"))
        .and(
            filter.filters_by_kind().then(|| {
                sql!("problem_id IN (SELECT p.id FROM problems p WHERE").then(filter.condition()).then(sql!(")"))
            }),
        )
        .then(sql!("GROUP BY cause, provider"))
        .all(conn)
        .await
}

/// Plans by the version of one provider, in these workspaces.
pub async fn versions(
    conn: &mut Conn,
    scope: &Scope,
    workspaces: &[i64],
    provider: &str,
) -> Result<Vec<(String, i64)>> {
    sql!("SELECT version, CAST(SUM(plans) AS BIGINT) FROM provider_versions WHERE plans > 0 AND (provider = ? OR provider LIKE ?) AND workspace_id", provider, format!("%/{provider}"))
        .among(workspaces)
        .and(scope.ids("workspace_id"))
        .then(sql!("GROUP BY version"))
        .all(conn)
        .await
}
