//! What a command planned and applied, from its files where it left any, and else from its output.

use chrono::{DateTime, SubsecRound, Utc};

use super::child::Ended;
use super::invocation::{Invocation, Verb};
use crate::cli::push::entry::{self, Apply, Entry, Plan};
use crate::cli::push::{files, folder};
use crate::cli::report;
use crate::pipeline::saved;
use crate::plan::apply::ApplyLog;
use crate::plan::{Document, EXTENSION, Extension, ReadError};
use crate::vocabulary::ApplyStatus;

/// `saved` is the plan that it was given to apply.
pub async fn entries(
    invocation: &Invocation<'_>,
    saved: Option<Plan>,
    ended: &Ended,
    started: DateTime<Utc>,
) -> anyhow::Result<Vec<Entry>> {
    let (output, started) = (&ended.output, started.trunc_subsecs(0));
    let has_succeeded = invocation.has_succeeded(ended.code);
    let status = if has_succeeded { ApplyStatus::Ok } else { ApplyStatus::Failed };
    let finished = |log| Apply { status: Some(status), at: Some(ended.at), ..Apply::of(log) };

    if invocation.verb == Verb::Apply && invocation.file.is_some() {
        // A stale plan is no news, and where it cannot be read, the run is found by its commit.
        let log = ApplyLog::read(output);
        let is_applied = !log.cancelled && (saved.is_some() || has_succeeded || !log.resources.is_empty());
        anyhow::ensure!(is_applied || log.cancelled, "the apply failed before it began");
        return Ok(vec![Entry { unit: None, plan: saved.filter(|_| is_applied).map(Ok), apply: Some(finished(log)) }]);
    }
    if let Some(file) = &invocation.file {
        match invocation.show(file).await {
            Ok(plan) if has_succeeded => return Ok(vec![Entry::of(plan)]),
            // After a failure, the file may be one that an earlier plan left.
            Ok(plan) if plan.is_errored && plan.at >= Some(started) => {
                return Ok(vec![Entry::of(with_errors(plan, output)?)]);
            }
            Err(error) if has_succeeded => report::warn(error.context("the printed plan is read instead")),
            _ => {}
        }
    }

    let mut entries = entry::of_log(output);
    if invocation.has_many_units {
        take_json_plans(invocation, started, &mut entries)?;
        let unnamed = entries.iter().filter(|entry| entry.unit.is_none()).count();
        let is_own_unit = unnamed == 1 && invocation.folder.join("terragrunt.hcl").is_file();
        entries.retain(|entry| entry.unit.is_some() || is_own_unit);
        anyhow::ensure!(
            !entries.is_empty(),
            "no unit's output could be told apart. Keep Terragrunt's prefixes, or give --json-out-dir"
        );
    } else {
        entries.iter_mut().for_each(|entry| entry.unit = None);
        // The stream of `apply -json` has no values, and its apply belongs to no plan that was posted.
        anyhow::ensure!(
            !output.contains("\"@level\"") || entries.iter().all(|entry| entry.plan.is_some()),
            ReadError::Stream
        );
        let Some(last) = entries.last_mut() else { anyhow::bail!("the command printed no plan") };
        let is_planned = last.plan.as_ref().is_some_and(|plan| plan.as_ref().is_ok_and(|plan| !plan.is_errored));
        let unsplit = || Some(ApplyLog::read(output)).filter(|log| is_planned && !log.is_empty());
        if invocation.verb == Verb::Apply {
            last.apply = last.apply.take().map(|apply| apply.log).or_else(unsplit).map(finished);
        }
    }
    let lock = std::fs::read_to_string(invocation.folder.join(".terraform.lock.hcl")).unwrap_or_default();
    for entry in &mut entries {
        if let Some(Ok(plan)) = &mut entry.plan {
            plan.at = plan.at.or(Some(started));
            plan.saved.providers = if entry.unit.is_none() { saved::providers(&lock) } else { Vec::new() };
        }
        entry.apply.iter_mut().for_each(|apply| apply.at = apply.at.or(Some(ended.at)));
    }
    Ok(entries)
}

/// The JSON of a failed plan does not say why it failed.
fn with_errors(plan: Plan, output: &str) -> Result<Plan, ReadError> {
    let mut document = Document::parse(&plan.json)?;
    document
        .root
        .set(EXTENSION, &Extension { diagnostics: ApplyLog::read(output).diagnostics, ..Extension::default() });
    Ok(Plan { json: document.root.to_json(), ..plan })
}

/// Puts what Terragrunt wrote to `--json-out-dir` in the place of what those units printed.
fn take_json_plans(
    invocation: &Invocation<'_>,
    started: DateTime<Utc>,
    entries: &mut Vec<Entry>,
) -> anyhow::Result<()> {
    let Some(root) = invocation.json_folder.as_ref().filter(|_| invocation.verb == Verb::Plan) else { return Ok(()) };
    for path in folder::files_in(root).flatten().filter(|path| path.ends_with("tfplan.json")) {
        // A unit that fails writes no file, and leaves the one from last time.
        if DateTime::<Utc>::from(path.metadata()?.modified()?) < started {
            continue;
        }
        let unit =
            path.parent().and_then(|unit| unit.strip_prefix(root).ok()).map(|unit| unit.to_string_lossy().into_owned());
        let unit = unit.filter(|unit| !unit.is_empty());
        entries.retain(|entry| entry.unit != unit);
        entries.push(Entry { unit, plan: Some(Plan::of_file(&files::read(&path)?)), apply: None });
    }
    Ok(())
}
