//! Who someone is: tokens, sessions, links and passwords. None of them is stored in the clear.

mod people;
mod passwords;

pub use self::people::{PersonChange, change_person, create_token, invite, link_for, restore_administrator};
pub use self::passwords::{hash_password, replace_password, verify_password};
use crate::analysis::classify::{DAY};
use crate::analysis::vocabulary::{Role};
use crate::server::error::{Result};
use crate::server::store::sessions::{Owner, self};
use crate::server::store::tokens::{Token, self};
use crate::server::store::{Database, Scope, people};
use crate::{clock};


pub const SESSION_LIFETIME: i64 = 14 * DAY;
/// A token's last use is written at most this often, so that reading stays reading.
const USE_PRECISION: i64 = 60;

#[derive(Clone, Debug)]
pub struct Caller {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    pub owner: Owner,
}

/// 192 random bits, with a prefix by which scanners, ours included, know it.
pub fn new_secret() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    format!("dl_{}", hex::encode(bytes))
}

/// These secrets are random, so a fast hash is enough.
pub fn digest(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

#[derive(Clone)]
pub struct Access {
    database: Database,
    /// The digest of `DRIFTLINE_ADMIN_TOKEN`.
    admin_token: Option<String>,
}

impl Caller {
    fn operator(owner: Owner) -> Self {
        Self { name: "Administrator".into(), role: Role::Administrator, scope: Scope::default(), owner }
    }

    fn of_token(token: Token) -> Self {
        let scope = token.prefix.map_or_else(Scope::default, |prefix| Scope::default().narrowed([prefix]));
        Self {
            name: format!("{} (token)", token.name),
            role: token.role,
            scope,
            owner: Owner { token_id: Some(token.id), ..Owner::default() },
        }
    }
}

impl Access {
    pub fn new(database: Database, admin_token: Option<&str>) -> Self {
        Self { database, admin_token: admin_token.map(digest) }
    }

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

    pub async fn by_session(&self, secret: &str) -> Result<Option<Caller>> {
        let conn = &mut self.database.read().await?;
        let Some(owner) = sessions::owner(conn, &digest(secret), clock::now()).await? else { return Ok(None) };
        Ok(match owner {
            Owner { person_id: Some(id), .. } => {
                let person = people::get(conn, id).await?.filter(|person| !person.disabled);
                person.map(|person| Caller { name: person.name, role: person.role, scope: Scope::default(), owner })
            }
            Owner { token_id: Some(id), .. } => tokens::get(conn, id).await?.map(Caller::of_token),
            _ => {
                (owner.admin_token.is_none() || owner.admin_token == self.admin_token).then(|| Caller::operator(owner))
            }
        })
    }

    /// Returns the secret for its cookie.
    pub async fn open_session(&self, owner: &Owner) -> Result<String> {
        let (secret, mut conn) = (new_secret(), self.database.write().await?);
        sessions::open(&mut conn, &digest(&secret), owner, clock::now() + SESSION_LIFETIME).await?;
        conn.commit().await?;
        Ok(secret)
    }

    pub async fn close_session(&self, secret: &str) -> Result<()> {
        let mut conn = self.database.write().await?;
        sessions::close(&mut conn, &digest(secret)).await?;
        Ok(conn.commit().await?)
    }
}
