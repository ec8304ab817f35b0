//! Saves a plan that has no `-out` to a private file, because its JSON marks secrets and its printed text does not.

use std::path::Path;

use tempfile::NamedTempFile;

use super::invocation::{Invocation, Verb};
use crate::analysis::text::regex;
use crate::client::configuration;
use crate::client::pipeline::git;

/// The command with `-out`, and the file, which is deleted when it is dropped. `None` where `-out` could change what the
/// command does.
pub fn add(plan: &Invocation) -> Option<(Invocation, NamedTempFile)> {
    let wrappers = &plan.words[..plan.program_at?];
    // The file would be left on another machine, or belong to another user.
    let runs_elsewhere = regex!(r"(^|/)(docker|docker-compose|podman|nerdctl|finch|kubectl|ssh|sudo|doas|su|runuser)$");
    let is_refused = plan.verb != Verb::Plan
        || plan.file.is_some()
        || plan.has_many_units
        || plan.has_out_folder
        || wrappers.iter().any(|word| runs_elsewhere.is_match(&word.to_string_lossy()))
        || configuration::has_remote_runs(&plan.working_folder())
        || (plan.is_terragrunt && unit_may_refuse(plan));
    if is_refused {
        return None;
    }
    // It is not in a folder of its own, which a container with another /tmp would lack.
    let file = tempfile::Builder::new().prefix("driftline-").suffix(".tfplan").tempfile().ok()?;
    let mut words = plan.words.clone();
    plan.append(&mut words, [format!("-out={}", std::path::absolute(file.path()).ok()?.to_str()?)]);
    Some((Invocation::of(words, plan.env.clone())?, file))
}

/// Terragrunt may not have run `init` yet, and may add an `-out` of its own, so its files have to tell.
fn unit_may_refuse(plan: &Invocation) -> bool {
    let Ok(unit) = plan.folder.canonicalize() else { return true };
    let top = git::root_of(&unit).unwrap_or(Path::new("/"));
    let mentions = |folder: &Path, name: &String| {
        let sign = regex!(r#"(?m)backend\s*=?\s*\\?"(remote|cloud)\b|^\s*cloud\s*\{|"--?out\b"#);
        regex!(r"\.(hcl|tf|tofu)$").is_match(name)
            && configuration::read_text(&folder.join(name)).is_ok_and(|text| sign.is_match(&text))
    };
    let has_sign =
        |folder: &Path| configuration::file_names(folder).unwrap_or_default().iter().any(|name| mentions(folder, name));
    plan.has_other_paths
        || plan.env.names().any(|name| name.starts_with("TF_CLOUD_"))
        || unit.ancestors().filter(|folder| folder.starts_with(top)).any(has_sign)
}
