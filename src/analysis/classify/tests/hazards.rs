//! What is gone, and is no failed read.

use super::world::{World, faithful};
use crate::analysis::testing;
use crate::analysis::vocabulary::Verdict::{Changes, Hazard, Noise};
use crate::analysis::vocabulary::{Action, Class};

fn with_one(resource_type: &'static str) -> World {
    let mut world = World::empty(faithful, true);
    world.resource_type = resource_type;
    world.edit("a", "size", 1).deploy();
    world
}

#[test]
fn what_expires_by_design_is_a_real_change_and_no_finding() {
    let mut world = with_one("time_rotating");
    for _ in 0..4 {
        world.plan();
        world.remote.clear();
        assert_eq!(world.deploy(), Changes);
    }
    assert_eq!((world.findings(), world.note()), (vec![], "It has expired, as it is meant to."));
}

#[test]
fn what_is_gone_after_every_apply_can_be_accepted() {
    for (resource_type, at_first) in [("local_file", Changes), ("example_job", Hazard)] {
        let mut world = with_one(resource_type);
        for verdict in [at_first, Changes, Changes] {
            world.remote.clear();
            assert_eq!(world.deploy(), verdict, "{resource_type}");
        }
        assert_eq!(world.findings(), ["a confirmed perpetual external_writer"]);
        world.remote.clear();
        assert_eq!([world.accept().plan(), world.edit("a", "size", 2).plan()], [Noise, Changes]);
    }
}

#[test]
fn putting_back_what_a_rival_took_is_real_and_taking_it_away_is_a_hazard() {
    let runs = testing::replayed("aws-security-group-rules").runs;
    let classes = |action| {
        let changes = runs[2..].iter().flat_map(|run| &run.judged.changes);
        std::collections::BTreeSet::from_iter(changes.filter(|one| one.action == action).map(|one| one.class))
    };
    assert_eq!((classes(Action::Create), classes(Action::Update)), ([Class::Real].into(), [Class::Hazard].into()));
}
