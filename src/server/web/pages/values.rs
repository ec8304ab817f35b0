//! All the values of one change. An observation keeps only those of updates, so these are read
//! from the stored plan, and only when someone asks.

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;

use super::parts::Differences;
use super::{Frame, Page, render};
use crate::analysis::compare;
use crate::analysis::plan::value::is_blank;
use crate::analysis::plan::{Document, Node};
use crate::server::error::{Error, Result};
use crate::server::store::blobs;
use crate::server::store::runs::Run;
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const MAX_DIFFERENCES: usize = 300;

#[derive(Template)]
#[template(path = "values.html")]
struct ValuesPage {
    frame: Frame,
    run: Run,
    address: String,
    /// More than one where an old object is left at the same address.
    changes: Vec<Differences>,
}

#[derive(Deserialize)]
pub struct Wanted {
    address: String,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(Wanted { address }): Query<Wanted>,
) -> Page {
    let mut conn = app.read().await?;
    let run = caller.run(&mut conn, id).await?;
    let gone = || {
        Error::NotFound(format!(
            "The plan of run {id} is past the retention period. Its verdict and its changes are kept."
        ))
    };
    let frames = blobs::plan_frames(&mut conn, run.manifest_blob.ok_or_else(gone)?).await?;
    drop(conn);
    let wanted = address.clone();
    let changes = app.service.compute(move || changes_of(&frames, &wanted)).await?;
    render(&ValuesPage { frame, run, address, changes })
}

fn changes_of(frames: &[Vec<u8>], address: &str) -> Result<Vec<Differences>> {
    let mut text = Vec::new();
    for frame in frames {
        text.extend(blobs::frame_text(frame)?);
    }
    let text = String::from_utf8_lossy(&text);
    let document = Document::parse(&text)?;
    let sides = |change: &Node<'_>| {
        [
            change.get("before").value(),
            compare::with_unknowns(change.get("after").value(), &change.get("after_unknown").value()),
        ]
    };
    let all: Vec<_> = match address.strip_prefix("output.") {
        Some(name) => vec![sides(document.root.get("output_changes").get(name)).map(|value| json!({"value": value}))],
        None => document
            .changes()
            .filter(|entry| entry.address().as_str() == address)
            .map(|entry| sides(entry.0.get("change")))
            .collect(),
    };
    let table = |[before, after]: &[_; 2]| {
        let mut units = compare::units(before, after);
        units.retain(|unit| !(is_blank(unit.remote) && is_blank(unit.wanted)));
        units.sort_by_key(|unit| compare::is_unknown(unit.wanted));
        let rows = units.iter().map(|unit| (&unit.path, [unit.remote, unit.wanted], Vec::new()));
        (!units.is_empty()).then(|| Differences::new(["Now", "Planned"], rows, MAX_DIFFERENCES))
    };
    Ok(all.iter().filter_map(table).collect())
}
