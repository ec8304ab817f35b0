//! The overview page: trends in plan verdicts and problems.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::frame::link;
use super::parts::*;
use super::{Frame, Page, render};
use crate::analysis::classify::ClassifiedChange;
use crate::analysis::vocabulary::{Cause, Class, Verdict};
use crate::clock;
use crate::server::error::Result;
use crate::server::service::summary::{self, Selection, Trends, Verdicts};
use crate::server::store::problems::{self, Filter, Order, Standing};
use crate::server::store::runs::{self, Run};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Scope, blobs};
use crate::server::web::App;
use crate::server::web::caller::Viewer;
use crate::server::web::query::Query;
use crate::server::web::site::Site;

/// How many rows each of its lists has.
const SHOWN: i64 = 5;
/// The chart's verdicts from the bottom up, with their CSS classes.
const STACK: [(Verdict, &str); 5] = [
    (Verdict::Clean, "soft clean"),
    (Verdict::Noise, "hatched noise"),
    (Verdict::Changes, "fill changes"),
    (Verdict::Errored, "hollow neutral"),
    (Verdict::Hazard, "fill hazard"),
];

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    days: i64,
    periods: Tabs,
    choices: Vec<Choice>,
    workspaces: i64,
    hazards: Vec<Hazard>,
    /// There are hazards beyond those shown.
    has_more_hazards: bool,
    trends: Trends,
    verdicts: Chart,
    open_problems: Chart,
    costliest: ProblemTable,
    by_cause: Ranking,
    by_provider: Ranking,
    silent: Vec<Workspace>,
}

struct Hazard {
    run: Run,
    first: ClassifiedChange,
    others: usize,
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
    Query(selection): Query<Selection>,
) -> Page {
    let conn = &mut app.read().await?;
    if newest_run(conn).await?.is_none() {
        return render(&SetUp { frame, site });
    }
    let days = selection.period()?;
    let filter =
        Filter { standing: Some(Standing::Unresolved), seen_since: None, ..selection.filter(conn, &caller).await? };
    let trends = summary::trends(conn, &filter, days).await?;
    let costliest = problems::list(conn, &filter, Order::Harm, 0, SHOWN).await?;
    let mut hazardous = workspaces::with_hazards(conn, &filter.scope, SHOWN + 1).await?;
    let has_more_hazards = hazardous.len() as i64 > SHOWN && hazardous.pop().is_some();

    let list =
        |name: &str, value: &str| link("/problems", frame.kept("team prefix").into_iter().chain([(name, value)]));
    let cause =
        |(word, count): (&String, &i64)| Some((word.parse::<Cause>().ok()?.label(), list("cause", word), *count));
    let dates = trends.days.iter().map(|day| day.date.format("%-d %b").to_string()).collect();
    let open = Series::new("Open problems", "accent", trends.days.iter().map(|day| day.open_problems));
    render(&Overview {
        days,
        periods: Tabs::periods(&frame, days),
        choices: Choice::kinds(&frame, problems::providers(conn).await?),
        workspaces: workspaces::count(conn, &filter.scope).await?,
        hazards: hazards(conn, hazardous).await?,
        has_more_hazards,
        verdicts: verdict_chart(&trends),
        open_problems: Chart::steps("Open problems at the end of each day", "Day (UTC)", dates, open),
        costliest: ProblemTable::load(conn, &frame, &filter.scope, costliest).await?,
        by_cause: Ranking::new(trends.by_cause.iter().filter_map(cause)),
        by_provider: Ranking::new(
            trends.by_provider.iter().map(|(name, count)| (name.clone(), list("provider", name), *count)),
        ),
        silent: workspaces::silent(conn, &filter.scope, clock::now(), SHOWN).await?,
        trends,
        frame,
    })
}

