//! What the server does by itself. Each chore is safe to repeat, and to run on several replicas at once.

use std::time::{Duration};

use indicatif::{ProgressBar};

use crate::analysis::classify::{DAY};
use crate::server::commands::{reclassify};
use crate::server::error::{Result};
use crate::server::store::{Database, retention, sessions};
use crate::{clock};
use super::{Ingest};




const MINUTE: Duration = Duration::from_secs(60);

pub async fn run(ingest: Ingest, keep_plans_days: Option<u16>) {
    let hourly = async {
        if let Some(days) = keep_plans_days {
            repeat(60 * MINUTE, || drop_old_plans(&ingest.database, days)).await;
        }
    };
    tokio::join!(repeat(MINUTE, || catch_up(&ingest)), hourly);
}

async fn repeat<F: Future<Output = Result<()>>>(pause: Duration, chore: impl Fn() -> F) {
    loop {
        if let Err(error) = chore().await {
            tracing::warn!(%error, "upkeep failed, and will be tried again");
        }
        tokio::time::sleep(pause).await;
    }
}

async fn catch_up(ingest: &Ingest) -> Result<()> {
    ingest.wake_due().await?;
    let mut conn = ingest.database.write().await?;
    sessions::forget_expired(&mut conn, clock::now()).await?;
    conn.commit().await?;
    let workspaces = reclassify::workspaces(ingest, false, &ProgressBar::hidden()).await?;
    if workspaces > 0 {
        tracing::info!(workspaces, "rebuilt findings with this version's classifier");
    }
    Ok(())
}

async fn drop_old_plans(database: &Database, days: u16) -> Result<()> {
    let (before, mut plans) = (clock::now() - i64::from(days) * DAY, 0);
    let workspaces = retention::workspaces_with_plans_before(&mut database.read().await?, before).await?;
    for workspace in workspaces {
        let mut conn = database.write().await?;
        plans += retention::drop_plans_before(&mut conn, workspace, before).await?;
        conn.commit().await?;
    }
    if plans > 0 {
        tracing::info!(plans, "dropped the bodies of plans past retention");
    }
    Ok(())
}
