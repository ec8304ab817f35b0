//! Values that come from a data source, and values that are unknown until the apply.

use serde_json::{Value, json};

use crate::analysis::classify::{Context, StateVersion};
use crate::analysis::explain::Explanation;
use crate::analysis::input::apply::ApplyLog;
use crate::analysis::input::plan_json;
use crate::analysis::testing;
use crate::analysis::vocabulary::{ApplyStatus, Cause, Mode, Verdict};

/// One resource, whose `image` is made from `reference`. Its commit never changes.
struct Service {
    explanation: Explanation,
    source: &'static str,
    reference: String,
    live: Value,
    serial: i64,
}

impl Service {
    fn new(source: &'static str, reference: Option<&str>) -> Self {
        let reference = reference.map_or(format!("data.{source}.x.value"), String::from);
        Self { explanation: testing::explanation(), source, reference, live: "first".into(), serial: 1 }
    }

    /// `None` is an unknown.
    fn plan(&mut self, wanted: Option<&str>) -> Verdict {
        let (source, block) = (self.source, format!("data.{}.x", self.source));
        let change = json!({
            "actions": [if self.live == json!(wanted) { "no-op" } else { "update" }], "before": {"id": "a", "image": self.live},
            "after": {"id": "a", "image": wanted}, "after_unknown": {"image": wanted.is_none()},
        });
        let own = json!({"address": "example_app.a", "mode": "managed", "type": "example_app", "name": "a"});
        let (mut entry, mut declared) = (own.clone(), own);
        (entry["change"], declared["expressions"]) = (change, json!({"image": {"references": [self.reference]}}));
        let read = json!({"address": block, "mode": "data", "type": source, "name": "x", "values": {"value": wanted}});
        let plan = json!({
            "format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": [entry],
            "relevant_attributes": [{"resource": block, "attribute": ["value"]}],
            "prior_state": {"values": {"root_module": {"resources": [read]}}},
            "configuration": {"root_module": {"resources": [declared]}},
        });
        let state = Some(StateVersion { serial: self.serial, lineage: None });
        let context = Context { mode: Some(Mode::Normal), commit: Some("one".into()), state, ..Context::default() };
        self.explanation.add_plan("", "", &plan.to_string(), None, context).unwrap();
        self.explanation.runs.last().unwrap().judged.verdict
    }

    fn write(&mut self, value: &str) {
        (self.live, self.serial) = (value.into(), self.serial + 1);
    }

    fn apply(&mut self, value: &str) {
        self.write(value);
        self.explanation.add_apply_with_serial("", ApplyStatus::Ok, ApplyLog::default(), Some(self.serial)).unwrap();
    }

    fn causes(&mut self) -> Vec<Cause> {
        self.explanation.findings().iter().map(|one| one.finding.cause).collect()
    }
}

#[test]
fn releases_and_switches_that_a_data_source_names_are_no_finding() {
    let releases = ["v1", "v2", "v3", "v4", "v5", "v6"];
    let long = releases.map(|name| format!("registry.example.com/app:{name}"));
    let series = [releases, ["blue", "green", "blue", "green", "blue", "green"], long.each_ref().map(String::as_str)];
    for (values, reference) in series.iter().flat_map(|values| [(values, None), (values, Some("local.image"))]) {
        let mut service = Service::new("external", reference);
        for value in values {
            service.plan(Some(value));
            service.apply(value);
        }
        assert_eq!(service.causes(), [], "{values:?} {reference:?}");
    }
    let mut service = Service::new("external", None);
    ["first", "green"].repeat(4).into_iter().for_each(|value| _ = service.plan(Some(value)));
    assert_eq!(service.causes(), []);
}

#[test]
fn a_source_that_is_new_in_every_plan_is_volatile_unless_it_publishes_releases() {
    for (source, is_applied, expected) in [
        ("archive_file", [true; 6], vec![Cause::VolatileValue]),
        ("external", [true, false, false, true, false, false], vec![Cause::VolatileValue]),
        ("aws_ami", [true, false, false, true, false, false], vec![]),
    ] {
        for reference in [None, Some("local.image")] {
            let mut service = Service::new(source, reference);
            for (at, is_applied) in is_applied.into_iter().enumerate() {
                let value = format!("build-of-the-night-{at}");
                service.plan(Some(&value));
                is_applied.then(|| service.apply(&value));
            }
            assert_eq!(service.causes(), expected, "{source} {reference:?}");
        }
    }
}

#[test]
fn an_apply_that_nobody_reported_ends_the_cover_of_an_accepted_unknown() {
    for is_planned_between in [false, true] {
        let mut service = Service::new("external", Some("local.stamp"));
        for stamp in ["one", "two", "three"] {
            service.plan(None);
            service.apply(stamp);
        }
        service.explanation.accept("", |_| true);
        assert_eq!(service.plan(None), Verdict::Noise);
        service.apply("four");
        is_planned_between.then(|| assert_eq!(service.plan(None), Verdict::Noise));
        service.write("another release");
        assert_eq!([service.plan(None), service.plan(None)], [Verdict::Changes; 2]);
        service.apply("five");
        assert_eq!(service.plan(None), Verdict::Noise);
    }
}

#[test]
fn in_a_printed_plan_no_change_follows_from_itself() {
    let block = |name: &str, id: &str, other: &str| {
        format!(
            "  # example_host.{name} must be replaced\n-/+ resource \"example_host\" \"{name}\" {{\n      ~ id   = \"{id}\" -> (known after apply)\n      ~ peer = \"{other}\" -> (known after apply) # forces replacement\n    }}\n\n"
        )
    };
    let blocks = [
        block("a", "host-0001", "host-0002"),
        block("b", "host-0002", "host-0001"),
        block("c", "host-0003", "host-0001"),
    ];
    let text = format!(
        "Terraform will perform the following actions:\n\n{}Plan: 3 to add, 0 to change, 3 to destroy.\n",
        blocks.concat()
    );
    let mut explanation = testing::explanation();
    explanation.add_plan("", "", &plan_json(&text).unwrap(), None, Context::default()).unwrap();
    let follows = Vec::from_iter(explanation.runs[0].judged.changes.iter().map(|change| change.follows.join(" ")));
    assert_eq!(follows, ["", "", "example_host.a"]);
}
