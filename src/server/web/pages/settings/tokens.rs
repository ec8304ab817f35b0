use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;

use crate::analysis::vocabulary::Role;
use crate::server::error::Result;
use crate::server::service::accounts::NewToken;
use crate::server::store::Scope;
use crate::server::store::tokens::{self, Token};
use crate::server::web::App;
use crate::server::web::caller::Administrator;
use crate::server::web::pages::overview::newest_run;
use crate::server::web::pages::parts::*;
use crate::server::web::pages::{Frame, Page, render};
use crate::server::web::query::Form;
use crate::server::web::site::Site;

#[derive(Template)]
#[template(path = "settings/tokens.html")]
struct Tokens {
    frame: Frame,
    site: Site,
    tokens: Vec<Token>,
    /// A token that has just been made, with its secret.
    made: Option<(Token, String)>,
    awaits_first_plan: bool,
}

async fn page(app: &App, frame: Frame, site: Site, made: Option<(Token, String)>) -> Page {
    let conn = &mut app.read().await?;
    render(&Tokens {
        frame,
        site,
        tokens: tokens::all(conn).await?,
        made,
        awaits_first_plan: newest_run(conn, &Scope::default()).await?.is_none(),
    })
}

impl Tokens {
    /// A workspace name that the token may post to, encoded for a URL.
    fn example_workspace(token: &Token) -> String {
        let name = token
            .prefix
            .as_ref()
            .map_or("prod/network".into(), |prefix| format!("{}/network", prefix.trim_end_matches('/')));
        url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace("%2F", "/")
    }
}

pub async fn list(State(app): State<App>, _: Administrator, frame: Frame, site: Site) -> Page {
    page(&app, frame, site, None).await
}

pub async fn create(
    State(app): State<App>,
    caller: Administrator,
    frame: Frame,
    site: Site,
    Form(new): Form<NewToken>,
) -> Page {
    let made = app.accounts.create_token(&new, &caller.name, caller.owner.person_id).await?;
    page(&app, frame, site, Some(made)).await
}

pub async fn revoke(State(app): State<App>, _: Administrator, Path(id): Path<i64>) -> Result<Redirect> {
    app.accounts.revoke_token(id).await?;
    Ok(Redirect::to("/settings/tokens"))
}
