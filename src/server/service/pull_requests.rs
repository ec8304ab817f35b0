//! Links problems to the pull requests that fix them.

use super::{Service, origin};
use crate::server::error::{Error, Result};
use crate::server::store::pull_requests;
use crate::wire::pull_requests::PullRequestReport;

const MAX_WORKSPACES: usize = 10_000;

impl Service {
    pub async fn link_pull_request(&self, problem: i64, report: &PullRequestReport) -> Result<()> {
        let url = origin::link("url", &report.url)?;
        if report.workspaces.len() > MAX_WORKSPACES {
            return Err(Error::Invalid(format!(
                "`workspaces` has more than {MAX_WORKSPACES} names, which is the limit."
            )));
        }
        let (mut conn, mut is_linked) = (self.database.write().await?, false);
        for workspace in &report.workspaces {
            is_linked |= pull_requests::set(&mut conn, problem, workspace.trim(), &url, report.state).await?;
        }
        if !is_linked {
            return Err(Error::NotFound(format!("There is no problem {problem} in these workspaces.")));
        }
        Ok(conn.commit().await?)
    }
}
