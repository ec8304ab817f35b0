//! What the unit tests share.

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

use crate::classify::Context;
use crate::demo::recording::Recording;
use crate::explain::Explanation;
use crate::plan::apply::ApplyLog;
use crate::plan::input::plan_json;
use crate::redact::Key;

/// The same cases in every run.
pub fn seeded() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The folders of `tests/histories`, by name.
pub fn recordings() -> Vec<String> {
    let folders = std::fs::read_dir(histories()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

pub fn histories() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/histories")
}

pub fn explanation() -> Explanation {
    Explanation::new(Key::from_secret("a key for tests"), 1_700_000_000)
}

/// A recording's plans and applies, classified. Plans of pull requests are left out.
pub fn replayed(recording: &str) -> Explanation {
    let read = |file: &str| std::fs::read_to_string(histories().join(recording).join(file)).unwrap();
    let Recording { steps } = serde_json::from_str(&read("history.json")).unwrap();
    let mut explanation = explanation();
    for step in steps.iter().filter(|step| step.pull_request.is_none()) {
        let providers = step.providers().map(|(source, version)| (source.into(), version.into())).collect();
        let context =
            Context { mode: Some(step.mode()), commit: Some(step.commit.clone()), providers, ..Context::default() };
        // Only what a failed plan printed says why it failed.
        let json = read(&step.plan);
        let text = if json.contains(r#""errored":true"#) { read(&step.plan.replace(".json", ".txt")) } else { json };
        explanation.add_plan(&step.plan, &step.workspace, &plan_json(&text).unwrap(), None, context).unwrap();
        if let Some(apply) = &step.apply {
            explanation.add_apply(&step.workspace, apply.status, ApplyLog::read(&read(&apply.log))).unwrap();
        }
    }
    explanation
}
