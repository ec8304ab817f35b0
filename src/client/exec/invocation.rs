//! Parses a Terraform, OpenTofu or Terragrunt command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::process::Command;

use crate::analysis::classify::StateVersion;
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Mode;
use crate::client::pipeline::Environment;
use crate::client::pipeline::saved::{self, Saved};
use crate::client::push::entry::Plan;
use crate::client::terraform::{keep_out_of_step_outputs, without_plan_flags};

/// The words after these subcommands are arguments, even a file named `plan`.
const OTHER_COMMANDS: [&str; 9] = ["init", "show", "workspace", "state", "import", "output", "fmt", "validate", "test"];

/// The variables that make Terragrunt run several units.
const MANY_UNITS: [&str; 4] = ["TG_ALL", "TG_GRAPH", "TG_FILTER", "TG_FILTER_AFFECTED"];

const STATE_TIMEOUT: Duration = Duration::from_secs(30);

/// The flags whose value may be the next word.
pub const TAKE_A_VALUE: &str = r"(?x)^(
    out|var|var-file|(target|exclude)(-file)?|replace|invoke|state|state-out|backup|parallelism|lock-timeout
    |generate-config-out|json-into|chdir
    |(terragrunt-)?(
        working-dir|json-out-dir|out-dir|config|source|source-map|download-dir|tf-path|auth-provider-cmd
        |log-(level|format|custom-format)|iam-assume-role(-duration|-session-name|-web-identity-token)?
        |feature|experiment|strict-control|filter|filters-file|graph-root|engine-(cache-path|log-level)
        |queue-((in|ex)clude-dir|excludes-file|include-units-reading)|report-(file|format|schema-file)
        |provider-cache-(dir|hostname|port|token|registry-names)
    )
)$";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Plan,
    /// Includes `destroy`.
    Apply,
}

#[derive(Debug)]
pub struct Invocation<'a> {
    /// The program and all that comes before the verb.
    pub head: &'a [OsString],
    /// All that comes after the verb.
    pub tail: &'a [OsString],
    /// The words of `TF_CLI_ARGS_<verb>`, which another verb does not get.
    pub verb_args: Vec<OsString>,
    /// Each as `-NAME=VALUE`, with those from `TF_CLI_ARGS`.
    pub flags: Vec<String>,
    pub verb: Verb,
    pub folder: PathBuf,
    /// The saved plan that the command writes or applies, relative to `folder`.
    pub file: Option<PathBuf>,
    /// `None` if the command applies a saved plan.
    pub mode: Option<Mode>,
    pub is_terragrunt: bool,
    pub has_many_units: bool,
    /// Terragrunt's `--json-out-dir`.
    pub json_folder: Option<PathBuf>,
    has_detailed_exit_code: bool,
}

/// The flags, without their dashes and with their values, and the last positional argument.
#[derive(Default)]
struct Flags {
    all: Vec<(String, String)>,
    operand: Option<String>,
}

impl Flags {
    fn add(&mut self, words: impl IntoIterator<Item = String>) {
        let mut words = words.into_iter();
        self.operand = None;
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-');
            match name.split_once('=') {
                _ if name == word => self.operand = Some(word),
                Some((name, value)) => self.all.push((name.into(), value.into())),
                None if regex!(TAKE_A_VALUE).is_match(name) => {
                    self.all.push((name.into(), words.next().unwrap_or_default()))
                }
                None => self.all.push((name.into(), "true".into())),
            }
        }
    }

    fn get(&self, names: &[&str]) -> Option<&str> {
        let is_wanted = |name: &str| names.contains(&name.trim_start_matches("terragrunt-"));
        self.all.iter().rfind(|(name, _)| is_wanted(name)).map(|(_, value)| value.as_str())
    }

    fn is_on(&self, names: &[&str]) -> bool {
        self.get(names).is_some_and(|value| !is_off(value))
    }
}

fn is_off(value: &str) -> bool {
    regex!("^(?i:false|f|0)$").is_match(value)
}

