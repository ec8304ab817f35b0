//! The plans and applies to post, not yet redacted.

use chrono::{DateTime, Utc};
use sha2::{Digest as _, Sha256};

use crate::analysis::classify::StateVersion;
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::input::{self, Hint, Input, ParsedRun};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::vocabulary::ApplyStatus;
use crate::client::pipeline::saved::Saved;
use crate::wire::location::Location;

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
    /// The digest of the `show -json` output, which identifies the run later.
    pub sha256: String,
    pub at: Option<DateTime<Utc>>,
    /// Whether the digest identifies this plan. Without a timestamp, two nightly plans can be byte-identical.
    pub is_unique: bool,
    /// An earlier job or command may have posted this plan, possibly with different origin details.
    pub may_be_known: bool,
    pub is_printed: bool,
    pub is_errored: bool,
    /// A digest of its variables' values, unless it is printed. It is never sent.
    pub variables: Option<Digest>,
    pub saved: Saved,
    /// The digest of all the module's files, if they are available.
    pub files: Option<blake3::Hash>,
    pub location: Option<Location>,
}

#[derive(Clone)]
pub struct Apply {
    pub log: ApplyLog,
    pub status: Option<ApplyStatus>,
    pub at: Option<DateTime<Utc>>,
    pub run: Option<i64>,
    /// The state after the apply.
    pub state: Option<StateVersion>,
}

impl Plan {
    pub fn of_json(json: String) -> Result<Self, ReadError> {
        let document = Document::parse(&json)?;
        let (at, is_printed, is_errored) = (document.timestamp(), document.extension().printed, document.errored());
        let sha256 = hex::encode(Input::new(json.as_bytes()).sha256(&json));
        let variables = (!is_printed).then(|| document.root.get("variables").digest());
        Ok(Self { json, sha256, at, is_unique: at.is_some(), is_printed, is_errored, variables, ..Self::default() })
    }

    /// Parses `show -json` output, ignoring any text that a wrapper printed around it.
    pub fn of_output(bytes: &[u8]) -> Result<Self, ReadError> {
        Self::of_json(Input::new(bytes).plan()?.into_owned())
    }

    /// Like [`Self::of_output`], but the digest covers the whole file, to match `sha256sum`.
    pub fn of_file(bytes: &[u8]) -> Result<Self, ReadError> {
        let plan = Self::of_output(bytes)?;
        Ok(Self { sha256: hex::encode(Input::new(bytes).sha256(&plan.json)), ..plan })
    }

    /// Identifies a plan without a timestamp by where it was found, so that a repeated import recognises it.
    pub fn identify(&mut self, place: &str) {
        if !self.is_unique {
            self.sha256 = hex::encode(Sha256::new_with_prefix(&self.sha256).chain_update(place).finalize());
        }
        (self.is_unique, self.may_be_known) = (true, true);
    }
}

impl Apply {
    pub fn of(log: ApplyLog) -> Self {
        Self { log, status: None, at: None, run: None, state: None }
    }
}

impl Entry {
    pub fn of(plan: Plan) -> Self {
        Self { plan: Some(Ok(plan)), ..Self::default() }
    }

    fn of_run(run: ParsedRun) -> Self {
        let dated = |mut plan: Plan| {
            if let (None, Some(at)) = (plan.at, run.at) {
                plan.at = Some(at);
                plan.identify(&at.timestamp().to_string());
            }
            plan
        };
        let apply = run.apply.map(|applied| Apply { at: applied.at, ..Apply::of(applied.log) });
        // `apply -json` repeats the plan that it applies, but without the values.
        let plan = run.plan.filter(|plan| apply.is_none() || !matches!(plan, Err(ReadError::Stream)));
        Self {
            unit: run.unit.filter(|unit| unit != "."),
            plan: plan.map(|json| Plan::of_json(json?).map(dated)),
            apply,
        }
    }
}

pub fn of_log(text: &str) -> Vec<Entry> {
    input::parse_runs(text).into_iter().map(Entry::of_run).collect()
}

/// Every plan and apply in a file. There is at least one.
pub fn all_in(input: &Input<'_>, hint: Hint) -> Result<Vec<Entry>, ReadError> {
    let mut entries: Vec<_> = input.runs(hint)?.into_iter().map(Entry::of_run).collect();
    match &mut entries[..] {
        [Entry { unit: None, plan: Some(Ok(plan)), apply: None }] if !plan.is_printed => {
            (plan.sha256, plan.may_be_known) = (hex::encode(input.sha256(&plan.json)), false);
        }
        [Entry { unit: None, plan: plan @ Some(Err(_)), apply: None }] => drop(plan.take().transpose()?),
        _ => {}
    }
    Ok(entries)
}
