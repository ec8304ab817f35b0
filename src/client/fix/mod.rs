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

use anyhow::Context;
use reqwest::Method;

use self::folder::Folder;
use self::planner::Planner;
use self::progress::{FixProgress, Ignoring};
use self::runner::FixRunner;
use super::api::ServerArgs;
use super::terraform::TerraformArgs;
use crate::analysis::classify::TRIED_TO_DELETE;
use crate::analysis::remedy::Schema;
use crate::analysis::text::{code, counted, printable};
use crate::terminal::print;
use crate::wire::List;
use crate::wire::findings::Finding;
use crate::wire::runs::Run;

const UNFIXED: u8 = 2;
const UNSAFE_TO_PLAN: &str =
    "A plan of this workspace has tried to delete something, so `fix` runs none. Make the edit by hand.";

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
    /// Allow ignoring a whole block, document or deployment trigger, or something that grants access
    #[arg(long, conflicts_with = "no_ignore")]
    broad_ignore: bool,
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
    let client = args.server.client()?;
    let findings: Vec<Finding> = client.list("findings", &[("workspace", workspace), ("active", "true")]).await?;
    let latest = client.request(Method::GET, "runs").query(&[("workspace", workspace), ("limit", "1")]);
    let latest = client.send::<List<Run>>(latest).await?.1.items.pop();
    let latest = latest
        .with_context(|| format!("this token sees no plan of a workspace {}. Check --workspace", code(workspace)))?;
    // The finding comes only with the next plan that succeeds.
    let has_tried_to_delete =
        latest.changes.iter().filter_map(|one| one.note.as_ref()).any(|note| note.starts_with(TRIED_TO_DELETE));
    if let Some(id) = args.problem.iter().find(|id| findings.iter().all(|finding| finding.problem != **id)) {
        status(&format!("Problem {id} has no active finding in {}.", code(workspace)));
    }
    let total = findings.len();
    let ignoring = match (args.no_ignore, args.broad_ignore) {
        (true, _) => Ignoring::Never,
        (_, true) => Ignoring::Broad,
        _ => Ignoring::Narrow,
    };
    let mut progress = FixProgress::new(findings, &args.problem, ignoring);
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

    let (root, refuses_to_plan) =
        (folder.root.clone(), args.write && (has_tried_to_delete || progress.is_planning_unsafe()));
    let (edited, outcome) = if let Some(why) = refuses_to_plan.then_some(UNSAFE_TO_PLAN).or(folder.why_not_editable()) {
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
    print(&summary::diff(&root, &original, &edited))?;
    print(&summary::outcomes(&progress))?;
    outcome.map(|()| exit_code(refuses_to_plan || progress.has_unfixed_confirmed()))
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
