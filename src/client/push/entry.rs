//! What there is to post: plans and their applies, still with their secrets.

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use crate::analysis::input::log::{Episode, self};
use crate::analysis::input;
use crate::analysis::input::apply::{ApplyLog};
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::vocabulary::{ApplyStatus};
use crate::client::pipeline::saved::{Saved};



/// One plan and the apply that followed it. Either may be missing.
#[derive(Default)]
pub struct Entry {
    /// The Terragrunt unit or the Atlantis project.
    pub unit: Option<String>,
    pub plan: Option<Result<Plan, ReadError>>,
    pub apply: Option<Apply>,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub json: String,
    /// What names its run later: the digest of what `show -json` printed.
    pub sha256: String,
    pub at: Option<DateTime<Utc>>,
    /// No other plan has its digest. Without a timestamp, two nightly plans can be the same bytes.
    pub is_unique: bool,
    /// An earlier job or command may have posted it, whatever that said about its origin.
    pub may_be_known: bool,
    pub is_printed: bool,
    pub is_errored: bool,
    pub saved: Saved,
    /// Of all the files of its module, where they are at hand.
    pub files: Option<blake3::Hash>,
}

#[derive(Clone)]
pub struct Apply {
    pub log: ApplyLog,
    pub status: Option<ApplyStatus>,
    pub at: Option<DateTime<Utc>>,
    pub run: Option<i64>,
}

impl Plan {
    pub fn of_json(json: String) -> Result<Self, ReadError> {
        let document = Document::parse(&json)?;
        let (at, is_printed, is_errored) = (document.timestamp(), document.extension().printed, document.errored());
        let sha256 = hex::encode(Sha256::new_with_prefix(&json).chain_update("\n").finalize());
        Ok(Self { json, sha256, at, is_unique: at.is_some(), is_printed, is_errored, ..Self::default() })
    }

    /// The one plan that a text holds, among whatever a wrapper printed around it.
    pub fn of_output(bytes: &[u8]) -> Result<Self, ReadError> {
        Self::of_json(input::plan_json(&input::decode_plan(bytes)?)?.into_owned())
    }

    /// As [`Self::of_output`], but named as `sha256sum` would name the file.
    pub fn of_file(bytes: &[u8]) -> Result<Self, ReadError> {
        let mut plan = Self::of_output(bytes)?;
        if bytes != plan.json.as_bytes() {
            plan.sha256 = hex::encode(Sha256::digest(bytes));
        }
        Ok(plan)
    }

    /// Names a plan that has no timestamp by where it was found, so that it is known when found again.
    pub fn identify(&mut self, place: &str) {
        if !self.is_unique {
            self.sha256 = hex::encode(Sha256::new_with_prefix(&self.sha256).chain_update(place).finalize());
        }
        (self.is_unique, self.may_be_known) = (true, true);
    }
}

impl Apply {
    pub fn of(log: ApplyLog) -> Self {
        Self { log, status: None, at: None, run: None }
    }
}

impl Entry {
    pub fn of(plan: Plan) -> Self {
        Self { plan: Some(Ok(plan)), ..Self::default() }
    }

    pub fn of_apply_output(text: &str) -> Self {
        Self { apply: Some(Apply::of(ApplyLog::read(text))), ..Self::default() }
    }

    fn of_episode(episode: Episode) -> Self {
        let dated = |mut plan: Plan| {
            if let (None, Some(at)) = (plan.at, episode.at) {
                plan.at = Some(at);
                plan.identify(&at.timestamp().to_string());
            }
            plan
        };
        let apply = episode.apply.map(|applied| Apply { at: applied.at, ..Apply::of(applied.log) });
        // `apply -json` tells of the plan that it carries out, without the values.
        let plan = episode.plan.filter(|plan| apply.is_none() || !matches!(plan, Err(ReadError::Stream)));
        Self {
            unit: episode.unit.filter(|unit| unit != "."),
            plan: plan.map(|json| Plan::of_json(json?).map(dated)),
            apply,
        }
    }
}

pub fn of_log(text: &str) -> Vec<Entry> {
    log::episodes(text).into_iter().map(Entry::of_episode).collect()
}

/// Every plan and apply in a file that has been unpacked. There is at least one.
pub fn all_in(bytes: &[u8]) -> Result<Vec<Entry>, ReadError> {
    let text = input::decode_plan(bytes)?;
    let is_json_alone = text.starts_with("{\"format_version\":") && !text.trim_end().contains('\n');
    let entries = if is_json_alone { Vec::new() } else { of_log(&text) };
    match &entries[..] {
        [Entry { unit: None, plan: Some(Ok(plan)), apply: None }] if plan.is_errored && is_stale_apply(&text) => {
            Ok(vec![Entry::of_apply_output(&text)])
        }
        [Entry { unit: None, plan: Some(Ok(plan)), apply: None }] if plan.is_printed => Ok(entries),
        [] | [Entry { unit: None, apply: None, .. }] => Ok(vec![Entry::of(Plan::of_file(bytes)?)]),
        _ => Ok(entries),
    }
}

/// Errors alone are read as a plan that failed, but only an apply has these.
fn is_stale_apply(text: &str) -> bool {
    ApplyLog::read(text).diagnostics.iter().any(|error| error.summary.starts_with("Saved plan"))
}
