//! Changes made outside Terraform, each from its first plan to its end.

mod recording;

pub use self::recording::{Recorder, set_flaps, to_compare};
use super::sql::{Sql, indexed, sql};
use super::{Conn, Json, Packed, Result, Scope};
use crate::analysis::classify::{DriftEnd, Routine};
use crate::analysis::finding::DAY;
use crate::analysis::observe;
use crate::analysis::severity::Rating;
use crate::analysis::vocabulary::Severity;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Drift {
    pub id: i64,
    pub workspace_id: i64,
    pub workspace: String,
    drift_key: Option<i64>,
    pub began_at: i64,
    pub began_run: i64,
    pub last_run_without: Option<i64>,
    pub ended_at: Option<i64>,
    pub ended_run: Option<i64>,
    ending: Option<String>,
    /// A finding explains it, a rule names it, or it is routine.
    pub flaps: bool,
    pub rule_id: Option<i64>,
    routine: Option<String>,
    #[sqlx(try_from = "String")]
    pub rating: Json<Rating>,
    /// Whether the next apply would undo it.
    pub reverts: Option<bool>,
    pub assignee: Option<String>,
    #[sqlx(rename = "body", try_from = "Vec<u8>")]
    pub what: Packed<observe::Drift>,
}

impl Drift {
    pub fn ending(&self) -> Option<DriftEnd> {
        self.ending.as_deref()?.parse().ok()
    }

    pub fn routine(&self) -> Option<Routine> {
        self.routine.as_deref()?.parse().ok()
    }

    /// The sort key of [`Order::WorstFirst`], as in [`URGENCY`].
    pub fn urgency(&self) -> i64 {
        self.began_at + if self.ended_at.is_none() && self.rating.severity == Severity::High { 1 << 40 } else { 0 }
    }

    /// Why its severity is high or low, with values.
    pub fn severity_reason(&self) -> Option<Box<str>> {
        self.rating.reason_with_values(self.what.attributes.iter().map(|one| &one.impact))
    }

    /// How it ended, or else what the next apply would do to it.
    pub fn outlook(&self) -> &'static str {
        match (self.ending(), self.reverts) {
            (Some(DriftEnd::Repaired), _) => "An apply reverted it.",
            (Some(DriftEnd::Adopted), Some(true)) => "The code was changed to agree with it.",
            (Some(DriftEnd::Adopted), _) => "An apply saved it in the state, and the code does not want it otherwise.",
            (Some(DriftEnd::Gone), _) => "It went away by itself: a later plan no longer showed it.",
            (Some(DriftEnd::Superseded), _) => "The same attributes changed again, which is a new drift.",
            (None, Some(true)) if self.what.gone => "The next apply would create it again.",
            (None, Some(true)) => "The next apply would undo it.",
            (None, Some(false)) => "The next apply would not undo it, but save it in the state.",
            (None, None) => "No plan has shown yet whether an apply would undo it.",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    /// If `None`, archived workspaces are left out.
    pub workspace: Option<i64>,
    pub address: Option<&'a str>,
    pub provider: Option<&'a str>,
    pub assignee: Option<&'a str>,
    pub rule: Option<i64>,
    pub open: Option<bool>,
    pub flaps: Option<bool>,
    /// Only what this run of the workspace showed.
    pub shown_at: Option<super::Position>,
    pub began_since: Option<i64>,
    /// It ended since then, or it is open and its workspace has been planned since.
    pub seen_since: Option<i64>,
    pub severity: Option<Severity>,
    pub order: Order,
    /// The sort key and the id of the last drift on the previous page.
    pub before: Option<(i64, i64)>,
}

#[derive(Clone, Copy, Default)]
pub enum Order {
    /// Open drift of high severity, then the rest. In each, the newest first.
    #[default]
    WorstFirst,
    NewestFirst,
}

const URGENCY: &str = "d.began_at + CASE WHEN d.ended_at IS NULL AND d.severity = 'high' THEN 1099511627776 ELSE 0 END";

impl Order {
    fn key(self) -> Sql {
        sql!(if matches!(self, Self::WorstFirst) { URGENCY } else { "d.began_at" })
    }
}

impl Filter<'_> {
    pub fn open_and_real() -> Self {
        Self { open: Some(true), flaps: Some(false), ..Self::default() }
    }

    /// The real drift that was open when a run was planned.
    pub fn real_in(run: &super::runs::Run) -> Self {
        Self { workspace: Some(run.workspace_id), flaps: Some(false), shown_at: Some(run.position), ..Self::default() }
    }
}

const COLUMNS: &str = "d.*, w.name AS workspace";

fn select(columns: &'static str) -> Sql {
    sql!("SELECT").then(sql!(columns)).then(sql!("FROM drifts d JOIN workspaces w ON w.id = d.workspace_id WHERE TRUE"))
}

