use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

/// A scratch folder and an empty database: SQLite in that folder, or one on the Postgres server
/// that `DRIFTLINE_TEST_DATABASE` names.
pub struct Place {
    folder: TempDir,
    pub url: String,
}

impl Place {
    pub async fn new() -> Self {
        match std::env::var("DRIFTLINE_TEST_DATABASE") {
            Ok(server) => Self::on_postgres(&server).await,
            Err(_) => Self::on_sqlite(),
        }
    }

    pub fn on_sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite://{}", folder.path().join("driftline.db").display()), folder }
    }

    pub async fn on_postgres(server: &str) -> Self {
        let name = format!("driftline_test_{:x}", getrandom::u64().unwrap());
        let mut admin = PgConnection::connect(server).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
        let mut url = url::Url::parse(server).unwrap();
        url.set_path(&name);
        Self { url: url.into(), folder: tempfile::tempdir().unwrap() }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// In bytes. Postgres is first made to give back what it would otherwise reuse.
    pub async fn size(&self) -> i64 {
        if self.url.starts_with("sqlite") {
            let size = sqlx::query_scalar("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
            return size.fetch_one(&mut sqlx::SqliteConnection::connect(&self.url).await.unwrap()).await.unwrap();
        }
        self.execute("VACUUM FULL blobs").await;
        let size = sqlx::query_scalar("SELECT pg_total_relation_size('blobs')");
        size.fetch_one(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap()
    }

    /// The text of a packed column, by the row's `key`.
    pub async fn unpacked(&self, table: &str, key: &str, column: &str) -> Vec<(i64, String)> {
        let sql = AssertSqlSafe(format!("SELECT {key}, {column} FROM {table}"));
        let rows: Vec<(i64, Vec<u8>)> = if self.url.starts_with("sqlite") {
            sqlx::query_as(sql).fetch_all(&mut sqlx::SqliteConnection::connect(&self.url).await.unwrap()).await.unwrap()
        } else {
            sqlx::query_as(sql).fetch_all(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap()
        };
        let text = |packed: &[u8]| String::from_utf8(zstd::decode_all(packed).unwrap()).unwrap();
        rows.into_iter().map(|(id, packed)| (id, text(&packed))).collect()
    }

    /// Reaches behind the server, for a state that only time or another version would bring.
    pub async fn execute(&self, sql: &str) {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        if self.url.starts_with("sqlite") {
            sql.execute(&mut sqlx::SqliteConnection::connect(&self.url).await.unwrap()).await.unwrap();
        } else {
            sql.execute(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap();
        }
    }
}
