use askama::Template;

use super::{Badge, Badged, Defined, Numeral, Sentence, Sparkline, Time, html_safe, mixes};
use crate::analysis::finding::DAY;
use crate::analysis::triage::Status;
use crate::analysis::vocabulary::Confidence;
use crate::clock;
use crate::server::error::Result;
use crate::server::store::problems::{self, Problem};
use crate::server::store::{Conn, Scope};
use crate::server::web::pages::Frame;

const DAYS: i64 = 30;
const NEW_FOR: i64 = 7 * DAY;

#[derive(Template)]
#[template(path = "parts/problem_table.html")]
pub struct ProblemTable {
    rows: Vec<(Problem, Sparkline)>,
    /// Each row has a box to tick.
    pub is_selectable: bool,
    carried: String,
    mixes: std::collections::HashMap<i64, String>,
}

impl ProblemTable {
    pub async fn load(conn: &mut Conn, frame: &Frame, scope: &Scope, problems: Vec<Problem>) -> Result<Self> {
        let first = clock::now() / DAY - DAYS + 1;
        let ids = Vec::from_iter(problems.iter().map(|problem| problem.id));
        let (days, mixes) = (problems::days(conn, scope, &ids, first).await?, mixes(conn, frame, scope, &ids).await?);
        let row = |problem: Problem| {
            let figures: Vec<_> =
                (first..first + DAYS).map(|day| days.get(&(problem.id, day)).copied().unwrap_or(0)).collect();
            (problem, Sparkline::new(&figures))
        };
        Ok(Self {
            rows: problems.into_iter().map(row).collect(),
            is_selectable: false,
            carried: frame.carried(),
            mixes,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn flags(problem: &Problem) -> Vec<Badge> {
        let status = match problem.status {
            Status::Open => (clock::now() - problem.first_at < NEW_FOR).then(|| Badge::new("accent", "", "New")),
            other => Some(other.badge()),
        };
        status
            .into_iter()
            .chain((problem.confidence == Confidence::Suspected).then(|| Badge::new("neutral", "", "Suspected")))
            .collect()
    }

    fn age(problem: &Problem) -> String {
        (clock::now() - problem.first_at).span()
    }
}

html_safe!(ProblemTable);
