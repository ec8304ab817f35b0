//! The triage controls and their form handlers, shared by the problem list, the problem page and reviews.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;
use serde::Deserialize;

use super::form::ReviewIsOpen;
use super::parts::{Coverage, Place, html_safe};
use super::session::back_to;
use super::{Frame, problems as list};
use crate::analysis::finding::DAY;
use crate::analysis::triage::Status;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::service::accounts::{Caller, View};
use crate::server::service::decisions::{Decision, MAX_TARGETS};
use crate::server::service::summary::Selection;
use crate::server::store::problems::{self, Order, Problem, in_workspace};
use crate::server::store::{Conn, findings};
use crate::server::web::App;
use crate::server::web::caller::Member;
use crate::server::web::query::{Form, Query, TeamParameter};

/// Above this many workspaces, accepting a problem for only some of them requires the API.
const MAX_WORKSPACES: usize = 200;
/// The most findings that the accept form describes.
const MAX_DESCRIBED: i64 = 200;
const USUAL_SNOOZE: i64 = 14 * DAY;

#[derive(Template)]
#[template(path = "parts/triage.html")]
pub struct Controls {
    pub assignees: Vec<String>,
    /// `None` in the problem list, where rows are ticked instead.
    problem: Option<Problem>,
    coverage: Option<Coverage>,
    /// Which workspaces a decision applies to, as the end of a sentence.
    holds_for: String,
    workspaces: Vec<String>,
    pub back: String,
    /// Where to redirect after a decision, instead of `back`.
    pub onward: Option<String>,
}

html_safe!(Controls);

impl Controls {
    pub async fn for_many(conn: &mut Conn, caller: &Caller, frame: &Frame) -> Result<Self> {
        let holds_for = match caller.view(conn, frame.team()).await?.team {
            Some(team) => format!("the workspaces of {} alone", team.name),
            None if caller.is_limited => "the workspaces of your teams alone".into(),
            None => "the workspaces of all teams".into(),
        };
        let assignees = caller.assignees(conn).await?;
        Ok(Self {
            assignees,
            problem: None,
            coverage: None,
            holds_for,
            workspaces: Vec::new(),
            back: frame.here(),
            onward: None,
        })
    }

    pub async fn for_one(conn: &mut Conn, caller: &Caller, frame: &Frame, problem: &Problem) -> Result<Self> {
        let scope = caller.view(conn, frame.team()).await?.scope;
        let reached = in_workspace::all(conn, &scope, problem.id).await?;
        let mut workspaces = Vec::from_iter(reached.into_iter().map(|row| row.workspace));
        if !(2..=MAX_WORKSPACES).contains(&workspaces.len()) {
            workspaces.clear();
        }
        let filter = findings::Filter { problem: Some(problem.id), ..findings::Filter::default() };
        let worst = findings::worst(conn, &scope, &filter, MAX_DESCRIBED).await?;
        let unread = problem.findings - worst.len() as i64;
        let coverage = Some(Coverage::of(&Vec::from_iter(worst.iter().map(|one| &*one.finding)), unread));
        Ok(Self { problem: Some(problem.clone()), coverage, workspaces, ..Self::for_many(conn, caller, frame).await? })
    }

    fn offers(&self, status: Status) -> bool {
        let is_there =
            |problem: &Problem| problem.status == status || (status == Status::Open && problem.status.is_open());
        !self.problem.as_ref().is_some_and(is_there)
    }

    fn tomorrow() -> chrono::NaiveDate {
        clock::moment(clock::now() + DAY).date_naive()
    }

