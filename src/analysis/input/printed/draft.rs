//! Collects the parts of one printed plan, checks them against its summary, and writes the JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use super::body::{self, Body, Reader};
use super::header::{Header, Section};
use super::shown::{Item, Shown, Side, Sign};
use super::{Marker, PARTIAL, SETS};
use crate::analysis::plan::Totals;
use crate::analysis::plan::{Address, Diagnostic, EXTENSION, Extension, ReadError};
use crate::analysis::vocabulary::Mode;

#[derive(Default)]
pub struct Draft<'a> {
    /// The resources that were read, each with its identifying attribute.
    refreshed: BTreeMap<&'a str, Option<(&'a str, &'a str)>>,
    /// The addresses that have a block, and those among them that have one under drift.
    planned: HashSet<&'a str>,
    drifted: HashSet<&'a str>,
    /// Each entry as JSON text, which takes far less memory than its tree.
    changes: Vec<String>,
    drift: Vec<String>,
    outputs: Map<String, Value>,
    read: Totals,
    stated: Option<Totals>,
    mode: Option<Mode>,
    fault: Option<ReadError>,
    in_drift: bool,
    has_old_blocks: bool,
    has_unnamed_blocks: bool,
    has_actions: bool,
    /// Provider actions, which are counted but not read.
    invokes_actions: bool,
    destroys_nothing: bool,
    has_ended: bool,
    has_failed: bool,
}

