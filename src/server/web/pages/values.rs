//! All of one change's diff, or of one drift's, with nothing cut. It is paged by lines.

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::parts::*;
use super::{Frame, Page, render};
use crate::analysis::diff::{Limits, drift_diffs};
use crate::server::error::Error;
use crate::server::service::contents::{RunContents, StoredPlan};
use crate::server::store::runs::Run;
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const LINES_PER_PAGE: usize = 2000;

#[derive(Template)]
#[template(path = "values.html")]
struct ValuesPage {
    frame: Frame,
    run: Run,
    address: String,
    is_drift: bool,
    diffs: Diffs,
    pager: Pager,
}

#[derive(Deserialize)]
pub struct Wanted {
    address: String,
    /// What the run found changed outside Terraform, and not what it plans.
    #[serde(default)]
    drift: bool,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(Wanted { address, drift: is_drift }): Query<Wanted>,
    Query(page): Query<PageNumber>,
) -> Page {
    let mut conn = app.read().await?;
    let (run, page) = (caller.run(&mut conn, id).await?, page.get());
    if run.manifest_blob.is_none() {
        let gone = format!("The plan of run {id} is past the retention period. Its verdict and its changes are kept.");
        return Err(Error::NotFound(gone));
    }
    let contents = RunContents::load(&mut conn, &run).await?;
    let (plan, wanted) = (StoredPlan::load(&mut conn, &run, [address.clone()].into()).await?, address.clone());
    drop(conn);
    let rows = move || {
        let values = plan.values()?;
        let drifted = values.drift.get(&wanted).into_iter().flat_map(|sides| drift_diffs(sides, Limits::NONE));
        let changes = contents.reviewed().into_iter().filter(|one| one.classified.address == wanted);
        let planned = changes.flat_map(|one| one.diff(&values, Limits::NONE).attributes).map(|one| Row::of(one, false));
        Ok::<Vec<_>, Error>(if is_drift { drifted.map(Row::from).collect() } else { planned.collect() })
    };
    let mut rows = app.service.compute(rows).await?;
    let (mut seen, shown) = (0, (page - 1) * LINES_PER_PAGE..page * LINES_PER_PAGE);
    for row in &mut rows {
        row.diff.lines.retain(|_| {
            seen += 1;
            shown.contains(&(seen - 1))
        });
    }
    rows.retain(|row| !row.diff.lines.is_empty());
    let pager = Pager::numbered(&frame, page, seen > shown.end);
    render(&ValuesPage { frame, run, address, is_drift, diffs: Diffs(rows), pager })
}
