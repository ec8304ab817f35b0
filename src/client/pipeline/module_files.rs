//! A digest of the files of a root module, the local modules that it calls, and the outside files that they reference.
//! Doubtful files are included, because an extra file can only cause a change to be classed as real.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::git;
use crate::analysis::plan::Document;
use crate::analysis::text::regex;

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
/// The largest file that may be a template.
const MAX_SCANNED: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the module has over {MAX_FILES} files or {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("{} has changed since the plan was made", .0.display())]
    NewerThanPlan(PathBuf),
    #[error("{} builds a path that may lead outside the module", .0.display())]
    UnknownPath(PathBuf),
    #[error("{}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
}

/// The files of one root module.
pub struct ModuleFiles {
    root: PathBuf,
    files: BTreeSet<PathBuf>,
    /// The text of the configuration files that were read.
    configuration: String,
}

impl ModuleFiles {
    /// `None` if the folder holds no configuration.
    pub fn find(folder: &Path) -> Result<Option<Self>, Error> {
        let root = folder.canonicalize().map_err(unreadable(folder))?;
        if !root.read_dir().map_err(unreadable(folder))?.flatten().any(|entry| is_configuration(&entry.path())) {
            return Ok(None);
        }
        let is_terragrunt = root.join("terragrunt.hcl").is_file();
        // Terragrunt reads files in the folders above a unit, up to the repository's root.
        let top = git::root_of(&root).filter(|_| is_terragrunt).unwrap_or(&root).to_owned();
        let bases: Vec<_> = root.ancestors().filter(|above| above.starts_with(&top)).map(PathBuf::from).collect();
        let mut found = Self { root: root.clone(), files: BTreeSet::new(), configuration: String::new() };
        let (mut waiting, mut seen) = (vec![root], HashSet::new());
        while let Some(path) = waiting.pop() {
            if seen.insert(path.clone()) {
                waiting.extend(found.add(&path, &bases)?);
            }
        }
        found.drop_outputs();
        Ok(Some(found))
    }

    /// Adds a file, or every file below a folder. Returns the paths that the added configuration references.
    fn add(&mut self, path: &Path, bases: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let is_cache = |entry: &DirEntry| {
            regex!(r"^(\.git|\.terraform|\.terragrunt-cache|terraform\.tfstate\.d)$").is_match(&name(entry.path()))
        };
        let mut named = Vec::new();
        for entry in WalkDir::new(path).follow_links(true).into_iter().filter_entry(|entry| !is_cache(entry)) {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_file() => entry,
                // Skip symlink loops and dangling symlinks.
                Err(error) if error.io_error().is_some_and(|why| why.kind() != std::io::ErrorKind::NotFound) => {
                    return Err(Error::Unreadable(path.into(), error.into()));
                }
                _ => continue,
            };
            let is_small = entry.metadata().is_ok_and(|file| file.len() <= MAX_SCANNED);
            let is_read = entry.depth() <= 1 && is_configuration(entry.path());
            if is_read || is_small {
                let bytes = std::fs::read(entry.path()).map_err(unreadable(entry.path()))?;
                let text = String::from_utf8_lossy(&bytes);
                let is_template = !is_configuration(entry.path()) && regex!(r"[$%]\{[^}]*file\w*\(").is_match(&text);
                if is_read || is_template {
                    let paths = named_paths(&text, entry.path().parent().unwrap_or(path), bases);
                    named.extend(paths.ok_or_else(|| Error::UnknownPath(entry.path().into()))?);
                    self.configuration.push_str(&text);
                }
            }
            self.files.insert(entry.into_path());
            if self.files.len() > MAX_FILES {
                return Err(Error::TooLarge);
            }
        }
        Ok(named)
    }

    /// Excludes state, plans, logs and `local_file` output, which sit among a module's files but differ in every job.
    fn drop_outputs(&mut self) {
        let tracked = git::tracked_files(&self.root).filter(|all| self.files.iter().any(|file| all.contains(file)));
        let words = regex!(r"[\w.-]+").find_iter(&self.configuration);
        let words: HashSet<_> = words.map(|word| word.as_str()).collect();
        let local_file = regex!(r#"(?s)resource\s+"local_\w*file".*?filename\s*=[^\n]*?([\w.-]+)"\s*[\n}]"#);
        let written: HashSet<_> =
            local_file.captures_iter(&self.configuration).map(|found| found[1].to_owned()).collect();
        let tracked = tracked.filter(|_| !self.configuration.contains("fileset("));
        self.files.retain(|file| {
            let is_output = match &tracked {
                Some(tracked) => !tracked.contains(file),
                None => regex!(r"(^|[._-])((tf)?plan|apply)([._-]|$)|\.(log|out)$").is_match(&name(file)),
            };
            let is_below_named_folder = |below: &Path| below.ancestors().skip(1).any(|one| words.contains(&*name(one)));
            let is_named = (name(file).contains('.') && words.contains(&*name(file)))
                || self.configuration.contains(&format!("/{}\"", name(file)))
                || file
                    .strip_prefix(&self.root)
                    .map_or(words.contains(&*name(file.parent().unwrap_or(file))), is_below_named_folder);
            !name(file).contains(".tfstate")
                && !written.contains(&*name(file))
                && (is_configuration(file) || is_named || !is_output)
        });
    }

    /// Whether these files declare each resource and module of the plan's root module.
    pub fn declare(&self, plan: &Document<'_>) -> bool {
        let root = plan.root.get("configuration").get("root_module");
        let words: HashSet<_> = regex!(r"[\w-]+").find_iter(&self.configuration).map(|word| word.as_str()).collect();
        let resources = root.get("resources").items().iter().flat_map(|one| [one.get("type"), one.get("name")]);
        let mut names = resources
            .filter_map(|name| name.text())
            .chain(root.get("module_calls").fields().iter().map(|(name, _)| name.clone()));
        !root.is_null() && names.all(|name| words.contains(&*name))
    }

    /// The same for every checkout of the same files. None of them may be newer than `planned_at`.
    pub fn digest(&self, planned_at: Option<SystemTime>) -> Result<blake3::Hash, Error> {
        let (mut hasher, mut bytes) = (blake3::Hasher::new(), 0);
        for path in &self.files {
            let metadata = path.metadata().map_err(unreadable(path))?;
            bytes += metadata.len();
            if bytes > MAX_BYTES {
                return Err(Error::TooLarge);
            } else if planned_at.is_some() && metadata.modified().ok() > planned_at {
                return Err(Error::NewerThanPlan(path.clone()));
            }
            let shared =
                self.root.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)));
            let content = blake3::hash(&std::fs::read(path).map_err(unreadable(path))?);
            hasher.update(format!("{shared:?}").as_bytes()).update(content.as_bytes());
        }
        Ok(hasher.finalize())
    }
}

