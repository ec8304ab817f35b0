//! Sums over time, for the charts.

use super::problems::Filter;
use super::runs::Run;
use super::sql::{Sql, sql};
use super::{Conn, Result, Scope};
use crate::analysis::finding::DAY;
use crate::analysis::triage::{ProblemHistory, Status, StatusChange};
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
    if filter.workspaces().is_everything() && !filter.filters_by_kind() && since % DAY == 0 {
        return sql!("SELECT * FROM plan_days WHERE day >= ?", since / DAY).all(conn).await;
    }
    let with_problems =
        |kinds| sql!("workspace_id IN (SELECT workspace_id FROM problem_workspaces WHERE").then(kinds).then(sql!(")"));
    sql!(
        "SELECT at / ? AS day, verdict, category, COUNT(*) AS plans FROM runs WHERE in_history AND at >= ?",
        DAY,
        since
    )
    .and(filter.workspaces().ids("workspace_id"))
    .and(of_kind(filter).map(with_problems))
    .then(sql!("GROUP BY 1, 2, 3"))
    .all(conn)
    .await
}

/// A condition on `problem_id`, if the filter is for a kind of problem.
fn of_kind(filter: &Filter<'_>) -> Option<Sql> {
    filter.filters_by_kind().then(|| sql!("problem_id IN (SELECT p.id").then(filter.matching()).then(sql!(")")))
}

/// From `since` until today. Archived workspaces are left out of every day, so archiving does not count as a fix.
pub async fn problem_history(conn: &mut Conn, filter: &Filter<'_>, since: i64) -> Result<ProblemHistory> {
    let own = || sql!("findings > 0").and(filter.workspaces().live_ids("workspace_id")).and(of_kind(filter));
    let now = sql!("SELECT problem_id, status, COUNT(*) FROM problem_workspaces WHERE").then(own());
    let now: Vec<(i64, String, i64)> = now.then(sql!("GROUP BY 1, 2")).all(conn).await?;
    let changes = sql!("SELECT at / ?, problem_id, from_status, to_status, COUNT(*)", DAY).then(sql!(
        "FROM status_changes JOIN problem_workspaces USING (problem_id, workspace_id) WHERE at >= ?",
        since
    ));
    let changes: Vec<(i64, i64, Option<String>, String, i64)> =
        changes.and(own()).then(sql!("GROUP BY 1, 2, 3, 4")).all(conn).await?;
    let status = |word: String| word.parse().unwrap_or(Status::Open);
    let change = |(day, problem, from, to, workspaces): (_, _, Option<_>, _, _)| StatusChange {
        day,
        problem,
        from: from.map(status),
        to: status(to),
        workspaces,
    };
    let now = Vec::from_iter(now.into_iter().map(|(problem, word, count)| (problem, status(word), count)));
    Ok(ProblemHistory::of(
        &now,
        &Vec::from_iter(changes.into_iter().map(change)),
        since / DAY,
        crate::clock::now() / DAY,
    ))
}

/// Active findings by cause and provider.
pub async fn findings(conn: &mut Conn, filter: &Filter<'_>) -> Result<Vec<(String, String, i64)>> {
    sql!("SELECT cause, provider, COUNT(*) FROM findings WHERE listed = TRUE AND active = TRUE")
        .and(filter.workspaces().ids("workspace_id"))
        .and(of_kind(filter))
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
