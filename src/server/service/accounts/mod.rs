//! Authentication: tokens, sessions, links and passwords. None is stored in plain text.

mod passwords;
mod people;
mod scope;
mod sessions;
mod sign_in;
mod single_sign_on;
mod tokens;

pub use self::people::PersonChange;
pub use self::sessions::SESSION_LIFETIME;
pub use self::single_sign_on::Identity;
use crate::analysis::vocabulary::Role;
use crate::server::store::sessions::Owner;
use crate::server::store::tokens::Token;
use crate::server::store::{Database, Scope};

#[derive(Clone, Debug)]
pub struct Caller {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    pub owner: Owner,
}

/// These secrets are random, so a fast hash is enough.
pub fn digest(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

#[derive(Clone)]
pub struct Accounts {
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

impl Accounts {
    pub fn new(database: Database, admin_token: Option<&str>) -> Self {
        Self { database, admin_token: admin_token.map(digest) }
    }
}
