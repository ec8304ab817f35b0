//! Who is asking. A handler names the least that it needs, and cannot run without it.

use std::ops::{Deref};

use axum::extract::{FromRequestParts};
use axum::http::request::{Parts};
use axum::http::{header};
use axum_extra::extract::{CookieJar};

use crate::analysis::vocabulary::{Role};
use crate::server::error::{Error, Result};
use crate::server::service::accounts::{Caller};
use crate::server::store::runs::{Run, self};
use crate::server::store::workspaces::{Workspace, self};
use crate::server::store::{Conn, Scope, teams};
use super::{App};




pub const SESSION_COOKIE: &str = "driftline_session";

/// Asks the database once for each request, however many extractors want to know.
pub async fn identify(request: &mut Parts, app: &App) -> Result<Caller> {
    if let Some(caller) = request.extensions.get::<Caller>() {
        return Ok(caller.clone());
    }
    let caller = look_up(request, app).await?;
    request.extensions.insert(caller.clone());
    Ok(caller)
}

async fn look_up(request: &Parts, app: &App) -> Result<Caller> {
    let authorization =
        request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // A proxy in front may use Basic authentication of its own.
    if let Some((_, token)) = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    {
        let unknown = Error::Unauthenticated(
            "This token is not known here, or has been revoked. Make one in Settings, or with `driftline token create`.",
        );
        return app.access.by_token(token).await?.ok_or(unknown);
    }
    let caller = match CookieJar::from_headers(&request.headers).get(SESSION_COOKIE) {
        Some(cookie) => app.access.by_session(cookie.value()).await?,
        None => None,
    };
    caller.ok_or(Error::Unauthenticated(
        "Nobody is signed in. Send `Authorization: Bearer TOKEN`, and check that the token's variable is set.",
    ))
}

macro_rules! needs {
    ($(#[$doc:meta])* $name:ident, $roles:pat, $whom:literal) => {
        $(#[$doc])*
        pub struct $name(pub Caller);

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self> {
                let caller = identify(request, app).await?;
                if matches!(caller.role, $roles) {
                    return Ok(Self(caller));
                }
                Err(Error::Forbidden(format!(concat!("This is for ", $whom, ", and your role is {}. Ask an administrator."), caller.role)))
            }
        }

        impl Deref for $name {
            type Target = Caller;

            fn deref(&self) -> &Caller {
                &self.0
            }
        }
    };
}

needs!(
    /// Anyone who is signed in, within their scope.
    Reader, _, "everyone"
);
needs!(
    /// May post runs, within their scope.
    Poster, Role::Ci | Role::Member | Role::Administrator, "members and CI tokens"
);
needs!(
    /// May read what spans the fleet.
    Viewer, Role::Viewer | Role::Member | Role::Administrator, "viewers, members and administrators"
);
needs!(
    /// May triage.
    Member, Role::Member | Role::Administrator, "members and administrators"
);
needs!(Administrator, Role::Administrator, "administrators");

/// What lies outside a caller's scope does not exist for them.
impl Caller {
    pub async fn workspace(&self, conn: &mut Conn, id: i64) -> Result<Workspace> {
        workspaces::get(conn, id)
            .await?
            .filter(|one| self.scope.includes(&one.name))
            .ok_or_else(|| Error::no_such("workspace", id))
    }

    pub async fn run(&self, conn: &mut Conn, id: i64) -> Result<Run> {
        runs::get(conn, id)
            .await?
            .filter(|run| self.scope.includes(&run.workspace))
            .ok_or_else(|| Error::no_such("run", id))
    }

    pub fn may_post_to(&self, workspace: &str) -> Result<()> {
        if self.scope.includes(workspace.trim()) {
            return Ok(());
        }
        Err(Error::Forbidden(
            "This token is limited to the workspaces under another prefix. Check the name, or use another token."
                .into(),
        ))
    }

    pub async fn narrowed(&self, conn: &mut Conn, team: Option<&str>, prefix: Option<&str>) -> Result<Scope> {
        let mut scope = self.scope.clone();
        if let Some(name) = team {
            let team = teams::named(conn, name).await?.filter(|_| self.role != Role::Ci);
            scope = scope.narrowed(team.ok_or_else(|| Error::no_such("team", name))?.prefixes());
        }
        Ok(prefix.map_or(scope.clone(), |prefix| scope.narrowed([prefix.trim().to_owned()])))
    }
}
