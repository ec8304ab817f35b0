use anyhow::{Context, ensure};

use crate::analysis::redact::{Key};
use crate::client::report::{print};
use crate::server::store::{secret_key};
use crate::server::{integrations};
use super::database::{DatabaseArgs, secret_setting};



#[derive(clap::Args)]
#[command(after_help = "Set DRIFTLINE_SECRET_KEY to the new key, and DRIFTLINE_PREVIOUS_SECRET_KEY to the old one.")]
pub struct Args {
    /// Go ahead without the old key. Notification channels must then be given their URLs again
    #[arg(long)]
    previous_is_lost: bool,
    #[command(flatten)]
    database: DatabaseArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.database.check_key_source()?;
    let new =
        secret_setting("DRIFTLINE_SECRET_KEY").context("DRIFTLINE_SECRET_KEY is not set. Set it to the new key")?;
    let new = Key::from_secret(&new);
    let database = args.database.open().await?;
    let mut conn = database.write().await?;
    conn.lock_fleet().await?;
    ensure!(secret_key::is_known(&mut conn, &new).await? != Some(true), "the database already has this key");
    if !args.previous_is_lost {
        let old = secret_setting("DRIFTLINE_PREVIOUS_SECRET_KEY")
            .context("DRIFTLINE_PREVIOUS_SECRET_KEY is not set. Set it to the old key, or give --previous-is-lost")?;
        let old = Key::from_secret(&old);
        ensure!(
            secret_key::is_known(&mut conn, &old).await? != Some(false),
            "DRIFTLINE_PREVIOUS_SECRET_KEY is not this database's key"
        );
        integrations::reseal(&mut conn, &old, &new).await?;
    }
    secret_key::adopt(&mut conn, &new).await?;
    conn.commit().await?;
    database.close().await;
    let stale = args.database.key_file().filter(|file| file.exists());
    let stale = stale.map(|file| format!(", or write it over the old one in {}", file.display())).unwrap_or_default();
    print(&format!("The database has the new key. Start every server with it as DRIFTLINE_SECRET_KEY{stale}.\n"))
}
