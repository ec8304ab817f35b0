//! The plan that `exec --verify` makes after an apply.

use std::ffi::OsString;
use std::process::Stdio;

use anyhow::Context;
use chrono::Utc;
use serde_json::Value;

use super::child::ChildExit;
use super::invocation::{Invocation, TAKE_A_VALUE};
use super::reading;
use crate::analysis::plan::Document;
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Mode;
use crate::client::pipeline::Environment;
use crate::client::push::entry::{Entry, Plan};
use crate::client::terraform::{keep_out_of_step_outputs, private_folder};

/// The flags of `apply` that `plan` refuses, or with which it would not show what came back.
const LEFT_OUT: &str = "^(auto-approve|backup|state-out|json|json-into|replace|invoke|refresh|refresh-only|out-dir)$";

/// Plans as the apply did, without printing, and returns the plans and their mode. `applied` is its saved plan.
pub async fn plan_again(apply: &Invocation<'_>, applied: Option<&Plan>) -> anyhow::Result<(Vec<Entry>, Option<Mode>)> {
    let scratch = private_folder()?;
    let option = |flag: &str, name: &str| OsString::from(format!("{flag}={}", scratch.path().join(name).display()));
    let mut words = apply.head.to_vec();
    words.push("plan".into());
    words.extend(flags_for_plan(&[&apply.verb_args, apply.tail].concat()));
    words.extend(["-input=false".into(), "-no-color".into()]);
    if let Some(plan) = applied {
        std::fs::write(scratch.path().join("applied.tfvars.json"), variables(plan)?.to_string())?;
        words.push(option("-var-file", "applied.tfvars.json"));
    }
    let (mut command, mut env) = (tokio::process::Command::new(&words[0]), Environment::current());
    if apply.has_many_units {
        for (name, folder) in [("TG_OUT_DIR", "plans"), ("TG_JSON_OUT_DIR", "json")] {
            command.env(name, scratch.path().join(folder));
            env.set(name, scratch.path().join(folder).display().to_string());
        }
    } else {
        words.push(option("-out", "plan"));
    }
    let invocation = Invocation::of(&words, &env).context("the command has no plan")?;
    command.args(&words[1..]).stdin(Stdio::null()).kill_on_drop(true);
    keep_out_of_step_outputs(&mut command);
    let started = Utc::now();
    let output = command.output().await?;
    let ended = ChildExit {
        code: output.status.code().and_then(|code| code.try_into().ok()).unwrap_or(1),
        at: Utc::now(),
        output: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    };
    let mut entries = reading::entries(&invocation, None, &ended, started).await?;
    // A saved plan does not record which arguments set its variables, so `fix` must use an earlier run's location.
    for plan in entries.iter_mut().filter_map(|entry| entry.plan.as_mut()?.as_mut().ok()) {
        plan.location.take_if(|_| applied.is_some());
    }
    Ok((entries, invocation.mode))
}

/// The values that a saved plan was made with. They are not on the command line of its apply.
fn variables(plan: &Plan) -> anyhow::Result<Value> {
    let document = Document::parse(&plan.json)?;
    let given = document.root.get("variables").fields().iter();
    Ok(given.map(|(name, variable)| (name.as_ref(), variable.get("value").value())).collect())
}

fn flags_for_plan(tail: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), tail.iter());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let Some(flag) = text.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
        let value = if regex!(TAKE_A_VALUE).is_match(flag) { words.next() } else { None };
        if !regex!(LEFT_OUT).is_match(flag.split('=').next().unwrap_or(flag)) {
            kept.extend([word].into_iter().chain(value).cloned());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plan_gets_the_applys_variables_and_targets() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(OsString::from));
        let apply = words("-auto-approve -var a=b -replace a.b -target=c.d --json -var-file=e tfplan");
        assert_eq!(flags_for_plan(&apply), words("-var a=b -target=c.d -var-file=e"));
    }
}
