//! Authentication extractors. A handler declares the minimum role that it needs, and cannot run without it.

use std::ops::Deref;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;

use super::App;
use crate::analysis::vocabulary::Role;
use crate::server::error::{Error, Result};
use crate::server::service::accounts::Caller;

pub const SESSION_COOKIE: &str = "driftline_session";

/// Caches the result, so that several extractors cause only one lookup per request.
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
        return app.accounts.by_token(token).await?.ok_or(unknown);
    }
    let caller = match CookieJar::from_headers(&request.headers).get(SESSION_COOKIE) {
        Some(cookie) => app.accounts.by_session(cookie.value()).await?,
        None => None,
    };
    caller.ok_or(Error::Unauthenticated(
        "Nobody is signed in. Send `Authorization: Bearer TOKEN`, and check that the token's variable is set.",
    ))
}

macro_rules! role_extractor {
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

role_extractor!(
    /// Anyone who is signed in, within their scope.
    Reader, _, "everyone"
);
role_extractor!(
    /// May post runs, within their scope.
    Poster, Role::Ci | Role::Member | Role::Administrator, "members and CI tokens"
);
role_extractor!(
    /// May read fleet-wide data.
    Viewer, Role::Viewer | Role::Member | Role::Administrator, "viewers, members and administrators"
);
role_extractor!(
    /// May triage.
    Member, Role::Member | Role::Administrator, "members and administrators"
);
role_extractor!(Administrator, Role::Administrator, "administrators");
