//! Brings a workspace up to date with this version's classifier.

use super::Service;
use super::workspaces::rebuild;
use crate::analysis::observe::{Observation, ResourceInventory};
use crate::analysis::plan::Document;
use crate::analysis::redact::Redacted;
use crate::server::error::{Error, Result};
use crate::server::store::blobs::{self, Blob, Known};
use crate::server::store::runs::{self, Run};
use crate::server::store::{Position, workspaces};

/// How many stored plans are re-observed during a request. A background job handles the older ones.
const RUNS_AT_ONCE: i64 = 50;

impl Service {
    /// Rebuilds `all` workspaces, or those that another version classified, and returns how many.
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
        Ok(ids.len())
    }

    /// Rebuilds a workspace's findings from its runs, keeping ids and triage.
    async fn reclassify(&self, id: i64) -> Result<()> {
        let mut has_observed = false;
        while self.observe_newest_again(id).await? {
            has_observed = true;
        }
        self.rebuild_all(id, has_observed).await
    }

    pub(super) async fn upgrade_if_outdated(&self, name: &str) -> Result<()> {
        let workspace = workspaces::named(&mut self.database.read().await?, name).await?;
        let Some(workspace) = workspace.filter(workspaces::Workspace::is_outdated) else { return Ok(()) };
        let has_observed = self.observe_newest_again(workspace.id).await?;
        self.rebuild_all(workspace.id, has_observed).await
    }

    async fn rebuild_all(&self, id: i64, has_unused_blobs: bool) -> Result<()> {
        let (mut conn, workspace) = self.lock(id).await?;
        if has_unused_blobs {
            blobs::purge(&mut conn, id).await?;
        }
        rebuild(&mut conn, &workspace, Position::START).await?;
        Ok(conn.commit().await?)
    }

    /// Returns whether any of the runs had been observed by an earlier classifier.
    async fn observe_newest_again(&self, workspace: i64) -> Result<bool> {
        let outdated = runs::to_observe_again(&mut self.database.read().await?, workspace, RUNS_AT_ONCE).await?;
        for run in &outdated {
            let observed = self.observe_stored(run).await;
            // Each run has its own transaction, so that plans of other workspaces need not wait.
            let (mut conn, _) = self.lock(workspace).await?;
            let Some(run) = runs::get(&mut conn, run.id).await?.filter(|run| run.manifest_blob.is_some()) else {
                continue;
            };
            let ids = match observed? {
                Some(observed) => blobs::put(&mut conn, workspace, &observed).await?,
                None => {
                    tracing::warn!(run = run.id, "the stored plan cannot be read, so its earlier observation is kept");
                    vec![run.observation_blob, run.roster_blob]
                }
            };
            runs::set_observation(&mut conn, run.id, ids[0], ids[1]).await?;
            conn.commit().await?;
        }
        Ok(!outdated.is_empty())
    }

    /// The observation and the inventory, unless the stored plan is damaged.
    async fn observe_stored(&self, run: &Run) -> Result<Option<[Blob; 2]>> {
        let Some(manifest) = run.manifest_blob else { return Ok(None) };
        let frames = match blobs::plan_frames(&mut self.database.read().await?, manifest).await {
            Err(crate::server::store::Error::Damaged(_)) => return Ok(None),
            frames => frames?,
        };
        let observe = move || {
            let chunks: Vec<_> = frames.iter().map(|frame| blobs::frame_text(frame).ok()).collect::<Option<_>>()?;
            let json = String::from_utf8(chunks.concat()).ok()?;
            let (document, known) = (Redacted::stored(Document::parse(&json).ok()?), Known::default());
            Some([
                Blob::of(&document.derive(Observation::of), &known),
                Blob::of(&document.derive(ResourceInventory::of), &known),
            ])
        };
        Ok(self.compute(observe).await)
    }
}
