//! What a timeline shows, and that its length and the size of a plan change no answer.

use serde_json::{Value, json};

use super::world::{World, faithful, lowers_the_name};
use crate::analysis::vocabulary::Verdict::Changes;

fn sentences(world: &World) -> Vec<String> {
    let (.., entries) = world.explanation.timelines().next().unwrap();
    entries.iter().flat_map(|entry| entry.omission().into_iter().chain([entry.sentence()])).collect()
}

#[test]
fn a_timeline_tells_what_each_run_showed() {
    let mut world = World::with(json!({"a": {"name": "Web"}}), lowers_the_name);
    world.plan();
    world.deploy();
    world.edit("a", "name", "Shop").plan();
    let expected = [
        "It was applied",
        "The next plan wants it again: from `\"web\"` to `\"Web\"`, in 2 plans",
        "It was applied",
        "The wanted value was edited: it was `\"Web\"`",
        "The plan shows the change: from `\"web\"` to `\"Shop\"`",
    ];
    assert_eq!(sentences(&world), expected);
}

#[test]
fn a_long_timeline_leaves_out_repeats_and_keeps_what_decides_the_cause() {
    let mut world = World::with(json!({"a": {"admins": ["app"]}}), faithful);
    for night in 0..60 {
        // The one clean plan shows that the server does not add the name by itself.
        if night == 0 || night == 12 {
            world.plan();
        }
        assert_eq!(world.tamper("a", "admins", json!(["app", "intruder"])).deploy(), Changes);
    }
    assert_eq!(world.findings(), ["a.admins confirmed perpetual external_writer"]);
    let shown = sentences(&world);
    assert!(shown.len() < 32 && shown.iter().any(|line| line.contains("events left out")), "{shown:#?}");
    assert!(shown.iter().any(|line| line == "The next plan no longer shows it"), "{shown:#?}");
}

/// So many resources, sorted before the others, that each flap in a way that a rival could explain.
fn crowd() -> serde_json::Map<String, Value> {
    (0..250).map(|at| (format!("a{at:03}"), json!({"tier": "gold"}))).collect()
}

fn drops_the_tier(_: &Value, object: &mut Value) {
    if object["tier"] == "gold" {
        object["tier"] = "basic".into();
    }
}

#[test]
fn a_trigger_is_found_behind_any_number_of_other_changes() {
    let mut things = crowd();
    things.extend([
        ("y".into(), json!({"name": "disk-one", "mount": "/data"})),
        ("z".into(), json!({"disk": "disk-one", "size": 1})),
    ]);
    let mut world = World::with(things.into(), drops_the_tier);
    for size in [2, 3] {
        world.edit("z", "size", size).deploy();
        world.tamper("y", "mount", "").deploy();
        world.plan();
    }
    assert_eq!(
        world.findings().iter().find(|one| one.starts_with("y.")).unwrap(),
        "y.mount confirmed side_effect inconsistent_apply"
    );
}

#[test]
fn a_rival_is_found_behind_any_number_of_other_changes() {
    let mut things = crowd();
    things.extend([
        ("y".into(), json!({"role": "deploy-role", "policy": "read"})),
        ("z".into(), json!({"role": "deploy-role", "policy": "write"})),
    ]);
    let mut world = World::with(things.into(), drops_the_tier);
    for (name, policy) in [("y", "write"), ("z", "read")].repeat(2) {
        world.tamper(name, "policy", policy).deploy();
    }
    let rivals = Vec::from_iter(world.findings().into_iter().filter(|one| !one.starts_with('a')));
    assert_eq!(
        rivals,
        ["y.policy confirmed oscillating competing_owner", "z.policy confirmed oscillating competing_owner"]
    );
}

#[test]
fn any_number_of_pairs_that_take_turns_are_rivals() {
    let pairs = (0..20).flat_map(|at| {
        [(format!("a{at}"), json!({"x": format!("x{at}")})), (format!("b{at}"), json!({"y": format!("y{at}")}))]
    });
    let mut world = World::with(pairs.collect(), faithful);
    for (name, attribute) in [("a", "x"), ("b", "y")].repeat(4) {
        (0..20).for_each(|at| _ = world.tamper(&format!("{name}{at}"), attribute, "wrong"));
        world.deploy();
    }
    let findings = world.findings();
    assert!(
        findings.len() == 40 && findings.iter().all(|one| one.ends_with("oscillating competing_owner")),
        "{findings:?}"
    );
}
