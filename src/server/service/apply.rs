use bytes::Bytes;

use super::replay::Replayed;
use super::{Service, announce, compute, origin, plan, prepare, publish, replay};
use crate::analysis::classify::DAY;
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::input::{self, Input};
use crate::analysis::redact::{self, Redacted};
use crate::analysis::vocabulary::ApplyStatus;
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::applies::{self, Apply};
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Packed, Position, secret_key, trends};

/// The most apply attempts stored for one run. Further attempts overwrite the last.
const MAX_APPLIES: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct ApplyReport {
    pub workspace: String,
    pub status: Option<ApplyStatus>,
    pub run: Option<i64>,
    pub plan_sha256: Option<String>,
    pub commit: Option<String>,
    pub pull_request: Option<i64>,
    pub at: Option<i64>,
}

pub struct Reported {
    pub run: Run,
    /// False for a duplicate, stale or cancelled apply.
    pub is_new: bool,
}

impl Service {
    pub async fn apply(&self, report: ApplyReport, body: Bytes) -> Result<Reported> {
        let limit = self.limit;
        let log = self
            .compute(compute::unpacked_size(&body), move || {
                input::unpack(&body, limit).map(|bytes| Input::new(&bytes).apply())
            })
            .await?;
        self.apply_log(report, log).await
    }

    pub async fn apply_log(&self, report: ApplyReport, mut log: ApplyLog) -> Result<Reported> {
        let name = origin::workspace_name(&report.workspace)?;
        self.upgrade_if_outdated(&name).await?;
        let mut conn = self.database.read().await?;
        let no_workspace =
            || Error::NotFound(format!("The workspace {name} has no plan yet. Post the plan before its apply."));
        let workspace = workspaces::named(&mut conn, &name).await?.ok_or_else(no_workspace)?;
        let run = self.run_for_report(&mut conn, &workspace, &report).await?;
        if log.cancelled {
            return Ok(Reported { run, is_new: false });
        }
        // A pipeline that loses the exit code in a pipe reports `ok` for a failed apply.
        let status = log
            .status()
            .filter(|status| *status == ApplyStatus::Failed && !log.resources.is_empty())
            .or(report.status)
            .or(log.status());
        let status = status.ok_or_else(|| {
            Error::Invalid(
                "Nothing says how the apply ended. Add status=ok or status=failed, or send all that `apply` printed."
                    .into(),
            )
        })?;
        let (key, secret_digests) =
            (self.key_for(&name, Some(&workspace)), plan::secret_digests(&mut conn, &run).await?);
        if secret_key::is_from_earlier_key(&mut conn, run.id).await? {
            for error in &mut log.diagnostics {
                (error.summary, error.detail) =
                    ("The error is left out, as the secret key has changed since the plan".into(), String::new());
            }
        }
        let is_large = run.in_history && run.apply_status.is_none() && replay::is_large(&mut conn, &workspace).await?;
        drop(conn);
        let size = log.diagnostics.iter().map(|error| error.summary.len() + error.detail.len()).sum();
        let log = self.compute(size, move || redact::log(log, &key, &secret_digests)).await;

        // A long replay comes before the transaction, because SQLite has one writer for all workspaces.
        let mut replayed = None;
        if is_large {
            let _permit = self.workers.reserve_replay().await;
            let position = place(&workspace, &run, report.at, None)?;
            let apply = Apply { id: 0, run_id: run.id, position, status, log: Packed(ApplyLog::clone(&log)) };
            replayed =
                Some((position, replay::with_apply(&mut self.database.snapshot().await?, &workspace, &apply).await?));
        }

        let mut conn = self.database.write().await?;
        let locked = workspaces::locked(&mut conn, workspace.id).await?.ok_or_else(no_workspace)?;
        let replayed = replayed.filter(|_| locked.has_history_of(&workspace));
        let run = runs::get(&mut conn, run.id).await?.ok_or_else(|| Error::no_such("run", run.id))?;
        let reported = record(&mut conn, &locked, run, report.at, status, &log, replayed).await?;
        conn.commit().await?;
        Ok(reported)
    }

