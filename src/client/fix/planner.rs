//! The Terraform commands that `fix` runs. None writes or locks the state.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use indicatif::ProgressBar;
use tempfile::TempDir;

use self::signals::Signals;
use super::folder;
use super::target::Target;
use crate::analysis::input::{self, console};
use crate::analysis::plan::{Address, Diagnostic};
use crate::analysis::remedy::{Schema, Snapshot};
use crate::analysis::text::{printable, shortened};
use crate::client::pipeline::location;
use crate::client::terraform::{Terraform, TerraformArgs, private_folder, without_plan_flags};

/// How long an interrupted Terraform has to stop its providers.
const GRACE: Duration = Duration::from_secs(5);
const MAX_REASON: usize = 400;

/// The inner error is reported by Terraform. The outer error aborts `fix`.
pub type Answer<T> = anyhow::Result<Result<T, String>>;

pub struct Planner {
    program: Program,
    folder: PathBuf,
    arguments: Vec<String>,
    terraform_workspace: Option<String>,
    watched: BTreeSet<Address>,
    /// A private folder for the saved plan, which holds secrets.
    scratch: TempDir,
    signals: Signals,
}

enum Program {
    Terraform(Terraform),
    /// The Terragrunt program, and the Terraform for it to run if the user chose one.
    Terragrunt(Terraform, Option<PathBuf>),
}

/// Whether the program is OpenTofu. Also true if no program is found.
pub fn reads_tofu_files(terraform: &TerraformArgs) -> bool {
    terraform
        .find()
        .map_or(true, |found| found.0.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu")))
}

impl Planner {
    /// Installs signal handlers: a signal then makes the next command fail instead of killing the process.
    pub fn new(terraform: &TerraformArgs, target: &Target, watched: BTreeSet<Address>) -> anyhow::Result<Self> {
        let path = || anyhow::Ok(std::path::absolute(terraform.find()?.0)?);
        let program = if folder::is_unit(&target.folder) {
            let terragrunt = which::which("terragrunt")
                .ok()
                .context("this is a Terragrunt unit, and terragrunt is not on the PATH")?;
            Program::Terragrunt(Terraform(terragrunt), terraform.is_named().then(path).transpose()?)
        } else {
            Program::Terraform(Terraform(path()?))
        };
        Ok(Self {
            program,
            folder: target.folder.clone(),
            arguments: target.plan_args.clone(),
            terraform_workspace: target.terraform_workspace.clone(),
            watched,
            scratch: private_folder()?,
            signals: Signals::new()?,
        })
    }

    /// Runs `init` only if needed, because an earlier one may have had arguments. Terragrunt runs `init` itself.
    pub async fn initialise(&mut self) -> Answer<()> {
        let data = self.folder.join(location::data_folder());
        let ran = match self.program {
            Program::Terraform(_) if !data.is_dir() => self.run("init", ["-input=false", "-no-color"]).await?,
            Program::Terraform(_) if !data.join("modules").is_dir() => self.run("get", ["-no-color"]).await?,
            _ => return Ok(Ok(())),
        };
        Ok(ran.map(drop))
    }

    pub async fn schema(&mut self) -> Answer<Schema> {
        let listing = self.run("providers schema", ["-json"]).await?;
        let is_watched = |name: &str| self.watched.iter().any(|address| address.resource_type() == name);
        Ok(listing.and_then(|listing| {
            let json = &listing[listing.find('{').unwrap_or(0)..];
            Schema::parse(json, is_watched).map_err(|_| "`providers schema` did not print a schema".into())
        }))
    }

    pub async fn validate(&mut self) -> Answer<()> {
        Ok(self.run("validate", ["-no-color"]).await?.map(drop))
    }

    pub async fn plan(&mut self) -> Answer<Snapshot> {
        let saved = self.scratch.path().join("plan").display().to_string();
        let own = ["-input=false", "-lock=false", "-no-color", &format!("-out={saved}")].map(String::from);
        if let Err(refusal) = self.run("plan", [&own[..], &self.arguments].concat()).await? {
            return Ok(Err(refusal));
        }
        let shown = self.run("show", ["-json", "-no-color", &saved]).await?;
        let read = |shown: String| {
            let snapshot = input::plan_json(&shown).and_then(|json| Snapshot::read(&json, &self.watched));
            snapshot.map_err(|error| format!("the plan could not be read: {error}"))
        };

        Ok(shown.and_then(read))
    }

    async fn run(&mut self, name: &str, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Answer<String> {
        let (Program::Terraform(program) | Program::Terragrunt(program, _)) = &self.program;
        let mut command = program.command(&self.folder);
        if let Program::Terragrunt(_, terraform) = &self.program {
            command.args(["run", "--non-interactive", "--no-color", "--tf-forward-stdout", "--log-level=error", "--"]);
            command.envs(terraform.iter().map(|path| ("TG_TF_PATH", path)));
        }
        if !matches!(name, "init" | "plan") {
            without_plan_flags(&mut command);
        }
        command.args(name.split(' ')).args(options).kill_on_drop(true);
        command.envs(self.terraform_workspace.iter().map(|name| ("TF_WORKSPACE", name)));
        for token in ["DRIFTLINE_TOKEN", "DRIFTLINE_FORGE_TOKEN", "DRIFTLINE_COMMENT_TOKEN"] {
            command.env_remove(token);
        }
        let child = command.spawn().with_context(|| format!("{} could not be run", program.0.display()))?;
        let spinner =
            ProgressBar::new_spinner().with_message(name.to_owned()).with_finish(indicatif::ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(120));
        let id = child.id();
        let mut ended = std::pin::pin!(child.wait_with_output());
        let output = tokio::select! {
            biased;
            () = self.signals.any() => {
                signals::interrupt(id);
                let _ = tokio::time::timeout(GRACE, ended).await;
                anyhow::bail!("interrupted. No unproven edit is left");
            }
            output = &mut ended => output?,
        };
        let printed = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            return Ok(Ok(printed.into()));
        }
        Ok(Err(format!(
            "`{name}` failed: {}",
            reason(&format!("{printed}\n{}", String::from_utf8_lossy(&output.stderr)))
        )))
    }
}

/// The first error, without the lines of the configuration that Terraform quotes.
fn reason(log: &str) -> String {
    let reason = match Diagnostic::all_in(&console::lines(log)).into_iter().next() {
        Some(error) if error.detail.is_empty() => error.summary,
        Some(error) => format!("{}: {}", error.summary.trim_end_matches([':', '.']), error.detail),
        None => log.trim().lines().last().unwrap_or("it gave no reason").into(),
    };
    printable(&shortened(reason.trim_end_matches('.'), MAX_REASON)).into()
}

#[cfg(unix)]
mod signals {
    use rustix::process::{self, Pid};
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub struct Signals([Signal; 3]);

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self([
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
            ]))
        }

        pub async fn any(&mut self) {
            futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        }
    }

    pub fn interrupt(child: Option<u32>) {
        if let Some(pid) = child.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = process::kill_process(pid, process::Signal::INT);
        }
    }
}

#[cfg(windows)]
mod signals {
    use tokio::signal::windows::{CtrlC, ctrl_c};

    pub struct Signals(CtrlC);

    impl Signals {
        pub fn new() -> std::io::Result<Self> {
            ctrl_c().map(Self)
        }

        pub async fn any(&mut self) {
            self.0.recv().await;
        }
    }

    /// The console has already sent Ctrl-C to the child.
    pub fn interrupt(_: Option<u32>) {}
}
