//! `driftline fix`: shows the edits that fix a workspace's findings, or makes them and verifies them with a plan.

mod folder;
mod journal;
mod plan_args;
mod planner;
mod progress;
mod runner;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;

use self::folder::Folder;
use self::planner::Planner;
use self::progress::FixProgress;
use self::runner::FixRunner;
use super::api::ServerArgs;
use super::terraform::TerraformArgs;
use crate::analysis::remedy::Schema;
use crate::analysis::text::{code, counted, printable};
use crate::terminal::print;
use crate::wire::findings::Finding;

const UNFIXED: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The workspace's root module
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Edit the files, plan again, and keep only the edits that worked
    #[arg(long)]
    write: bool,
    /// Only this problem's findings, suspected ones included. Repeatable
    #[arg(long, value_name = "ID")]
    problem: Vec<i64>,
    /// Never add to ignore_changes
    #[arg(long)]
    no_ignore: bool,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    terraform: TerraformArgs,
    /// Arguments for each plan, such as -var-file=prod.tfvars
    #[arg(last = true, value_name = "PLAN_ARGS")]
    plan_args: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    plan_args::check(&args.plan_args)?;
    anyhow::ensure!(args.dir.is_dir(), "{} is not a folder. Name the workspace's root module", args.dir.display());
    let workspace = args.server.workspace()?;
    let findings: Vec<Finding> =
        args.server.client()?.list("findings", &[("workspace", workspace), ("active", "true")]).await?;
    if let Some(id) = args.problem.iter().find(|id| findings.iter().all(|finding| finding.problem != **id)) {
        status(&format!("Problem {id} has no active finding in {}.", code(workspace)));
    }
    let total = findings.len();
    let mut progress = FixProgress::new(findings, &args.problem, !args.no_ignore);
    let not_understood = total - progress.findings.len();
    if not_understood > 0 {
        status(&format!("This version cannot read {}. Upgrade driftline.", counted(not_understood, "finding")));
    }
    let exit_code = |is_unfixed| if is_unfixed || not_understood > 0 { UNFIXED.into() } else { ExitCode::SUCCESS };
    if progress.open().next().is_none() {
        return print(&format!("Nothing to fix in {}.\n", code(workspace))).map(|()| exit_code(false));
    }
    status(&format!("{} in {}.", counted(progress.open().count(), "active finding"), code(workspace)));

    let terraform = args.terraform.find();
    let reads_tofu_files = terraform.as_ref().map_or(true, planner::is_tofu);
    let mut folder = Folder::read(&args.dir, &progress.addresses(), &args.plan_args, reads_tofu_files)?;
    journal::recover(&mut folder, args.write)?;
    let original = folder.sources.clone();
    let planner =
        terraform.and_then(|terraform| Planner::new(terraform, &args.dir, &args.plan_args, progress.addresses()));

    let (edited, outcome) = if let Some(why) = folder.why_not_editable() {
        progress.leave_all_unfixed(why);
        (original.clone(), Ok(()))
    } else if args.write && progress.has_attempts() {
        let mut runner = FixRunner::start(planner?, folder, &mut progress).await?;
        let outcome = runner.fix_all().await;
        (runner.into_sources(), outcome)
    } else {
        let schema = if progress.has_attempts() { schema_if_any(planner).await? } else { Schema::default() };
        (progress.propose(&original, &schema), Ok(()))
    };
    print(&summary::diff(&original, &edited))?;
    print(&summary::outcomes(&progress))?;
    outcome.map(|()| exit_code(progress.has_unfixed_confirmed()))
}

/// The schema is optional, so that a patch can be shown even where Terraform cannot run.
async fn schema_if_any(planner: anyhow::Result<Planner>) -> anyhow::Result<Schema> {
    let schema = match planner {
        Ok(mut planner) => planner.schema().await?,
        Err(error) => Err(error.to_string()),
    };
    Ok(schema.unwrap_or_else(|why| {
        status(&format!("Without the providers' schemas, maps and sets are told by their names: {why}"));
        Schema::default()
    }))
}

fn status(line: &str) {
    use std::io::Write;
    // A closed terminal must not stop an edit from being undone.
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}
