//! The page of one drift: what changed, when, and how it ended.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;
use serde::Deserialize;

use super::form::ReviewIsOpen;
use super::parts::*;
use super::rule_form::RuleOffers;
use super::session::back_to;
use super::{Frame, Page, render, resource_path};
use crate::analysis::diff::Limits;
use crate::server::error::{Error, Result};
use crate::server::service::drift::{DriftChange, explaining};
use crate::server::store::activity::Subject;
use crate::server::store::drifts::Drift;
use crate::server::store::findings::Stored;
use crate::server::store::rules::{self, StoredRule};
use crate::server::store::runs::{self, Run};
use crate::server::web::App;
use crate::server::web::caller::{Member, Reader};
use crate::server::web::query::{Form, Query};

#[derive(Template)]
#[template(path = "drift.html")]
struct DriftPage {
    frame: Frame,
    drift: Drift,
    diffs: Diffs,
    are_whole: bool,
    pager: Pager,
    last_without: Option<Run>,
    first_with: Option<Run>,
    explained_by: Vec<Stored>,
    assignees: Vec<String>,
    timeline: Timeline,
    offers: RuleOffers,
    /// The rule that covers the drift.
    rule: Option<StoredRule>,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(page): Query<PageNumber>,
) -> Page {
    let conn = &mut app.read().await?;
    let (drift, page) = (caller.drift(conn, id).await?, page.get());
    let values = app.service.drift_values(conn, std::slice::from_ref(&drift)).await?.remove(0);
    let are_whole = values.are_whole;
    let lay_out = move || Diffs::page(values.diffs(Limits::UNLIMITED).map(Row::from).collect(), page);
    let (diffs, has_more) = lay_out();
    render(&DriftPage {
        diffs,
        offers: RuleOffers::for_drift(&frame, &drift),
        rule: rules::get(conn, drift.rule_id.unwrap_or(0)).await?,
        are_whole,
        pager: Pager::numbered(&frame, page, has_more),
        last_without: runs::get(conn, drift.last_run_without.unwrap_or(0)).await?,
        first_with: runs::get(conn, drift.began_run).await?,
        explained_by: explaining(conn, &drift).await?,
        assignees: if frame.may_triage() { caller.assignees(conn).await? } else { Vec::new() },
        timeline: Timeline::load(conn, &frame, &caller.scope, Subject::Drift(id)).await?,
        frame,
        drift,
    })
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    Assign,
    Take,
    Note,
}

#[derive(Deserialize)]
pub struct Posted {
    button: Button,
    assignee: Option<String>,
    note: Option<String>,
    back: Option<String>,
    /// Where to redirect after an assignment, instead of `back`.
    onward: Option<String>,
}

pub async fn decide(
    State(app): State<App>,
    caller: Member,
    _: ReviewIsOpen,
    Path(id): Path<i64>,
    Form(Posted { button, assignee, note, back, onward }): Form<Posted>,
) -> Result<Redirect> {
    let assignee = match button {
        Button::Assign => Some(assignee),
        Button::Take => Some(Some(caller.name.clone())),
        Button::Note if note.is_none() => return Err(Error::empty_note()),
        Button::Note => None,
    };
    app.service.change_drift(&caller, id, DriftChange { assignee, note }).await?;
    Ok(back_to(onward.filter(|_| button != Button::Note).or(back).as_deref(), &format!("/drift/{id}")))
}
