use axum::Json;
use axum::extract::State;

use crate::server::error::Result;
use crate::server::service::summary::{self, Selection, Trends};
use crate::server::web::App;
use crate::server::web::caller::Viewer;
use crate::server::web::query::Query;

/// Get the overview's figures, for 30 days unless `days` says otherwise.
#[utoipa::path(get, path = "/api/v1/trends", tag = "trends", params(Selection), responses((status = 200, description = "The figures", body = Trends)))]
pub async fn get_trends(
    State(app): State<App>,
    caller: Viewer,
    Query(selection): Query<Selection>,
) -> Result<Json<Trends>> {
    let conn = &mut app.read().await?;
    let filter = selection.filter(conn, &caller).await?;
    summary::trends(conn, &filter, selection.period()?).await.map(Json)
}
