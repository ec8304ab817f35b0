use std::collections::{BTreeMap, HashMap, HashSet};

use askama::Template;

use super::{Badge, Diffs, LIMITS, Time, html_safe};
use crate::analysis::classify::DriftEnd;
use crate::analysis::diff::{Diff, drift_diffs};
use crate::analysis::observe::Side;
use crate::analysis::plan::Path;
use crate::server::error::Result;
use crate::server::service::contents::StoredPlan;
use crate::server::store::drifts::Drift;
use crate::server::store::{Conn, runs};
use crate::server::web::App;
use crate::server::web::pages::{Frame, resource_path};

/// Of one drift.
const MAX_LINES: usize = 60;
/// The most stored plans that one list reads, for values that a drift has kept only in part.
const MAX_PLANS: usize = 25;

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
    diffs: Diffs,
    /// The page of all its values, if some are left out here.
    all_values: Option<String>,
}

impl DriftList {
    pub async fn load(app: &App, conn: &mut Conn, frame: &Frame, drifts: Vec<Drift>) -> Result<Self> {
        let mut cut: BTreeMap<_, HashSet<_>> = BTreeMap::new();
        for drift in drifts.iter().filter(|drift| drift.what.is_cut()) {
            cut.entry(drift.began_run).or_default().insert(drift.what.address.to_string());
        }
        let mut whole = HashMap::new();
        for (id, addresses) in cut.into_iter().rev().take(MAX_PLANS) {
            let Some(run) = runs::get(conn, id).await? else { continue };
            let plan = StoredPlan::load(conn, &run, addresses).await?;
            whole.insert(id, app.service.compute(|| plan.values()).await?.drift);
        }
        let row = |drift: Drift| {
            let address = drift.what.address.as_str();
            let kept = |(path, saved, remote): &(Path, Side, Side)| {
                Diff::of(&path.to_string(), Some(&saved.value), Some(&remote.value), LIMITS)
            };
            let sides = whole.get(&drift.began_run).and_then(|all| all.get(address));
            let mut diffs = sides
                .map_or_else(|| drift.what.attributes.iter().map(kept).collect(), |sides| drift_diffs(sides, LIMITS));
            let mut is_partial = diffs.len() > MAX_LINES || (sides.is_none() && drift.what.is_cut());
            diffs.truncate(MAX_LINES);
            let share = (MAX_LINES / diffs.len().max(1)).max(6);
            for diff in &mut diffs {
                diff.truncate(share);
                is_partial |= diff.is_partial;
            }
            Row {
                link: resource_path(drift.workspace_id, drift.what.address.as_str(), frame.team()),
                state: match drift.ending() {
                    None => Badge::new("noise", "open", "Still open"),
                    Some(DriftEnd::Repaired) => Badge::new("clean", "clean", "Repaired"),
                    Some(DriftEnd::Adopted) => Badge::new("changes", "changes", "Taken into the state"),
                    Some(DriftEnd::Gone) => Badge::new("neutral", "back", "Went away"),
                    Some(DriftEnd::Superseded) => Badge::new("neutral", "next", "Drifted further"),
                },
                all_values: is_partial.then(|| {
                    frame.to(&format!("/runs/{}/values", drift.began_run), "address", address) + "&drift=true"
                }),
                diffs: Diffs(diffs.into_iter().map(Into::into).collect()),
                drift,
            }
        };
        Ok(Self { rows: drifts.into_iter().map(row).collect(), carried: frame.carried() })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

html_safe!(DriftList);
