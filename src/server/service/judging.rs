//! Gives a plan its verdict, from all that is stored about its workspace.

use std::collections::HashSet;

use crate::analysis::classify::{self, Known, Readings};
use crate::analysis::observe::Observation;
use crate::analysis::rules::Rules;
use crate::analysis::verdict::ClassifiedPlan;
use crate::analysis::vocabulary::Category;
use crate::server::store::findings::Stored;
use crate::server::store::runs::Run;
use crate::server::store::{Conn, Result, acknowledgements, problems};

pub async fn judge(
    conn: &mut Conn,
    run: &Run,
    plan: &Observation,
    readings: &Readings,
    findings: &[Stored],
    rules: &Rules,
) -> Result<(ClassifiedPlan, Category)> {
    let accepted = problems::acceptances::in_workspace(conn, run.workspace_id, run.received_at).await?;
    let known: Vec<_> = findings
        .iter()
        .filter(|one| one.listed)
        .map(|one| Known {
            id: one.id,
            finding: &one.finding,
            acceptance: accepted.get(&one.problem_id).and_then(|accepted| accepted.terms.as_ref()),
        })
        .collect();
    let acknowledged = acknowledgements::in_workspace(conn, run.workspace_id).await?;
    let judged = tokio::task::block_in_place(|| classify::judge(readings, plan, &known, rules, &acknowledged));
    let accepted: HashSet<_> = known.iter().filter(|one| one.acceptance.is_some()).map(|one| one.id).collect();
    let category = judged.category(|finding| accepted.contains(&finding));
    Ok((judged, category))
}
