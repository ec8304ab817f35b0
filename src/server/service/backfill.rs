//! Brings a workspace's findings up to date after a backfill. `replay` says what counts as one.

use super::Service;
use crate::server::error::{Error, Result};
use crate::server::store::{Scope, workspaces};

impl Service {
    /// Rebuilds each workspace in `scope`, or only `name`, whose last backfilled event arrived at or before `until`.
    pub async fn finish_backfills(&self, scope: &Scope, name: Option<&str>, until: i64) -> Result<()> {
        let waiting = async || Result::Ok(workspaces::backfilled(&mut self.read().await?, scope, name, until).await?);
        if waiting().await?.is_empty() {
            return Ok(());
        }
        let _only_one = self.finishing.lock().await;
        for id in waiting().await? {
            match self.rebuild(id, true).await {
                // It may have been deleted meanwhile.
                Ok(()) | Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
