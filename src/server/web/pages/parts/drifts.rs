use askama::Template;

use super::{Badge, Diffs, LIMITS, Sentence, Time, html_safe};
use crate::analysis::classify::DriftEnd;
use crate::analysis::diff::{Diff, Limits};
use crate::analysis::vocabulary::Severity;
use crate::server::error::Result;
use crate::server::service::drift::DriftValues;
use crate::server::store::Conn;
use crate::server::store::drifts::Drift;
use crate::server::web::App;
use crate::server::web::pages::Frame;

/// The most attributes shown for one drift in a list, and the most lines of each.
const MAX_ATTRIBUTES: usize = 5;
const MAX_LINES: usize = 8;

/// Drifts, each with the start of its diff.
#[derive(Template)]
#[template(path = "parts/drifts.html")]
pub struct DriftList {
    rows: Vec<Row>,
    carried: String,
}

struct Row {
    drift: Drift,
    diffs: Diffs,
    is_partial: bool,
}

impl Drift {
    /// Its [`super::Place`] in a list.
    pub fn cursor(&self) -> String {
        format!("{}.{}", self.urgency(), self.id)
    }

    pub fn badge(&self) -> Badge {
        match self.ending() {
            None => Badge::new(if self.flaps { "neutral" } else { "accent" }, "open", "Still open"),
            Some(DriftEnd::Repaired) => Badge::new("clean", "clean", "Reverted"),
            Some(DriftEnd::Adopted) => Badge::new("changes", "changes", "Adopted"),
            Some(DriftEnd::Gone) => Badge::new("neutral", "back", "Gone by itself"),
            Some(DriftEnd::Superseded) => Badge::new("neutral", "next", "Changed again"),
        }
    }
}

impl DriftValues {
    pub fn diffs(&self, limits: Limits) -> impl Iterator<Item = Diff> {
        let attributes = self.attributes.iter();
        attributes.map(move |(path, saved, remote)| Diff::of(&path.to_string(), Some(saved), Some(remote), limits))
    }
}

impl DriftList {
    pub async fn load(app: &App, conn: &mut Conn, frame: &Frame, drifts: Vec<Drift>) -> Result<Self> {
        let values = app.service.drift_values(conn, &drifts).await?;
        let row = |(drift, values): (Drift, DriftValues)| {
            let diffs = Vec::from_iter(values.diffs(Limits { lines: MAX_LINES, ..LIMITS }).take(MAX_ATTRIBUTES));
            let is_partial =
                !values.are_whole || diffs.len() < values.attributes.len() || diffs.iter().any(|one| one.is_partial);
            Row { drift, diffs: Diffs(diffs.into_iter().map(Into::into).collect()), is_partial }
        };
        let rows = drifts.into_iter().zip(values).map(row).collect();
        Ok(Self { rows, carried: frame.carried() })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

html_safe!(DriftList);
