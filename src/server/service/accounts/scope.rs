//! Scope checks. Anything outside a caller's scope is treated as nonexistent.

use super::Caller;
use crate::analysis::vocabulary::Role;
use crate::server::error::{Error, Result};
use crate::server::store::drifts::{self, Drift};
use crate::server::store::runs::{self, Run};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Scope, teams};

impl Caller {
    pub async fn workspace(&self, conn: &mut Conn, id: i64) -> Result<Workspace> {
        workspaces::get(conn, id)
            .await?
            .filter(|one| self.scope.includes(&one.name))
            .ok_or_else(|| Error::no_such("workspace", id))
    }

    pub async fn run(&self, conn: &mut Conn, id: i64) -> Result<Run> {
        runs::get(conn, id)
            .await?
            .filter(|run| self.scope.includes(&run.workspace))
            .ok_or_else(|| Error::no_such("run", id))
    }

    pub async fn drift(&self, conn: &mut Conn, id: i64) -> Result<Drift> {
        drifts::get(conn, id)
            .await?
            .filter(|drift| self.scope.includes(&drift.workspace))
            .ok_or_else(|| Error::no_such("drift", id))
    }

    pub fn may_post_to(&self, workspace: &str) -> Result<()> {
        if self.scope.includes(workspace.trim()) {
            return Ok(());
        }
        Err(Error::Forbidden(
            "This token is limited to the workspaces under another prefix. Check the name, or use another token."
                .into(),
        ))
    }

    pub async fn narrowed(&self, conn: &mut Conn, team: Option<&str>, prefix: Option<&str>) -> Result<Scope> {
        let mut scope = self.scope.clone();
        if let Some(name) = team {
            let team = teams::named(conn, name).await?.filter(|_| self.role != Role::Ci);
            scope = scope.narrowed(team.ok_or_else(|| Error::no_such("team", name))?.prefixes());
        }
        Ok(prefix.map_or(scope.clone(), |prefix| scope.narrowed([prefix.trim().to_owned()])))
    }
}