    fn usual_snooze() -> chrono::NaiveDate {
        clock::moment(clock::now() + USUAL_SNOOZE).date_naive()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Button {
    Assign,
    Take,
    Accept,
    Snooze,
    Resolve,
    Reopen,
    Note,
}

/// All the fields are sent, whichever button was pressed.
#[derive(Deserialize)]
pub struct Posted {
    button: Button,
    assignee: Option<String>,
    reason: Option<String>,
    until: Option<String>,
    snooze_reason: Option<String>,
    snooze_until: Option<String>,
    /// The form offered a choice of workspaces.
    #[serde(default)]
    chooses: bool,
    #[serde(default)]
    workspace: Vec<String>,
    note: Option<String>,
    version: Option<i64>,
    terms_version: Option<i64>,
    /// The ticked rows, each as its id and its version.
    #[serde(default)]
    problem: Vec<Place>,
    /// If set, the decision applies to every problem that matches the URL's filters. Holds the count that the person
    /// saw.
    all: Option<usize>,
    back: Option<String>,
    onward: Option<String>,
}

impl Posted {
    fn decision(&self, caller: &Caller) -> Result<Decision> {
        let date = |text: &Option<String>| text.as_deref().map(|text| clock::parse("until", text)).transpose();
        let noted = Decision { note: self.note.clone(), ..Decision::default() };
        Ok(match self.button {
            Button::Note if self.note.is_none() => return Err(Error::empty_note()),
            Button::Note => noted,
            Button::Assign => Decision { assignee: Some(self.assignee.clone()), ..noted },
            Button::Take => Decision { assignee: Some(Some(caller.name.clone())), ..noted },
            Button::Resolve => Decision { status: Some(Status::Resolved), ..noted },
            Button::Reopen => Decision { status: Some(Status::Open), ..noted },
            Button::Snooze => Decision {
                status: Some(Status::Snoozed),
                reason: self.snooze_reason.clone(),
                until: date(&self.snooze_until)?,
                ..noted
            },
            Button::Accept => Decision {
                status: Some(Status::Accepted),
                reason: self.reason.clone(),
                until: date(&self.until)?,
                terms_version: self.terms_version,
                workspaces: self.chooses.then(|| self.workspace.clone()),
                ..noted
            },
        })
    }

    async fn execute(
        &self,
        app: &App,
        caller: &Caller,
        view: &View,
        targets: &[(i64, Option<i64>)],
    ) -> Result<Redirect> {
        app.service.decide(targets, &self.decision(caller)?, view, &caller.name).await?;
        let onward = self.onward.as_deref().filter(|_| self.button != Button::Note);
        Ok(back_to(onward.or(self.back.as_deref()), "/problems"))
    }
}

pub async fn decide_one(
    State(app): State<App>,
    caller: Member,
    _: ReviewIsOpen,
    Path(id): Path<i64>,
    Query(given): Query<TeamParameter>,
    Form(posted): Form<Posted>,
) -> Result<Redirect> {
    let view = caller.view(&mut app.read().await?, given.team.as_deref()).await?;
    posted.execute(&app, &caller, &view, &[(id, posted.version)]).await
}

pub async fn decide_many(
    State(app): State<App>,
    caller: Member,
    Query(selection): Query<Selection>,
    Form(posted): Form<Posted>,
) -> Result<Redirect> {
    let mut targets: Vec<_> = posted.problem.iter().map(|Place((id, version))| (*id, Some(*version))).collect();
    if let Some(seen) = posted.all {
        let conn = &mut app.read().await?;
        let filter = list::filter(conn, &caller, &selection).await?;
        let matching = problems::list(conn, &filter, Order::Harm, 0, MAX_TARGETS as i64 + 1).await?;
        if matching.len() != seen.min(MAX_TARGETS + 1) {
            return Err(Error::Conflict(
                "The list changed after you loaded it. Nothing was saved. Look at it again, then decide.".into(),
            ));
        }
        let version = |id| targets.iter().find(|(ticked, _)| *ticked == id).and_then(|(_, version)| *version);
        targets = matching.iter().map(|problem| (problem.id, version(problem.id))).collect();
    }
    if targets.is_empty() {
        return Err(Error::Invalid("No problem is ticked. Tick at least one.".into()));
    }
    let view = caller.view(&mut app.read().await?, selection.team.as_deref()).await?;
    posted.execute(&app, &caller, &view, &targets).await
}
