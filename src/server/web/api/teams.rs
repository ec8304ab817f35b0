use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::server::error::Result;
use crate::server::service::TeamChange;
use crate::server::store::teams;
use crate::server::web::App;
use crate::server::web::caller::{Administrator, Viewer};
use crate::server::web::query::JsonBody;
use crate::wire::List;

/// Workspaces, given as prefixes and patterns, and the people who look after them.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Team {
    id: i64,
    name: String,
    prefixes: Vec<String>,
    /// E-mail addresses.
    members: Vec<String>,
}

impl Team {
    async fn load(app: &App, team: teams::Team) -> Result<Self> {
        let members =
            teams::members(&mut app.read().await?, team.id).await?.into_iter().map(|(email, _)| email).collect();
        Ok(Self { id: team.id, prefixes: team.prefixes(), name: team.name, members })
    }
}

/// List teams, by name.
#[utoipa::path(get, path = "/api/v1/teams", tag = "teams", responses((status = 200, description = "All of them", body = List<Team>)))]
pub async fn list_teams(State(app): State<App>, caller: Viewer) -> Result<Json<List<Team>>> {
    let (visible, mut all) = (caller.visible_teams(&mut app.read().await?).await?, Vec::new());
    for team in visible {
        all.push(Team::load(&app, team).await?);
    }
    Ok(Json(List::whole(all)))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTeam {
    name: String,
    /// From 1 to 100 prefixes or patterns.
    prefixes: Vec<String>,
    /// E-mail addresses.
    members: Option<Vec<String>>,
}

/// Make a team, or give the one of that name these prefixes.
#[utoipa::path(post, path = "/api/v1/teams", tag = "teams", request_body = NewTeam, responses((status = 200, description = "The team", body = Team)))]
pub async fn save_team(
    State(app): State<App>,
    _: Administrator,
    JsonBody(team): JsonBody<NewTeam>,
) -> Result<Json<Team>> {
    let change = TeamChange { name: None, prefixes: Some(team.prefixes), members: team.members };
    Team::load(&app, app.service.save_team(&team.name, change, true).await?).await.map(Json)
}

/// Rename a team, or set its prefixes or its members.
#[utoipa::path(patch, path = "/api/v1/teams/{id}", tag = "teams", params(("id" = i64, Path)), request_body = TeamChange, responses((status = 200, description = "The team", body = Team)))]
pub async fn change_team(
    State(app): State<App>,
    _: Administrator,
    Path(id): Path<i64>,
    JsonBody(change): JsonBody<TeamChange>,
) -> Result<Json<Team>> {
    Team::load(&app, app.service.change_team(id, change).await?).await.map(Json)
}

/// Delete a team.
#[utoipa::path(delete, path = "/api/v1/teams/{id}", tag = "teams", params(("id" = i64, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_team(State(app): State<App>, _: Administrator, Path(id): Path<i64>) -> Result<StatusCode> {
    app.service.delete_team(id).await.map(|()| StatusCode::NO_CONTENT)
}
