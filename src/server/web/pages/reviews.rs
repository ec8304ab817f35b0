//! The review pages, which step through an agenda.

use askama::Template;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::frame::link;
use super::parts::agenda::{About, Entry, Section};
use super::parts::*;
use super::problem::ProblemView;
use super::triage::Controls;
use super::{Frame, Page, render};
use crate::analysis::triage::{Alert, AlertKind, Topic};
use crate::server::error::Result;
use crate::server::service::reviews as reviewing;
use crate::server::store::drifts;
use crate::server::store::problems::{self, Problem};
use crate::server::store::reviews::{self, Review};
use crate::server::web::App;
use crate::server::web::caller::{Member, Viewer};
use crate::server::web::query::Query;
use crate::server::web::site::Site;

const PER_PAGE: i64 = 20;

#[derive(Template)]
#[template(path = "reviews/list.html")]
struct Reviews {
    frame: Frame,
    next: reviewing::Next,
    sections: Vec<Section>,
    past: Vec<Review>,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Parameters {
    team: Option<String>,
    before: Option<i64>,
    /// Counts from 1. Past the last item comes the end of the review.
    item: Option<usize>,
}

fn path_of(review: &Review) -> String {
    link(&format!("/reviews/{}", review.id), review.team.as_deref().map(|team| ("team", team)))
}

pub async fn list(State(app): State<App>, caller: Viewer, frame: Frame, Query(given): Query<Parameters>) -> Page {
    let conn = &mut app.read().await?;
    let next = reviewing::next(conn, &caller, given.team.as_deref()).await?;
    let mut past = reviews::list(
        conn,
        caller.reviewing_team(given.team.as_deref())?,
        given.before.unwrap_or(i64::MAX),
        PER_PAGE + 1,
    )
    .await?;
    let pager = Pager::after(&frame, "before", &mut past, PER_PAGE, |review| review.id.to_string());
    past.retain(|review| review.finished_at.is_some());
    render(&Reviews { sections: Section::all(&next.agenda), frame, next, past, pager })
}

pub async fn start(State(app): State<App>, caller: Member, Query(given): Query<Parameters>) -> Result<Redirect> {
    Ok(Redirect::to(&path_of(&app.service.start_review(&caller, given.team.as_deref()).await?)))
}

#[derive(Template)]
#[template(path = "reviews/walk.html")]
struct ReviewPage {
    frame: Frame,
    review: Review,
    /// What there is to decide, and what got fixed.
    sections: Vec<Section>,
    fixed: Vec<Entry>,
    /// The 1-based number of the current entry.
    number: usize,
    stage: Stage,
}

enum Stage {
    Problem(Box<CurrentProblem>),
    Alert(Box<CurrentAlert>),
    Withdrawn,
    End,
}

struct CurrentProblem {
    topic: Topic,
    problem: Problem,
    shown: Option<ProblemView>,
    controls: Controls,
}

struct CurrentAlert {
    alert: Alert,
    /// Empty unless the alert is of a drift.
    drift: DriftList,
    /// For a group of drift.
    members: Option<DriftTable>,
    assignees: Vec<String>,
}

#[derive(Template)]
#[template(path = "reviews/minutes.html")]
struct Minutes {
    frame: Frame,
    review: Review,
    sections: Vec<Section>,
}

pub async fn show(
    State(app): State<App>,
    caller: Viewer,
    frame: Frame,
    Path(id): Path<i64>,
    Query(given): Query<Parameters>,
) -> Page {
    let conn = &mut app.read().await?;
    let review = caller.review(conn, id).await?;
    let mut sections = Section::all(&reviewing::agenda(conn, &review).await?);
    if review.finished_at.is_some() {
        return render(&Minutes { frame, review, sections });
    }
    // Decisions apply to the review's team, whichever view the link came from.
    let frame = frame.in_team(review.team.as_deref());
    let scope = caller.view(conn, review.team.as_deref()).await?.scope;
    let fixed = sections.pop_if(|last| last.is_fixed).map(|last| last.entries).unwrap_or_default();
    let mut page = ReviewPage { frame, review, sections, fixed, number: 0, stage: Stage::End };
    let first_undecided = || page.entries().take_while(|entry| !entry.decisions.is_empty()).count() + 1;
    page.number = given.item.unwrap_or_else(first_undecided).clamp(1, page.total() + 1);
    page.stage = match page.current().map(|entry| entry.about.clone()) {
        Some(About::Problem(item)) => match problems::get(conn, &scope, item.problem).await? {
            Some(problem) => {
                let mut controls = Controls::for_one(conn, &caller, &page.frame, &problem).await?;
                (controls.back, controls.onward) = (page.step(page.number), Some(page.step(page.number + 1)));
                let shown = ProblemView::load(conn, &caller, &page.frame, &scope, problem.id, None, 1).await?;
                Stage::Problem(Box::new(CurrentProblem { topic: item.topic, problem, shown, controls }))
            }
            None => Stage::Withdrawn,
        },
        Some(About::Alert(alert)) => {
            let drift = if alert.kind == AlertKind::Drift { drifts::get(conn, alert.id).await? } else { None };
            let drift = DriftList::load(&app, conn, &page.frame, Vec::from_iter(drift)).await?;
            let filter = drifts::Filter { group: alert.group, ..drifts::Filter::open_and_real() };
            let members = match alert.group {
                Some(_) => Some(DriftTable::load(conn, &page.frame, &scope, &filter).await?),
                None => None,
            };
            Stage::Alert(Box::new(CurrentAlert { alert, drift, members, assignees: caller.assignees(conn).await? }))
        }
        None => Stage::End,
    };
    render(&page)
}

impl ReviewPage {
    fn step(&self, number: usize) -> String {
        self.frame.with("item", &number.to_string())
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.sections.iter().flat_map(|section| &section.entries)
    }

