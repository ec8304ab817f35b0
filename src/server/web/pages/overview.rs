//! The overview page: trends in plan verdicts and problems.

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::frame::link;
use super::parts::*;
use super::{Frame, render};
use crate::analysis::triage::{AlertKind, Alerts};
use crate::analysis::vocabulary::{Category, Cause};
use crate::server::error::Result;
use crate::server::service::alerts;
use crate::server::service::summary::{self, Categories, Day, Selection, Trends};
use crate::server::store::problems::{self, Filter, Order, Standing};
use crate::server::store::runs::{self, Run};
use crate::server::store::{Conn, Scope};
use crate::server::web::App;
use crate::server::web::caller::Viewer;
use crate::server::web::query::Query;
use crate::server::web::site::Site;

/// How many rows each of its lists has.
const SHOWN: i64 = 5;
/// The chart's categories from the bottom up, with their labels and CSS classes.
const STACK: [(Category, &str, &str); 9] = [
    (Category::Clean, "Clean", "soft clean"),
    (Category::Edits, "Edits", "soft changes"),
    (Category::Uncategorized, "Older changes", "soft neutral"),
    (Category::Accepted, "Accepted", "hollow noise"),
    (Category::Flaps, "Flaps", "hatched noise"),
    (Category::Unexplained, "Unexplained", "fill noise"),
    (Category::Drift, "Drift", "fill accent"),
    (Category::Errored, "Errored", "hollow neutral"),
    (Category::Hazard, "Hazard", "fill hazard"),
];
/// Plans with a change that nobody made through Terraform, and plans without one.
const NOISY: [Category; 5] =
    [Category::Accepted, Category::Flaps, Category::Unexplained, Category::Drift, Category::Hazard];
const QUIET: [Category; 2] = [Category::Clean, Category::Edits];

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    days: i64,
    periods: Tabs,
    choices: Vec<Choice>,
    alerts: Vec<Alerts>,
    trends: Trends,
    plans: Chart,
    problems: Chart,
    costliest: ProblemTable,
    by_cause: Ranking,
    by_provider: Ranking,
}

#[derive(Template)]
#[template(path = "set_up.html")]
struct SetUp {
    frame: Frame,
    site: Site,
}

pub async fn show(
    State(app): State<App>,
    caller: Viewer,
    frame: Frame,
    site: Site,
    headers: HeaderMap,
    Query(selection): Query<Selection>,
) -> Result<Response> {
    // Redirect people to their team's view on arrival, but not from a link within the site, such as "All teams".
    let referer = headers.get(header::REFERER).and_then(|value| value.to_str().ok());
    let is_arriving = frame.here() == "/" && referer.is_none_or(|from| from.contains("/sign-in"));
    if let Some(team) = caller.teams.first().filter(|_| is_arriving && caller.owner.person_id.is_some()) {
        return Ok(Redirect::to(&frame.as_team(&team.name)).into_response());
    }
    let conn = &mut app.read().await?;
    if newest_run(conn, &caller.scope).await?.is_none() {
        return Ok(render(&SetUp { frame, site }).into_response());
    }
    let days = selection.period()?;
    let filter =
        Filter { standing: Some(Standing::Unresolved), seen_since: None, ..selection.filter(conn, &caller).await? };
    let trends = summary::trends(conn, &filter, days).await?;
    let costliest = problems::list(conn, &filter, Order::Harm, 0, SHOWN).await?;

    let list =
        |name: &str, value: &str| link("/problems", frame.kept("team prefix").into_iter().chain([(name, value)]));
    let cause =
        |(word, count): (&String, &i64)| Some((word.parse::<Cause>().ok()?.label(), list("cause", word), *count));
    Ok(render(&Overview {
        days,
        periods: Tabs::periods(&frame, days),
        choices: Choice::kinds(&frame, problems::providers(conn, &filter.scope).await?),
        alerts: alerts::current(conn, &filter.workspaces(), SHOWN).await?,
        plans: plan_chart(&trends),
        problems: problem_chart(&trends),
        costliest: ProblemTable::load(conn, &frame, &filter.scope, costliest).await?,
        by_cause: Ranking::new(trends.by_cause.iter().filter_map(cause)),
        by_provider: Ranking::new(
            trends.by_provider.iter().map(|(name, count)| (name.clone(), list("provider", name), *count)),
        ),

        trends,
        frame,
    })
    .into_response())
}

