//! Atlantis's apply webhook. Its body holds the VCS token, so only the fields below are ever read.

use serde::Deserialize;

use super::Integrations;
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::text::{code, listed, printable, shortened};
use crate::analysis::vocabulary::ApplyStatus;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::service::{ApplyReport, Reported};
use crate::server::store::receipts::{Receipt, ReceiptState, Sender};
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::store::{Scope, workspaces};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Applied {
    success: bool,
    workspace: String,
    directory: String,
    #[serde(default)]
    project_name: String,
    repo: Repo,
    pull: Pull,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Repo {
    full_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pull {
    num: i64,
    head_commit: String,
}

impl Applied {
    /// The candidate workspace names for this project, the likeliest first.
    fn names(&self, template: Option<&str>) -> Vec<String> {
        let Self { workspace, directory, project_name: project, repo: Repo { full_name: repository }, .. } = self;
        if let Some(template) = template {
            let filled = template.replace("{repository}", repository).replace("{project}", project);
            return vec![path(&[&filled.replace("{directory}", directory).replace("{workspace}", workspace)])];
        }
        // These are the names that `push` gives under Atlantis.
        let place = match path(&[directory]) {
            root if root.is_empty() => repository.rsplit('/').next().unwrap_or_default().into(),
            directory => directory,
        };
        let name = match (project.as_str(), workspace.as_str()) {
            ("", "default") => place,
            ("", workspace) => format!("{place}@{workspace}"),
            (project, _) => project.into(),
        };
        vec![name.clone(), path(&[repository, &name])]
    }
}

/// Joins the parts with slashes, skipping `.` and empty parts.
fn path(parts: &[&str]) -> String {
    let parts = parts.iter().flat_map(|part| part.split('/')).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}

impl Integrations {
    /// Reports the apply of the plan that was posted for the same project, pull request and commit.
    pub async fn atlantis_applied(&self, body: &[u8], template: Option<&str>, scope: &Scope) -> Result<Reported> {
        let applied: Applied = serde_json::from_slice(body).map_err(|_| {
            Error::Invalid(
                "This is not Atlantis's apply webhook. Set it up with `event: apply` and `kind: http`.".into(),
            )
        })?;
        let tidy = |name: &String| printable(&shortened(name, 255)).into_owned();
        let names: Vec<_> = applied.names(template).iter().map(tidy).collect();
        let status = if applied.success { ApplyStatus::Ok } else { ApplyStatus::Failed };
        let (their_run, name) = (format!("#{}", applied.pull.num), names.first().cloned().unwrap_or_default());
        let mut receipt = Receipt::new(Sender::Atlantis, their_run, "apply".into(), name, clock::now());
        let reported = match self.planned(&applied.pull, &names, scope).await? {
            Some(run) => {
                (receipt.state, receipt.run_id) = (ReceiptState::Done, Some(run.id));
                (receipt.workspace, receipt.outcome) =
                    (run.workspace.clone(), format!("The apply is recorded as {status}."));
                let (workspace, status, run) = (run.workspace, Some(status), Some(run.id));
                let report = ApplyReport { workspace, status, run, ..ApplyReport::default() };
                Ok(self.service.apply_log(report, ApplyLog::default()).await?)
            }
            None => {
                receipt.state = ReceiptState::Failed;
                receipt.outcome = format!(
                    "No plan of this pull request and commit was found under {}. Push the plan in the workflow, \
                     and if its workspace has another name, add `?workspace=` to the webhook's URL.",
                    listed(&names.iter().map(code).collect::<Vec<_>>())
                );
                Err(Error::NotFound(receipt.outcome.clone()))
            }
        };
        self.service.add_receipt(None, &receipt).await?;
        reported
    }

    async fn planned(&self, pull: &Pull, names: &[String], scope: &Scope) -> Result<Option<Run>> {
        let conn = &mut self.read().await?;
        // Atlantis makes up a negative number where there is no pull request.
        let pull_request = Some(pull.num).filter(|number| *number > 0);
        for name in names.iter().filter(|name| scope.includes(name)) {
            let wanted = Wanted::Origin { commit: Some(&pull.head_commit), pull_request };
            if let Some(workspace) = workspaces::named(conn, name).await?
                && let Some(run) = runs::latest(conn, workspace.id, wanted).await?
            {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
