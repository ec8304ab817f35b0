//! What a standing rule folds, and what it never does.

use serde_json::json;

use super::world::{World, faithful};
use crate::analysis::testing::rules_for;
use crate::analysis::vocabulary::{Class, Verdict};

fn with_rule(attribute: &str) -> World {
    let mut world = World::with(json!({"a": {"size": 2, "name": "web"}}), faithful);
    world.explanation.rules = rules_for([attribute]);
    world
}

#[test]
fn a_rule_folds_each_new_remote_value_and_says_what_an_apply_does() {
    let mut world = with_rule("size");
    for size in [7, 9, 1] {
        assert_eq!(world.tamper("a", "size", size).plan(), Verdict::Noise);
    }
    let note = world.changes()[0].note.clone().unwrap();
    assert!(
        note.contains("rule `size`") && note.contains("resets") && note.contains("`ignore_changes = [size]`"),
        "{note}"
    );
    world.deploy();
    assert_eq!(world.tamper("a", "size", 5).plan(), Verdict::Noise);
}

#[test]
fn an_edit_is_real_until_it_is_applied() {
    for is_drifted in [false, true] {
        let mut world = with_rule("size");
        if is_drifted {
            world.tamper("a", "size", 7).plan();
        }
        world.edit("a", "size", 3);
        for size in [7, 8, 2] {
            assert_eq!(world.plan(), Verdict::Changes);
            world.tamper("a", "size", size);
        }
        world.deploy();
        assert_eq!(world.tamper("a", "size", 7).plan(), Verdict::Noise);
    }
}

#[test]
fn a_rule_holds_after_the_remote_value_is_saved_in_the_state() {
    let mut world = with_rule("size");
    world.tamper("a", "size", 7).plan();
    world.save_remote_in_state();
    assert_eq!([world.plan(), world.plan()], [Verdict::Noise; 2]);
    assert_eq!(world.edit("a", "size", 4).plan(), Verdict::Changes);
}

#[test]
fn an_edit_to_the_value_that_a_refresh_saved_is_real() {
    let mut world = with_rule("size");
    world.tamper("a", "size", 5).plan();
    world.save_remote_in_state();
    world.edit("a", "size", 5).tamper("a", "size", 9);
    assert_eq!([world.plan(), world.plan()], [Verdict::Changes; 2]);
}

#[test]
fn the_revert_of_an_apply_that_nobody_saw_is_real() {
    let mut world = with_rule("size");
    world.tamper("a", "size", 7).deploy();
    world.tamper("a", "size", 8).deploy();
    world.plan();
    world.tamper("a", "size", 30).save_remote_in_state();
    world.edit("b", "size", 1).plan();
    assert_eq!(world.class_of("a"), Some(Class::Real));
}

#[test]
fn another_attribute_a_delete_and_a_create_stay_real() {
    let mut world = with_rule("size");
    world.tamper("a", "size", 7).tamper("a", "name", "api").plan();
    let classes = Vec::from_iter(world.changes()[0].attributes.iter().map(|one| (one.path.as_str(), one.class)));
    assert_eq!(classes, [("name", Class::Real), ("size", Class::Noise)]);
    assert_eq!(world.plan_without("a"), Verdict::Hazard);
    world.edit("b", "size", 1).remove("a");
    world.plan();
    assert_eq!([world.class_of("a"), world.class_of("b")], [Some(Class::Real); 2]);
}

#[test]
fn keys_that_a_job_adds_are_folded_and_others_are_not() {
    let mut world = with_rule(r#"tags["cost:*"]"#);
    assert_eq!(world.tamper("a", "tags", json!({"cost:centre": "7"})).plan(), Verdict::Noise);
    assert_eq!(world.tamper("a", "tags", json!({"cost:centre": "7", "owner": "x"})).plan(), Verdict::Changes);
}
