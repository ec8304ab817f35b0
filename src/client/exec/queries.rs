//! Asks Terraform about a saved plan or the state, with the same program and through the same wrappers as the command.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::process::Command;

use super::invocation::Invocation;
use crate::analysis::classify::StateVersion;
use crate::analysis::text::regex;
use crate::client::pipeline::saved::{self, Saved};
use crate::client::push::entry::Plan;
use crate::client::terraform::{first_error, keep_out_of_step_outputs, run_with_variables, without_plan_flags};

const STATE_TIMEOUT: Duration = Duration::from_secs(30);

impl Invocation {
    pub async fn show(&self, file: &Path) -> anyhow::Result<Plan> {
        let failed = || format!("`show -json` could not read {}", file.display());
        let show = |flags: &[String]| {
            let mut command = self.query(["show", "-json"]);
            command.args(flags).arg(file);
            command
        };
        let path = self.working_folder().join(file);
        let output = run_with_variables(show, &self.flags, Some(&path)).await.with_context(failed)?;
        anyhow::ensure!(
            output.status.success(),
            "{}: {}",
            failed(),
            first_error(&String::from_utf8_lossy(&output.stderr))
        );
        let saved = Saved::open(&path).unwrap_or_default();
        Ok(Plan { saved, ..Plan::of_output(&output.stdout).with_context(failed)? })
    }

    /// The version of the state as it is now. `None` if it cannot be read, which only leaves the server knowing less.
    pub async fn state_version(&self) -> Option<StateVersion> {
        // `state pull` would read another state than these flags name.
        if self.has_many_units || self.flags.iter().any(|flag| regex!("^-state(-out)?=").is_match(flag)) {
            return None;
        }
        let pull = |flags: &[String]| {
            let mut command = self.query(["state", "pull"]);
            command.args(flags);
            command
        };
        let plan = self.file.as_ref().map(|file| self.working_folder().join(file));
        let pulling = run_with_variables(pull, &self.flags, plan.as_deref());
        let output = tokio::time::timeout(STATE_TIMEOUT, pulling).await.ok()?.ok()?;
        saved::state_version(&output.stdout[..]).filter(|_| output.status.success())
    }

    fn query(&self, verb: [&str; 2]) -> Command {
        let mut words = self.head().to_vec();
        self.append(&mut words, verb);
        let mut command = self.unattended(&words);
        without_plan_flags(&mut command);
        if self.is_terragrunt {
            command.env("TG_WORKING_DIR", &self.folder);
        }
        command
    }

    /// A command in this one's place and environment, that asks no questions.
    pub fn unattended(&self, words: &[std::ffi::OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).kill_on_drop(true);
        self.env.pass_to(&mut command);
        keep_out_of_step_outputs(&mut command);
        if let Some(folder) = &self.current_dir {
            command.current_dir(folder).env("PWD", folder);
        }
        command
    }
}