/// The existing files and folders that a configuration file in `folder` may reference. `None` if a path that leaves the
/// folder cannot be resolved.
fn named_paths(text: &str, folder: &Path, bases: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let code: Vec<_> = text.lines().filter(|line| !regex!(r"^\s*(#|//)").is_match(line)).collect();
    let code = code.join("\n").replace("find_in_parent_folders()", "\"terragrunt.hcl\"");
    if regex!(r#"dirname\([^)]*path\.(module|root|cwd)|"\.\./?"|%[sv]/\.\."#).is_match(&code) {
        return None;
    }
    let mut paths = Vec::new();
    for found in regex!(r#"("|\}/+)([\w./ @+-]+)([$%])?"#).captures_iter(&code) {
        // Of `../envs/prod-${var.region}.json`, only the folder is known.
        let literal =
            if found.get(3).is_some() { found[2].rsplit_once('/').map_or("", |(known, _)| known) } else { &found[2] };
        let goes_up = literal.split('/').any(|step| step == "..");
        let may_be_folder = &found[1] != "\"" || literal.starts_with("./") || goes_up;
        let is_relative = !literal.is_empty() && !literal.starts_with('/');
        let candidates = bases.iter().map(PathBuf::as_path).chain([folder]).filter(|_| is_relative);
        let existing: Vec<_> = candidates.filter_map(|base| base.join(literal).canonicalize().ok()).collect();
        if goes_up && existing.is_empty() {
            return None;
        }
        paths.extend(existing.into_iter().filter(|path| may_be_folder || path.is_file()));
    }
    Some(paths)
}

