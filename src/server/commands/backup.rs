//! A backup is a SQLite database, whichever kind it was taken from, so the migrations that upgrade
//! a server also upgrade its old backups.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::database::DatabaseArgs;
use crate::analysis::text::counted;
use crate::server::store::{Database, secret_key, transfer};
use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// The backup
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
}

async fn open(path: &Path) -> crate::server::store::Result<Database> {
    Database::open(&format!("sqlite://{}", path.display())).await
}

pub async fn backup(Args { file, database }: Args) -> anyhow::Result<()> {
    ensure!(!file.exists(), "{} is already there. Choose another name, or remove it", file.display());
    let source = database.open().await?;
    let folder = std::path::absolute(&file)?.with_file_name("");
    let draft = tempfile::NamedTempFile::new_in(&folder)
        .with_context(|| format!("{} cannot be written to", folder.display()))?;
    let target = open(draft.path()).await?;
    let copied = transfer::copy(&source, &target).await;
    target.close().await;
    source.close().await;
    let rows = copied?;
    draft.persist_noclobber(&file)?.sync_all()?;

    let key = database
        .key_file()
        .filter(|key| key.exists())
        .map_or("DRIFTLINE_SECRET_KEY".into(), |key| key.display().to_string());
    print(&format!(
        "Wrote {} to {}.\nThe secret key is not in it. Keep {key} too, in another place: a restored database opens only with it.\n",
        counted(rows, "row"),
        file.display()
    ))
}

pub async fn restore(Args { file, database }: Args) -> anyhow::Result<()> {
    // Opening an older backup migrates it, so work on a copy.
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join("backup.db");
    std::io::copy(
        &mut std::fs::File::open(&file).with_context(|| format!("{} could not be read", file.display()))?,
        &mut std::fs::File::create(&copy)?,
    )?;
    let not_a_backup = || format!("{} cannot be restored. Give a file that `driftline backup` wrote", file.display());
    let source = open(&copy).await.with_context(not_a_backup)?;
    ensure!(secret_key::is_set(&mut source.read().await?).await?, not_a_backup());

    let target = database.create_or_open().await?;
    let copied = transfer::copy(&source, &target).await;
    target.close().await;
    source.close().await;
    let key =
        database.key_file().map(|key| format!(", or with the old key file at {}", key.display())).unwrap_or_default();
    print(&format!("Restored {}.\nStart the server with the old DRIFTLINE_SECRET_KEY{key}.\n", counted(copied?, "row")))
}
