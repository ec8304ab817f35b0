use askama::Template;

use super::{Badge, Differences, Time, html_safe};
use crate::analysis::classify::DriftEnd;
use crate::server::store::drifts::Drift;
use crate::server::web::pages::{Frame, resource_path};

const MAX_ATTRIBUTES: usize = 8;

/// Drifts, each folded over what changed.
#[derive(Template)]
#[template(path = "parts/drifts.html")]
pub struct DriftList {
    rows: Vec<Row>,
    carried: String,
}

struct Row {
    drift: Drift,
    link: String,
    state: Badge,
    differences: Differences,
}

impl DriftList {
    pub fn new(frame: &Frame, drifts: Vec<Drift>) -> Self {
        let row = |drift: Drift| {
            let attributes = drift
                .what
                .attributes
                .iter()
                .map(|(path, saved, remote)| (path, [&saved.value, &remote.value], Vec::new()));
            Row {
                link: resource_path(drift.workspace_id, drift.what.address.as_str(), frame.team()),
                state: match drift.ending() {
                    None => Badge::new("noise", "open", "Still open"),
                    Some(DriftEnd::Repaired) => Badge::new("clean", "clean", "Repaired"),
                    Some(DriftEnd::Adopted) => Badge::new("changes", "changes", "Taken into the state"),
                    Some(DriftEnd::Gone) => Badge::new("neutral", "back", "Went away"),
                    Some(DriftEnd::Superseded) => Badge::new("neutral", "next", "Drifted further"),
                },
                differences: Differences::new(["In the state", "Found"], attributes, MAX_ATTRIBUTES),
                drift,
            }
        };
        Self { rows: drifts.into_iter().map(row).collect(), carried: frame.carried() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

html_safe!(DriftList);
