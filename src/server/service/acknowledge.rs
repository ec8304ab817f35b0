//! Acknowledging what stops a gated apply. A hazard then counts as a real change.

use std::collections::BTreeSet;

use super::Service;
use super::decisions::long_text;
use crate::analysis::classify::AcknowledgedHazard;
use crate::analysis::observe::Observation;
use crate::analysis::triage::ActivityKind;
use crate::analysis::verdict::{Acknowledgement, ClassifiedChange, ClassifiedPlan};
use crate::analysis::vocabulary::Class;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::blobs::{self, Blob};
use crate::server::store::runs::{self, Run};
use crate::server::store::{Conn, acknowledgements, activity, findings};

impl Service {
    /// Acknowledges the run's hazard at `address`, or all its hazards. Returns the updated run.
    pub async fn acknowledge(
        &self,
        run: &Run,
        address: Option<&str>,
        reason: &str,
        actor: &str,
    ) -> Result<(Run, Vec<ClassifiedChange>)> {
        let empty = || Error::Invalid("`reason` is empty. Say why this is safe to apply.".into());
        let (id, reason) = (run.id, long_text("reason", Some(reason.into()))?.ok_or_else(empty)?);
        let (mut conn, workspace) = self.lock(run.workspace_id).await?;
        let mut run = runs::get(&mut conn, id).await?.ok_or_else(|| Error::no_such("run", id))?;
        let changes: Vec<ClassifiedChange> = blobs::get(&mut conn, run.changes_blob).await?;
        let is_meant = |change: &ClassifiedChange| {
            change.awaits_acknowledgement() && address.is_none_or(|one| one == change.address)
        };
        let meant: Vec<_> = changes.iter().filter(|change| is_meant(change)).collect();
        if meant.is_empty() {
            let place = if address.is_some() { " at that address" } else { "" };
            return Err(Error::Conflict(format!("Run {id} has no hazard{place} that is still to be acknowledged.")));
        }

        let acknowledgement = Acknowledgement { run: id, by: actor.into(), reason, at: clock::moment(clock::now()) };
        let mut hazards = Vec::new();
        for change in &meant {
            let of_hazard = (change.class == Class::Hazard).then(|| change.note.clone().unwrap_or_default());
            hazards.extend(of_hazard.into_iter().chain(change.stops_apply.clone()).map(|note| AcknowledgedHazard {
                address: change.address.clone(),
                action: change.action,
                note,
                moment: run.moment(),
                acknowledgement: acknowledgement.clone(),
            }));
        }
        acknowledgements::add(&mut conn, workspace.id, &hazards).await?;
        log_activity(&mut conn, &run, &meant, &acknowledgement).await?;

        let Observation { errored, .. } = blobs::get(&mut conn, run.observation_blob).await?;
        let judged = ClassifiedPlan::acknowledged(changes, errored, is_meant, &acknowledgement);
        run.current_verdict = Some(judged.verdict.to_string());
        run.changes_blob = blobs::put_one(&mut conn, workspace.id, Blob::of_changes(&judged.changes)).await?;
        runs::save_verdict(&mut conn, &run).await?;
        super::standing::refresh(&mut conn, workspace.id).await?;
        conn.commit().await?;
        tracing::info!(
            run = id,
            workspace = run.workspace,
            address,
            hazards = hazards.len(),
            by = actor,
            "acknowledged"
        );
        Ok((run, judged.changes))
    }
}

async fn log_activity(conn: &mut Conn, run: &Run, hazards: &[&ClassifiedChange], made: &Acknowledgement) -> Result<()> {
    conn.lock_fleet().await?;
    let ids: Vec<_> = hazards.iter().flat_map(|change| change.findings.iter().copied()).collect();
    let explaining: BTreeSet<_> = findings::with_ids(conn, &ids).await?.iter().map(|one| one.problem_id).collect();
    let detail = format!("In run {} of {}: {}", run.id, run.workspace, made.reason);
    let workspace = activity::Subject::Workspace(run.workspace_id);
    activity::add(conn, &activity::New::by(&made.by, workspace, ActivityKind::Acknowledged, &detail)).await?;
    for id in explaining {
        let entry = activity::New::by(&made.by, activity::Subject::Problem(id), ActivityKind::Acknowledged, &detail);
        activity::add(conn, &activity::New { workspaces: &[run.workspace_id], ..entry }).await?;
    }
    Ok(())
}
