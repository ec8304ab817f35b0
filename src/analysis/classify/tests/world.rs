//! A small Terraform: a configuration, a state, and a remote side that may misbehave.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::analysis::classify::{Context, StateVersion};
use crate::analysis::explain::Explanation;
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::testing;
use crate::analysis::verdict::ClassifiedChange;
use crate::analysis::vocabulary::{ApplyStatus, Class, Mode, Verdict};

/// Objects by the name of their `example_thing` resource.
type Objects = BTreeMap<String, Value>;

pub struct World {
    configuration: Objects,
    state: Objects,
    pub remote: Objects,
    /// How the remote side alters an object that is written to it, given the previous object.
    pub store: fn(&Value, &mut Value),
    pub reports_applies: bool,
    /// Whether the state's serial is sent.
    pub sends_serial: bool,
    pub resource_type: &'static str,
    pub explanation: Explanation,
    serial: i64,
    edits: u32,
    ids: u32,
}

impl World {
    /// A world in which `things` are already applied.
    pub fn with(things: Value, store: fn(&Value, &mut Value)) -> Self {
        let mut world = Self::empty(store, true);
        world.configuration = serde_json::from_value(things).unwrap();
        world.deploy();
        world
    }

    pub fn empty(store: fn(&Value, &mut Value), reports_applies: bool) -> Self {
        let (configuration, state, remote) = Default::default();
        Self {
            configuration,
            state,
            remote,
            store,
            reports_applies,
            explanation: testing::explanation(),
            sends_serial: false,
            resource_type: "example_thing",
            serial: 0,
            edits: 0,
            ids: 0,
        }
    }

    pub fn edit(&mut self, name: &str, attribute: &str, value: impl Into<Value>) -> &mut Self {
        self.configuration.entry(name.into()).or_insert(json!({}))[attribute] = value.into();
        self.edits += 1;
        self
    }

    pub fn remove(&mut self, name: &str) {
        self.configuration.remove(name);
        self.edits += 1;
    }

    /// Someone changes the remote side by hand.
    pub fn tamper(&mut self, name: &str, attribute: &str, value: impl Into<Value>) -> &mut Self {
        self.remote.get_mut(name).unwrap()[attribute] = value.into();
        self
    }

    fn wanted(&self, name: &str) -> Value {
        let mut wanted = self.configuration.get(name).cloned().unwrap_or_default();
        if let Some(remote) = self.remote.get(name).filter(|_| !wanted.is_null()) {
            wanted["id"] = remote["id"].clone();
        }
        wanted
    }

    pub fn plan(&mut self) -> Verdict {
        self.plan_as(Mode::Normal)
    }

    pub fn plan_as(&mut self, mode: Mode) -> Verdict {
        let entry = |name: &str, before: &Value, after: &Value| {
            let action = match (before, after) {
                _ if before == after => "no-op",
                (Value::Null, _) => "create",
                (_, Value::Null) => "delete",
                _ => "update",
            };
            json!({
                "address": format!("example_thing.{name}"), "mode": "managed", "type": "example_thing", "name": name,
                "provider_name": "example.com/acme/example",
                "change": {"actions": [action], "before": before, "after": after, "after_unknown": {"id": before.is_null()}},
            })
        };
        let remote = |name: &str| self.remote.get(name).unwrap_or_default();
        let names: std::collections::BTreeSet<_> = self.configuration.keys().chain(self.remote.keys()).collect();
        let drifted = self.state.iter().filter(|(name, saved)| remote(name) != *saved);
        let block = |(name, values): (&String, &Value)| {
            let constants =
                values.as_object().unwrap().iter().map(|(key, value)| (key.clone(), json!({"constant_value": value})));
            json!({"address": format!("example_thing.{name}"), "mode": "managed", "type": "example_thing", "name": name, "expressions": Value::from_iter(constants)})
        };
        let plan = json!({
            "format_version": "1.2", "terraform_version": "1.9.0",
            "resource_changes": Vec::from_iter(names.into_iter().filter(|_| mode != Mode::RefreshOnly).map(|name| entry(name, remote(name), &self.wanted(name)))),
            "resource_drift": Vec::from_iter(drifted.map(|(name, saved)| entry(name, saved, remote(name)))),
            "configuration": {"root_module": {"resources": Vec::from_iter(self.configuration.iter().map(block))}},
        });
        let state = self.sends_serial.then_some(StateVersion { serial: self.serial, lineage: None });
        let context = Context { mode: Some(mode), commit: Some(self.edits.to_string()), state, ..Context::default() };
        let at = 86_400 * self.explanation.runs.len() as i64;
        self.explanation
            .add_plan("", "", &plan.to_string().replace("example_thing", self.resource_type), Some(at), context)
            .unwrap();
        self.explanation.runs.last().unwrap().judged.verdict
    }

