//! A private clone of the repository, in which edits are tried and committed, so that the user's checkout is untouched.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink as link_folder;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as link_folder;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use tempfile::TempDir;
use url::Url;

use crate::analysis::text::{printable, regex};
use crate::client::fix::folder::{TERRAGRUNT_CACHE, is_module_file};
use crate::client::pipeline::forge::Forge;
use crate::client::pipeline::{Environment, git};
use crate::client::terraform::private_folder;

/// A commit with any other email address was made by a person.
const EMAIL: &str = "fix@driftline.invalid";

pub struct Checkout {
    pub root: PathBuf,
    /// The branch that pull requests are opened against.
    pub base: String,
    /// The HTTP header that gives Git the forge's token.
    header: Option<String>,
    _scratch: TempDir,
}

/// The last commit of a branch on the forge.
pub struct Tip {
    id: String,
    pub is_ours: bool,
}

impl Checkout {
    /// Clones the `origin` of the checkout at `original`. `base` is by default the repository's default branch.
    pub fn clone_origin(original: &Path, base: Option<&str>, forge: &Forge) -> anyhow::Result<Self> {
        let mut remote = git::origin(original).context("this checkout has no remote `origin` to push to")?;
        let mut header = None;
        if let Ok(mut url) = Url::parse(&remote) {
            header = forge.git_header(&url);
            // A job's own token, which is often in the URL, may not push.
            if header.is_some() && url.set_username("").and(url.set_password(None)).is_ok() {
                remote = url.into();
            }
        } else if original.join(&remote).is_dir() {
            remote = original.join(&remote).to_string_lossy().into();
        }
        let scratch = private_folder()?;
        let root = scratch.path().canonicalize()?;
        let mut checkout = Self { root, base: String::new(), header, _scratch: scratch };
        let branch = base.map(|base| format!("--branch={base}"));
        let options = ["clone", "--quiet", "--depth=1"].into_iter().chain(branch.as_deref());
        checkout.git(options.chain(["--", &remote, "."]))?;
        checkout.base = checkout.git(["symbolic-ref", "--short", "HEAD"])?;
        checkout.add_untracked(original)?;
        Ok(checkout)
    }

    /// Brings in what a plan needs and Git does not hold: `.terraform`, local state, variable files and submodules.
    fn add_untracked(&self, original: &Path) -> anyhow::Result<()> {
        for path in git::paths_not_tracked(original) {
            let (from, to) = (original.join(&path), self.root.join(&path));
            // A submodule is an empty folder in the clone.
            let _ = fs::remove_dir(&to);
            if to.exists() || !to.parent().is_some_and(Path::is_dir) || path.ends_with(TERRAGRUNT_CACHE) {
                continue;
            }
            copy_untracked(&from, &to)
                .with_context(|| format!("{} could not be copied", printable(&path.to_string_lossy())))?;
        }
        Ok(())
    }

    /// `None` if the forge has no such branch.
    pub fn tip(&self, branch: &str) -> anyhow::Result<Option<Tip>> {
        let name = format!("refs/heads/{branch}");
        if self.git(["ls-remote", "origin", &name])?.is_empty() {
            return Ok(None);
        }
        self.git(["fetch", "--quiet", "--depth=1", "origin", &name])?;
        let shown = self.git(["log", "-1", "--format=%H %ae %ce", "FETCH_HEAD"])?;
        let (id, addresses) = shown.split_once(' ').unwrap_or((&shown, ""));
        Ok(Some(Tip { id: id.into(), is_ours: addresses == format!("{EMAIL} {EMAIL}") }))
    }

    /// Makes the branch one commit on the base, with these files as they are now. Returns whether it had to change.
    pub fn push(&self, branch: &str, files: &[&Path], message: &str, old: Option<&Tip>) -> anyhow::Result<bool> {
        self.git(["add", "--"].into_iter().chain(files.iter().filter_map(|file| file.to_str())))?;
        let tree = self.git(["write-tree"])?;
        if let Some(old) = old
            && self.git(["rev-parse", &format!("{}^{{tree}}", old.id)])? == tree
        {
            return Ok(false);
        }
        let commit = self.git(["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, &tree])?;
        self.replace_branch(branch, &commit, old).map(|()| true)
    }

    pub fn delete(&self, branch: &str, old: &Tip) -> anyhow::Result<()> {
        self.replace_branch(branch, "", Some(old))
    }

    /// Fails if somebody has pushed since `old` was read.
    fn replace_branch(&self, branch: &str, commit: &str, old: Option<&Tip>) -> anyhow::Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", old.map_or("", |old| &old.id));
        self.git(["push", "--quiet", &lease, "origin", &format!("{commit}:refs/heads/{branch}")]).map(drop)
    }

    pub fn undo_edits(&self) -> anyhow::Result<()> {
        self.git(["reset", "--quiet", "--hard"]).map(drop)
    }

    fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> anyhow::Result<String> {
        let arguments = Vec::from_iter(arguments);
        let mut command = Command::new("git");
        command.args(&arguments).current_dir(&self.root).stdin(Stdio::null());
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_LITERAL_PATHSPECS", "1")]);
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Driftline").env(format!("GIT_{role}_EMAIL"), EMAIL);
        }
        // Through the environment, because other processes can read a command's arguments.
        if let Some(header) = &self.header {
            let count: usize =
                Environment::current().get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
            command
                .env(format!("GIT_CONFIG_KEY_{count}"), "http.extraHeader")
                .env(format!("GIT_CONFIG_VALUE_{count}"), header);
            command.env("GIT_CONFIG_COUNT", (count + 1).to_string());
        }
        let output = command.output().context("git could not be run")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let errors = regex!(r"://[^/\s]*@").replace_all(errors.trim(), "://");
        anyhow::ensure!(
            output.status.success(),
            "`git {}` failed: {}",
            arguments[0],
            printable(&errors.replace('\n', " "))
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

/// Terraform may rewrite a file such as the lock file, so files are copied and only folders are linked.
fn copy_untracked(from: &Path, to: &Path) -> std::io::Result<()> {
    // Skip untracked Terraform code, which would change what the plans prove. Backend and provider files are copied.
    if is_module_file(from)
        && regex!(r"(?m)^(resource|module|data|locals|variable)\b").is_match(&fs::read_to_string(from)?)
    {
        Ok(())
    } else if from.is_file() {
        fs::copy(from, to).map(drop)
    } else if from.ends_with(".terraform") {
        // The base branch may call other modules than the checkout does, so they are fetched again.
        fs::create_dir(to)?;
        let mut names = fs::read_dir(from)?.flatten().map(|entry| entry.file_name()).filter(|name| name != "modules");
        names.try_for_each(|name| copy_untracked(&from.join(&name), &to.join(&name)))
    } else {
        link_folder(from, to)
    }
}
