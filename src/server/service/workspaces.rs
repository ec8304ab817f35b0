//! Changes to what is stored, other than new runs.

use super::{Service, origin, publish, replay};
use crate::analysis::classify::History;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Position, blobs, claims, findings, resources, runs, trends};

/// Fields that are `None` are left unchanged.
#[derive(Default)]
pub struct WorkspaceChange {
    pub name: Option<String>,
    /// `Some(None)` unbinds the repository, so that the next plan sets it.
    pub repository: Option<Option<String>>,
    pub archived: Option<bool>,
}

impl Service {
    pub(super) async fn lock(&self, id: i64) -> Result<(Conn, Workspace)> {
        let mut conn = self.database.write().await?;
        let workspace = workspaces::locked(&mut conn, id).await?.ok_or_else(|| Error::no_such("workspace", id))?;
        Ok((conn, workspace))
    }

    pub async fn change_workspace(&self, id: i64, change: WorkspaceChange) -> Result<Workspace> {
        let seen = workspaces::get(&mut self.database.read().await?, id).await?;
        self.upgrade_if_outdated(&seen.ok_or_else(|| Error::no_such("workspace", id))?.name).await?;
        let (mut conn, mut workspace) = self.lock(id).await?;
        if let Some(name) = change.name.as_deref().map(origin::workspace_name).transpose()? {
            if workspaces::named(&mut conn, &name).await?.is_some_and(|other| other.id != id) {
                return Err(Error::Conflict(format!("There is already a workspace {name}. Choose another name.")));
            }
            workspace.name = name;
        }
        if let Some(repository) = change.repository {
            workspace.repository = repository.as_deref().map(origin::repository_name).transpose()?;
        }
        workspace.archived = change.archived.unwrap_or(workspace.archived);
        workspaces::save(&mut conn, &workspace).await?;
        let history = replay::current(&mut conn, &workspace).await?;
        publish::publish(&mut conn, &workspace, &history, clock::now()).await?;
        // Rival workspaces refer to this workspace by name.
        let partners = claims::partners(&mut conn, id).await?;
        publish::republish(&mut conn, partners, clock::now()).await?;
        conn.commit().await?;
        Ok(workspace)
    }

    pub async fn delete_workspace(&self, id: i64) -> Result<()> {
        let (mut conn, workspace) = self.lock(id).await?;
        publish::publish(&mut conn, &workspace, &History::default(), clock::now()).await?;
        trends::uncount_workspace(&mut conn, id).await?;
        workspaces::delete(&mut conn, id).await?;
        Ok(conn.commit().await?)
    }

    /// Deletes a run, and the data that no other run references.
    pub async fn delete_run(&self, id: i64) -> Result<()> {
        let missing = || Error::no_such("run", id);
        let run = runs::get(&mut self.database.read().await?, id).await?.ok_or_else(missing)?;
        self.upgrade_if_outdated(&run.workspace).await?;
        let (mut conn, workspace) = self.lock(run.workspace_id).await?;
        let run = runs::get(&mut conn, id).await?.ok_or_else(missing)?;
        runs::delete(&mut conn, &run).await?;
        blobs::purge(&mut conn, workspace.id).await?;
        rebuild(&mut conn, &workspace, run.position).await?;
        findings::delete_withdrawn(&mut conn, workspace.id).await?;
        resources::purge(&mut conn, workspace.id).await?;
        if run.in_history {
            trends::count_run(&mut conn, &run, -1).await?;
        }
        Ok(conn.commit().await?)
    }
}

pub(super) async fn rebuild(conn: &mut Conn, workspace: &Workspace, from: Position) -> Result<()> {
    let history = replay::from(conn, workspace, from).await?;
    publish::publish(conn, workspace, &history, workspace.last_at.unwrap_or_else(clock::now)).await?;
    Ok(workspaces::refresh_summary(conn, workspace.id).await?)
}
