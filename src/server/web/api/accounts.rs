use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::analysis::vocabulary::Role;
use crate::clock;
use crate::server::error::Result;
use crate::server::service::accounts::{NewToken, PersonChange};
use crate::server::store::{people, tokens};
use crate::server::web::App;
use crate::server::web::caller::{Administrator, Reader};
use crate::server::web::query::JsonBody;
use crate::server::web::site::Site;
use crate::wire::List;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Me {
    name: String,
    role: Role,
    teams: Vec<String>,
    /// They see only the workspaces of those teams.
    limited: bool,
    /// The prefixes and patterns of the workspaces that they see. Empty if they see all.
    scope: Vec<String>,
}

/// Say whose the token or the session is.
#[utoipa::path(get, path = "/api/v1/me", tag = "accounts", responses((status = 200, description = "The caller", body = Me)))]
pub async fn get_me(Reader(caller): Reader) -> Json<Me> {
    let teams = caller.teams.into_iter().map(|team| team.name).collect();
    Json(Me { name: caller.name, role: caller.role, teams, limited: caller.is_limited, scope: caller.scope.prefixes() })
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Person {
    id: i64,
    email: String,
    name: String,
    role: Role,
    disabled: bool,
    /// They see only the workspaces of their teams.
    limited: bool,
    /// Lets them set a password. It works once, for 7 days, and is given only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<String>,
}

impl Person {
    fn new(person: people::Person, link: Option<String>) -> Self {
        Self {
            id: person.id,
            email: person.email,
            name: person.name,
            role: person.role,
            disabled: person.disabled,
            limited: person.limited,
            link,
        }
    }
}

/// List people, by e-mail address.
#[utoipa::path(get, path = "/api/v1/people", tag = "accounts", responses((status = 200, description = "All of them", body = List<Person>)))]
pub async fn list_people(State(app): State<App>, _: Administrator) -> Result<Json<List<Person>>> {
    Ok(Json(List::whole(
        people::all(&mut app.read().await?).await?.into_iter().map(|person| Person::new(person, None)),
    )))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    pub email: String,
    pub name: Option<String>,
    pub role: Role,
}

/// Invite a person. Driftline sends no e-mail: hand them the link.
#[utoipa::path(post, path = "/api/v1/people", tag = "accounts", request_body = Invitation, responses((status = 201, description = "The person, with their link", body = Person)))]
pub async fn invite_person(
    State(app): State<App>,
    _: Administrator,
    site: Site,
    JsonBody(new): JsonBody<Invitation>,
) -> Result<(StatusCode, Json<Person>)> {
    let (person, link) = app.accounts.invite(&new.email, new.name.as_deref(), new.role).await?;
    Ok((StatusCode::CREATED, Json(Person::new(person, Some(site.link(link))))))
}

/// Change a person's name or role, or disable them.
#[utoipa::path(patch, path = "/api/v1/people/{id}", tag = "accounts", params(("id" = i64, Path)), request_body = PersonChange, responses((status = 200, description = "The person", body = Person)))]
pub async fn change_person(
    State(app): State<App>,
    _: Administrator,
    Path(id): Path<i64>,
    JsonBody(change): JsonBody<PersonChange>,
) -> Result<Json<Person>> {
    Ok(Json(Person::new(app.accounts.change_person(id, change).await?, None)))
}

/// Make a link with which a person can set a new password.
#[utoipa::path(post, path = "/api/v1/people/{id}/link", tag = "accounts", params(("id" = i64, Path)), responses((status = 201, description = "The person, with their link", body = Person)))]
pub async fn create_link(
    State(app): State<App>,
    _: Administrator,
    site: Site,
    Path(id): Path<i64>,
) -> Result<(StatusCode, Json<Person>)> {
    let (person, link) = app.accounts.new_link(id).await?;
    Ok((StatusCode::CREATED, Json(Person::new(person, Some(site.link(link))))))
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Token {
    id: i64,
    name: String,
    role: Role,
    prefix: Option<String>,
    team: Option<String>,
    created_at: DateTime<Utc>,
    created_by: String,
    /// To the minute.
    last_used_at: Option<DateTime<Utc>>,
    /// The secret. It is given only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl Token {
    fn new(row: tokens::Token, token: Option<String>) -> Self {
        let tokens::Token { id, name, role, prefix, team, created_at, created_by, last_used_at, .. } = row;
        Self {
            id,
            name,
            role,
            prefix,
            team,
            created_at: clock::moment(created_at),
            created_by,
            last_used_at: last_used_at.map(clock::moment),
            token,
        }
    }
}

/// List tokens, oldest first.
#[utoipa::path(get, path = "/api/v1/tokens", tag = "accounts", responses((status = 200, description = "All of them", body = List<Token>)))]
pub async fn list_tokens(State(app): State<App>, _: Administrator) -> Result<Json<List<Token>>> {
    Ok(Json(List::whole(tokens::all(&mut app.read().await?).await?.into_iter().map(|token| Token::new(token, None)))))
}

/// Make a token.
#[utoipa::path(post, path = "/api/v1/tokens", tag = "accounts", request_body = NewToken, responses((status = 201, description = "The token, with its secret", body = Token)))]
pub async fn create_token(
    State(app): State<App>,
    caller: Administrator,
    JsonBody(new): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<Token>)> {
    let (token, secret) = app.accounts.create_token(&new, &caller.name, caller.owner.person_id).await?;
    Ok((StatusCode::CREATED, Json(Token::new(token, Some(secret)))))
}

/// Revoke a token, and end the sessions that were opened with it.
#[utoipa::path(delete, path = "/api/v1/tokens/{id}", tag = "accounts", params(("id" = i64, Path)), responses((status = 204, description = "Revoked")))]
pub async fn revoke_token(State(app): State<App>, _: Administrator, Path(id): Path<i64>) -> Result<StatusCode> {
    app.accounts.revoke_token(id).await.map(|()| StatusCode::NO_CONTENT)
}
