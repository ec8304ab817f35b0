use anyhow::Context;

use super::database::{DatabaseArgs, secret_setting};
use crate::analysis::redact::Key;
use crate::server::service::secret_key;
use crate::terminal::print;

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
    let old = (!args.previous_is_lost).then(|| {
        let missing = "DRIFTLINE_PREVIOUS_SECRET_KEY is not set. Set it to the old key, or give --previous-is-lost";
        secret_setting("DRIFTLINE_PREVIOUS_SECRET_KEY").map(|old| Key::from_secret(&old)).context(missing)
    });
    let database = args.database.open().await?;
    secret_key::rotate(&database, old.transpose()?.as_ref(), &new).await?;
    database.close().await;
    let stale = args.database.key_file().filter(|file| file.exists());
    let stale = stale.map(|file| format!(", or write it over the old one in {}", file.display())).unwrap_or_default();
    print(&format!("The database has the new key. Start every server with it as DRIFTLINE_SECRET_KEY{stale}.\n"))
}
