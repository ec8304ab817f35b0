//! What a client needs in order to redact as the server would.

use crate::analysis::redact::{Key, Traces};
use crate::server::error::{Error, Result};
use crate::server::store::runs::{Wanted, self};
use crate::server::store::{workspaces};
use super::{ApplyReport, Ingest, origin, plan};


pub struct Handout {
    pub key: Key,
    /// The run that an apply with this report would be given to.
    pub run: Option<i64>,
    /// Those of the run if the report gives its id, and else those of the workspace's last.
    pub traces: Traces,
}

impl Ingest {
    pub async fn handout(&self, report: &ApplyReport) -> Result<Handout> {
        let conn = &mut self.database.read().await?;
        let name = origin::workspace_name(&report.workspace)?;
        let workspace = workspaces::named(conn, &name).await?;
        let key = self.key_for(&name, workspace.as_ref());
        let Some(workspace) = workspace else { return Ok(Handout { key, run: None, traces: Traces::default() }) };
        let meant = match self.run_meant(conn, &workspace, report).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        };
        let run = meant.as_ref().map(|run| run.id);
        let source = match meant.filter(|_| report.run.is_some()) {
            None => runs::latest(conn, workspace.id, Wanted::Any).await?,
            named => named,
        };
        let traces = match source {
            Some(run) => plan::traces(conn, &run).await?,
            None => Traces::default(),
        };
        Ok(Handout { key, run, traces })
    }
}