fn is_configuration(path: &Path) -> bool {
    regex!(r"\.(tf|tofu|tfvars|hcl)(\.json)?$").is_match(&name(path)) && name(path) != ".terraform.lock.hcl"
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Unreadable(path.into(), error)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONOREPO: [(&str, &str); 9] = [
        ("envs/prod/main.tf", "# See ../staging\nmodule \"app\" {\n source = \"../../modules/app\"\n}"),
        ("envs/prod/files/motd", "hello"),
        ("envs/staging/main.tf", "locals {}"),
        (
            "modules/app/main.tf",
            "module \"db\" { source = \"../db\" }\nlocals { p = file(\"${path.module}/../../policies/${var.n}.json\") }",
        ),
        ("modules/app/user-data.sh", "true"),
        ("modules/db/main.tf", "locals {}"),
        ("modules/unused/main.tf", "locals {}"),
        ("policies/read.json", "{}"),
        ("README.md", ""),
    ];
    const TERRAGRUNT: [(&str, &str); 6] = [
        ("root.hcl", "locals { env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")) }"),
        ("envs/env.hcl", "locals {}"),
        (
            "envs/prod/terragrunt.hcl",
            "include { path = find_in_parent_folders(\"root.hcl\") }\nterraform { source = \"${get_repo_root()}/modules//app\" }\ninputs = { like = \"staging\" }",
        ),
        ("envs/staging/terragrunt.hcl", "inputs = {}"),
        ("modules/app/main.tf", "locals {}"),
        ("modules/unused/main.tf", "locals {}"),
    ];

    /// The digest of `envs/prod` in a new repository that tracks `files`, after applying `edit`.
    fn digest(files: &[(&str, &str)], edit: Option<&str>, has_git: bool) -> blake3::Hash {
        let folder = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(path), text).unwrap();
        };
        files.iter().for_each(|(path, text)| write(path, text));
        for arguments in [&["init", "-q"], &["add", "."]].into_iter().filter(|_| has_git) {
            assert!(std::process::Command::new("git").args(arguments).current_dir(&folder).status().unwrap().success());
        }
        if let Some(path) = edit {
            write(
                path,
                &format!("{}\n# edited", std::fs::read_to_string(folder.path().join(path)).unwrap_or_default()),
            );
        }
        ModuleFiles::find(&folder.path().join("envs/prod")).unwrap().unwrap().digest(None).unwrap()
    }

    #[test]
    fn only_the_files_behind_a_module_move_its_digest() {
        let counted = "envs/prod/main.tf envs/prod/new.tf envs/prod/files/motd modules/app/user-data.sh modules/db/main.tf policies/read.json policies/new.json";
        let others = "envs/staging/main.tf modules/unused/main.tf README.md envs/prod/tfplan envs/prod/plan.json envs/prod/ci.log envs/prod/terraform.tfstate.backup envs/prod/.terraform/x.tf";
        for has_git in [true, false] {
            let original = digest(&MONOREPO, None, has_git);
            counted.split(' ').for_each(|path| assert_ne!(digest(&MONOREPO, Some(path), has_git), original, "{path}"));
            others.split(' ').for_each(|path| assert_eq!(digest(&MONOREPO, Some(path), has_git), original, "{path}"));
        }
    }

    #[test]
    fn what_templates_and_globs_read_counts_and_what_terraform_writes_does_not() {
        let main = "resource \"local_file\" \"a\" {\n filename = \"${path.module}/stamp.txt\"\n}\nlocals { all = fileset(path.module, \"*.gen\") }";
        let files = [("envs/prod/main.tf", main), ("envs/prod/a.tftpl", "${file(\"../../x.json\")}"), ("x.json", "")];
        let moves = |path| digest(&files, Some(path), true) != digest(&files, None, true);
        assert_eq!(["x.json", "envs/prod/new.gen", "envs/prod/stamp.txt"].map(moves), [true, true, false]);
    }

    #[test]
    fn a_path_that_cannot_be_followed_gives_no_digest() {
        let folder = tempfile::tempdir().unwrap();
        for path in [
            r#"format("%s/../../x.json", path.module)"#,
            r#"join("/", [path.module, "..", "x.json"])"#,
            r#""${dirname(dirname(abspath(path.root)))}/x.json""#,
            r#""${var.base}/../elsewhere/x.json""#,
        ] {
            std::fs::write(folder.path().join("main.tf"), format!("locals {{ a = file({path}) }}")).unwrap();
            assert!(matches!(ModuleFiles::find(folder.path()), Err(Error::UnknownPath(_))), "{path}");
        }
    }

    #[test]
    fn a_terragrunt_unit_has_its_includes_and_its_source() {
        let original = digest(&TERRAGRUNT, None, true);
        for (path, _) in TERRAGRUNT {
            let is_counted = !path.contains("staging") && !path.contains("unused");
            assert_eq!(digest(&TERRAGRUNT, Some(path), true) != original, is_counted, "{path}");
        }
    }

    #[test]
    fn files_that_are_newer_than_the_plan_or_of_another_module_give_no_digest() {
        let folder = tempfile::tempdir().unwrap();
        assert!(ModuleFiles::find(folder.path()).unwrap().is_none());
        std::fs::write(folder.path().join("main.tf"), "resource \"a_b\" \"c\" {}").unwrap();
        let files = ModuleFiles::find(folder.path()).unwrap().unwrap();
        assert!(matches!(files.digest(Some(SystemTime::UNIX_EPOCH)), Err(Error::NewerThanPlan(_))));
        for (name, is_declared) in [("c", true), ("d", false)] {
            let resources = serde_json::json!([{"type": "a_b", "name": name}]);
            let plan = serde_json::json!({"format_version": "1.2", "resource_changes": [], "configuration": {"root_module": {"resources": resources}}});
            assert_eq!(files.declare(&Document::parse(&plan.to_string()).unwrap()), is_declared);
        }
    }
}