    pub(super) async fn run_for_report(
        &self,
        conn: &mut Conn,
        workspace: &Workspace,
        report: &ApplyReport,
    ) -> Result<Run> {
        let (commit, pull_request) = (report.commit.as_deref().map(str::trim), report.pull_request);
        let (run, what) = match (report.run, &report.plan_sha256) {
            (Some(id), _) => {
                (runs::get(conn, id).await?.filter(|run| run.workspace_id == workspace.id), "with that id")
            }
            (_, Some(sha256)) => {
                let digest = prepare::keyed(&self.key_for(&workspace.name, Some(workspace)), &origin::sha256(sha256)?);
                (runs::latest(conn, workspace.id, Wanted::Digest(digest)).await?, "with that `plan_sha256`")
            }
            _ if commit.is_some() || pull_request.is_some() => (
                runs::latest(conn, workspace.id, Wanted::Origin { commit, pull_request }).await?,
                "with that commit or pull request",
            ),
            _ => (runs::latest(conn, workspace.id, Wanted::NotSpeculative).await?, "that is not speculative"),
        };
        run.ok_or_else(|| {
            Error::NotFound(format!(
                "The workspace {} has no run {what}. Post the plan first, and name it with run=ID.",
                workspace.name
            ))
        })
    }
}

async fn record(
    conn: &mut Conn,
    workspace: &Workspace,
    mut run: Run,
    at: Option<i64>,
    status: ApplyStatus,
    log: &Redacted<ApplyLog>,
    replayed: Option<(Position, Replayed)>,
) -> Result<Reported> {
    let earlier = applies::of_run(conn, run.id).await?;
    let replaced = match earlier.iter().find(|one| one.status == ApplyStatus::Ok).or(earlier.last()) {
        // The same apply, now with its log.
        Some(same) if same.status == status && same.log.is_empty() && !log.is_empty() => Some(same),
        Some(last)
            if last.status == ApplyStatus::Ok || (last.status == status && (log.is_empty() || *last.log == **log)) =>
        {
            return Ok(Reported { run, is_new: false });
        }
        last => last.filter(|_| earlier.len() >= MAX_APPLIES),
    };
    let position = match (replaced, &replayed) {
        (Some(same), _) => {
            applies::delete(conn, same.id).await?;
            same.position
        }
        (None, Some((position, _))) => *position,
        (None, None) => place(workspace, &run, at, earlier.last())?,
    };
    workspaces::advance_sequence(conn, workspace).await?;
    applies::insert(conn, workspace.id, run.id, position, status, log).await?;
    runs::mark_applied(conn, run.id, status).await?;

    let replayed = match replayed {
        Some((_, replayed)) => replayed,
        None => {
            replay::after_apply(conn, workspace, if run.in_history { position } else { run.position }, position).await?
        }
    };
    if let Some(history) = replayed.store(conn, workspace.id).await? {
        let published = publish::publish(conn, workspace, history, position.at).await?;
        announce::problems(conn, run.id, position.at, &published.events).await?;
    }
    if !run.in_history {
        trends::count_run(conn, &run, 1).await?;
    }
    workspaces::refresh_summary(conn, workspace.id).await?;
    (run.in_history, run.apply_status) = (true, Some(status.to_string()));
    Ok(Reported { run, is_new: true })
}

/// An apply's position in the history, which is never before its plan or an earlier attempt.
fn place(workspace: &Workspace, run: &Run, at: Option<i64>, earlier: Option<&Apply>) -> Result<Position> {
    let now = clock::now();
    let just_after =
        earlier.map_or(Position { sequence: run.position.sequence + 1, ..run.position }, |apply| apply.position);
    let was_posted_late = run.received_at - run.position.at > DAY;
    Ok(match at.or((!was_posted_late).then_some(now)) {
        Some(at) => {
            just_after.max(Position { at: origin::check_not_in_future(at, now)?, sequence: workspace.next_sequence() })
        }
        None => just_after,
    })
}
