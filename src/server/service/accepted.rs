//! Compares a workspace's findings with the acceptances of their problems.

use std::collections::HashMap;

use crate::analysis::classify;
use crate::analysis::finding::{Acceptance, Terms};
use crate::analysis::observe::ResourceInventory;
use crate::analysis::vocabulary::{Action, Cause};
use crate::clock;
use crate::server::store::findings::Stored;
use crate::server::store::problems::acceptances::{self, Accepted};
use crate::server::store::runs::{self, Wanted};
use crate::server::store::{Conn, Result, activity, blobs};

/// A workspace's acceptances, by problem, loaded before its findings are regrouped.
pub struct PriorAcceptances(HashMap<i64, Accepted>);

impl PriorAcceptances {
    pub async fn load(conn: &mut Conn, workspace: i64) -> Result<Self> {
        acceptances::in_workspace(conn, workspace, clock::now()).await.map(Self)
    }

    /// Marks the findings that exceed their acceptance. `new` begins with the rows of `old`.
    pub async fn compare(self, conn: &mut Conn, workspace: i64, new: &mut [Stored], old: &[Stored]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut accepted = acceptances::in_workspace(conn, workspace, clock::now()).await?;
        for (problem, one) in accepted.iter_mut().filter(|(_, one)| one.terms.is_none()) {
            one.terms = Some(self.pairs_showing(conn, workspace, *problem, new, old).await?);
            acceptances::save(conn, *problem, workspace, one).await?;
        }
        for stored in new {
            let terms = accepted.get(&stored.problem_id).and_then(|one| one.terms.as_ref());
            stored.exceeds_acceptance = terms.is_some_and(|terms| !terms.covers(&stored.finding));
        }
        Ok(())
    }

    /// Storage format 1 accepted whole problems. Such an acceptance covers the value pairs that currently show, with
    /// the configuration from the time of the acceptance.
    async fn pairs_showing(
        &self,
        conn: &mut Conn,
        workspace: i64,
        problem: i64,
        new: &[Stored],
        old: &[Stored],
    ) -> Result<Acceptance> {
        let accepted_at = activity::accepted_at(conn, problem).await?.unwrap_or(0);
        let mut plan = None;
        if let Some(run) = runs::latest(conn, workspace, Wanted::ReceivedBy(accepted_at)).await? {
            plan = Some((run.moment(), run.context(), blobs::get(conn, run.observation_blob).await?));
        }
        let inventory = &ResourceInventory::default();
        let plan = plan.as_ref().map(|(moment, context, observation)| classify::Run {
            moment: *moment,
            context,
            observation,
            inventory,
        });

        let mut acceptance = Acceptance::default();
        for (at, now) in new.iter().enumerate().filter(|(_, now)| now.listed && now.problem_id == problem) {
            let then = old.get(at).unwrap_or(now);
            let covers_action = |one: &Accepted| one.replaces || now.finding.action == Action::Update;
            if self.0.get(&then.problem_id).is_some_and(covers_action) {
                let was_moving = then.finding.cause == Cause::ExternalWriter
                    || then.finding.parts.iter().any(|part| part.remote_varies);
                let (moment, revision) =
                    (plan.map(|plan| plan.moment).unwrap_or_default(), plan.map(|plan| plan.revision()));
                let mut terms = Terms { moment, revision, ..now.finding.terms.clone() };
                terms.flaps.iter_mut().for_each(|flap| flap.takes_any_remote &= was_moving);
                acceptance.add(&now.finding.origin, terms);
            }
        }
        Ok(acceptance)
    }
}
