//! Periodic clean-up tasks. Each is safe to repeat, and to run on several replicas at once.

use super::Service;
use crate::analysis::finding::DAY;
use crate::clock;
use crate::server::error::Result;
use crate::server::store::{notices, receipts, retention, sessions, settings};

/// How long notices and received webhooks are kept after they were queued.
const KEEP_QUEUED_WORK: i64 = 30 * DAY;

impl Service {
    /// Stores the server's origin, for commands that print links.
    pub async fn note_origin(&self, origin: &str) -> Result<()> {
        let mut conn = self.database.write().await?;
        settings::set(&mut conn, settings::SERVED_AT, origin).await?;
        Ok(conn.commit().await?)
    }

    pub async fn delete_expired_sessions(&self) -> Result<()> {
        let mut conn = self.database.write().await?;
        sessions::delete_expired(&mut conn, clock::now()).await?;
        Ok(conn.commit().await?)
    }

    pub async fn delete_old_notices_and_receipts(&self) -> Result<()> {
        let (mut conn, before) = (self.database.write().await?, clock::now() - KEEP_QUEUED_WORK);
        notices::delete_before(&mut conn, before).await?;
        receipts::delete_before(&mut conn, before).await?;
        Ok(conn.commit().await?)
    }

    pub async fn drop_plans_older_than(&self, days: u16) -> Result<()> {
        let (before, mut plans) = (clock::now() - i64::from(days) * DAY, 0);
        let workspaces = retention::workspaces_with_plans_before(&mut self.read().await?, before).await?;
        for workspace in workspaces {
            let mut conn = self.database.write().await?;
            plans += retention::drop_plans_before(&mut conn, workspace, before).await?;
            conn.commit().await?;
        }
        if plans > 0 {
            tracing::info!(plans, "dropped the bodies of plans past retention");
        }
        Ok(())
    }
}
