//! Reads plans from files: JSON and text directly, and saved plans through `show -json`.

use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Context;

use super::entry::Plan;
use crate::analysis::input::{self, DEFAULT_LIMIT};
use crate::analysis::plan::Document;
use crate::client::configuration::is_unit;
use crate::client::pipeline::saved::Saved;
use crate::client::pipeline::{location, module_files};
use crate::client::terraform::TerraformArgs;

/// Reads and decompresses a file, or standard input for `-`.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    if path == "-" { unpacked(std::io::stdin()) } else { unpacked(std::fs::File::open(path)?) }
}

pub fn unpacked(source: impl Read) -> anyhow::Result<Vec<u8>> {
    let (limit, mut bytes) = (limit(), Vec::new());
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    let is_as_wanted = !input::is_packed(&bytes) && bytes.len() <= limit;
    Ok(if is_as_wanted { bytes } else { input::unpack(&bytes, limit)?.into_owned() })
}

/// The size limit for one input, configured in the same way as the server's.
pub fn limit() -> usize {
    let raised = std::env::var("DRIFTLINE_MAX_BODY_MIB").ok().and_then(|mib| mib.parse::<u16>().ok());
    raised.map_or(DEFAULT_LIMIT, |mib| usize::from(mib) << 20)
}

pub async fn plan(path: &Path, terraform: &TerraformArgs) -> anyhow::Result<Plan> {
    let bytes = read(path)?;
    if input::is_saved_plan(&bytes) { saved_plan(path, &bytes, terraform).await } else { Ok(Plan::of_file(&bytes)?) }
}

/// `show` needs the providers, so it runs in the file's folder if they are installed there, else in the current one.
pub async fn saved_plan(path: &Path, bytes: &[u8], terraform: &TerraformArgs) -> anyhow::Result<Plan> {
    // `show` needs a file, but the bytes may have been piped or compressed. Only its owner can read the copy.
    let copy = tempfile::NamedTempFile::new().and_then(|copy| std::fs::write(&copy, bytes).map(|()| copy));
    let copy = copy.context("the saved plan could not be copied to a temporary file")?;
    let saved = Saved::open(copy.path());
    let is_another_zip = saved.is_none() && bytes.starts_with(input::ZIP);
    anyhow::ensure!(
        !is_another_zip,
        "this zip file is damaged or is no saved plan. For a zip of logs, use `driftline import`"
    );
    let folder = path.parent().filter(|folder| folder.join(".terraform").is_dir());
    let folder = Path::new(".").join(folder.unwrap_or("".as_ref()));
    let plan = Plan::of_output(&terraform.show(&folder, copy.path()).await?)?;
    Ok(Plan { saved: saved.unwrap_or_default(), ..plan })
}

/// Finds the plan's module, in the folder of `file` or else the current one, and records its location and digest.
/// Modification times are ignored only in CI, where the checkout has not changed since the plan.
pub fn locate(plan: &mut Plan, file: &Path, is_in_ci: bool) {
    let (Ok(document), Some(beside)) = (Document::parse(&plan.json), file.parent()) else { return };
    let written = file.metadata().ok().filter(|file| file.is_file()).and_then(|file| file.modified().ok());
    let planned_at = written.max(plan.at.map(SystemTime::from)).filter(|_| !is_in_ci);
    let folders = [Path::new(".").join(beside), ".".into()];
    let module = folders.iter().find(|folder| module_files::declare(folder, &document));
    // A unit's module may be in another repository.
    let unit = || folders.iter().find(|folder| is_unit(folder));
    plan.location = module.or_else(unit).and_then(|folder| location::of(folder, &[]));
    if let Some(folder) = module.filter(|_| is_in_ci || planned_at.is_some()) {
        plan.files = module_files::digest(folder, planned_at);
    }
}
