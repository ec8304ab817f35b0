use super::Problem;
use crate::analysis::triage::Status;
use crate::analysis::vocabulary::{Cause, Confidence, Pattern, string_enum};
use crate::server::store::sql::{Sql, containing, sql};
use crate::server::store::{Conn, Result, Scope};

string_enum! {
    /// Which problems to list. `unresolved` is `open` and `regressed` together.
    Standing { All, Unresolved, Open, Regressed, Snoozed, Accepted, Resolved }
}

string_enum! {
    /// What to rank problems by.
    Order { Harm, Reach, Plans, Newest, Latest }
}

#[derive(Clone, Default)]
pub struct Filter<'a> {
    pub scope: Scope,
    /// Only problems that are active in this workspace.
    pub workspace: Option<i64>,
    pub standing: Option<Standing>,
    pub search: Option<&'a str>,
    pub provider: Option<&'a str>,
    pub pattern: Option<Pattern>,
    pub cause: Option<Cause>,
    pub spelling: bool,
    pub confidence: Option<Confidence>,
    /// `Some(None)` asks for the unassigned.
    pub assignee: Option<Option<&'a str>>,
    pub seen_since: Option<i64>,
}

impl Filter<'_> {
    /// Whether the filter restricts the kind of problem, and not only its workspaces.
    pub fn filters_by_kind(&self) -> bool {
        self.provider.is_some() || self.pattern.is_some() || self.cause.is_some()
    }

    /// A condition on `p`.
    pub(in crate::server::store) fn condition(&self) -> Sql {
        let having = |condition: Sql| {
            sql!("p.id IN (SELECT f.problem_id FROM findings f WHERE f.listed").and(condition).then(sql!(")"))
        };
        let search = |text| {
            let like = containing(text);
            sql!("lower(p.title || ' ' || p.resource_type || ' ' || p.provider) LIKE ? ESCAPE '!' OR", &like).then(having(sql!(
                "lower(f.address) LIKE ? ESCAPE '!' OR f.workspace_id IN (SELECT id FROM workspaces WHERE lower(name) LIKE ? ESCAPE '!')",
                &like,
                &like
            )))
        };
        sql!("p.listed")
            .and(self.scope.ids("f.workspace_id").map(having))
            .and(self.workspace.map(|id| having(sql!("f.active AND f.workspace_id = ?", id))))
            .and(match self.standing {
                None | Some(Standing::All) => None,
                Some(Standing::Unresolved) => Some(sql!("p.status IN ('open', 'regressed')")),
                Some(one) => Some(sql!("p.status = ?", one.as_str())),
            })
            .and(self.search.map(search))
            .and(self.provider.map(|provider| sql!("p.provider = ?", provider)))
            .and(self.pattern.map(|pattern| sql!("p.pattern = ?", pattern.as_str())))
            .and(self.cause.map(|cause| sql!("p.cause = ?", cause.as_str())))
            .and(self.spelling.then(|| {
                sql!("p.cause").among(Cause::ALL.iter().filter(|cause| cause.is_spelling()).map(|cause| cause.as_str()))
            }))
            .and(self.confidence.map(|confidence| sql!("p.confidence = ?", confidence.as_str())))
            .and(
                self.assignee
                    .map(|who| who.map_or_else(|| sql!("p.assignee IS NULL"), |name| sql!("p.assignee = ?", name))),
            )
            .and(self.seen_since.map(|since| sql!("p.last_at >= ?", since)))
    }
}

pub async fn list(conn: &mut Conn, filter: &Filter<'_>, order: Order, offset: i64, limit: i64) -> Result<Vec<Problem>> {
    let order = match order {
        Order::Harm => "p.harm DESC, p.workspaces DESC, p.active_findings DESC, p.plans DESC",
        Order::Reach => "p.workspaces DESC, p.findings DESC",
        Order::Plans => "p.plans DESC",
        Order::Newest => "p.first_at DESC",
        Order::Latest => "p.last_at DESC",
    };
    sql!("SELECT * FROM problems p WHERE")
        .then(filter.condition())
        .then(sql!("ORDER BY"))
        .then(sql!(order))
        .then(sql!(", p.id LIMIT ? OFFSET ?", limit, offset))
        .all(conn)
        .await
}

pub async fn count_by_status(conn: &mut Conn, filter: &Filter<'_>) -> Result<Vec<(Status, i64)>> {
    let rows: Vec<(String, i64)> = sql!("SELECT p.status, COUNT(*) FROM problems p WHERE")
        .then(filter.condition())
        .then(sql!("GROUP BY p.status"))
        .all(conn)
        .await?;
    Ok(rows.into_iter().filter_map(|(status, count)| Some((status.parse().ok()?, count))).collect())
}

/// How many open problems each of these workspaces has, where it has any.
pub async fn open_in_workspaces(conn: &mut Conn, workspaces: &[i64]) -> Result<Vec<(i64, i64)>> {
    sql!(
        "SELECT f.workspace_id, COUNT(DISTINCT f.problem_id) FROM findings f
         WHERE (SELECT status FROM problems WHERE id = f.problem_id) IN ('open', 'regressed') AND f.listed AND f.active AND f.workspace_id"
    )
    .among(workspaces)
    .then(sql!("GROUP BY f.workspace_id"))
    .all(conn)
    .await
}

pub async fn providers(conn: &mut Conn) -> Result<Vec<String>> {
    let rows: Vec<(String,)> =
        sql!("SELECT DISTINCT provider FROM problems WHERE listed ORDER BY provider").all(conn).await?;
    Ok(rows.into_iter().map(|(provider,)| provider).collect())
}
