//! The database and its secret key, for the commands that run on the server.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::analysis::redact::Key;
use crate::random;
use crate::server::service::secret_key;
use crate::server::store::Database;

const DEFAULT_URL: &str = "sqlite://driftline.db";
const SHORTEST_KEY: usize = 16;

#[derive(Clone, clap::Args)]
pub struct DatabaseArgs {
    /// sqlite://PATH or postgres://… [default: sqlite://driftline.db]
    #[arg(long, env = "DRIFTLINE_DATABASE", value_name = "URL", hide_env_values = true)]
    pub database: Option<String>,
}

/// Reads a secret from the environment only, because flags are visible in the process list.
pub fn secret_setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl DatabaseArgs {
    pub fn url(&self) -> &str {
        self.database.as_deref().filter(|url| !url.is_empty()).unwrap_or(DEFAULT_URL)
    }

    pub async fn create_or_open(&self) -> anyhow::Result<Database> {
        let place = Database::sqlite_path(self.url()).map_or("the database".into(), |path| path.display().to_string());
        Database::open(self.url()).await.with_context(|| format!("{place} could not be opened"))
    }

    /// Opens the database without creating or migrating it, because an older server may still be using it.
    pub async fn open(&self) -> anyhow::Result<Database> {
        if let Some(path) = Database::sqlite_path(self.url()).filter(|path| !path.exists()) {
            bail!(
                "there is no database at {}. Give the server's --database, or set DRIFTLINE_DATABASE",
                path.display()
            );
        }
        Database::open_without_migrating(self.url()).await.context("the database could not be opened")
    }

    pub fn key_file(&self) -> Option<PathBuf> {
        Database::sqlite_path(self.url()).map(|path| path.with_extension("key"))
    }

    /// Fails before anything is created if there is nowhere to store a key.
    pub fn check_key_source(&self) -> anyhow::Result<()> {
        match secret_setting("DRIFTLINE_SECRET_KEY") {
            Some(key) if key.len() < SHORTEST_KEY => {
                bail!(
                    "DRIFTLINE_SECRET_KEY is shorter than {SHORTEST_KEY} characters. Make one with `openssl rand -hex 32`"
                )
            }
            None if self.url().starts_with("postgres") => bail!(
                "DRIFTLINE_SECRET_KEY is not set. It keys the fingerprints of secrets, so it must be kept outside the \
                 database and be the same for every replica. Make one with `openssl rand -hex 32`"
            ),
            _ => Ok(()),
        }
    }

    /// The key that this database's fingerprints are made with.
    pub async fn key(&self, database: &Database) -> anyhow::Result<Key> {
        self.check_key_source()?;
        let load = |is_new| {
            Ok(Key::from_secret(&match (secret_setting("DRIFTLINE_SECRET_KEY"), self.key_file()) {
                (None, Some(file)) => from_file(&file, is_new)?,
                (given, _) => given.unwrap_or_default(),
            }))
        };
        secret_key::check(database, load).await
    }
}

fn from_file(path: &Path, may_create: bool) -> anyhow::Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && may_create => {
            let key = random::secret();
            // Only its owner can read a temporary file, and the atomic rename cannot leave a half-written key.
            let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
            writeln!(file, "{key}")?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            Ok(key)
        }
        read => Ok(read
            .with_context(|| {
                format!(
                    "the secret key could not be read from {}. Put the file back, or set DRIFTLINE_SECRET_KEY",
                    path.display()
                )
            })?
            .trim_start_matches('\u{feff}')
            .trim()
            .into()),
    }
}