fn matching(columns: &'static str, scope: &Scope, filter: &Filter<'_>) -> Sql {
    let shown = |at: super::Position| {
        sql!("(d.began_at, d.began_sequence) <= (?, ?)", at.at, at.sequence).and(sql!(
            "d.ended_at IS NULL OR (d.ended_at, d.ended_sequence) > (?, ?)",
            at.at,
            at.sequence
        ))
    };
    select(columns)
        .and(scope.names())
        .and(filter.workspace.map_or_else(|| sql!("NOT w.archived"), |id| sql!("d.workspace_id = ?", id)))
        .and(filter.address.map(|address| sql!("d.address = ?", indexed(address))))
        .and(filter.provider.map(|provider| sql!("d.provider = ?", provider)))
        .and(filter.open.map(|open| sql!(if open { "d.ended_at IS NULL" } else { "d.ended_at IS NOT NULL" })))
        .and(filter.assignee.map(|name| sql!("d.assignee = ?", name)))
        .and(filter.rule.map(|rule| sql!("d.rule_id = ?", rule)))
        .and(filter.flaps.map(|flaps| sql!("d.flaps = ?", flaps)))
        .and(filter.shown_at.map(shown))
        .and(filter.began_since.map(|since| sql!("d.began_at >= ?", since)))
        .and(filter.seen_since.map(|since| sql!("COALESCE(d.ended_at, w.last_at) >= ?", since)))
        .and(filter.severity.map(|severity| sql!("d.severity = ?", severity.as_str())))
        .and(filter.before.map(|(key, id)| sql!("(").then(filter.order.key()).then(sql!(", d.id) < (?, ?)", key, id))))
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Option<Drift>> {
    select(COLUMNS).and(sql!("d.id = ?", id)).first(conn).await
}

pub async fn list(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>, limit: i64) -> Result<Vec<Drift>> {
    let order = sql!("ORDER BY").then(filter.order.key()).then(sql!("DESC, d.id DESC LIMIT ?", limit));
    matching(COLUMNS, scope, filter).then(order).all(conn).await
}

pub async fn count(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<i64> {
    matching("COUNT(*)", scope, filter).number(conn).await
}

/// How many began on each day.
pub async fn by_day(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Vec<(i64, i64)>> {
    let times = matching("d.began_at", scope, filter);
    sql!("SELECT began_at / ?, COUNT(*) FROM (", DAY).then(times).then(sql!(") AS times GROUP BY 1")).all(conn).await
}

/// How many drifts an apply reverted, and the median of the seconds from their first plan to that apply.
pub async fn repairs(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Option<(i64, i64)>> {
    let repaired = |columns| matching(columns, scope, filter).and(sql!("d.ending = 'repaired'"));
    let count = repaired("COUNT(*)").number(conn).await?;
    let middle = sql!("ORDER BY 1 LIMIT ? OFFSET ?", 2 - count % 2, (count - 1).max(0) / 2);
    let middle = repaired("d.ended_at - d.began_at").then(middle).numbers(conn).await?;
    Ok(middle.iter().sum::<i64>().checked_div(middle.len() as i64).map(|median| (count, median)))
}

pub async fn providers(conn: &mut Conn, scope: &Scope, filter: &Filter<'_>) -> Result<Vec<String>> {
    let distinct = matching("DISTINCT d.provider", scope, &Filter { provider: None, ..*filter });
    let rows: Vec<(String,)> = distinct.then(sql!("ORDER BY 1")).all(conn).await?;
    Ok(rows.into_iter().map(|(provider,)| provider).collect())
}

/// The open drift that a rule change could affect, as (workspace id, workspace name, address), ordered by workspace.
pub async fn open_to_rules(conn: &mut Conn) -> Result<Vec<(i64, String, String)>> {
    let open = sql!("d.ended_at IS NULL AND (NOT d.flaps OR d.rule_id IS NOT NULL)");
    select("DISTINCT d.workspace_id, w.name, d.address").and(open).then(sql!("ORDER BY 1")).all(conn).await
}

/// The ids of the rules that cover open drift.
pub async fn rules_of_open(conn: &mut Conn) -> Result<Vec<i64>> {
    sql!("SELECT DISTINCT rule_id FROM drifts WHERE rule_id IS NOT NULL AND ended_at IS NULL").numbers(conn).await
}

pub async fn assign(conn: &mut Conn, id: i64, assignee: &Option<String>) -> Result<()> {
    sql!("UPDATE drifts SET assignee = ? WHERE id = ?", assignee, id).run(conn).await.map(drop)
}

/// Returns the open, real drifts that began in a run and have not been announced, and marks them as announced.
pub async fn take_unannounced(conn: &mut Conn, run: &super::runs::Run) -> Result<Vec<Drift>> {
    let unannounced = || {
        sql!("workspace_id = ? AND began_at = ? AND began_run = ?", run.workspace_id, run.position.at, run.id)
            .and(sql!("ended_at IS NULL AND NOT flaps AND NOT announced"))
    };
    let found: Vec<Drift> = select(COLUMNS).and(unannounced()).then(sql!("ORDER BY d.id")).all(conn).await?;
    if !found.is_empty() {
        sql!("UPDATE drifts SET announced = TRUE WHERE").then(unannounced()).run(conn).await?;
    }
    Ok(found)
}