impl<'a> Invocation<'a> {
    /// `None` for a command that neither plans nor applies.
    pub fn of(command: &'a [OsString], env: &Environment) -> Option<Self> {
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let is_command =
            |word: &String| ["plan", "apply", "destroy"].iter().chain(&OTHER_COMMANDS).any(|name| name == word);
        let is_value = |at: usize| {
            words[at - 1].starts_with('-') && regex!(TAKE_A_VALUE).is_match(words[at - 1].trim_start_matches('-'))
        };
        let at = (1..words.len()).find(|at| is_command(&words[*at]) && !is_value(*at))?;
        let verb = match words[at].as_str() {
            "plan" => Verb::Plan,
            "apply" | "destroy" => Verb::Apply,
            _ => return None,
        };
        let mut flags = Flags::default();
        flags.add(words[1..at].iter().cloned());
        let words_of = |variable: &str| Vec::from_iter(shlex::Shlex::new(&env.get(variable).unwrap_or_default()));
        let verb_args = words_of(&format!("TF_CLI_ARGS_{}", words[at]));
        flags.add(words_of("TF_CLI_ARGS"));
        flags.add(verb_args.iter().cloned());
        flags.add(words[at + 1..].iter().cloned());
        if flags.is_on(&["help", "h", "version"]) {
            return None;
        }

        let is_terragrunt = words[..at].iter().any(|word| regex!(r"(^|/)terragrunt[^/]*$").is_match(word));
        let setting =
            |flag, variable| flags.get(&[flag]).map(String::from).or(env.get(variable).filter(|_| is_terragrunt));
        let has_many_units = is_terragrunt
            && (flags.is_on(&["all", "a", "graph", "filter", "filter-affected"])
                || MANY_UNITS.iter().filter_map(|name| env.get(name)).any(|value| !is_off(&value))
                || words[..at].iter().any(|word| ["run-all", "stack"].contains(&word.as_str())));
        let file = if verb == Verb::Plan { flags.get(&["out"]) } else { flags.operand.as_deref() };
        let is_made_now = verb == Verb::Plan || (file.is_none() && setting("out-dir", "TG_OUT_DIR").is_none());
        let folder = flags.get(&["chdir"]).map(String::from).or(setting("working-dir", "TG_WORKING_DIR"));
        let folder = PathBuf::from(folder.as_deref().unwrap_or("."));
        Some(Self {
            head: &command[..at],
            tail: &command[at + 1..],
            verb_args: verb_args.into_iter().map(OsString::from).collect(),
            flags: flags.all.iter().map(|(name, value)| format!("-{name}={value}")).collect(),
            verb,
            file: file.filter(|_| !has_many_units).map(PathBuf::from),
            mode: is_made_now.then(|| mode(&words[at], &flags)),
            json_folder: setting("json-out-dir", "TG_JSON_OUT_DIR")
                .filter(|_| has_many_units)
                .map(|path| folder.join(path)),
            has_detailed_exit_code: flags.is_on(&["detailed-exitcode"]),
            folder,
            is_terragrunt,
            has_many_units,
        })
    }

    pub fn has_succeeded(&self, code: u8) -> bool {
        code == 0 || (code == 2 && self.has_detailed_exit_code)
    }

    /// Reads a saved plan with the same program, and through the same wrappers.
    pub async fn show(&self, file: &Path) -> anyhow::Result<Plan> {
        let failed = || format!("`show -json` could not read {}", file.display());
        let mut output = self.show_command(file, &[]).output().await.with_context(failed)?;
        // OpenTofu may need the variables to decrypt the plan. Terraform's `show` refuses them.
        let variables = Vec::from_iter(self.flags.iter().filter(|flag| regex!("^-var(-file)?=").is_match(flag)));
        if !output.status.success() && !variables.is_empty() {
            output = self.show_command(file, &variables).output().await.with_context(failed)?;
        }
        anyhow::ensure!(output.status.success(), failed());
        let saved = Saved::open(&self.folder.join(file)).unwrap_or_default();
        Ok(Plan { saved, ..Plan::of_output(&output.stdout).with_context(failed)? })
    }

