//! Records an edit before trying it, so that the next run can undo the edit if this run is killed.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::folder::{self, Folder};
use super::status;
use crate::analysis::remedy::Sources;

const NAME: &str = ".driftline-trial.json";

#[derive(Serialize, Deserialize)]
struct Entry {
    path: PathBuf,
    before: String,
    on_trial: String,
}

pub fn open(folder: &Folder, edited: &Sources) -> anyhow::Result<()> {
    let changes = folder.sources.changes(edited).into_iter();
    let entries: Vec<_> =
        changes.map(|(path, old, new)| Entry { path: path.into(), before: old.into(), on_trial: new.into() }).collect();
    folder::replace(&folder.root.join(NAME), &serde_json::to_string(&entries)?)
        .with_context(|| format!("{} could not be written to", folder.root.display()))
}

pub fn close(folder: &Folder) -> anyhow::Result<()> {
    fs::remove_file(folder.root.join(NAME)).with_context(|| format!("{NAME} could not be removed"))
}

/// Restores each configuration file that still holds exactly the unverified edit.
pub fn recover(folder: &mut Folder, may_write: bool) -> anyhow::Result<()> {
    let Ok(json) = fs::read(folder.root.join(NAME)) else { return Ok(()) };
    if !may_write {
        status("An earlier run was killed with an edit on trial. --write undoes that edit first.");
        return Ok(());
    }
    let entries: Vec<Entry> =
        serde_json::from_slice(&json).with_context(|| format!("{NAME} is damaged. Check your files, and delete it"))?;
    let mut restored = folder.sources.clone();
    for Entry { path, before, on_trial } in entries {
        match restored.text(&path) {
            Some(text) if text == before => {}
            Some(text) if text == on_trial => {
                status(&format!("Undoing the edit to {} that an earlier run left on trial.", path.display()));
                restored.set_text(&path, &before);
            }
            _ => status(&format!("An earlier run left an edit to {} on trial. Check that file.", path.display())),
        }
    }
    folder.write(&restored)?;
    close(folder)
}
