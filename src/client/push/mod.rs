//! `driftline push`, and what `exec` and `import` share with it.

mod announce;
pub mod entry;
pub mod files;
pub mod folder;
pub mod gate;
pub mod names;
pub mod options;
pub mod outcome;
pub mod poster;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use chrono::{DateTime, Utc};
use serde_json::json;

pub(super) use self::announce::{announce, text};
use self::entry::Entry;
use self::names::Names;
use self::options::Options;
use self::outcome::Outcome;
use self::poster::Poster;
use super::pipeline::{Environment, Job, comment, location};
use super::report::Format;
use super::terraform::TerraformArgs;
use crate::analysis::input::{self, Hint, Input};
use crate::analysis::remedy::UNIT_FILE;
use crate::analysis::text::printable;
use crate::analysis::vocabulary::ApplyStatus;
use crate::{clock, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Plan JSON, a saved plan, a log of plans and applies, a folder of plans, or - for standard input
    file: PathBuf,
    /// How to print the verdict
    #[arg(long, default_value = "text")]
    format: Format,
    /// When it was planned or applied, RFC 3339 [default: what the file says, else now]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| clock::parse("--at", text).map(clock::moment))]
    at: Option<DateTime<Utc>>,
    /// FILE is the output of an apply that ended so: ok or failed
    #[arg(long, conflicts_with_all = ["gate", "fail_on"])]
    status: Option<ApplyStatus>,
    /// The run that an apply belongs to [default: the latest of this commit that it fits]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    #[command(flatten)]
    terraform: TerraformArgs,
    #[command(flatten)]
    options: Options,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let env = Environment::current();
    // Outside CI, the file may not have been made from this checkout, so its commit and branch are not sent.
    let job = Job::in_ci(&env);
    let (is_in_ci, poster) = (job.is_some(), args.options.poster(job.unwrap_or_default())?);
    let names = Names::new(&args.options.server, &poster.job, ".".as_ref());
    let gate = gate::of(&args.options, &poster, &env).await?;
    let mut outcomes = if args.file.is_dir() {
        anyhow::ensure!(
            args.status.is_none() && args.run.is_none(),
            "--status and --run are for an apply's output, not a folder"
        );
        push_folder(&args, &poster, &names, is_in_ci).await?
    } else {
        let entries =
            args.entries(is_in_ci).await.with_context(|| printable(&args.file.to_string_lossy()).into_owned())?;
        let has_plan = entries.iter().any(|entry| entry.plan.is_some());
        anyhow::ensure!(
            has_plan || args.options.gate().is_none(),
            "--gate needs a plan, and this is the output of an apply"
        );
        poster.post_all(entries, |unit| names.of(unit)).await?
    };

    if let Some(gate) = &gate {
        gate::hold(gate, &poster, &mut outcomes).await;
    }
    let told =
        if args.format == Format::Text { text(&poster, &mut outcomes, &args.options).await } else { String::new() };
    let runs: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.runs).collect();
    let applies: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.applies).collect();
    terminal::print(&match (args.format, &runs[..], &applies[..]) {
        (Format::Text, ..) => told,
        (_, [], []) => String::new(),
        (Format::Json, [run], _) if !args.file.is_dir() => format!("{:#}\n", json!(run)),
        (Format::Json, [], [apply]) => format!("{:#}\n", json!(apply)),
        (Format::Json, ..) => format!("{:#}\n", json!({ "items": runs, "applies": applies })),
        (Format::Markdown, ..) => match announce::distinct(&poster, &outcomes, args.options.values).await {
            Ok(changes) => comment::render(&changes, comment::GITHUB_LIMIT),
            Err(error) => {
                terminal::warn(error);
                String::new()
            }
        },
    })?;
    let code = outcome::conclude(&outcomes, args.options.gate());
    announce(&poster, &outcomes, &args.options, &env).await;
    Ok(code.into())
}

async fn push_folder(args: &Args, poster: &Poster, names: &Names, is_in_ci: bool) -> anyhow::Result<Vec<Outcome>> {
    let post = async |(workspace, path): (String, PathBuf)| {
        let name = || printable(&path.to_string_lossy()).into_owned();
        match files::plan(&path, &args.terraform).await {
            Ok(mut plan) => {
                files::locate(&mut plan, &path, is_in_ci);
                // `--json-out-dir` mirrors the units' folders.
                let unit = path.strip_prefix(&args.file).ok().and_then(Path::parent);
                if let Some(unit) = unit.filter(|unit| unit.join(UNIT_FILE).is_file()) {
                    plan.location = location::of(&Path::new(".").join(unit), &[]);
                }
                plan.at = args.at.or(plan.at);
                poster.post(workspace, vec![Entry::of(plan)]).await
            }
            Err(error) => Outcome::failed(workspace, error.context(name())),
        }
    };
    Ok(poster::in_parallel(folder::plans(&args.file, names)?, Some("Posting"), post).await)
}

impl Args {
    async fn entries(&self, is_in_ci: bool) -> anyhow::Result<Vec<Entry>> {
        let bytes = files::read(&self.file)?;
        let mut entries = if self.status.is_some() {
            entry::all_in(&Input::new(&bytes), Hint::Apply)?
        } else if input::is_saved_plan(&bytes) {
            vec![Entry::of(files::saved_plan(&self.file, &bytes, &self.terraform).await?)]
        } else {
            entry::all_in(&Input::new(&bytes), Hint::None)?
        };
        if let [only] = &mut entries[..] {
            match (&mut only.plan, &mut only.apply) {
                (Some(Ok(plan)), _) => {
                    files::locate(plan, &self.file, is_in_ci);
                    plan.at = self.at.or(plan.at);
                }
                (_, Some(apply)) => (apply.at, apply.run) = (self.at.or(apply.at), self.run),
                _ => {}
            }
            only.apply.iter_mut().for_each(|apply| apply.status = self.status);
        } else {
            let is_for_one = self.at.is_some() || self.status.is_some() || self.run.is_some();
            anyhow::ensure!(!is_for_one, "--at, --status and --run are for one run, and this log holds several");
        }
        Ok(entries)
    }
}
