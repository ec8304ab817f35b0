//! Mutates one thing in a recorded plan that folds, and checks that the change is real in three nightly plans.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::analysis::classify::Context;
use crate::analysis::explain::Explanation;
use crate::analysis::finding::Finding;
use crate::analysis::plan::{Path, Step};
use crate::analysis::testing;
use crate::analysis::verdict::{ClassifiedAttribute, ClassifiedChange};
use crate::analysis::vocabulary::{Cause, Class};

/// A folded change, with the history up to and including its plan.
struct Folded {
    place: String,
    workspace: String,
    explanation: Explanation,
    plan: Value,
    context: Context,
    change: ClassifiedChange,
    findings: Vec<Finding>,
}

static FOLDED: LazyLock<Vec<Folded>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for (recording, accepts) in testing::recordings().iter().flat_map(|name| [(name, false), (name, true)]) {
        let mut last = Vec::new();
        testing::replay(recording, accepts, |step, explanation| {
            let changes = explanation.runs.last().unwrap().judged.changes.iter();
            let folded = changes.filter(|one| one.class == Class::Noise && !leading(one).is_empty());
            let folded = folded.map(|change| Folded {
                place: format!("{recording}/{} {}, accepted: {accepts}", step.plan, change.address),
                workspace: step.workspace.clone(),
                explanation: explanation.clone(),
                plan: serde_json::from_str(&testing::read(recording, &step.plan)).unwrap(),
                context: testing::context_of(step),
                change: change.clone(),
                findings: explanation.clone().findings().into_iter().map(|one| one.finding).collect(),
            });
            last = Some(folded.collect()).filter(|new: &Vec<_>| !new.is_empty()).unwrap_or(std::mem::take(&mut last));
        });
        all.append(&mut last);
    }
    all
});

/// The recorded changes that rules fold in a workspace's first plan.
static FOLDED_BY_RULES: LazyLock<Vec<Folded>> = LazyLock::new(|| {
    let mut all: Vec<Folded> = Vec::new();
    for recording in ["aws-autoscaler-and-tagging-job", "pg-changes-by-hand", "quiet-drift-once"] {
        testing::replay(recording, false, |step, earlier| {
            for real in &earlier.runs.last().unwrap().judged.changes {
                let mut explanation = testing::explanation();
                explanation.rules = testing::rules_for(leading(real).iter().map(|one| one.path.as_str()));
                let (plan, context) = (testing::read(recording, &step.plan), testing::context_of(step));
                explanation.add_plan("", "", &plan, None, context.clone()).unwrap();
                let is_folded = |one: &&ClassifiedChange| one.address == real.address && one.class == Class::Noise;
                if let Some(change) = explanation.runs[0].judged.changes.iter().find(is_folded).cloned() {
                    let (place, plan) =
                        (format!("{recording}/{} {}", step.plan, real.address), serde_json::from_str(&plan).unwrap());
                    all.push(Folded {
                        place,
                        workspace: String::new(),
                        explanation,
                        plan,
                        context,
                        change,
                        findings: Vec::new(),
                    });
                }
            }
        });
    }
    assert!(all.len() >= 5);
    all
});

#[derive(Clone, Copy, Debug)]
enum Mutation {
    RemoteValue,
    WantedValue,
    Path,
    NewUnknown,
    Action,
    Move,
    Variable,
    Commit,
    Upstream,
    Neighbour,
}

impl Folded {
    /// Returns the address that must then be real, unless the mutation does not fit this change.
    fn mutate(&self, mutation: Mutation, pick: Index, plan: &mut Value, context: &mut Context) -> Option<String> {
        let address = &self.change.address;
        let rests_on_inputs = self.findings_here().any(|one| one.cause == Cause::VolatileValue)
            || (!self.change.follows.is_empty() && self.has_leading_unknown());
        match mutation {
            Mutation::RemoteValue => {
                let (saved, path) =
                    (entry(plan, address).clone(), self.known_leaf(pick, |flap| flap.takes_any_remote)?);
                let top = path.split('/').nth(1)?;
                let is_under_rule =
                    |one: &ClassifiedAttribute| !one.rules.is_empty() && top.starts_with(Path::parse(&one.path).top());
                (!self.change.attributes.iter().any(is_under_rule)).then_some(())?;
                *entry(plan, address).pointer_mut(&format!("/change/before{path}"))? = "set by hand".into();
                note_drift(plan, saved);
            }
            Mutation::WantedValue => {
                let path = self.known_leaf(pick, |flap| flap.cause == Cause::VolatileValue)?;
                *entry(plan, address).pointer_mut(&format!("/change/after{path}"))? = "edited".into();
            }
            Mutation::Path => {
                let top = Path::parse(&pick.get(&leading(&self.change)).path).top().to_owned();
                for side in ["before", "after", "after_unknown"] {
                    let side = entry(plan, address)["change"][side].as_object_mut()?;
                    let moved = side.remove(&top).unwrap_or_default();
                    side.insert("elsewhere".into(), moved);
                }
            }
            Mutation::NewUnknown => {
                let change = &mut entry(plan, address)["change"];
                (change["before"]["image"], change["after_unknown"]["image"]) = ("app:1".into(), true.into());
                // A rule covers an unknown that only the provider sets.
                if self.change.attributes.iter().any(|one| !one.rules.is_empty()) {
                    let mut blocks = plan["configuration"]["root_module"]["resources"].as_array_mut()?.iter_mut();
                    let block = blocks.find(|one| one["address"] == **address)?;
                    block["expressions"]["image"] = json!({"references": ["local.image"]});
                }
            }
            Mutation::Action => {
                let actions = &mut entry(plan, address)["change"]["actions"];
                let all =
                    [json!(["update"]), json!(["delete"]), json!(["delete", "create"]), json!(["create", "delete"])];
                *actions = pick.get(&Vec::from_iter(all.into_iter().filter(|other| other != actions))).clone();
            }
            Mutation::Move => entry(plan, address)["previous_address"] = format!("{address}_old").into(),
            Mutation::Variable => *rests_on_inputs.then(|| &mut plan["variables"]["release"])? = json!({"value": "2"}),
            Mutation::Commit => *rests_on_inputs.then_some(&mut context.commit)? = Some("another".into()),
            Mutation::Upstream => {
                let change = &mut entry(plan, self.change.follows.first().filter(|_| rests_on_inputs)?)["change"];
                (change["before"]["public"], change["after"]["public"]) = (false.into(), true.into());
            }
            Mutation::Neighbour => {
                let is_quiet = |one: &&mut Value| one["change"]["actions"] == json!(["no-op"]);
                let neighbour = plan["resource_changes"].as_array_mut()?.iter_mut().find(is_quiet)?;
                neighbour["change"]["actions"] = json!(["delete", "create"]);
                neighbour["action_reason"] = "replace_by_triggers".into();
                return neighbour["address"].as_str().map(String::from);
            }
        }
        Some(address.clone())
    }

