//! The edits made so far, across workspaces.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use super::folder::Folder;
use crate::analysis::remedy::Sources;
use crate::analysis::text::{is_invisible, printable};
use crate::client::pipeline::git;

/// Each edited file's text before and after, by its canonical path.
#[derive(Default)]
pub struct FileEdits(BTreeMap<PathBuf, (String, String)>);

impl FileEdits {
    pub fn add(&mut self, folder: &Folder, before: &Sources, after: &Sources) {
        for (path, old, new) in before.changes(after) {
            self.0.entry(folder.canonical(path)).or_insert_with(|| (old.into(), String::new())).1 = new.into();
        }
    }

    /// The folder's sources with these edits, which may not have been written.
    pub fn applied_to(&self, folder: &Folder) -> Sources {
        let mut sources = folder.sources.clone();
        for path in folder.sources.paths() {
            self.0.get(&folder.canonical(path)).into_iter().for_each(|(_, text)| sources.set_text(path, text));
        }
        sources
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    pub fn digest(&self) -> blake3::Hash {
        blake3::hash(format!("{:?}", self.0).as_bytes())
    }

    /// A unified diff. When piped, the files' bytes are not altered.
    ///
    /// Its paths start at `root`. `git apply` refuses a `..`, so with a file outside that, they start at the
    /// repository's root, or without a repository at the folder that holds all the files.
    pub fn diff(&self, root: &Path) -> String {
        let holds_all = |folder: &&Path| self.files().all(|file| file.starts_with(folder));
        let shared = || root.ancestors().find(holds_all).unwrap_or(root);
        let start = if holds_all(&root) { root } else { git::root_of(root).filter(holds_all).unwrap_or_else(shared) };
        let of_file = |(path, (old, new)): (&PathBuf, &(String, String))| {
            let name = printable(&path.strip_prefix(start).unwrap_or(path).to_string_lossy()).into_owned();
            TextDiff::from_lines(old, new).unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
        };
        let mut diff: String = self.0.iter().map(of_file).collect();
        if std::io::stdout().is_terminal() {
            diff.retain(|c| matches!(c, '\n' | '\t') || !is_invisible(c));
        }
        diff
    }
}
