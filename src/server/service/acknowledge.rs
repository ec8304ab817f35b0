//! Acknowledging a hazard, which makes it count as a real change.

use std::collections::BTreeSet;

use super::Service;
use super::decisions::{self, Event, LONGEST_NOTE};
use crate::analysis::classify::{AcknowledgedHazard, Acknowledgement, ClassifiedChange, ClassifiedPlan};
use crate::analysis::observe::Observation;
use crate::analysis::triage::ActivityKind;
use crate::analysis::vocabulary::Class;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::blobs::{self, Blob};
use crate::server::store::runs::{self, Run};
use crate::server::store::{Conn, acknowledgements, findings, problems, workspaces};

impl Service {
    /// Acknowledges the run's hazard at `address`, or all its hazards. Returns the updated run.
    pub async fn acknowledge(
        &self,
        run: &Run,
        address: Option<&str>,
        reason: &str,
        actor: &str,
    ) -> Result<(Run, Vec<ClassifiedChange>)> {
        let (id, reason) = (run.id, checked(reason)?);
        let (mut conn, workspace) = self.lock(run.workspace_id).await?;
        let mut run = runs::get(&mut conn, id).await?.ok_or_else(|| Error::no_such("run", id))?;
        let changes: Vec<ClassifiedChange> = blobs::get(&mut conn, run.changes_blob).await?;
        let is_meant = |change: &ClassifiedChange| {
            change.class == Class::Hazard && address.is_none_or(|one| one == change.address)
        };
        let meant: Vec<_> = changes.iter().filter(|change| is_meant(change)).collect();
        if meant.is_empty() {
            let place = if address.is_some() { " at that address" } else { "" };
            return Err(Error::Conflict(format!("Run {id} has no hazard{place} that is still to be acknowledged.")));
        }

        let acknowledgement = Acknowledgement { run: id, by: actor.into(), reason, at: clock::moment(clock::now()) };
        let hazard = |change: &&ClassifiedChange| AcknowledgedHazard {
            address: change.address.clone(),
            action: change.action,
            note: change.note.clone().unwrap_or_default(),
            moment: run.moment(),
            acknowledgement: acknowledgement.clone(),
        };
        let hazards: Vec<_> = meant.iter().map(hazard).collect();
        acknowledgements::add(&mut conn, workspace.id, &hazards).await?;
        note_on_problems(&mut conn, &run, &meant, &acknowledgement).await?;

        let Observation { errored, .. } = blobs::get(&mut conn, run.observation_blob).await?;
        let judged = ClassifiedPlan::acknowledged(changes, errored, is_meant, &acknowledgement);
        run.current_verdict = Some(judged.verdict.to_string());
        run.changes_blob = blobs::put_one(&mut conn, workspace.id, Blob::of_changes(&judged.changes)).await?;
        runs::judge(&mut conn, &run).await?;
        workspaces::set_last_verdict(&mut conn, &run).await?;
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

fn checked(reason: &str) -> Result<String> {
    match reason.trim() {
        "" => Err(Error::Invalid("`reason` is empty. Say why this is safe to apply.".into())),
        long if long.len() > LONGEST_NOTE => {
            Err(Error::Invalid(format!("The reason is over the limit of {LONGEST_NOTE} bytes. Shorten it.")))
        }
        reason => Ok(reason.replace("\r\n", "\n")),
    }
}

async fn note_on_problems(
    conn: &mut Conn,
    run: &Run,
    hazards: &[&ClassifiedChange],
    made: &Acknowledgement,
) -> Result<()> {
    conn.lock_fleet().await?;
    let ids: Vec<_> = hazards.iter().flat_map(|change| change.findings.iter().copied()).collect();
    let explaining: BTreeSet<_> = findings::with_ids(conn, &ids).await?.iter().map(|one| one.problem_id).collect();
    let detail = format!("In run {} of {}: {}", run.id, run.workspace, made.reason);
    for id in explaining {
        let problem = problems::row(conn, id).await?;
        decisions::note(
            conn,
            &problem,
            Event::own(ActivityKind::Acknowledged, made.at.timestamp(), &detail).by(&made.by),
        )
        .await?;
    }
    Ok(())
}
