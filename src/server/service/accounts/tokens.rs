//! Tokens for pipelines and programs.

use super::people::link_for;
use super::{Accounts, Caller, digest};
use crate::analysis::vocabulary::Role;
use crate::server::error::{Error, Result, line};
use crate::server::store::sessions::Owner;
use crate::server::store::tokens::{self, Token};
use crate::server::store::{Conn, settings};
use crate::{clock, random};

/// A token's last use is written at most this often, so that most reads write nothing.
const USE_PRECISION: i64 = 60;

impl Accounts {
    pub async fn by_token(&self, secret: &str) -> Result<Option<Caller>> {
        let digest = digest(secret.trim());
        if self.admin_token.as_ref() == Some(&digest) {
            return Ok(Some(Caller::operator(Owner { admin_token: Some(digest), ..Owner::default() })));
        }
        let Some(token) = tokens::with_digest(&mut self.database.read().await?, &digest).await? else {
            return Ok(None);
        };
        let now = clock::now();
        if token.last_used_at.is_none_or(|used| now - used >= USE_PRECISION) {
            let mut conn = self.database.write().await?;
            tokens::mark_used(&mut conn, token.id, now).await?;
            conn.commit().await?;
        }
        Ok(Some(Caller::of_token(token)))
    }

    /// Returns the token with its secret, which cannot be retrieved later.
    pub async fn create_token(
        &self,
        name: &str,
        role: Role,
        prefix: Option<&str>,
        by: &str,
    ) -> Result<(Token, String)> {
        let mut conn = self.database.write().await?;
        let created = create(&mut conn, name, role, prefix, by).await?;
        conn.commit().await?;
        Ok(created)
    }

    pub async fn revoke_token(&self, id: i64) -> Result<()> {
        let mut conn = self.database.write().await?;
        tokens::revoke(&mut conn, id).await?.then_some(()).ok_or_else(|| Error::no_such("token", id))?;
        Ok(conn.commit().await?)
    }

    /// On a database's first start, makes an administrator's token and the path of a sign-in link.
    pub async fn set_up(&self) -> Result<Option<(String, String)>> {
        let mut conn = self.database.write().await?;
        if !settings::set_once(&mut conn, "first_start", &clock::now().to_string()).await? {
            return Ok(None);
        }
        let (_, token) = create(&mut conn, "first start", Role::Administrator, None, "the server").await?;
        let link = link_for(&mut conn, None).await?;
        conn.commit().await?;
        Ok(Some((token, link)))
    }
}

async fn create(conn: &mut Conn, name: &str, role: Role, prefix: Option<&str>, by: &str) -> Result<(Token, String)> {
    let prefix = prefix.map(|prefix| line("prefix", prefix, 255)).transpose()?;
    if prefix.is_some() && role != Role::Ci {
        return Err(Error::Invalid(
            "Only a token with the role `ci` can be limited to a prefix. Choose that role, or leave the prefix out."
                .into(),
        ));
    }
    let secret = random::secret();
    Ok((
        tokens::create(conn, &digest(&secret), &line("name", name, 100)?, role, prefix.as_deref(), by, clock::now())
            .await?,
        secret,
    ))
}