    /// The version of the state as it is now. `None` if it cannot be read, which only leaves the server knowing less.
    pub async fn state_version(&self) -> Option<StateVersion> {
        // `state pull` would read another state than these flags name.
        if self.has_many_units || self.flags.iter().any(|flag| regex!("^-state(-out)?=").is_match(flag)) {
            return None;
        }
        let output = tokio::time::timeout(STATE_TIMEOUT, self.command(["state", "pull"]).output()).await.ok()?.ok()?;
        saved::state_version(&output.stdout[..]).filter(|_| output.status.success())
    }

    fn show_command(&self, file: &Path, flags: &[&String]) -> Command {
        let mut command = self.command(["show", "-json"]);
        command.args(flags).arg(file);
        command
    }

    fn command(&self, words: [&str; 2]) -> Command {
        let mut command = Command::new(&self.head[0]);
        command.args(&self.head[1..]).args(words);
        without_plan_flags(&mut command).stdin(Stdio::null()).kill_on_drop(true);
        keep_out_of_step_outputs(&mut command);
        if self.is_terragrunt {
            command.env("TG_WORKING_DIR", &self.folder);
        }
        command
    }
}

fn mode(verb: &str, flags: &Flags) -> Mode {
    if verb == "destroy" || flags.is_on(&["destroy"]) {
        Mode::Destroy
    } else if flags.is_on(&["refresh-only"]) {
        Mode::RefreshOnly
    } else if flags.get(&["refresh"]).is_some_and(is_off) {
        Mode::NoRefresh
    } else if flags.get(&["target", "exclude", "target-file", "exclude-file", "invoke"]).is_some() {
        Mode::Targeted
    } else {
        Mode::Normal
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Formats the invocation as `verb folder file mode`, with `*` for a multi-unit run.
    fn read(line: &str, variables: &[(&str, &str)]) -> Option<String> {
        let command: Vec<_> = line.split(' ').map(OsString::from).collect();
        let one = Invocation::of(&command, &variables.iter().copied().collect())?;
        let (file, mode) = (one.file.unwrap_or("-".into()), one.mode.map_or("-", Mode::as_str));
        let many = if one.has_many_units { " *" } else { "" };
        Some(format!("{:?} {} {} {mode}{many}", one.verb, one.folder.display(), file.display()))
    }

    #[test]
    fn a_command_line_is_read_as_terraform_reads_it() {
        for (line, expected) in [
            ("terraform -chdir=net plan -out plan -var a=b", "Plan net plan normal"),
            ("tofu plan --refresh=false -target=a.b", "Plan . - no-refresh"),
            ("tofu plan -destroy=false -exclude a.b", "Plan . - targeted"),
            ("terraform apply -auto-approve -var-file prod.tfvars", "Apply . - normal"),
            ("terraform apply -no-color plan", "Apply . plan -"),
            ("terraform destroy", "Apply . - destroy"),
            ("vault-run --role ci -- terraform plan -refresh-only", "Plan . - refresh-only"),
            ("terragrunt run --all --working-dir live -- plan -out=p", "Plan live - normal *"),
            ("terragrunt run --working-dir test -- plan", "Plan test - normal"),
            ("terragrunt apply --auth-provider-cmd login.sh --source-map a=b", "Apply . - normal"),
            ("terragrunt apply --all --out-dir plans", "Apply . - - *"),
        ] {
            assert_eq!(read(line, &[]).unwrap(), expected, "{line}");
        }
        for variable in [("TG_FILTER", "./prod/**"), ("TG_GRAPH", "true"), ("TG_ALL", "1")] {
            assert_eq!(read("terragrunt plan", &[variable]).unwrap(), "Plan . - normal *");
        }
        for line in ["terraform show plan", "terraform plan -help", "terraform version", "plan"] {
            assert_eq!(read(line, &[]), None, "{line}");
        }
        assert_eq!(
            read("tofu plan", &[("TF_CLI_ARGS_plan", "-out='a b' -refresh=0")]).unwrap(),
            "Plan . a b no-refresh"
        );
    }
}
