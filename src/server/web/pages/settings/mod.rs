//! The account settings page. Each other settings page has its own file.

pub mod integrations;
pub mod notifications;
pub mod people;
pub mod teams;
pub mod tokens;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::session::{self, Client};
use super::{Frame, Page, render};
use crate::server::error::{Error, Result};
use crate::server::service::accounts::Caller;
use crate::server::store::people as stored;
use crate::server::store::people::Person;
use crate::server::web::App;
use crate::server::web::caller::Viewer;
use crate::server::web::query::Form;
use crate::server::web::site::Site;

pub const TABS: [(&str, &str); 6] = [
    ("/settings", "Your account"),
    ("/settings/people", "People"),
    ("/settings/teams", "Teams"),
    ("/settings/tokens", "Tokens"),
    ("/settings/notifications", "Notifications"),
    ("/settings/integrations", "Integrations"),
];

#[derive(Template)]
#[template(path = "settings/account.html")]
struct Account {
    frame: Frame,
    signed_in: Caller,
    person: Option<Person>,
}

async fn person(app: &App, caller: &Caller) -> Result<Option<Person>> {
    let Some(id) = caller.owner.person_id else { return Ok(None) };
    Ok(stored::get(&mut app.read().await?, id).await?)
}

pub async fn show(State(app): State<App>, Viewer(caller): Viewer, frame: Frame) -> Page {
    render(&Account { frame, person: person(&app, &caller).await?, signed_in: caller })
}

#[derive(Deserialize)]
pub struct Passwords {
    current: String,
    new: String,
}

pub async fn change_password(
    State(app): State<App>,
    caller: Viewer,
    site: Site,
    client: Client,
    Form(given): Form<Passwords>,
) -> Result<Response> {
    let no_account =
        || Error::Invalid("This session is a token's, and has no password. Invite yourself under People.".into());
    let person = person(&app, &caller).await?.ok_or_else(no_account)?;
    app.accounts.change_password(client.0, &person, given.current, given.new).await?;
    session::open(&app, &site, &caller.owner, Some("/settings?changed=password")).await
}
