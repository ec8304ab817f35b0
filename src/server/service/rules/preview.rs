//! Judges recent runs again, as if some rules had been in force.

use std::collections::HashSet;

use crate::analysis::observe::Observation;
use crate::analysis::rules::{Rule, Rules, StandingRule};
use crate::clock;
use crate::server::error::Result;
use crate::server::service::{judging, replay};
use crate::server::store::{Conn, Scope, blobs, findings, rules, runs, workspaces};
use crate::wire::rules::{Preview, PreviewedAttribute, PreviewedRun};

const MAX_EXAMINED: i64 = 500;
/// Judging a run again replays part of its workspace's history.
const MAX_JUDGED: usize = 50;
const MAX_NAMED: usize = 10;

pub async fn preview(conn: &mut Conn, scope: &Scope, mut new: Vec<Rule>) -> Result<Preview> {
    let mut scope = scope.clone();
    // A rule that sets a severity folds nothing, so it is not unused either.
    new.retain(|rule| rule.severity.is_none());
    if new.iter().all(|rule| !rule.workspaces.is_empty()) {
        let patterns = HashSet::<_>::from_iter(new.iter().flat_map(|rule| rule.workspaces.clone()));
        scope = scope.matching(conn, Vec::from_iter(patterns)).await?;
    }
    // Negative ids distinguish the new rules from the stored ones.
    let new = Vec::from_iter(new.into_iter().zip(1_i64..).filter_map(|(rule, id)| StandingRule::new(-id, rule)));
    let all = [&new[..], &rules::standing(conn).await?].concat();
    let (mut preview, mut judged, mut unmatched) = (Preview::default(), 0, HashSet::new());
    let mut used = HashSet::new();
    for (id, name) in runs::latest_with_updates(conn, &scope, MAX_EXAMINED).await? {
        if judged == MAX_JUDGED {
            break;
        }
        preview.examined += 1;
        let Some(run) = runs::get(conn, id).await?.filter(|run| !unmatched.contains(&run.observation_blob)) else {
            continue;
        };
        let plan: Observation = blobs::get(conn, run.observation_blob).await?;
        if Rules::in_force(&new, Some(&name), clock::now()).matches(&plan).is_empty() {
            unmatched.insert(run.observation_blob);
            continue;
        }
        let Some(workspace) = workspaces::get(conn, run.workspace_id).await? else { continue };
        let readings = replay::readings(conn, &workspace, &run, &plan).await?;
        let (known, rules) =
            (findings::all_in_workspace(conn, workspace.id).await?, Rules::in_force(&all, Some(&name), clock::now()));
        let (with_rules, _) = judging::judge(conn, &run, &plan, &readings, &known, &rules).await?;
        judged += 1;

        let mut folded = Vec::new();
        for change in &with_rules.changes {
            for attribute in &change.attributes {
                folded.extend(attribute.rules.iter().filter_map(|id| new.iter().find(|one| one.id == *id)).map(
                    |one| PreviewedAttribute {
                        rule: one.rule.name.clone(),
                        address: change.address.clone(),
                        attribute: attribute.path.clone(),
                    },
                ));
            }
        }
        used.extend(folded.iter().map(|one| one.rule.clone()));
        let more = folded.split_off(folded.len().min(MAX_NAMED)).len();
        let (verdict, verdict_with_rules) = (run.verdict.into(), with_rules.verdict.into());
        preview.runs.extend((!folded.is_empty()).then_some(PreviewedRun {
            id,
            workspace: name,
            verdict,
            verdict_with_rules,
            folded,
            more,
        }));
    }
    preview.unused = new.iter().map(|one| one.rule.name.clone()).filter(|name| !used.contains(name)).collect();
    Ok(preview)
}