impl<'a> Draft<'a> {
    /// Whether anything besides refresh lines was printed.
    pub fn has_begun(&self) -> bool {
        self.has_actions || self.has_ended || self.has_failed || self.in_drift
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether nearby errors may belong to this plan. A failed plan that changes only outputs does not say so.
    pub fn may_have_failed(&self) -> bool {
        self.has_failed || (!self.has_actions && (!self.has_ended || !self.outputs.is_empty()))
    }

    /// Whether the text contained a plan, readable or not.
    pub fn has_plan_text(&self) -> bool {
        self.stated.is_some() || self.has_actions || self.has_unnamed_blocks
    }

    /// Whether there were refresh lines. `terraform show` prints a plan without them.
    pub fn has_refreshed(&self) -> bool {
        !self.refreshed.is_empty()
    }

    /// Whether this line can only belong to another plan.
    pub fn ends_before(&self, marker: &Marker<'_>) -> bool {
        match marker {
            _ if marker.is_remark() => false,
            Marker::OutputsFollow => !self.outputs.is_empty(),
            Marker::Block(_) => self.has_ended,
            Marker::Refreshed { .. } | Marker::DriftFollows => self.has_begun(),
            _ => self.has_ended || self.has_actions || self.has_failed,
        }
    }

    /// Records a marker line, and returns how many of the lines after it belong to it.
    pub fn add(&mut self, marker: Marker<'a>, following: &'a [Cow<'a, str>]) -> usize {
        match marker {
            Marker::Block(header) => return self.add_block(header, following),
            Marker::OutputsFollow => return self.add_outputs(following),
            Marker::Refreshed { address, identifier } => {
                // A second refresh of one resource means a second command, and only that command made this plan.
                if self.refreshed.contains_key(address) {
                    self.refreshed.clear();
                }
                self.refreshed.insert(address, identifier);
            }
            Marker::DriftFollows => self.in_drift = true,
            Marker::ActionsFollow => (self.has_actions, self.in_drift) = (true, false),
            Marker::Failed => (self.has_failed, self.in_drift) = (true, false),
            // Comments on pull requests repeat the summary, above the plan or below it.
            Marker::Summary { .. } if self.has_ended => {}
            Marker::Summary { totals, invokes_actions } => {
                (self.stated, self.invokes_actions) = (Some(totals), invokes_actions);
                self.has_ended = self.has_actions;
            }
            Marker::NoChanges => (self.stated, self.has_ended) = (None, true),
            Marker::NothingToDestroy => (self.destroys_nothing, self.has_ended) = (true, true),
            Marker::RefreshOnly => (self.mode, self.has_ended) = (Some(Mode::RefreshOnly), true),
            Marker::Targeted => self.mode = self.mode.or(Some(Mode::Targeted)),
            Marker::OldBlock => self.has_old_blocks = true,
            Marker::UnnamedBlock => self.has_unnamed_blocks |= !self.has_ended,
        }
        0
    }

    fn add_block(&mut self, mut header: Header<'a>, following: &'a [Cow<'a, str>]) -> usize {
        // OpenTofu 1.12 prints the reason for `destroy = false` without a `#`.
        let forgets = header.actions.contains(&"forget");
        let is_note = |(at, line): &(usize, &Cow<'_, str>)| {
            let is_reason =
                line.trim_start().starts_with('#') || (forgets && *at == 0 && body::opening(line).is_none());
            line.trim().is_empty() || (is_reason && Marker::of(line).is_none())
        };
        let mut taken =
            following.iter().enumerate().take_while(is_note).inspect(|(_, line)| header.note(line.trim())).count();
        // Without a block it is a remark, or a list of changes that a tool made from the plan.
        let Some((symbol, opening)) = following.get(taken).and_then(|line| body::opening(line)) else { return taken };
        header.symbol(symbol);
        let mut reader = Reader::new(&following[taken + 1..]);
        let body = reader.block(opening);
        taken += 1 + reader.taken;

        if self.in_drift && header.previous_address.is_some() && header.actions == ["no-op"] {
            header.section = Section::Drift;
        }
        self.check(&body);
        match header.section {
            Section::Drift => {
                self.in_drift = true;
                self.drift.push(self.entry(&header, &body));
                self.drifted.insert(header.address);
            }
            Section::Changes => {
                (self.has_actions, self.in_drift) = (true, false);
                self.count(&header);
                self.changes.push(self.entry(&header, &body));
                self.note_if_gone(&header);
            }
            Section::Neither => {}
        }
        if header.section != Section::Drift && header.deposed.is_none() {
            self.planned.insert(header.address);
        }
        taken
    }

    fn check(&mut self, body: &Body) {
        if body.is_too_deep {
            self.fault = Some(ReadError::TooDeep);
        } else if body.is_broken {
            self.fault.get_or_insert(ReadError::BrokenBlock(self.drift.len() + self.changes.len() + 1));
        }
    }

    fn count(&mut self, header: &Header<'_>) {
        let has = |action| usize::from(header.actions.contains(&action) && !Address::new(header.address).is_data());
        self.read.add += has("create");
        self.read.change += has("update");
        self.read.destroy += has("delete");
    }

    /// A resource that was refreshed from the state and is still to be created was read as gone.
    fn note_if_gone(&mut self, header: &Header<'a>) {
        let is_gone = header.actions == ["create"] && !self.drifted.contains(header.address);
        if let Some(identifier) = self.refreshed.get(header.address).filter(|_| is_gone) {
            let change = json!({ "actions": ["delete"], "before": identified(*identifier), "after": null });
            self.drift.push(entry(header.address, change).to_string());
            self.drifted.insert(header.address);
        }
    }

    fn entry(&self, header: &Header<'_>, body: &Body) -> String {
        let mut change = change(header.actions, &body.item);
        if change["after_unknown"] == false {
            change["after_unknown"] = json!({});
        }
        let seen = if header.section == Section::Drift { &self.drifted } else { &self.planned };
        let is_the_one_refreshed = header.deposed.is_none() && !seen.contains(header.address);
        let identifier = self.refreshed.get(header.address).copied().flatten().filter(|_| is_the_one_refreshed);
        let is_shown = |key: &str| matches!(&body.item.value, Shown::Object(fields) if fields.contains_key(key));
        if let Some((key, id)) = identifier.filter(|(key, _)| !is_shown(key) && !change["before"].is_null()) {
            // The identifier is hidden because it is unchanged, so add it to both sides.
            for side in ["before", "after"] {
                change[side].as_object_mut().map(|fields| fields.insert(key.into(), id.into()));
            }
        }
        let mut paths = Vec::new();
        body.item.replace_paths(&mut Vec::new(), &mut paths);
        set(&mut change, "replace_paths", (!paths.is_empty()).then_some(paths));
        set(&mut change, PARTIAL, (!body.partial.is_empty()).then(|| json!(body.partial)));
        let mut sets = BTreeSet::new();
        body.item.value.set_blocks(&mut sets);
        set(&mut change, SETS, (!sets.is_empty()).then(|| json!(sets)));
        set(&mut change, "importing", header.importing.clone());
        let mut entry = entry(header.address, change);
        set(&mut entry, "previous_address", header.previous_address);
        set(&mut entry, "deposed", header.deposed);
        set(&mut entry, "action_reason", header.reason);
        entry.to_string()
    }

    fn add_outputs(&mut self, following: &'a [Cow<'a, str>]) -> usize {
        let mut reader = Reader::new(following);
        let body = reader.outputs();
        self.check(&body);
        if let Shown::Object(fields) = &body.item.value {
            for (name, field) in fields {
                let action = match field.item.sign {
                    Sign::Added => "create",
                    Sign::Removed => "delete",
                    Sign::Changed | Sign::Same => "update",
                };
                let mut change = change(&[action], &field.item);
                set(&mut change, PARTIAL, body.partial.contains(name).then(|| json!([name])));
                self.outputs.insert(name.clone(), change);
            }
        }
        self.has_ended = true;
        reader.taken
    }

    fn verify(&mut self) -> Result<(), ReadError> {
        let is_old = self.has_old_blocks && self.changes.is_empty() && self.has_plan_text();
        let is_whole = self.has_ended || (self.has_failed && !self.has_actions);
        match self.stated {
            _ if is_old && self.stated != Some(self.read) => Err(ReadError::OldLayout),
            _ if matches!(self.fault, Some(ReadError::TooDeep)) => Err(ReadError::TooDeep),
            _ if self.has_unnamed_blocks && self.stated != Some(self.read) => Err(ReadError::UnnamedBlock),
            Some(stated) if stated != self.read => Err(ReadError::Miscounted { read: self.read, stated }),
            None if !is_whole || self.read != Totals::default() => Err(ReadError::NoSummary(self.read)),
            _ => self.fault.take().map_or(Ok(()), Err),
        }
    }

    /// The plan's JSON. With errors, it is a plan that failed.
    pub fn finish(mut self, diagnostics: Vec<Diagnostic>) -> Result<String, ReadError> {
        self.has_failed |= !diagnostics.is_empty();
        self.verify()?;
        Ok(self.json(diagnostics))
    }

    /// The JSON of pieces of a plan. It counts as targeted, because it says nothing about other resources.
    pub fn finish_fragment(mut self, diagnostics: Vec<Diagnostic>) -> Result<String, ReadError> {
        (self.has_failed, self.mode) = (!diagnostics.is_empty(), Some(Mode::Targeted));
        self.fault.take_if(|fault| matches!(fault, ReadError::TooDeep)).map_or_else(|| Ok(self.json(diagnostics)), Err)
    }

    fn json(mut self, diagnostics: Vec<Diagnostic>) -> String {
        // After a failure, a resource without a block may never have been compared.
        if !self.has_failed && !self.destroys_nothing && self.mode != Some(Mode::RefreshOnly) {
            for (address, identifier) in &self.refreshed {
                if !self.planned.contains(address) && !Address::new(address).is_data() {
                    let values = identified(*identifier);
                    self.changes.push(
                        entry(address, json!({ "actions": ["no-op"], "before": values, "after": values })).to_string(),
                    );
                }
            }
        }
        let extension = Extension { printed: true, mode: self.mode, diagnostics, ..Extension::default() };
        let mut plan = json!({ EXTENSION: extension });
        set(&mut plan, "errored", self.has_failed.then_some(true));

        set(&mut plan, "output_changes", (!self.outputs.is_empty()).then_some(self.outputs));
        set(&mut plan, "action_invocations", self.invokes_actions.then(|| json!([{}])));
        // The version goes first, as in Terraform's own output.
        let mut json = format!("{{\"format_version\":\"1.2\",{}", &plan.to_string()[1..]);
        json.pop();
        for (name, entries) in [("resource_changes", self.changes), ("resource_drift", self.drift)] {
            if !entries.is_empty() {
                json.extend([",\"", name, "\":[", &entries.join(","), "]"]);
            }
        }
        json + "}"
    }
}

fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

fn identified(identifier: Option<(&str, &str)>) -> Value {
    identifier.into_iter().collect()
}

fn change(actions: &[&str], item: &Item) -> Value {
    let before = item.side(Side::Before).filter(|_| !matches!(actions, ["create" | "read"]));
    let after = item.side(Side::After).filter(|_| !matches!(actions, ["delete" | "forget"]));
    let mut change = json!({ "actions": actions, "before": null, "after": null, "after_unknown": false });
    set(&mut change, "before", before.map(|before| before.value));
    if let Some(after) = after {
        (change["after"], change["after_unknown"]) = (after.value, after.unknown);
    }
    change
}

fn entry(address: &str, change: Value) -> Value {
    let parts = Address::new(address);
    let mode = if parts.is_data() { "data" } else { "managed" };
    let mut entry = json!({ "address": address, "mode": mode, "type": parts.resource_type(), "name": parts.name() });
    entry["change"] = change;
    entry
}
