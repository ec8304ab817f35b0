use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;
use serde::Deserialize;

use crate::server::error::Result;
use crate::server::store::teams::{self, Team};
use crate::server::web::App;
use crate::server::web::caller::Administrator;
use crate::server::web::pages::{Frame, Page, render};
use crate::server::web::query::Form;

#[derive(Template)]
#[template(path = "settings/teams.html")]
struct Teams {
    frame: Frame,
    teams: Vec<Team>,
}

pub async fn list(State(app): State<App>, _: Administrator, frame: Frame) -> Page {
    render(&Teams { frame, teams: teams::all(&mut app.read().await?).await? })
}

#[derive(Deserialize)]
pub struct Posted {
    name: String,
    /// With commas between them.
    prefixes: String,
}

pub async fn save(State(app): State<App>, _: Administrator, Form(posted): Form<Posted>) -> Result<Redirect> {
    let prefixes: Vec<_> =
        posted.prefixes.split(',').map(str::trim).filter(|prefix| !prefix.is_empty()).map(String::from).collect();
    app.service.save_team(&posted.name, &prefixes).await?;
    Ok(Redirect::to("/settings/teams"))
}

pub async fn delete(State(app): State<App>, _: Administrator, Path(id): Path<i64>) -> Result<Redirect> {
    app.service.delete_team(id).await?;
    Ok(Redirect::to("/settings/teams"))
}
