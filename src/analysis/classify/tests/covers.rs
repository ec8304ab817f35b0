//! What each cover holds for, and where it ends.

use serde_json::{Value, json};

use super::world::{World, faithful};
use crate::analysis::vocabulary::ChangeOrigin::{Drift, Edit, Flap};
use crate::analysis::vocabulary::Class;
use crate::analysis::vocabulary::Verdict::{Changes, Noise};

fn sorts(_: &Value, object: &mut Value) {
    object["hops"].as_array_mut().unwrap().sort_by_key(Value::to_string);
}

#[test]
fn a_proof_is_for_one_pair_and_a_second_night_proves_no_other() {
    let mut world = World::with(json!({"a": {"hops": ["c", "a", "b"]}}), sorts);
    assert_eq!([world.deploy(), world.plan()], [Changes, Noise]);
    world.tamper("a", "hops", json!(["b", "c", "a"]));
    assert_eq!([world.plan(), world.plan(), world.plan()], [Changes; 3]);
    world.deploy();
    assert_eq!(world.plan(), Noise);
}

#[test]
fn an_acceptance_covers_the_remote_value_that_was_seen_and_no_other() {
    let mut world = World::with(json!({"a": {"tier": "gold"}}), |_, object| object["tier"] = "basic".into());
    assert_eq!([world.deploy(), world.plan(), world.accept().plan()], [Changes, Changes, Noise]);
    world.tamper("a", "tier", "admin");
    assert_eq!([world.plan(), world.plan()], [Changes; 2]);
}

#[test]
fn a_new_wanted_value_is_real_until_it_has_come_back_in_the_accepted_way() {
    let mut world = World::with(json!({"a": {"tier": "gold"}}), |_, object| object["tier"] = "basic".into());
    world.deploy();
    world.plan();
    world.accept().edit("a", "tier", "silver");
    assert_eq!([world.plan(), world.deploy(), world.plan()], [Changes, Changes, Noise]);
}

#[test]
fn accepting_an_external_writer_covers_any_remote_value_and_says_what_applying_does() {
    let mut world = World::with(json!({"a": {"size": 1}}), faithful);
    for size in [4, 7, 3] {
        world.plan();
        world.tamper("a", "size", size).deploy();
    }
    assert_eq!(world.accept().tamper("a", "size", 12).plan(), Noise);
    assert_eq!(world.changes()[0].note.as_deref(), Some("Applying this resets `size`."));
    assert_eq!(world.edit("a", "size", 2).plan(), Changes);
}

#[test]
fn accepting_a_moving_field_of_a_document_covers_no_other_field() {
    let document = |replicas: i32, admin: bool| json!({"replicas": replicas, "admin": admin}).to_string();
    let mut world = World::with(json!({"a": {"data": document(1, false)}}), faithful);
    for replicas in [4, 7, 3] {
        world.plan();
        world.tamper("a", "data", document(replicas, false)).deploy();
    }
    assert_eq!(world.accept().tamper("a", "data", document(9, false)).plan(), Noise);
    world.tamper("a", "data", document(9, true));
    assert_eq!([world.plan(), world.plan()], [Changes; 2]);
}

#[test]
fn an_outsider_who_adds_the_same_after_every_apply_is_no_server_default() {
    let mut world = World::with(json!({"a": {"admins": ["app"]}}), faithful);
    world.plan();
    for _ in 0..5 {
        assert_eq!(world.tamper("a", "admins", json!(["app", "intruder"])).deploy(), Changes);
    }
    assert_eq!(world.findings(), ["a.admins confirmed perpetual external_writer"]);
}

#[test]
fn a_job_that_adds_a_new_key_each_time_is_one_finding_that_covers_only_its_prefix() {
    let mut world = World::with(json!({"a": {"tags": {"team": "web"}}}), faithful);
    let with_key = |key: String| json!({"team": "web", key: "done"});
    for day in 11..16 {
        world.plan();
        world.tamper("a", "tags", with_key(format!("backup-2026{day}"))).deploy();
    }
    assert_eq!(world.findings(), ["a.tags confirmed recurring external_writer"]);
    assert_eq!(world.accept().tamper("a", "tags", with_key("backup-202620".into())).plan(), Noise);
    assert_eq!(world.tamper("a", "tags", with_key("owner".into())).plan(), Changes);
}

#[test]
fn the_items_of_a_long_list_are_paired_by_likeness() {
    let rules: Vec<_> = (0..300).map(|at| json!({"name": format!("rule-{at}"), "protocol": "TCP"})).collect();
    let mut world = World::with(json!({"a": {"rules": rules}}), |_, object| {
        let rules = object["rules"].as_array_mut().unwrap();
        rules.reverse();
        rules.iter_mut().for_each(|rule| rule["protocol"] = "tcp".into());
    });
    assert_eq!([world.deploy(), world.plan()], [Changes, Noise]);
    assert_eq!(world.findings(), ["a.rules confirmed perpetual letter_case"]);
}

#[test]
fn each_attribute_has_its_own_class_and_origin() {
    let mut world = World::with(json!({"a": {"hops": ["b", "a"], "public": false, "size": 1}}), sorts);
    world.deploy();
    world.plan();
    world.tamper("a", "public", true).edit("a", "size", 2).plan();
    let change = &world.changes()[0];
    let told: Vec<_> = change.attributes.iter().map(|one| (&*one.path, one.class, one.origin, one.finding)).collect();
    let expected = [
        ("hops", Class::Noise, Flap, Some(1)),
        ("public", Class::Real, Drift, None),
        ("size", Class::Real, Edit, None),
    ];
    assert_eq!((change.class, change.origin, &told[..]), (Class::Real, Drift, &expected[..]));
}
