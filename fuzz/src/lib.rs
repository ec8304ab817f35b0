//! What each target checks. This is the only file that names Driftline's modules.

use driftline::plan::apply::ApplyLog;
use driftline::plan::{Document, ReadError, input, log, printed};

pub fn plan_json(bytes: &[u8]) {
    let Ok(bytes) = input::unpack(bytes.to_vec(), 1 << 20) else { return };
    let Ok(text) = input::decode(&bytes) else { return };
    let Ok(json) = input::plan_json(&text) else { return };
    let Ok(plan) = Document::parse(&json) else { return };
    for entry in plan.changes().chain(plan.drift()) {
        let _ = (entry.action(), entry.id(), entry.provider(), entry.address().modules());
    }
    Document::parse(&plan.root.to_json()).expect("a plan can be read again once it is written");
}

pub fn printed_plan(bytes: &[u8]) {
    if let Ok(json) = printed::to_json(&input::decode_log(bytes)) {
        check(&json, bytes);
    }
}

pub fn apply_log(bytes: &[u8]) {
    for error in ApplyLog::read(&input::decode_log(bytes)).diagnostics {
        let _ = (error.inconsistency(), error.tried_to_delete());
    }
}

pub fn episodes(bytes: &[u8]) {
    for episode in log::episodes(&input::decode_log(bytes)) {
        assert!(episode.plan.is_some() || episode.apply.is_some());
        if let Some(Ok(json)) = episode.plan {
            check(&json, bytes);
        }
    }
}

fn check(json: &str, source: &[u8]) {
    assert!(matches!(Document::parse(json), Ok(_) | Err(ReadError::TooDeep)), "{json}");
    assert!(json.len() < 200 + 100 * source.len());
}
