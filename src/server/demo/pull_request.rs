//! A pull request that edits a module of several workspaces, made by editing their latest plans.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{DRIFTED_LATELY, ScheduledRun};
use crate::clock;
use crate::server::service::{Origin, Service};

pub async fn post(service: &Service, nights: &[ScheduledRun]) -> anyhow::Result<()> {
    let affected =
        nights.iter().filter(|night| night.part.nights == DRIFTED_LATELY || night.part.workspace == "apps/logs");
    for (workspace, night) in BTreeMap::from_iter(affected.map(|night| (night.part.workspace, night))) {
        let (origin, plan) = night.plan(clock::now() - 600)?;
        let mut plan: Value = serde_json::from_str(&plan)?;
        for entry in plan["resource_changes"].as_array_mut().into_iter().flatten() {
            if entry["address"] == "postgresql_role.api" {
                entry["change"]["after"]["statement_timeout"] =
                    json!(if workspace == "data/orders" { 300 } else { 30_000 });
            } else if workspace == "data/billing" {
                (entry["change"]["actions"], entry["change"]["after"]) = (json!(["delete"]), Value::Null);
            }
        }
        let (commit, branch) =
            (Some("9c1e4b7a52d0f3e8b6a1c4d7e9f20358ab6c1d4e".into()), Some("statement-timeouts".into()));
        let origin = Origin { pull_request: Some(214), speculative: true, commit, branch, ..origin };
        service.plan(origin, plan.to_string().into()).await?;
    }
    Ok(())
}
