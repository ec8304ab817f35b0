use askama::{Template};
use axum::extract::{Path, State};
use axum::http::{StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize};

use crate::analysis::vocabulary::{Role};
use crate::server::error::{Error, Result};
use crate::server::service::accounts::{digest, self};
use crate::server::store::people::{Person, self};
use crate::server::store::sessions::{Owner, self};
use crate::server::web::query::{Form, Query};
use crate::server::web::site::{Site};
use crate::server::web::{App};
use crate::{clock};
use super::frame::{link};
use super::session::{Attempt, Client, self};
use super::{Frame, Page, render};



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
    if given.token.is_none() && (given.email.is_none() || given.password.is_none()) {
        return Err(Error::Invalid("Give an e-mail address and a password, or a token.".into()));
    }
    let attempt = Attempt::begin(&app, &client, given.email.as_deref()).await?;
    match check(&app, &given).await? {
        Ok(owner) => {
            attempt.succeeded(&app).await?;
            session::open(&app, &site, &owner, given.next.as_deref()).await
        }
        Err(refusal) => {
            Ok((StatusCode::UNAUTHORIZED, sign_in_page(&app, frame, &given, Some(refusal))).into_response())
        }
    }
}

/// Whose the credentials are, or why they are refused.
async fn check(app: &App, given: &Credentials) -> Result<std::result::Result<Owner, &'static str>> {
    if let Some(token) = &given.token {
        return Ok(match app.access.by_token(token).await? {
            Some(caller) if caller.role == Role::Ci => {
                Err("That token is for a pipeline. Sign in with a viewer's, a member's or an administrator's.")
            }
            Some(caller) => Ok(caller.owner),
            None => Err("That token is not known here, or has been revoked. Check that you pasted all of it."),
        });
    }
    let person = people::with_email(&mut app.read().await?, given.email.as_deref().unwrap_or_default()).await?;
    let is_right = access::verify_password(person.as_ref(), given.password.clone().unwrap_or_default()).await;
    let wrong = "The e-mail address or the password is wrong. An administrator can make you a link to set a new one.";
    Ok(person.filter(|_| is_right).map(|person| Owner::person(person.id)).ok_or(wrong))
}

#[derive(Template)]
#[template(path = "choose_password.html")]
struct ChoosePassword {
    frame: Frame,
    person: Person,
}

fn spent() -> Error {
    Error::NotFound(
        "This link has been used, or is more than 7 days old. Sign in, or ask an administrator for a new one.".into(),
    )
}

/// The person whom a link is for, or `None` for the operator's.
async fn addressee(app: &App, secret: &str) -> Result<Option<Person>> {
    let conn = &mut app.read().await?;
    let Some(id) = sessions::link(conn, &digest(secret), clock::now()).await?.ok_or_else(spent)? else {
        return Ok(None);
    };
    people::get(conn, id).await?.filter(|person| !person.disabled).ok_or_else(spent).map(Some)
}

/// A person's link is not used up by being opened, since chat programs open links to preview them.
pub async fn follow_link(
    State(app): State<App>,
    frame: Frame,
    site: Site,
    Path(secret): Path<String>,
) -> Result<Response> {
    if let Some(person) = addressee(&app, &secret).await? {
        return Ok(render(&ChoosePassword { frame, person }).into_response());
    }
    let mut conn = app.write().await?;
    sessions::use_link(&mut conn, &digest(&secret)).await?.then_some(()).ok_or_else(spent)?;
    conn.commit().await?;
    session::open(&app, &site, &Owner::default(), None).await
}

pub async fn choose_password(
    State(app): State<App>,
    site: Site,
    Path(secret): Path<String>,
    Form(given): Form<Credentials>,
) -> Result<Response> {
    let person = addressee(&app, &secret).await?.ok_or_else(spent)?;
    let hash = access::hash_password(given.password.unwrap_or_default()).await?;
    let mut conn = app.write().await?;
    sessions::use_link(&mut conn, &digest(&secret)).await?.then_some(()).ok_or_else(spent)?;
    access::replace_password(&mut conn, person.id, &hash).await?;
    conn.commit().await?;
    session::open(&app, &site, &Owner::person(person.id), None).await
}
