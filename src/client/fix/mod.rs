//! `driftline fix`: shows the edits that stop a workspace's findings, or makes them and proves them.

mod folder;
mod journal;
mod progress;
mod runner;
mod plan_args;
mod planner;
mod summary;

use std::path::{PathBuf};
use std::process::{ExitCode};

use crate::analysis::remedy::{Schema};
use crate::analysis::text::{code, counted, printable};
use crate::server::web::api::findings::{Finding};
use self::folder::{Folder};
use self::planner::{Planner};
use self::progress::{Ledger};
use self::runner::{Mender};
use super::api::{ServerArgs};
use super::report::{print};
use super::terraform::{TerraformArgs};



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
        progress(&format!("Problem {id} has no active finding in {}.", code(workspace)));
    }
    let mut ledger = Ledger::new(findings, &args.problem, !args.no_ignore);
    if ledger.open().next().is_none() {
        return print(&format!("Nothing to fix in {}.\n", code(workspace))).map(|()| ExitCode::SUCCESS);
    }
    progress(&format!("{} in {}.", counted(ledger.open().count(), "active finding"), code(workspace)));

    let terraform = args.terraform.find();
    let reads_tofu_files = terraform.as_ref().map_or(true, planner::is_tofu);
    let mut folder = Folder::read(&args.dir, &ledger.addresses(), &args.plan_args, reads_tofu_files)?;
    journal::recover(&mut folder, args.write)?;
    let original = folder.sources.clone();
    let planner =
        terraform.and_then(|terraform| Planner::new(terraform, &args.dir, &args.plan_args, ledger.addresses()));

    let (edited, outcome) = if let Some(why) = folder.why_not_editable() {
        ledger.leave_all(why);
        (original.clone(), Ok(()))
    } else if args.write && ledger.has_attempts() {
        let mut mender = Mender::start(planner?, folder, &mut ledger).await?;
        let outcome = mender.mend().await;
        (mender.into_sources(), outcome)
    } else {
        let schema = if ledger.has_attempts() { schema_if_any(planner).await? } else { Schema::default() };
        (ledger.propose(&original, &schema), Ok(()))
    };
    print(&summary::diff(&original, &edited))?;
    print(&summary::endings(&ledger))?;
    outcome.map(|()| if ledger.leaves_confirmed() { ExitCode::from(UNFIXED) } else { ExitCode::SUCCESS })
}

/// A patch can be shown where Terraform cannot run.
async fn schema_if_any(planner: anyhow::Result<Planner>) -> anyhow::Result<Schema> {
    let schema = match planner {
        Ok(mut planner) => planner.schema().await?,
        Err(error) => Err(error.to_string()),
    };
    Ok(schema.unwrap_or_else(|why| {
        progress(&format!("Without the providers' schemas, maps and sets are told by their names: {why}"));
        Schema::default()
    }))
}

fn progress(line: &str) {
    use std::io::Write;
    // A closed terminal must not stop an edit from being undone.
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}
