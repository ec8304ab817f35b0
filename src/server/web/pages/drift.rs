//! The drift page: changes made outside Terraform.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::parts::*;
use super::{Frame, Page, render};
use crate::analysis::classify::DAY;
use crate::clock;
use crate::server::service::summary::Selection;
use crate::server::store::drifts::{self, Filter};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "drift.html")]
struct DriftPage {
    frame: Frame,
    days: i64,
    periods: Tabs,
    choices: [Choice; 2],
    appeared: i64,
    still_open: i64,
    time_to_repair: Option<i64>,
    chart: Chart,
    list: DriftList,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Parameters {
    open: Option<bool>,
    before: Option<Place>,
}

pub async fn list(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Query(selection): Query<Selection>,
    Query(given): Query<Parameters>,
) -> Page {
    let conn = &mut app.read().await?;
    let scope = caller.narrowed(conn, selection.team.as_deref(), selection.prefix.as_deref()).await?;
    let (days, today) = (selection.period()?, clock::now() / DAY);
    let ever = Filter { provider: selection.provider.as_deref(), ..Filter::default() };
    let in_period = Filter { since: Some((today - days + 1) * DAY), ..ever };
    let by_day = drifts::by_day(conn, &scope, &in_period).await?;
    let count = |day| by_day.iter().find(|(began, _)| *began == day).map_or(0, |(_, count)| *count);
    let period = today - days + 1..=today;
    let mut rows = drifts::list(
        conn,
        &scope,
        &Filter { open: given.open, before: given.before.map(|place| place.0), ..ever },
        PER_PAGE + 1,
    )
    .await?;
    let states = [("true", "Still open"), ("false", "Ended")].map(|(value, label)| (value.into(), label.into()));
    render(&DriftPage {
        days,
        periods: Tabs::periods(&frame, days),
        choices: [
            Choice::new(&frame, "open", "Open or ended", states),
            Choice::among(&frame, "provider", drifts::providers(conn, &scope, &in_period).await?),
        ],
        appeared: by_day.iter().map(|(_, count)| count).sum(),
        still_open: drifts::count(conn, &scope, &Filter { open: Some(true), ..ever }).await?,
        time_to_repair: drifts::time_to_repair(conn, &scope, &in_period).await?,
        chart: Chart::columns(
            "Drifts that appeared each day",
            "Day (UTC)",
            period.clone().map(|day| (day * DAY).day()).collect(),
            Series::new("Drifts", "fill accent", period.map(count)),
        ),
        pager: Pager::after(&frame, "before", &mut rows, PER_PAGE, |drift| format!("{}.{}", drift.began_at, drift.id)),
        list: DriftList::load(&app, conn, &frame, rows).await?,
        frame,
    })
}
