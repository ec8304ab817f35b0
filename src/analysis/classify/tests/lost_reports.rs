//! Applies that nobody reported, with the state's serial.

use proptest::prelude::*;
use serde_json::json;

use super::world::{World, faithful};
use crate::analysis::testing::seeded;
use crate::analysis::vocabulary::Class;

fn world() -> World {
    let mut world = World::empty(faithful, true);
    world.sends_serial = true;
    world.edit("a", "id", "app").edit("a", "name", "Web").deploy();
    world.plan();
    world
}

#[test]
fn an_object_that_was_made_again_with_no_report_is_no_confirmed_phantom() {
    let mut world = world();
    world.remote.clear();
    world.plan();
    world.apply_unreported();
    world.plan();
    assert_eq!(world.findings(), ["a suspected phantom read_failure"]);
}

#[test]
fn a_read_that_keeps_failing_is_still_confirmed() {
    let mut world = world();
    for _ in 0..3 {
        world.plan_without("a");
        world.plan();
    }
    assert_eq!(world.findings(), ["a confirmed phantom read_failure"]);
}

#[test]
fn a_workspace_that_has_lost_a_report_confirms_no_phantom() {
    let mut world = world();
    world.edit("a", "size", 1).apply_unreported();
    for size in 2..8 {
        world.plan();
        world.tamper("a", "size", size).plan();
        world.apply_unreported();
    }
    assert_eq!(world.findings(), ["a.size suspected recurring external_writer"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_lost_or_repeated_report_folds_an_edit(steps in prop::collection::vec((0..3_usize, 0..4_usize), 1..25)) {
        let mut world = world();
        for (name, step) in steps {
            world.edit("a", "name", json!(["Web", "web", "WEB"][name]));
            if step == 0 { world.apply_unreported() } else { _ = world.plan() }
            match step {
                1 => world.apply_unreported(),
                2 => _ = [world.deploy(), world.deploy()],
                _ => {}
            }
        }
        let mut changes = world.explanation.runs.iter().flat_map(|run| &run.judged.changes);
        prop_assert!(changes.all(|change| change.class == Class::Real));
        let findings = world.findings();
        prop_assert!(findings.iter().all(|one| one.contains("suspected")), "{findings:?}");
    }
}