    fn current(&self) -> Option<&Entry> {
        self.entries().nth(self.number - 1)
    }

    /// Where a decision on the current entry is posted.
    fn form_action(&self) -> Option<String> {
        let path = match &self.stage {
            Stage::Problem(stage) => format!("/problems/{}", stage.problem.id),
            Stage::Alert(stage) if stage.alert.kind == AlertKind::Rule => format!("/rules/{}/note", stage.alert.id),
            Stage::Alert(stage) if stage.members.is_some() => "/drift".into(),
            Stage::Alert(stage) if stage.drift.is_empty() => format!("/workspaces/{}/note", stage.alert.workspace_id),
            Stage::Alert(stage) => stage.alert.path(),
            Stage::Withdrawn | Stage::End => return None,
        };
        self.frame.may_triage().then(|| self.frame.to(&path, "review", &self.review.id.to_string()))
    }

    fn total(&self) -> usize {
        self.entries().count()
    }

    fn decided(&self) -> usize {
        self.entries().filter(|entry| !entry.decisions.is_empty()).count()
    }
}

impl CurrentProblem {
    fn why(&self) -> String {
        match self.topic {
            Topic::New => format!("It is new, and has been in {}.", self.problem.plans.counted("plan")),
            Topic::Regressed => "It was resolved, and a plan has shown it again.".into(),
            Topic::Spreading => format!(
                "It has spread or been reopened, and now reaches {}.",
                self.problem.workspaces.counted("workspace")
            ),
            Topic::Due => "Its snooze or its acceptance has run out.".into(),
            Topic::Fixed => "Plans no longer show it.".into(),
        }
    }
}

pub async fn finish(State(app): State<App>, caller: Member, Path(id): Path<i64>) -> Result<Redirect> {
    Ok(Redirect::to(&path_of(&app.service.finish_review(&caller, id).await?)))
}

pub async fn export(
    State(app): State<App>,
    caller: Viewer,
    site: Site,
    Path(id): Path<i64>,
) -> Result<impl IntoResponse> {
    let conn = &mut app.read().await?;
    let review = caller.review(conn, id).await?;
    let minutes = reviewing::markdown(&review, &reviewing::agenda(conn, &review).await?, &site.0);
    let name = format!("attachment; filename=\"review-{id}.md\"");
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8".into()), (header::CONTENT_DISPOSITION, name)], minutes))
}
