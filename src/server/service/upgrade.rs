//! Brings a workspace up to date with this version's redactor and classifier.
//!
//! Each upgraded run is marked, and the workspace keeps `needs_purge` until its old blobs are deleted. So an
//! interrupted upgrade resumes where it stopped.

use super::Service;
use crate::server::error::{Error, Result};
use crate::server::store::{runs, workspaces};

/// How many stored plans are read again during a request. A background job handles the older ones.
const RUNS_AT_ONCE: i64 = 50;

impl Service {
    /// Rebuilds the workspaces that another version classified, or every one if `all` is set. Returns how many.
    /// `progress` is told how many of them are done.
    pub async fn reclassify_workspaces(&self, all: bool, progress: impl Fn(usize, usize)) -> Result<usize> {
        let ids = workspaces::to_reclassify(&mut self.read().await?, all).await?;
        for (done, &id) in ids.iter().enumerate() {
            progress(done, ids.len());
            match self.reclassify(id).await {
                // It may have been deleted meanwhile.
                Ok(()) | Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        if !ids.is_empty() {
            self.database.truncate_log().await?;
        }
        Ok(ids.len())
    }

    async fn reclassify(&self, id: i64) -> Result<()> {
        while self.reread_newest(id).await? {}
        self.rebuild(id, false).await
    }

    pub(super) async fn upgrade_if_outdated(&self, name: &str) -> Result<()> {
        let workspace = workspaces::named(&mut self.database.read().await?, name).await?;
        let Some(workspace) = workspace.filter(workspaces::Workspace::is_outdated) else { return Ok(()) };
        self.reread_newest(workspace.id).await?;
        self.rebuild(workspace.id, false).await
    }

    /// Returns whether there was any run left from an earlier version.
    async fn reread_newest(&self, workspace: i64) -> Result<bool> {
        let outdated = runs::outdated(&mut self.database.read().await?, workspace, RUNS_AT_ONCE).await?;
        for run in &outdated {
            self.reread(run.id).await?;
        }
        Ok(!outdated.is_empty())
    }
}
