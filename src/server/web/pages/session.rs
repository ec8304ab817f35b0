//! A browser's session: its cookie, and the limit on attempts to get one.

use std::convert::{Infallible};
use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts, State};
use axum::http::request::{Parts};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, SameSite};
use axum_extra::extract::{CookieJar};

use crate::server::error::{Error, Result};
use crate::server::service::accounts::{SESSION_LIFETIME, digest};
use crate::server::store::sessions::{Owner, self};
use crate::server::web::caller::{SESSION_COOKIE};
use crate::server::web::site::{Site};
use crate::server::web::{App};
use crate::{clock};




const WINDOW: i64 = 15 * 60;
const FAILURES_PER_ACCOUNT: i64 = 10;
/// An office shares one address.
const FAILURES_PER_ADDRESS: i64 = 30;

/// Signs a browser in, and sends it on to `next`.
pub async fn open(app: &App, site: &Site, owner: &Owner, next: Option<&str>) -> Result<Response> {
    let cookie = Cookie::build((SESSION_COOKIE, app.access.open_session(owner).await?))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(site.is_secure())
        .max_age(time::Duration::seconds(SESSION_LIFETIME));
    Ok((CookieJar::new().add(cookie), back_to(next, "/")).into_response())
}

pub async fn close(State(app): State<App>, cookies: CookieJar) -> Result<impl IntoResponse> {
    if let Some(cookie) = cookies.get(SESSION_COOKIE) {
        app.access.close_session(cookie.value()).await?;
    }
    Ok((cookies.remove(Cookie::build(SESSION_COOKIE).path("/")), Redirect::to("/sign-in")))
}

/// Redirects to a path that the request named, unless a browser could read it as another site's.
pub fn back_to(path: Option<&str>, otherwise: &str) -> Redirect {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
    let is_local = |path: &&str| path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain);
    Redirect::to(path.filter(is_local).unwrap_or(otherwise))
}

/// Where a request came from.
pub struct Client(Option<IpAddr>);

impl FromRequestParts<App> for Client {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, app: &App) -> std::result::Result<Self, Infallible> {
        // Only the last entry is the proxy's own word.
        let forwarded =
            request.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| app.settings.behind_proxy);
        let forwarded = forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        Ok(Self(forwarded.or(request.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip()))))
    }
}

/// A guess at a password or a token. It is counted before it is checked, so that guesses made at
/// once cannot all slip under the limit.
pub struct Attempt(Vec<(String, i64)>);

impl Attempt {
    pub async fn begin(app: &App, client: &Client, email: Option<&str>) -> Result<Self> {
        let address = match client.0.map(|address| address.to_canonical()) {
            // One IPv6 customer has a whole /64.
            Some(IpAddr::V6(address)) => format!("{:x}", address.to_bits() >> 64),
            other => other.map(|address| address.to_string()).unwrap_or_default(),
        };
        let account = email.map(|email| (digest(&email.trim().to_lowercase()), FAILURES_PER_ACCOUNT));
        let limits: Vec<_> = [(address, FAILURES_PER_ADDRESS)].into_iter().chain(account).collect();
        let mut conn = app.write().await?;
        for (subject, limit) in &limits {
            if sessions::count_attempt(&mut conn, subject, clock::now(), WINDOW).await? > *limit {
                return Err(Error::Throttled);
            }
        }
        conn.commit().await?;
        Ok(Self(limits))
    }

    pub async fn succeeded(self, app: &App) -> Result<()> {
        let mut conn = app.write().await?;
        for (subject, _) in &self.0 {
            sessions::forgive_attempt(&mut conn, subject).await?;
        }
        Ok(conn.commit().await?)
    }
}