    fn findings_here(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|one| one.address.as_str() == self.change.address)
    }

    fn has_leading_unknown(&self) -> bool {
        let unknown = entry(&mut self.plan.clone(), &self.change.address)["change"]["after_unknown"].take();
        leading(&self.change).iter().any(|one| *Path::parse(&one.path).find(&unknown) == true)
    }

    /// A pointer to a string that both sides have, outside the flaps that are known to take any value.
    fn known_leaf(&self, pick: Index, is_exempt: fn(&crate::analysis::finding::Flap) -> bool) -> Option<String> {
        let change = entry(&mut self.plan.clone(), &self.change.address)["change"].take();
        let exempt: Vec<_> =
            self.findings_here().flat_map(|one| &one.terms.flaps).filter(|flap| is_exempt(flap)).collect();
        let (mut waiting, mut pointers) = (vec![(Path::default(), String::new())], Vec::new());
        while let Some((path, pointer)) = waiting.pop() {
            let below = |step, name: &str| {
                (path.join(step), format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")))
            };
            match path.find(&change["before"]) {
                _ if exempt.iter().any(|flap| flap.pair.path == path && flap.pair.key_prefix.is_none()) => {}
                Value::Object(fields) => waiting.extend(fields.keys().map(|key| below(Step::Key(key.clone()), key))),
                Value::Array(items) => {
                    waiting.extend((0..items.len()).map(|at| below(Step::Index(at), &at.to_string())))
                }
                Value::String(_) if path.find(&change["after"]).is_string() => pointers.push(pointer),
                _ => {}
            }
        }
        (!pointers.is_empty()).then(|| pick.get(&pointers).clone())
    }
}

fn leading(change: &ClassifiedChange) -> Vec<&ClassifiedAttribute> {
    change.attributes.iter().filter(|one| !one.incidental).collect()
}

fn entry<'p>(plan: &'p mut Value, address: &str) -> &'p mut Value {
    plan["resource_changes"].as_array_mut().unwrap().iter_mut().find(|one| one["address"] == address).unwrap()
}

/// Lists the entry's new remote side as drift from what `saved` had.
fn note_drift(plan: &mut Value, mut saved: Value) {
    let remote = entry(plan, saved["address"].as_str().unwrap())["change"]["before"].clone();
    let mut drift = plan["resource_drift"].as_array().cloned().unwrap_or_default();
    match drift.iter_mut().find(|one| one["address"] == saved["address"]) {
        Some(known) => known["change"]["after"] = remote,
        None => {
            (saved["change"]["actions"], saved["change"]["after"]) = (json!(["update"]), remote);
            drift.push(saved);
        }
    }
    plan["resource_drift"] = drift.into();
}

fn mutation() -> impl Strategy<Value = Mutation> {
    use Mutation::*;
    prop_oneof![
        prop::sample::select(&[RemoteValue, WantedValue][..]),
        prop::sample::select(&[Path, NewUnknown, Action, Move, Variable, Commit, Upstream, Neighbour][..]),
    ]
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn any_one_change_to_a_folded_plan_is_real_every_night(which: Index, mutation in mutation(), pick: Index) {
        check(which.get(&FOLDED), mutation, pick)?;
    }

    #[test]
    fn so_is_any_one_change_to_a_plan_that_a_rule_folds(which: Index, mutation in mutation(), pick: Index) {
        check(which.get(&FOLDED_BY_RULES), mutation, pick)?;
    }
}

fn check(folded: &Folded, mutation: Mutation, pick: Index) -> Result<(), TestCaseError> {
    let (mut plan, mut context) = (folded.plan.clone(), folded.context.clone());
    let address = folded.mutate(mutation, pick, &mut plan, &mut context);
    prop_assume!(address.is_some());
    let mut explanation = folded.explanation.clone();
    for night in 1..=3 {
        explanation.add_plan("", &folded.workspace, &plan.to_string(), None, context.clone()).unwrap();
        let changes = &explanation.runs.last().unwrap().judged.changes;
        let change = changes.iter().find(|one| Some(&one.address) == address.as_ref()).unwrap();
        prop_assert!(change.class != Class::Noise, "{}, night {night}: {change:?}", folded.place);
    }
    Ok(())
}
