//! The list of open pull requests.

use askama::Template;
use axum::extract::State;

use super::parts::*;
use super::pull_request::pull_request_path;
use super::{Frame, Page, render};
use crate::analysis::finding::DAY;
use crate::analysis::text::capitalised;
use crate::analysis::vocabulary::Verdict;
use crate::clock;
use crate::server::error::Result;
use crate::server::service::distinct::RunSet;
use crate::server::store::proposals::{self, Proposal, Wanted};
use crate::server::store::{Conn, Scope};
use crate::server::web::App;
use crate::server::web::caller::Reader;
use crate::server::web::query::Query;

const PER_PAGE: usize = 25;
/// No forge says when a pull request closes, so one that has not been planned for this long is left out.
const OPEN_DAYS: i64 = 14;

#[derive(Template)]
#[template(path = "parts/pull_requests.html")]
pub struct PullRequestList {
    /// Each with its page, its headline, and the verdict of what is new.
    rows: Vec<(Proposal, String, String, Verdict)>,
}

impl PullRequestList {
    pub async fn load(conn: &mut Conn, scope: &Scope, all: Vec<Proposal>) -> Result<Self> {
        let mut rows = Vec::new();
        for one in all {
            let runs = proposals::latest_runs(conn, scope, one.repository.as_deref(), one.number).await?;
            let (set, path) =
                (RunSet::load(conn, runs).await?, pull_request_path(one.repository.as_deref(), one.number));
            rows.push((one, path, capitalised(&set.headline()), set.new_verdict()));
        }
        Ok(Self { rows })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

html_safe!(PullRequestList);

#[derive(Template)]
#[template(path = "pull_requests.html")]
struct PullRequests {
    frame: Frame,
    list: PullRequestList,
    pager: Pager,
}

pub async fn list(State(app): State<App>, caller: Reader, frame: Frame, Query(page): Query<PageNumber>) -> Page {
    let (conn, page) = (&mut app.read().await?, page.get());
    let scope = caller.narrowed(conn, frame.team(), None).await?;
    let (open, offset) = (Wanted::OpenSince(clock::now() - OPEN_DAYS * DAY), ((page - 1) * PER_PAGE) as i64);
    let mut all = proposals::list(conn, &scope, open, offset, PER_PAGE as i64 + 1).await?;
    let pager = Pager::numbered(&frame, page, all.len() > PER_PAGE);
    all.truncate(PER_PAGE);
    render(&PullRequests { list: PullRequestList::load(conn, &scope, all).await?, pager, frame })
}
