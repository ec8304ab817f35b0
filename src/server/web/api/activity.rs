//! The activity of a problem, a drift or a rule.

use axum::Json;
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::list::Paging;
use crate::analysis::triage::ActivityKind;
use crate::clock;
use crate::server::error::Result;
use crate::server::store::activity::{self, Subject};
use crate::server::store::{Conn, Scope};
use crate::wire::List;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Activity {
    at: DateTime<Utc>,
    /// Null for Driftline itself.
    #[schema(required)]
    actor: Option<String>,
    kind: ActivityKind,
    /// The note, the reason, the assignee or the workspace, as `kind` has one.
    detail: String,
    /// Words for the workspaces that it is about, unless it is about all.
    #[schema(required)]
    place: Option<String>,
}

impl From<activity::Activity> for Activity {
    fn from(one: activity::Activity) -> Self {
        Self { at: clock::moment(one.at), actor: one.actor, kind: one.kind, detail: one.detail, place: one.place }
    }
}

/// One page, newest first.
pub async fn page(conn: &mut Conn, scope: &Scope, subject: Subject, paging: &Paging) -> Result<Json<List<Activity>>> {
    let rows = activity::of(conn, scope, subject, paging.after()?.unwrap_or(i64::MAX), paging.wanted()).await?;
    Ok(Json(paging.list(rows, |one| one.id, Activity::from)))
}
