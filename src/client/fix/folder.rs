//! A configuration on disk.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use serde::Deserialize;

use super::plan_args;
use crate::analysis::plan::Address;
use crate::analysis::remedy::{Refusal, Sources};
use crate::client::pipeline::git;

const MAX_FILE_BYTES: u64 = 16 << 20;
const VENDOR_FOLDERS: [&str; 7] =
    ["vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules", ".external_modules"];
const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";

pub struct Folder {
    pub root: PathBuf,
    /// What the files hold now.
    pub sources: Sources,
    has_module: bool,
}

/// Where `init` put each module.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    dir: PathBuf,
}

impl Folder {
    /// Reads the root module, its variables, and the modules that lead to `addresses`.
    pub fn read(
        root: &Path,
        addresses: &BTreeSet<Address>,
        arguments: &[String],
        reads_tofu_files: bool,
    ) -> anyhow::Result<Self> {
        let mut folder = Self { root: root.canonicalize()?, sources: Sources::default(), has_module: false };
        for module in folder.manifest().modules {
            folder.sources.add_installed_module(module.key, module.dir);
        }
        let mut read = BTreeSet::new();
        for address in addresses {
            while let Some(module) = folder.sources.folders_to(address).into_iter().find(|one| !read.contains(one)) {
                folder.read_module(&module, reads_tofu_files)?;
                read.insert(module);
            }
        }
        let names = folder.names_in(Path::new(""))?;
        folder.has_module = names.iter().any(|name| [".tf", ".tofu", ".tf.json"].iter().any(|end| name.ends_with(end)));
        let default = names.iter().filter(|name| *name == "terraform.tfvars");
        let automatic = default.chain(names.iter().filter(|name| name.ends_with(".auto.tfvars"))).map(String::as_str);
        for name in automatic.chain(plan_args::variable_files(arguments).filter(|name| !name.ends_with(".json"))) {
            let text = folder.text(Path::new(name))?;
            folder.sources.add_variable_file(name.into(), text);
        }
        Ok(folder)
    }

    pub fn why_not_editable(&self) -> Option<&'static str> {
        if self.root.iter().any(|name| name == TERRAGRUNT_CACHE) {
            Some("This folder is Terragrunt's cache, where an edit would be lost. Make it in the module's source.")
        } else if self.has_module {
            None
        } else if self.root.join("terragrunt.hcl").exists() {
            Some("Terragrunt copies this module to its cache. Make the edit in its source, or in the unit's `inputs`.")
        } else {
            Some("This folder has no .tf file. Name the workspace's root module.")
        }
    }

    /// Writes `edited` to disk, replacing each file atomically.
    pub fn write(&mut self, edited: &Sources) -> anyhow::Result<()> {
        for (path, old, new) in self.sources.clone().changes(edited) {
            let is_untouched = self.text(path)? == old;
            anyhow::ensure!(is_untouched, "{} was changed meanwhile, so it is left as it is", path.display());
            let target = self.root.join(path).canonicalize()?;
            replace(&target, new).with_context(|| format!("{} could not be written", path.display()))?;
            self.sources.set_text(path, new);
        }
        Ok(())
    }

    fn manifest(&self) -> Manifest {
        let data = env::var_os("TF_DATA_DIR").filter(|folder| !folder.is_empty()).unwrap_or(".terraform".into());
        let json = fs::read(self.root.join(data).join("modules/modules.json")).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    fn read_module(&mut self, module: &Path, reads_tofu_files: bool) -> anyhow::Result<()> {
        let names = self.names_in(module)?;
        let is_read = |name: &&String| match name.rsplit_once('.') {
            Some((stem, "tf")) => !(reads_tofu_files && names.contains(&format!("{stem}.tofu"))),
            Some((_, "tofu")) => reads_tofu_files,
            _ => false,
        };
        for name in names.iter().filter(is_read) {
            let path = module.join(name);
            let text = self.text(&path)?;
            // A symlink may point into a folder that Terraform or Terragrunt downloaded.
            let target = self.root.join(&path).canonicalize()?;
            let is_cached = target.iter().any(|name| name == ".terraform" || name == TERRAGRUNT_CACHE);
            self.sources.add_module_file(path.clone(), text);
            if is_cached {
                self.sources.protect(path, Refusal::Generated);
            } else if self.is_vendored(&target) {
                self.sources.protect(path, Refusal::Vendored);
            }
        }
        Ok(())
    }

    /// Whether a canonical path is in another repository than the root module, such as a submodule, or in a folder of copies.
    fn is_vendored(&self, file: &Path) -> bool {
        let shared = self.root.iter().zip(file).take_while(|(own, other)| own == other).count();
        git::root_of(&self.root).is_some_and(|own| git::root_of(file) != Some(own))
            || file.iter().skip(shared).any(|name| VENDOR_FOLDERS.iter().any(|vendor| name == *vendor))
    }

    /// The names of the files that Terraform does not ignore. Empty if the folder does not exist.
    fn names_in(&self, module: &Path) -> anyhow::Result<BTreeSet<String>> {
        let entries = match fs::read_dir(self.root.join(module)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
            entries => entries.with_context(|| format!("{} could not be read", module.display()))?,
        };
        let files = entries.flatten().filter(|entry| entry.path().is_file());
        Ok(files
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.'))
            .collect())
    }

    fn text(&self, path: &Path) -> anyhow::Result<String> {
        let read = |file: PathBuf| {
            anyhow::ensure!(fs::metadata(&file)?.len() <= MAX_FILE_BYTES, "it is over 16 MiB. Split it");
            String::from_utf8(fs::read(file)?).ok().context("it is not UTF-8. Save it as that")
        };
        read(self.root.join(path)).with_context(|| format!("{} could not be read", path.display()))
    }
}

/// Replaces the file atomically, so that a crash cannot leave it half written.
pub fn replace(file: &Path, text: &str) -> anyhow::Result<()> {
    let mut draft = tempfile::Builder::new().prefix(".driftline-").tempfile_in(file.with_file_name(""))?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(file) {
        anyhow::ensure!(!old.permissions().readonly(), "it is read-only");
        draft.as_file().set_permissions(old.permissions())?;
        // Keep the file's owner when running as root in a container. Other users may not change owners.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        }
    }
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}
