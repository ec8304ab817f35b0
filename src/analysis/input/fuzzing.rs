//! What each target in `fuzz/` checks. It is here so that the ordinary tests keep it compiling.

use super::apply::ApplyLog;
use super::printed;
use crate::analysis::input;
use crate::analysis::plan::{Document, ReadError};

pub fn plan_json(bytes: &[u8]) {
    let Ok(bytes) = input::unpack(bytes, 1 << 20) else { return };
    let input = input::Input::new(&bytes);
    let Ok(json) = input.plan() else { return };
    let Ok(plan) = Document::parse(&json) else { return };
    for entry in plan.changes().chain(plan.drift()) {
        let _ = (entry.action(), entry.id(), entry.provider(), entry.address().modules());
    }
    Document::parse(&plan.root.to_json()).expect("a plan can be read again once it is written");
}

pub fn printed_plan(bytes: &[u8]) {
    if let Ok(json) = printed::to_json(&input::decode(bytes).0) {
        check(&json, bytes);
    }
}

pub fn apply_log(bytes: &[u8]) {
    for error in ApplyLog::read(&input::decode(bytes).0).diagnostics {
        let _ = (error.inconsistency(), error.tried_to_delete());
    }
}

pub fn parse_runs(bytes: &[u8]) {
    for run in input::parse_runs(&input::decode(bytes).0) {
        assert!(run.plan.is_some() || run.apply.is_some());
        if let Some(Ok(json)) = run.plan {
            check(&json, bytes);
        }
    }
}

fn check(json: &str, source: &[u8]) {
    assert!(matches!(Document::parse(json), Ok(_) | Err(ReadError::TooDeep)), "{json}");
    assert!(json.len() < 200 + 100 * source.len());
}

#[test]
fn every_target_takes_every_beginning_of_the_seeds() {
    for seed in ["plan.json", "run.log"] {
        let seed = std::fs::read(format!("{}/fuzz/seeds/{seed}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for end in (0..=seed.len()).rev().step_by(41) {
            [plan_json, printed_plan, apply_log, parse_runs].iter().for_each(|target| target(&seed[..end]));
        }
    }
}
