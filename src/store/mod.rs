//! All the SQL, written once for SQLite and Postgres. A file for each entity.

pub mod activity;
pub mod applies;
pub mod blobs;
pub mod channels;
pub mod checkpoints;
pub mod claims;
pub mod drifts;
pub mod findings;
pub mod notices;
mod packed;
pub mod people;
pub mod problems;
pub mod receipts;
pub mod resources;
pub mod reviews;
pub mod runs;
mod scope;
pub mod sessions;
pub mod settings;
mod sql;
pub mod teams;
pub mod tokens;
pub mod trends;
pub mod workspaces;

use std::path::PathBuf;
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{PgPool, SqlitePool};

pub use self::packed::Packed;
pub use self::scope::Scope;
use self::sql::Backend;
pub use self::sql::Conn;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database URL must begin with sqlite:// or postgres://")]
    Scheme,
    #[error(
        "the database was last used by a newer Driftline, and has been left untouched. Run that version or a later one"
    )]
    Newer,
    #[error("the database's schema could not be set up: {0}")]
    Migration(MigrateError),
    #[error("stored data could not be read: {0}")]
    Damaged(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Error {
    /// The database is down, full or busy, so the same request may work later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(error)) => {
                error.code().is_some_and(|code| match code.parse::<u32>() {
                    // SQLite: busy, locked, out of memory, read-only, I/O error, full, cannot open.
                    Ok(number) if code.len() < 5 => matches!(number & 0xff, 5..=8 | 10 | 13 | 14),
                    // Postgres: connection, rollback, resources, operator's doing, system, read-only.
                    _ => ["08", "40", "53", "57", "58", "25006"].iter().any(|class| code.starts_with(class)),
                })
            }
            Self::Database(error) => matches!(
                error,
                sqlx::Error::Io(_)
                    | sqlx::Error::Tls(_)
                    | sqlx::Error::Protocol(_)
                    | sqlx::Error::PoolTimedOut
                    | sqlx::Error::PoolClosed
            ),
            _ => false,
        }
    }
}

/// Where an event stands in a workspace's history. Within one second, arrival decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::FromRow)]
pub struct Position {
    pub at: i64,
    pub sequence: i64,
}

impl Position {
    pub const START: Self = Self { at: i64::MIN, sequence: 0 };
    pub const END: Self = Self { at: i64::MAX, sequence: 0 };
}

#[derive(Clone)]
pub enum Database {
    /// Writers queue for the one connection instead of contending for the file.
    Sqlite {
        writer: SqlitePool,
        readers: SqlitePool,
    },
    Postgres(PgPool),
}

/// How long a request waits for a connection.
const PATIENCE: Duration = Duration::from_secs(30);

impl Database {
    /// The file behind a `sqlite://` URL.
    pub fn sqlite_path(url: &str) -> Option<PathBuf> {
        url.strip_prefix("sqlite://").or_else(|| url.strip_prefix("sqlite:")).map(PathBuf::from)
    }

    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str) -> Result<Self> {
        let (database, migrated) = if let Some(path) = Self::sqlite_path(url) {
            let options = SqliteConnectOptions::new().filename(path).busy_timeout(PATIENCE);
            let writing = options
                .clone()
                .create_if_missing(true)
                .auto_vacuum(SqliteAutoVacuum::Incremental)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .pragma("secure_delete", "ON")
                .pragma("journal_size_limit", "16777216");
            let pool = |size| {
                SqlitePoolOptions::new().max_connections(size).acquire_timeout(PATIENCE).test_before_acquire(false)
            };
            let writer = pool(1).connect_with(writing).await?;
            let migrated = sqlx::migrate!("migrations/sqlite").run(&writer).await;
            (Self::Sqlite { writer, readers: pool(8).connect_lazy_with(options.pragma("query_only", "ON")) }, migrated)
        } else if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(PATIENCE / 6).connect(url).await?;
            let migrated = sqlx::migrate!("migrations/postgres").run(&pool).await;
            (Self::Postgres(pool), migrated)
        } else {
            return Err(Error::Scheme);
        };
        match migrated {
            Ok(()) => Ok(database),
            Err(MigrateError::VersionMissing(_)) => Err(Error::Newer),
            Err(other) => Err(Error::Migration(other)),
        }
    }

    pub async fn read(&self) -> Result<Conn> {
        Ok(Conn(match self {
            Self::Sqlite { readers, .. } => Backend::Sqlite(readers.acquire().await?),
            Self::Postgres(pool) => Backend::Postgres(pool.acquire().await?),
        }))
    }

    pub async fn write(&self) -> Result<Conn> {
        Ok(Conn(match self {
            Self::Sqlite { writer, .. } => Backend::SqliteWriting(writer.begin_with("BEGIN IMMEDIATE").await?),
            Self::Postgres(pool) => Backend::PostgresWriting(pool.begin().await?),
        }))
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { writer, readers } => {
                readers.close().await;
                writer.close().await;
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}
