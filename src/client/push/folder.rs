//! The plans in a folder, each with its workspace.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use walkdir::{DirEntry, WalkDir};

use super::files;
use super::names::Names;
use crate::analysis::input;
use crate::analysis::text::{printable, regex};
use crate::client::pipeline::git;

/// Every file below a folder, in order. Skips hidden entries: `.terraform` and `.git` are large, and hold no plans.
/// The units of a Terragrunt stack are the exception.
pub fn files_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0
            || entry.file_name() == ".terragrunt-stack"
            || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let all = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    all.map(|entry| entry.map(DirEntry::into_path)).filter(|path| path.as_ref().map_or(true, |path| path.is_file()))
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Json,
    Saved,
}

pub fn plans(folder: &Path, names: &Names) -> anyhow::Result<Vec<(String, PathBuf)>> {
    let mut found: BTreeMap<String, (Form, PathBuf)> = BTreeMap::new();
    for path in files_in(folder) {
        let path = path?;
        let Some(form) = form(&path).with_context(|| shown(&path))? else { continue };
        let workspace = workspace(folder, &path, names);
        match found.get(&workspace) {
            Some((other, first)) if *other == form => {
                bail!(
                    "{} and {} would both go to the workspace {}. Push them one by one",
                    shown(first),
                    shown(&path),
                    printable(&workspace)
                )
            }
            // Prefer the JSON beside a saved plan: it is the same plan, and can be read without providers.
            Some((Form::Json, _)) => {}
            _ => drop(found.insert(workspace, (form, path))),
        }
    }
    anyhow::ensure!(
        !found.is_empty(),
        "{} holds no plan JSON and no saved plan. For logs, use `driftline import`",
        shown(folder)
    );
    Ok(found.into_iter().map(|(workspace, (_, path))| (workspace, path)).collect())
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

fn form(path: &Path) -> anyhow::Result<Option<Form>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if regex!(r"\.json(\.gz|\.zst)?$").is_match(&name) {
        // Treat a file with a typical plan name as a plan, so that a damaged one is reported instead of skipped.
        let bytes = files::read(path)?;
        let is_plan = regex!(r"^(tf)?plan\.").is_match(&name)
            || regex!(r#"(?s)"format_version".*"(planned_values|resource_changes)""#)
                .is_match(&input::decode(&bytes).0);
        return Ok(is_plan.then_some(Form::Json));
    }
    let mut start = Vec::new();
    std::fs::File::open(path)?.take(4096).read_to_end(&mut start)?;
    // A saved plan's first entry is `tfplan`. Other zip files, such as Lambda packages, are skipped.
    let is_saved = input::is_saved_plan(&start) && (!start.starts_with(b"PK") || start.get(30..36) == Some(b"tfplan"));
    Ok(is_saved.then_some(Form::Saved))
}

/// A plan beside its configuration is named after that folder. Any other plan is assumed to be in a mirror of the
/// units' tree, as `--json-out-dir` creates, rooted at the current directory.
fn workspace(folder: &Path, file: &Path, names: &Names) -> String {
    let beside = file.parent().unwrap_or(folder);
    let is_configuration = |entry: std::fs::DirEntry| {
        regex!(r"\.(tf|tofu)(\.json)?$|^terragrunt\.hcl$").is_match(&entry.file_name().to_string_lossy())
    };
    let has_configuration = std::fs::read_dir(beside).into_iter().flatten().flatten().any(is_configuration);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = regex!(r"(^|[._-])((tfplan|plan|terraform|tofu|out|output|json|binary|bin|gz|zst)([._-]|$))+$")
        .replace(&name, "");
    match git::path_from_root(beside).filter(|_| has_configuration) {
        Some(path) => names.of_path(&path.join(&*stem)),
        None => names.of_unit(&beside.strip_prefix(folder).unwrap_or(beside).join(&*stem)),
    }
}
