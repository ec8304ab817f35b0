//! Each pattern, and the near miss that must not be taken for it.

use serde_json::{Value, json};

use super::world::{World, faithful, lowers_the_name};
use crate::analysis::vocabulary::Verdict::{Changes, Clean, Hazard, Noise};

const NOTHING: [&str; 0] = [];

#[test]
fn a_perpetual_difference_is_folded_once_it_has_come_back_twice_and_stops_when_fixed() {
    let mut world = World::with(json!({"a": {"name": "Web"}}), lowers_the_name);
    assert_eq!([world.deploy(), world.deploy(), world.plan()], [Changes, Noise, Noise]);
    assert_eq!(world.findings(), ["a.name confirmed perpetual letter_case"]);
    assert_eq!(world.edit("a", "name", "web").plan(), Clean);
    assert_eq!(world.findings(), ["a.name confirmed perpetual letter_case stopped"]);
}

#[test]
fn a_respelling_that_waits_is_no_finding() {
    let mut world = World::with(json!({"a": {"name": "web"}}), faithful);
    world.edit("a", "name", "Web");
    assert_eq!([world.plan(), world.plan(), world.plan(), world.plan()], [Changes; 4]);
    assert_eq!(world.findings(), NOTHING);
}

#[test]
fn a_setting_that_does_not_stick_is_never_folded() {
    let mut world = World::with(json!({"a": {"tier": "gold"}}), |_, object| object["tier"] = "basic".into());
    assert_eq!([world.deploy(), world.deploy(), world.deploy()], [Changes; 3]);
    assert_eq!(world.findings(), ["a.tier confirmed perpetual not_persisted"]);
}

#[test]
fn a_hand_edit_on_top_of_a_server_default_is_real() {
    let mut world =
        World::with(json!({"a": {"zones": ["app"]}}), |_, object| object["zones"] = json!(["app", "spare"]));
    assert_eq!([world.deploy(), world.deploy(), world.plan()], [Changes, Noise, Noise]);
    world.tamper("a", "zones", json!(["app", "spare", "other"]));
    assert_eq!([world.plan(), world.plan()], [Changes; 2]);
}

#[test]
fn nightly_plans_alone_give_suspicions_which_a_clean_plan_withdraws() {
    let mut world = World::empty(faithful, false);
    world.edit("a", "size", 1).deploy();
    world.tamper("a", "size", 2);
    assert_eq!([world.plan(), world.plan(), world.plan()], [Changes; 3]);
    assert_eq!(world.findings(), ["a.size suspected perpetual not_persisted"]);
    world.deploy();
    world.plan();
    assert_eq!(world.findings(), NOTHING);
}

#[test]
fn drift_after_a_clean_plan_is_not_suspected_however_long_it_stands() {
    let mut world = World::empty(faithful, false);
    world.edit("a", "size", 1).deploy();
    world.plan();
    world.tamper("a", "size", 2);
    assert_eq!([world.plan(), world.plan(), world.plan()], [Changes; 3]);
    assert_eq!(world.findings(), NOTHING);
}

#[test]
fn drift_is_recurring_only_when_it_has_come_back_twice() {
    let mut world = World::with(json!({"a": {"size": 1}}), faithful);
    for size in [4, 7, 3] {
        assert_eq!(world.findings(), NOTHING);
        world.plan();
        world.tamper("a", "size", size).deploy();
    }
    assert_eq!(world.findings(), ["a.size confirmed recurring external_writer"]);
}

#[test]
fn a_read_that_comes_back_gone_is_a_hazard_at_once_and_a_phantom_when_it_heals() {
    let mut world = World::with(json!({"a": {"size": 1}}), faithful);
    assert_eq!([world.plan(), world.plan_without("a")], [Clean, Hazard]);
    assert_eq!(world.findings(), NOTHING);
    world.plan();
    assert_eq!(world.findings(), ["a confirmed phantom read_failure"]);
}

#[test]
fn an_object_that_was_really_deleted_once_is_no_finding() {
    let mut world = World::with(json!({"a": {"size": 1}}), faithful);
    world.remote.clear();
    assert_eq!([world.deploy(), world.plan()], [Hazard, Clean]);
    assert_eq!(world.findings(), NOTHING);
}

fn resizing_unmounts(old: &Value, object: &mut Value) {
    if !old.is_null() && old["size"] != object["size"] {
        object["mount"] = "".into();
    }
}

#[test]
fn a_side_effect_is_proven_by_happening_twice_with_or_without_reports() {
    for reports_applies in [true, false] {
        let mut world = World::empty(resizing_unmounts, reports_applies);
        world.edit("a", "size", 1).edit("a", "mount", "/data").deploy();
        for size in [2, 3] {
            assert_eq!(world.findings(), NOTHING);
            world.edit("a", "size", size).deploy();
            assert_eq!([world.deploy(), world.plan()], [Changes, Clean]);
        }
        assert_eq!(world.findings(), ["a.mount confirmed side_effect inconsistent_apply"]);
        world.edit("a", "size", 4).plan();
        let note = world.explanation.runs.last().unwrap().judged.changes[0].note.clone();
        assert!(note.unwrap().starts_with("Last time, changing `size` disturbed `mount`"));
    }
}

#[test]
fn two_attributes_that_clear_each_other_oscillate() {
    let mut world = World::with(json!({"a": {"pool": "p", "profile": "tls"}}), |old, object| {
        let cleared = if old["pool"] == object["pool"] { "pool" } else { "profile" };
        object[cleared] = "".into();
    });
    (0..5).for_each(|_| assert_eq!(world.deploy(), Changes));
    assert_eq!(
        world.findings(),
        ["a.pool confirmed oscillating inconsistent_apply", "a.profile confirmed oscillating inconsistent_apply"]
    );
}
