//! Which workspace a plan goes to.

use std::path::{Component, Path, PathBuf};

use anyhow::Context;

use crate::client::api::{ServerArgs, given};
use crate::client::pipeline::{Job, git};

pub struct Names {
    /// `--workspace`: the workspace name for a single plan, or the prefix for unit names.
    given: Option<String>,
    detected: Option<String>,
    /// The folder that unit paths are relative to.
    folder: PathBuf,
}

impl Names {
    pub fn new(server: &ServerArgs, job: &Job, folder: &Path) -> Self {
        let given = given(server.workspace.as_deref()).map(String::from);
        Self { given, detected: job.workspace.clone(), folder: folder.into() }
    }

    /// A directory alone cannot name a workspace, because it may be used with several states.
    pub fn of(&self, unit: Option<&str>) -> anyhow::Result<String> {
        match unit {
            Some(unit) => Ok(self.of_unit(unit.as_ref())),
            None => (self.given.clone().or(self.detected.clone()))
                .context("no workspace is named. Give --workspace, or set DRIFTLINE_WORKSPACE"),
        }
    }

    pub fn of_unit(&self, unit: &Path) -> String {
        let folder = git::unit_folder(&self.folder, unit);
        // The unit may have no folder here.
        let from_root = folder
            .ancestors()
            .find_map(|above| Some(git::path_from_root(above)?.join(folder.strip_prefix(above).ok()?)));
        self.of_path(from_root.as_deref().unwrap_or(unit))
    }

    /// The name for a path relative to the repository's root. The root itself takes its folder's name.
    pub fn of_path(&self, path: &Path) -> String {
        let own_name = || Some(self.folder.canonicalize().ok()?.file_name()?.to_string_lossy().into_owned());
        joined(self.given.as_deref(), path).or_else(own_name).unwrap_or("root".into())
    }
}

/// Joins the prefix and the path. `None` if both are empty.
pub fn joined(prefix: Option<&str>, path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    parts.splice(..0, prefix.map(|prefix| prefix.trim_end_matches('/').into()));
    (!parts.is_empty()).then(|| parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_under_its_prefix() {
        assert_eq!(joined(Some("team/"), "./a/../../b/c".as_ref()).unwrap(), "team/b/c");
        assert_eq!(joined(None, ".".as_ref()), None);
    }
}
