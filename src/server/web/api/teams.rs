use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::server::error::Result;
use crate::server::store::teams;
use crate::server::web::App;
use crate::server::web::caller::{Administrator, Viewer};
use crate::server::web::query::JsonBody;
use crate::wire::List;

/// A saved set of workspace prefixes.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Team {
    id: i64,
    name: String,
    prefixes: Vec<String>,
}

impl From<teams::Team> for Team {
    fn from(team: teams::Team) -> Self {
        Self { id: team.id, prefixes: team.prefixes(), name: team.name }
    }
}

/// List teams, by name.
#[utoipa::path(get, path = "/api/v1/teams", tag = "teams", responses((status = 200, description = "All of them", body = List<Team>)))]
pub async fn list_teams(State(app): State<App>, _: Viewer) -> Result<Json<List<Team>>> {
    Ok(Json(List::whole(teams::all(&mut app.read().await?).await?.into_iter().map(Team::from))))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTeam {
    name: String,
    /// From 1 to 100.
    prefixes: Vec<String>,
}

/// Make a team, or give the one of that name these prefixes.
#[utoipa::path(post, path = "/api/v1/teams", tag = "teams", request_body = NewTeam, responses((status = 200, description = "The team", body = Team)))]
pub async fn save_team(
    State(app): State<App>,
    _: Administrator,
    JsonBody(team): JsonBody<NewTeam>,
) -> Result<Json<Team>> {
    Ok(Json(app.service.save_team(&team.name, &team.prefixes).await?.into()))
}

/// Delete a team.
#[utoipa::path(delete, path = "/api/v1/teams/{id}", tag = "teams", params(("id" = i64, Path)), responses((status = 204, description = "Deleted")))]
pub async fn delete_team(State(app): State<App>, _: Administrator, Path(id): Path<i64>) -> Result<StatusCode> {
    app.service.delete_team(id).await.map(|()| StatusCode::NO_CONTENT)
}