/// The days, or for a long period the weeks, with the heading and the labels of their axis.
fn spans(trends: &Trends) -> (Vec<&[Day]>, &'static str, Vec<String>) {
    let (length, across) = if trends.days.len() > 90 { (7, "Week from (UTC)") } else { (1, "Day (UTC)") };
    let spans: Vec<_> = trends.days.rchunks(length).rev().collect();
    let labels = spans.iter().map(|days| days[0].date.format("%-d %b").to_string()).collect();
    (spans, across, labels)
}

fn bands(trends: &Trends) -> impl Iterator<Item = (Category, &'static str, &'static str)> {
    let has_older = trends.categories.of(&[Category::Uncategorized]) > 0;
    STACK.into_iter().filter(move |(category, ..)| has_older || *category != Category::Uncategorized)
}

fn plan_chart(trends: &Trends) -> Chart {
    let (spans, across, labels) = spans(trends);
    let series = |(category, label, class)| {
        Series::new(label, class, spans.iter().map(|days| days.iter().map(|day| day.categories.of(&[category])).sum()))
    };
    Chart::shares("Share of plans by what is in them", across, labels, bands(trends).map(series).collect())
}

fn problem_chart(trends: &Trends) -> Chart {
    let (spans, across, labels) = spans(trends);
    let series = |label, class, count: fn(&Day) -> i64| {
        Series::new(label, class, spans.iter().filter_map(|days| days.last()).map(count))
    };
    let series = vec![
        series("Accepted", "hollow noise", |day| day.accepted_problems),
        series("Snoozed", "soft neutral", |day| day.snoozed_problems),
        series("Open", "fill accent", |day| day.open_problems),
    ];
    Chart::columns("Problems that plans still show: accepted, snoozed and open", across, labels, series)
}

/// `None` if `whole` is 0.
fn percentage(part: i64, whole: i64) -> Option<i64> {
    (100 * part + whole / 2).checked_div(whole)
}

fn movement(now: i64, before: i64, unit: &str) -> String {
    match now.cmp(&before) {
        std::cmp::Ordering::Less => format!("↓ from {before}{unit}"),
        std::cmp::Ordering::Equal => "as before".into(),
        std::cmp::Ordering::Greater => format!("↑ from {before}{unit}"),
    }
}

impl Overview {
    fn headline(&self) -> &'static str {
        let noisy = |plans: &Categories| percentage(plans.of(&NOISY), plans.of(&NOISY) + plans.of(&QUIET));
        match noisy(&self.trends.categories)
            .zip(noisy(&self.trends.categories_before))
            .map(|(now, before)| now - before)
        {
            Some(..=-3) => "Plans are getting cleaner",
            Some(3..) => "Plans are getting noisier",
            Some(_) => "Plans are about as noisy as before",
            None => "How clean plans are",
        }
    }

    /// Each category's label, its CSS class, its percentage, and the change in that percentage.
    fn shares(&self) -> impl Iterator<Item = (&str, &str, i64, String)> {
        bands(&self.trends).map(|(category, label, class)| {
            let share = |plans: &Categories| percentage(plans.of(&[category]), plans.of(Category::ALL));
            let (now, before) = (share(&self.trends.categories), share(&self.trends.categories_before));
            let moved = now.zip(before).map_or_else(
                || self.trends.categories.of(&[category]).counted("plan"),
                |(now, before)| movement(now, before, "%"),
            );
            (label, class, now.unwrap_or(0), moved)
        })
    }

    fn today(&self) -> Day {
        self.trends.days.last().cloned().unwrap_or_default()
    }

    fn open_movement(&self) -> String {
        movement(self.today().open_problems, self.trends.open_problems_before, "")
    }

    /// The tone and the icon of a group of alerts.
    fn look(group: &Alerts) -> (&'static str, &'static str) {
        match group.kind {
            AlertKind::Hazard => ("hazard", "hazard"),
            AlertKind::Drift => ("accent", "changes"),
            AlertKind::FailedApply | AlertKind::Failing => ("noise", "failed"),
            AlertKind::Waiting | AlertKind::Silent | AlertKind::Rule => ("neutral", "clock"),
        }
    }

    fn all_problems(&self) -> String {
        link("/problems", self.frame.kept("team prefix provider pattern cause"))
    }
}

pub(super) async fn newest_run(conn: &mut Conn, scope: &Scope) -> Result<Option<Run>> {
    Ok(runs::list(conn, scope, &runs::Filter::default(), 1).await?.pop())
}

#[derive(Template)]
#[template(path = "parts/first_plan.html")]
struct FirstPlan {
    run: Run,
}

/// Polled by the set-up guide every few seconds.
pub async fn first_plan(State(app): State<App>, caller: Viewer) -> Result<Response> {
    Ok(match newest_run(&mut app.read().await?, &caller.scope).await? {
        Some(run) => render(&FirstPlan { run }).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}
