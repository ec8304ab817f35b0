//! The review pages, which step through an agenda of problems.

use askama::Template;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;

use super::frame::link;
use super::parts::*;
use super::problem::ProblemView;
use super::triage::Controls;
use super::{Frame, Page, render};
use crate::analysis::triage::{AgendaItem, Topic};
use crate::server::error::Result;
use crate::server::service::reviews as reviewing;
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

fn by_topic(items: &[AgendaItem]) -> impl Iterator<Item = &[AgendaItem]> {
    items.chunk_by(|a, b| a.topic == b.topic)
}

fn path_of(review: &Review) -> String {
    link(&format!("/reviews/{}", review.id), review.team.as_deref().map(|team| ("team", team)))
}

pub async fn list(State(app): State<App>, caller: Viewer, frame: Frame, Query(given): Query<Parameters>) -> Page {
    let conn = &mut app.read().await?;
    let next = reviewing::next(conn, &caller, given.team.as_deref()).await?;
    let mut past = reviews::list(conn, given.team.as_deref(), given.before.unwrap_or(i64::MAX), PER_PAGE + 1).await?;
    let pager = Pager::after(&frame, "before", &mut past, PER_PAGE, |review| review.id.to_string());
    past.retain(|review| review.finished_at.is_some());
    render(&Reviews { frame, next, past, pager })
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
    items: Vec<AgendaItem>,
    fixed: Vec<AgendaItem>,
    /// The 1-based number of the current item.
    number: usize,
    stage: Option<CurrentItem>,
}

struct CurrentItem {
    item: AgendaItem,
    problem: Problem,
    exhibit: Option<ProblemView>,
    controls: Controls,
}

#[derive(Template)]
#[template(path = "reviews/minutes.html")]
struct Minutes {
    frame: Frame,
    review: Review,
    items: Vec<AgendaItem>,
}

pub async fn show(
    State(app): State<App>,
    caller: Viewer,
    frame: Frame,
    Path(id): Path<i64>,
    Query(given): Query<Parameters>,
) -> Page {
    let conn = &mut app.read().await?;
    let review = reviewing::get(conn, id).await?;
    let items = reviewing::items(conn, &review).await?;
    if review.finished_at.is_some() {
        return render(&Minutes { frame, review, items });
    }
    let (fixed, items): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| item.topic == Topic::Fixed);
    let first_undecided = || items.iter().take_while(|item| !item.decisions.is_empty()).count() + 1;
    let number = given.item.unwrap_or_else(first_undecided).clamp(1, items.len() + 1);
    let mut review_page = ReviewPage { frame, review, items, fixed, number, stage: None };
    if let Some(item) = review_page.items.get(number - 1)
        && let Some(problem) = problems::get(conn, item.problem).await?
    {
        let mut controls = Controls::for_one(conn, &caller, &review_page.frame, &problem).await?;
        (controls.back, controls.onward) = (review_page.step(number), Some(review_page.step(number + 1)));
        let exhibit = ProblemView::load(conn, &caller, &review_page.frame, problem.id, None, 1).await?;
        review_page.stage = Some(CurrentItem { item: item.clone(), problem, exhibit, controls });
    }
    render(&review_page)
}

impl ReviewPage {
    fn step(&self, number: usize) -> String {
        self.frame.with("item", &number.to_string())
    }

    fn decided(&self) -> usize {
        self.items.iter().filter(|item| !item.decisions.is_empty()).count()
    }

    fn number_of(&self, item: &AgendaItem) -> usize {
        self.items.iter().take_while(|other| other.problem != item.problem).count() + 1
    }
}

impl CurrentItem {
    fn why(&self) -> String {
        match self.item.topic {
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

pub async fn finish(State(app): State<App>, _: Member, Path(id): Path<i64>) -> Result<Redirect> {
    Ok(Redirect::to(&path_of(&app.service.finish_review(id).await?)))
}

pub async fn export(State(app): State<App>, _: Viewer, site: Site, Path(id): Path<i64>) -> Result<impl IntoResponse> {
    let conn = &mut app.read().await?;
    let review = reviewing::get(conn, id).await?;
    let minutes = reviewing::markdown(&review, &reviewing::items(conn, &review).await?, &site.0);
    let name = format!("attachment; filename=\"review-{id}.md\"");
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8".into()), (header::CONTENT_DISPOSITION, name)], minutes))
}