async fn hazards(conn: &mut Conn, workspaces: Vec<Workspace>) -> Result<Vec<Hazard>> {
    let mut hazards = Vec::new();
    for id in workspaces.into_iter().filter_map(|workspace| workspace.last_run) {
        let Some(run) = runs::get(conn, id).await? else { continue };
        let mut changes: Vec<ClassifiedChange> = blobs::get(conn, run.changes_blob).await?;
        changes.retain(|change| change.class == Class::Hazard);
        let others = changes.len().saturating_sub(1);
        let first = changes.into_iter().min_by_key(ClassifiedChange::is_consequence);
        hazards.extend(first.map(|first| Hazard { run, first, others }));
    }
    Ok(hazards)
}

fn verdict_chart(trends: &Trends) -> Chart {
    let (length, across) = if trends.days.len() > 90 { (7, "Week from (UTC)") } else { (1, "Day (UTC)") };
    let spans: Vec<_> = trends.days.rchunks(length).rev().collect();
    let series = |(verdict, class): (Verdict, _)| {
        Series::new(
            verdict.badge().label,
            class,
            spans.iter().map(|days| days.iter().map(|day| day.plans.of(verdict)).sum()),
        )
    };
    Chart::shares(
        "Share of plans by verdict. From the bottom: clean, noise only, real changes, errored, hazard.",
        across,
        spans.iter().map(|days| days[0].date.format("%-d %b").to_string()).collect(),
        STACK.map(series).into(),
    )
}

/// The percentage of plans with these verdicts. `None` if there were no plans.
fn share(plans: Verdicts, verdicts: &[Verdict]) -> Option<i64> {
    let count: i64 = verdicts.iter().map(|verdict| plans.of(*verdict)).sum();
    (100 * count + plans.total() / 2).checked_div(plans.total())
}

fn movement(now: i64, before: i64, unit: &str) -> String {
    match now.cmp(&before) {
        std::cmp::Ordering::Less => format!("↓ from {before}{unit}"),
        std::cmp::Ordering::Equal => "the same as before".into(),
        std::cmp::Ordering::Greater => format!("↑ from {before}{unit}"),
    }
}

impl Overview {
    fn headline(&self) -> &'static str {
        let flapping = |plans| share(plans, &[Verdict::Noise, Verdict::Hazard]);
        match flapping(self.trends.period).zip(flapping(self.trends.period_before)).map(|(now, before)| now - before) {
            Some(..=-3) => "Plans are getting cleaner",
            Some(3..) => "Plans are getting noisier",
            Some(_) => "Plans are about as noisy as before",
            None => "How clean plans are",
        }
    }

    /// Each verdict with its CSS class, its percentage, and the change in that percentage.
    fn shares(&self) -> impl Iterator<Item = (Verdict, &str, i64, String)> {
        STACK.into_iter().map(|(verdict, class)| {
            let (now, before) = (share(self.trends.period, &[verdict]), share(self.trends.period_before, &[verdict]));
            let moved = now.zip(before).map_or_else(
                || self.trends.period.of(verdict).counted("plan"),
                |(now, before)| movement(now, before, "%"),
            );
            (verdict, class, now.unwrap_or(0), moved)
        })
    }

    fn open_now(&self) -> i64 {
        self.trends.days.last().map_or(0, |today| today.open_problems)
    }

    fn open_movement(&self) -> String {
        movement(self.open_now(), self.trends.open_problems_before, "")
    }

    fn all_problems(&self) -> String {
        link("/problems", self.frame.kept("team prefix provider pattern cause"))
    }
}

pub(super) async fn newest_run(conn: &mut Conn) -> Result<Option<Run>> {
    Ok(runs::list(conn, &Scope::default(), &runs::Filter::default(), 1).await?.pop())
}

#[derive(Template)]
#[template(path = "parts/first_plan.html")]
struct FirstPlan {
    run: Run,
}

/// Polled by the set-up guide every few seconds.
pub async fn first_plan(State(app): State<App>, _: Viewer) -> Result<Response> {
    Ok(match newest_run(&mut app.read().await?).await? {
        Some(run) => render(&FirstPlan { run }).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}