    /// Plans, and applies that plan.
    pub fn deploy(&mut self) -> Verdict {
        self.deploy_as(Mode::Normal)
    }

    pub fn deploy_as(&mut self, mode: Mode) -> Verdict {
        let verdict = self.plan_as(mode);
        self.apply_unreported();
        if self.reports_applies {
            let serial = self.sends_serial.then_some(self.serial);
            self.explanation.add_apply_with_serial("", ApplyStatus::Ok, ApplyLog::default(), serial).unwrap();
        }
        verdict
    }

    pub fn apply_unreported(&mut self) {
        self.remote.retain(|name, _| self.configuration.contains_key(name));
        for name in self.configuration.keys() {
            let (old, mut object) = (self.remote.get(name).cloned().unwrap_or_default(), self.wanted(name));
            if old.is_null() {
                self.ids += 1;
                // An id that is configured is a name, which a new object has too.
                object["id"] = object["id"].as_str().map_or(format!("thing-{:08x}", self.ids), String::from).into();
            }
            if object != old {
                (self.store)(&old, &mut object);
                self.remote.insert(name.clone(), object);
            }
        }
        self.save_remote_in_state();
    }

    /// As an unreported `apply -refresh-only` does.
    pub fn save_remote_in_state(&mut self) {
        self.serial += i64::from(self.state != self.remote);
        self.state = self.remote.clone();
    }

    /// A plan during which the provider cannot find the object.
    pub fn plan_without(&mut self, name: &str) -> Verdict {
        let hidden = self.remote.remove(name).unwrap();
        let verdict = self.plan();
        self.remote.insert(name.into(), hidden);
        verdict
    }

    /// Accepts every finding as it now is.
    pub fn accept(&mut self) -> &mut Self {
        self.explanation.accept("", |_| true);
        self
    }

    /// The changes of the last plan.
    pub fn changes(&self) -> &[ClassifiedChange] {
        &self.explanation.runs.last().unwrap().judged.changes
    }

    pub fn note(&self) -> &str {
        self.changes()[0].note.as_deref().unwrap_or_default()
    }

    pub fn class_of(&self, name: &str) -> Option<Class> {
        self.changes()
            .iter()
            .find(|change| change.address == format!("{}.{name}", self.resource_type))
            .map(|change| change.class)
    }

    /// Each as `NAME.ATTRIBUTE confidence pattern cause`, and `stopped` if it has.
    pub fn findings(&mut self) -> Vec<String> {
        let line = |one: crate::analysis::explain::Numbered| {
            let (finding, name) = (&one.finding, one.finding.address.name());
            let attribute = finding.attribute().map(|path| format!(".{path}")).unwrap_or_default();
            let stopped = if finding.active { "" } else { " stopped" };
            format!("{name}{attribute} {} {} {}{stopped}", finding.confidence, finding.pattern, finding.cause)
        };
        self.explanation.findings().into_iter().map(line).collect()
    }
}

pub fn faithful(_: &Value, _: &mut Value) {}

pub fn lowers_the_name(_: &Value, object: &mut Value) {
    object["name"] = object["name"].as_str().map(str::to_lowercase).into();
}
