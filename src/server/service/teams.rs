//! Making and deleting teams.

use super::Service;
use crate::server::error::{Error, Result, line};
use crate::server::store::teams::{self, Team};

const MAX_PREFIXES: usize = 100;

impl Service {
    pub async fn save_team(&self, name: &str, prefixes: &[String]) -> Result<Team> {
        if !(1..=MAX_PREFIXES).contains(&prefixes.len()) {
            return Err(Error::Invalid(format!(
                "A team needs from 1 to {MAX_PREFIXES} workspace prefixes, such as prod/payments."
            )));
        }
        let prefixes = prefixes.iter().map(|prefix| line("prefix", prefix, 255)).collect::<Result<Vec<_>>>()?;
        let mut conn = self.database.write().await?;
        let team = teams::save(&mut conn, &line("name", name, 100)?, &prefixes).await?;
        conn.commit().await?;
        Ok(team)
    }

    pub async fn delete_team(&self, id: i64) -> Result<()> {
        let mut conn = self.database.write().await?;
        teams::delete(&mut conn, id).await?.then_some(()).ok_or_else(|| Error::no_such("team", id))?;
        Ok(conn.commit().await?)
    }
}
