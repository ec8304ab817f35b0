//! What an administrator changes, for Settings and the API alike.

use crate::analysis::vocabulary::{Role};
use crate::server::error::{Error, Result, line};
use crate::server::store::people::{Person, self};
use crate::server::store::teams::{Team, self};
use crate::server::store::tokens::{Token, self};
use crate::server::web::{App};
use super::accounts::{Caller, PersonChange, self};


const MAX_PREFIXES: usize = 100;

pub async fn save_team(app: &App, name: &str, prefixes: &[String]) -> Result<Team> {
    if !(1..=MAX_PREFIXES).contains(&prefixes.len()) {
        return Err(Error::Invalid(format!(
            "A team needs from 1 to {MAX_PREFIXES} workspace prefixes, such as prod/payments."
        )));
    }
    let prefixes = prefixes.iter().map(|prefix| line("prefix", prefix, 255)).collect::<Result<Vec<_>>>()?;
    let mut conn = app.write().await?;
    let team = teams::save(&mut conn, &line("name", name, 100)?, &prefixes).await?;
    conn.commit().await?;
    Ok(team)
}

pub async fn delete_team(app: &App, id: i64) -> Result<()> {
    let mut conn = app.write().await?;
    teams::delete(&mut conn, id).await?.then_some(()).ok_or_else(|| Error::no_such("team", id))?;
    Ok(conn.commit().await?)
}

/// Returns the token with its secret.
pub async fn create_token(
    app: &App,
    by: &Caller,
    name: &str,
    role: Role,
    prefix: Option<&str>,
) -> Result<(Token, String)> {
    let mut conn = app.write().await?;
    let made = access::create_token(&mut conn, name, role, prefix, &by.name).await?;
    conn.commit().await?;
    Ok(made)
}

pub async fn revoke_token(app: &App, id: i64) -> Result<()> {
    let mut conn = app.write().await?;
    tokens::revoke(&mut conn, id).await?.then_some(()).ok_or_else(|| Error::no_such("token", id))?;
    Ok(conn.commit().await?)
}

/// Returns the person with the path of their link.
pub async fn invite(app: &App, email: &str, name: Option<&str>, role: Role) -> Result<(Person, String)> {
    let mut conn = app.write().await?;
    let invited = access::invite(&mut conn, email, name, role).await?;
    conn.commit().await?;
    Ok(invited)
}

pub async fn new_link(app: &App, id: i64) -> Result<(Person, String)> {
    let mut conn = app.write().await?;
    let person = people::get(&mut conn, id).await?.ok_or_else(|| Error::no_such("account", id))?;
    let link = access::link_for(&mut conn, Some(id)).await?;
    conn.commit().await?;
    Ok((person, link))
}

pub async fn change_person(app: &App, id: i64, change: PersonChange) -> Result<Person> {
    let mut conn = app.write().await?;
    let person = access::change_person(&mut conn, id, change).await?;
    conn.commit().await?;
    Ok(person)
}
