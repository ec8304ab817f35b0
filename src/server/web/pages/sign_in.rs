use askama::Template;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::frame::link;
use super::session::{self, Client};
use super::{Frame, Page, render};
use crate::server::error::{Error, Result};
use crate::server::store::people::Person;
use crate::server::web::App;
use crate::server::web::query::{Form, Query};
use crate::server::web::site::Site;

#[derive(Deserialize)]
pub struct Credentials {
    email: Option<String>,
    password: Option<String>,
    token: Option<String>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    frame: Frame,
    email: &'a str,
    next: &'a str,
    single_sign_on: Option<String>,
    refusal: Option<&'static str>,
}

fn sign_in_page(app: &App, frame: Frame, given: &Credentials, refusal: Option<&'static str>) -> Page {
    let (email, next) = (given.email.as_deref().unwrap_or_default(), given.next.as_deref().unwrap_or_default());
    let single_sign_on = app.settings.single_sign_on.as_ref().map(|_| link("/sign-in/sso", [("next", next)]));
    render(&SignIn { frame, email, next, single_sign_on, refusal })
}

pub async fn form(State(app): State<App>, frame: Frame, Query(given): Query<Credentials>) -> Page {
    sign_in_page(&app, frame, &given, None)
}

pub async fn submit(
    State(app): State<App>,
    frame: Frame,
    site: Site,
    client: Client,
    Form(given): Form<Credentials>,
) -> Result<Response> {
    let checked = match (&given.token, &given.email, &given.password) {
        (Some(token), email, _) => app.accounts.sign_in_with_token(client.0, email.as_deref(), token).await?,
        (_, Some(email), Some(password)) => {
            app.accounts.sign_in_with_password(client.0, email, password.clone()).await?
        }
        _ => return Err(Error::Invalid("Give an e-mail address and a password, or a token.".into())),
    };
    match checked {
        Ok(owner) => session::open(&app, &site, &owner, given.next.as_deref()).await,
        Err(refusal) => {
            Ok((StatusCode::UNAUTHORIZED, sign_in_page(&app, frame, &given, Some(refusal))).into_response())
        }
    }
}

#[derive(Template)]
#[template(path = "choose_password.html")]
struct ChoosePassword {
    frame: Frame,
    person: Person,
}

/// A person's link is not used up by being opened, since chat programs open links to preview them.
pub async fn follow_link(
    State(app): State<App>,
    frame: Frame,
    site: Site,
    Path(secret): Path<String>,
) -> Result<Response> {
    if let Some(person) = app.accounts.person_of_link(&secret).await? {
        return Ok(render(&ChoosePassword { frame, person }).into_response());
    }
    session::open(&app, &site, &app.accounts.sign_in_with_link(&secret, None).await?, None).await
}

pub async fn choose_password(
    State(app): State<App>,
    site: Site,
    Path(secret): Path<String>,
    Form(given): Form<Credentials>,
) -> Result<Response> {
    let owner = app.accounts.sign_in_with_link(&secret, Some(given.password.unwrap_or_default())).await?;
    session::open(&app, &site, &owner, None).await
}
