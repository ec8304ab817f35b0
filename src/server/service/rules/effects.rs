//! Brings open drift and problems up to date when rules change. Stored verdicts stay as they are.

use std::collections::HashMap;

use crate::analysis::plan::Address;
use crate::analysis::rules::{Rule, Rules, StandingRule};
use crate::clock;
use crate::server::service::drift;
use crate::server::service::status::{self, UpdateReason};
use crate::server::store::problems::in_workspace;
use crate::server::store::{Conn, Result, drifts, findings, rules};

/// `changed` holds the old and the new version of each changed rule.
pub async fn update(conn: &mut Conn, changed: Vec<Rule>) -> Result<()> {
    let changed = Vec::from_iter(changed.into_iter().filter_map(|rule| StandingRule::new(0, rule)));
    let (standing, mut by_workspace) = (rules::standing(conn).await?, HashMap::new());
    let in_force = |name: &str| Rules::in_force(&standing, Some(name), clock::now());
    let mut open = drifts::open_to_rules(conn).await?;
    open.retain(|(_, workspace, address)| {
        let address = Address::new(address);
        changed.iter().any(|one| one.names_resource(&address) && one.rule.holds_in(workspace))
    });
    for own in open.chunk_by(|a, b| a.0 == b.0) {
        let (id, name, _) = &own[0];
        let findings = findings::all_in_workspace(conn, *id).await?;
        let rules = by_workspace.entry(*id).or_insert_with(|| in_force(name));
        let addresses = Vec::from_iter(own.iter().map(|(.., address)| address.as_str()));
        drift::compare(conn, *id, &addresses, &findings, rules).await?;
    }

    let mut open = in_workspace::open_to_rules(conn).await?;
    open.retain(|(_, kind, _, workspace)| {
        changed.iter().any(|one| one.names_type(kind) && one.rule.holds_in(workspace))
    });
    open.sort_unstable();
    for own in open.chunk_by(|a, b| a.0 == b.0) {
        let (problem, mut changes, mut event) = (own[0].0, status::StatusChanges::default(), None);
        for (.., workspace, name) in own {
            let Some(mut row) = in_workspace::get(conn, problem, *workspace).await? else { continue };
            let stored = findings::of_problem_in(conn, problem, &[*workspace]).await?;
            let rules = by_workspace.entry(*workspace).or_insert_with(|| in_force(name));
            let findings = Vec::from_iter(stored.iter().map(|one| &*one.finding));
            event = changes.follow_rules(&mut row, &findings, rules, clock::now()).or(event);
        }
        changes.save(conn).await?;
        status::sum_up(conn, &[(problem, UpdateReason::Event(event))], clock::now()).await?;
    }
    Ok(())
}
