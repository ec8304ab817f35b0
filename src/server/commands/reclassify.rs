use indicatif::{ProgressBar};

use crate::analysis::input::{DEFAULT_LIMIT};
use crate::analysis::text::{counted};
use crate::client::report::{print};
use crate::server::error::{Error, Result};
use crate::server::service::{Ingest};
use crate::server::store::{workspaces};
use super::database::{DatabaseArgs};



#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let database = args.database.open().await?;
    let ingest = Ingest::new(database.clone(), args.database.key(&database).await?, DEFAULT_LIMIT);
    let rebuilt = workspaces(&ingest, true, &ProgressBar::no_length()).await?;
    database.close().await;
    print(&format!("Rebuilt the findings of {}.\n", counted(rebuilt, "workspace")))
}

/// Rebuilds `all` workspaces, or those that another version classified, one at a time.
pub async fn workspaces(ingest: &Ingest, all: bool, progress: &ProgressBar) -> Result<usize> {
    let ids = workspaces::to_reclassify(&mut ingest.database.read().await?, all).await?;
    progress.set_length(ids.len() as u64);
    for &id in &ids {
        match ingest.reclassify(id).await {
            // It may have been deleted meanwhile.
            Ok(()) | Err(Error::NotFound(_)) => progress.inc(1),
            Err(error) => return Err(error),
        }
    }
    progress.finish_and_clear();
    Ok(ids.len())
}
