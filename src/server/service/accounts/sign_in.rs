//! Signing in with a password, a token or a link, within the limit on failed attempts.

use std::net::IpAddr;

use super::passwords::{hash_password, replace_password, verify_password};
use super::{Accounts, digest};
use crate::analysis::vocabulary::Role;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::people::{self, Person};
use crate::server::store::sessions::{self, Owner};

const WINDOW: i64 = 15 * 60;
const FAILURES_PER_ACCOUNT: i64 = 10;
/// Higher than the per-account limit, because a whole office may share one IP address.
const FAILURES_PER_ADDRESS: i64 = 30;

/// The owner of the credentials, or the reason for rejecting them.
pub type Checked = std::result::Result<Owner, &'static str>;

impl Accounts {
    /// If an e-mail address was entered with the token, the attempt also counts against that account.
    pub async fn sign_in_with_token(&self, from: Option<IpAddr>, email: Option<&str>, token: &str) -> Result<Checked> {
        let check = async {
            Ok(match self.by_token(token).await? {
                Some(caller) if caller.role == Role::Ci => {
                    Err("That token is for a pipeline. Sign in with a viewer's, a member's or an administrator's.")
                }
                Some(caller) => Ok(caller.owner),
                None => Err("That token is not known here, or has been revoked. Check that you pasted all of it."),
            })
        };
        self.throttled(from, email, check).await
    }

    pub async fn sign_in_with_password(&self, from: Option<IpAddr>, email: &str, password: String) -> Result<Checked> {
        let check = async {
            let person = people::with_email(&mut self.database.read().await?, email).await?;
            let is_right = verify_password(person.as_ref(), password).await;
            let wrong =
                "The e-mail address or the password is wrong. An administrator can make you a link to set a new one.";
            Ok(person.filter(|_| is_right).map(|person| Owner::person(person.id)).ok_or(wrong))
        };
        self.throttled(from, Some(email), check).await
    }

    pub async fn change_password(
        &self,
        from: Option<IpAddr>,
        person: &Person,
        current: String,
        new: String,
    ) -> Result<()> {
        if self.sign_in_with_password(from, &person.email, current).await?.is_err() {
            return Err(Error::Invalid("The current password is wrong, so nothing was changed. Try again.".into()));
        }
        let hash = hash_password(new).await?;
        let mut conn = self.database.write().await?;
        replace_password(&mut conn, person.id, &hash).await?;
        Ok(conn.commit().await?)
    }

    /// The person whom a link is for, or `None` for the operator's link.
    pub async fn person_of_link(&self, secret: &str) -> Result<Option<Person>> {
        let conn = &mut self.database.read().await?;
        let Some(id) = sessions::link(conn, &digest(secret), clock::now()).await?.ok_or_else(expired)? else {
            return Ok(None);
        };
        people::get(conn, id).await?.filter(|person| !person.disabled).ok_or_else(expired).map(Some)
    }

    /// Consumes a one-time link. A person's link also sets their password.
    pub async fn sign_in_with_link(&self, secret: &str, password: Option<String>) -> Result<Owner> {
        let new_password = match (self.person_of_link(secret).await?, password) {
            (Some(person), Some(password)) => Some((person, hash_password(password).await?)),
            (None, None) => None,
            _ => return Err(expired()),
        };
        let mut conn = self.database.write().await?;
        sessions::use_link(&mut conn, &digest(secret)).await?.then_some(()).ok_or_else(expired)?;
        if let Some((person, hash)) = &new_password {
            replace_password(&mut conn, person.id, hash).await?;
            sessions::clear_attempts_of(&mut conn, &account_subject(&person.email)).await?;
        }
        conn.commit().await?;
        Ok(new_password.map(|(person, _)| Owner::person(person.id)).unwrap_or_default())
    }

    /// Counts an attempt before checking it, so that concurrent attempts cannot exceed the limit.
    async fn throttled(
        &self,
        from: Option<IpAddr>,
        email: Option<&str>,
        check: impl Future<Output = Result<Checked>>,
    ) -> Result<Checked> {
        let address = match from.map(|address| address.to_canonical()) {
            // One IPv6 customer has a whole /64.
            Some(IpAddr::V6(address)) => format!("{:x}", address.to_bits() >> 64),
            other => other.map(|address| address.to_string()).unwrap_or_default(),
        };
        let account = email.map(|email| (account_subject(email), FAILURES_PER_ACCOUNT));
        let limits: Vec<_> = [(address, FAILURES_PER_ADDRESS)].into_iter().chain(account).collect();
        let mut conn = self.database.write().await?;
        for (subject, limit) in &limits {
            if sessions::count_attempt(&mut conn, subject, clock::now(), WINDOW).await? > *limit {
                return Err(Error::Throttled);
            }
        }
        conn.commit().await?;

        let checked = check.await?;
        if checked.is_ok() {
            let mut conn = self.database.write().await?;
            for (subject, _) in &limits {
                sessions::uncount_attempt(&mut conn, subject).await?;
            }
            conn.commit().await?;
        }
        Ok(checked)
    }
}

/// The key under which an account's failed attempts are counted.
fn account_subject(email: &str) -> String {
    digest(&email.trim().to_lowercase())
}

fn expired() -> Error {
    Error::NotFound(
        "This link has been used or replaced, or is more than 7 days old. Sign in, or ask an administrator for a new one.".into(),
    )
}
