use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;

use crate::access::PersonChange;
use crate::error::Result;
use crate::store::people::{self, Person};
use crate::vocabulary::Role;
use crate::web::api::accounts::Invitation;
use crate::web::caller::Administrator;
use crate::web::pages::{Frame, Page, render};
use crate::web::query::Form;
use crate::web::site::Site;
use crate::web::{App, managing};

const ROLES: [Role; 3] = [Role::Viewer, Role::Member, Role::Administrator];

#[derive(Template)]
#[template(path = "settings/people.html")]
struct People {
    frame: Frame,
    people: Vec<Person>,
    /// A link that has just been made, and whom it is for.
    made: Option<(Person, String)>,
}

async fn page(app: &App, frame: Frame, made: Option<(Person, String)>) -> Page {
    render(&People { frame, people: people::all(&mut app.read().await?).await?, made })
}

pub async fn list(State(app): State<App>, _: Administrator, frame: Frame) -> Page {
    page(&app, frame, None).await
}

pub async fn invite(
    State(app): State<App>,
    _: Administrator,
    frame: Frame,
    site: Site,
    Form(new): Form<Invitation>,
) -> Page {
    let (person, link) = managing::invite(&app, &new.email, new.name.as_deref(), new.role).await?;
    page(&app, frame, Some((person, site.link(link)))).await
}

pub async fn new_link(State(app): State<App>, _: Administrator, frame: Frame, site: Site, Path(id): Path<i64>) -> Page {
    let (person, link) = managing::new_link(&app, id).await?;
    page(&app, frame, Some((person, site.link(link)))).await
}

pub async fn change(
    State(app): State<App>,
    _: Administrator,
    Path(id): Path<i64>,
    Form(change): Form<PersonChange>,
) -> Result<Redirect> {
    managing::change_person(&app, id, change).await?;
    Ok(Redirect::to("/settings/people"))
}
