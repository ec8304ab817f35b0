//! What a client needs in order to redact as the server would.

use super::{ApplyReport, Service, origin, plan};
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::redact::{Key, SecretDigests};
use crate::server::error::{Error, Result};
use crate::server::store::runs::{self, Wanted};
use crate::server::store::workspaces;

pub struct RedactionContext {
    pub key: Key,
    /// The run that this apply report would be attached to.
    pub run: Option<i64>,
    /// The digests of the run whose id the report gives, or else of the workspace's last run.
    pub secret_digests: SecretDigests,
}

impl Service {
    pub async fn redaction_context(&self, report: &ApplyReport) -> Result<RedactionContext> {
        let conn = &mut self.database.read().await?;
        let name = origin::workspace_name(&report.workspace)?;
        let workspace = workspaces::named(conn, &name).await?;
        let key = self.key_for(&name, workspace.as_ref());
        let Some(workspace) = workspace else {
            return Ok(RedactionContext { key, run: None, secret_digests: SecretDigests::default() });
        };
        let meant = match self.run_for_report(conn, &workspace, report, &ApplyLog::default()).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        };
        let run = meant.as_ref().map(|run| run.id);
        let source = match meant.filter(|_| report.run.is_some()) {
            None => runs::latest(conn, workspace.id, Wanted::Any).await?,
            named => named,
        };
        let secret_digests = match source {
            Some(run) => plan::secret_digests(conn, &run).await?,
            None => SecretDigests::default(),
        };
        Ok(RedactionContext { key, run, secret_digests })
    }
}
