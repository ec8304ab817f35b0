use proptest::prelude::*;
use serde_json::{Value, json};

use super::world::{World, faithful, lowers_the_name};
use crate::analysis::plan::value::Digest;
use crate::analysis::testing::{rules_for, seeded};
use crate::analysis::vocabulary::Class;

#[derive(Clone, Debug)]
enum Operation {
    Edit(&'static str, &'static str, Value),
    Remove(&'static str),
    Plan,
    Deploy,
}

/// Few, and alike, so that rollbacks and respellings are common.
fn value() -> impl Strategy<Value = Value> {
    let values = json!(["web", "Web", "web\n", "api", "", null, "60s", "1m", 0, 3, true, ["a", "b"], ["b", "a"], [], {"k": "v"}, "{\"a\": 1}", "{\"a\":1}"]);
    prop::sample::select(values.as_array().unwrap().clone())
}

fn operation() -> impl Strategy<Value = Operation> {
    let name = || prop::sample::select(&["a", "b"][..]);
    prop_oneof![
        5 => (name(), prop::sample::select(&["name", "size"][..]), value()).prop_map(|(name, attribute, value)| Operation::Edit(name, attribute, value)),
        1 => name().prop_map(Operation::Remove),
        3 => Just(Operation::Plan),
        4 => Just(Operation::Deploy),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn deliberate_edits_give_no_finding(operations in prop::collection::vec(operation(), 1..40), reports_applies: bool) {
        let mut world = World::empty(faithful, reports_applies);
        world.edit("kept", "size", 1).deploy();
        for operation in operations {
            match operation {
                Operation::Edit(name, attribute, value) => drop(world.edit(name, attribute, value)),
                Operation::Remove(name) => world.remove(name),
                Operation::Plan => drop(world.plan()),
                Operation::Deploy => drop(world.deploy()),
            }
            // Without reports, a change that waits may be suspected, but never confirmed.
            let findings = world.findings();
            prop_assert!(findings.iter().all(|finding| !reports_applies && finding.contains("suspected")), "{findings:?}");
        }
        let classes = world.explanation.runs.iter().flat_map(|run| &run.judged.changes).map(|change| change.class);
        prop_assert!(classes.into_iter().all(|class| class == Class::Real));
    }

    #[test]
    fn a_rule_folds_no_edit(operations in prop::collection::vec((operation(), any::<bool>()), 1..30), reports_applies: bool) {
        let mut world = World::empty(faithful, reports_applies);
        world.explanation.rules = rules_for(["size"]);
        let (mut wanted, mut applied) = (json!(1), json!(1));
        world.edit("a", "size", 1).deploy();
        // A remote value that returns after an unreported apply looks as if the apply had failed, so each is new.
        for ((operation, is_scaled), size) in operations.into_iter().zip(100..) {
            if is_scaled {
                world.tamper("a", "size", size);
            }
            if let Operation::Edit(_, _, value) = &operation {
                wanted = value.clone();
                world.edit("a", "size", value.clone());
            }
            let is_deploy = matches!(operation, Operation::Deploy);
            if is_deploy { world.deploy() } else { world.plan() };
            let expected = if wanted == applied { Class::Noise } else { Class::Real };
            // The state does not tell null from empty, or one layout of a document from another.
            let is_respelled = wanted != applied && Digest::normalized(&wanted) == Digest::normalized(&applied);
            prop_assert!(is_respelled || world.class_of("a").is_none_or(|class| class == expected), "{applied} to {wanted}: {:?}", world.changes());
            if is_deploy {
                applied = wanted.clone();
            }
        }
    }

    #[test]
    fn a_real_change_to_a_noisy_resource_is_real(
        applies in prop::collection::vec(any::<bool>(), 2..6),
        attribute in prop::sample::select(&["name", "size", "other"][..]),
        new in value(),
        by_hand: bool,
    ) {
        let mut world = World::with(json!({"a": {"name": "Shop", "size": 9}, "b": {"name": "Shop"}}), lowers_the_name);
        world.deploy();
        for is_applied in applies {
            if is_applied { world.deploy() } else { world.plan() };
        }
        prop_assert_eq!(world.class_of("a"), Some(Class::Noise));
        prop_assume!(attribute != "other" || !new.is_null());
        if by_hand { world.tamper("a", attribute, new) } else { world.edit("a", attribute, new) };
        for _ in 0..3 {
            world.plan();
            prop_assert_eq!((world.class_of("a"), world.class_of("b")), (Some(Class::Real), Some(Class::Noise)));
        }
    }
}
