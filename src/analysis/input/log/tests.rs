use serde_json::json;

use super::{ParsedRun, parse_runs};
use crate::analysis::input::printed::to_json;
use crate::analysis::vocabulary::ApplyStatus;

const REFRESH: &str = "a_b.c: Refreshing state... [id=1]\n";
const PLAN: &str = r#"
Terraform will perform the following actions:

  # a_b.c will be updated in-place
  ~ resource "a_b" "c" {
      ~ text = <<-EOT
            Apply complete! Resources: 0 added, 0 changed, 0 destroyed.
          + new
        EOT
    }

Plan: 0 to add, 1 to change, 0 to destroy.
"#;
const APPLY: &str = "a_b.c: Modifying... [id=1]\na_b.c: Modifications complete after 1s [id=1]\n\nApply complete! Resources: 0 added, 1 changed, 0 destroyed.\n";
const JSON: &str =
    r#"{"format_version":"1.2","resource_changes":[{"address":"a_b.c","change":{"actions":["update"]}}]}"#;

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn plan(run: &ParsedRun) -> &str {
    run.plan.as_ref().unwrap().as_ref().unwrap()
}

/// Each run as its unit, whether it has a plan, and how its apply ended.
fn outline(log: &str) -> Vec<String> {
    let word = |run: &ParsedRun| {
        let apply = run.apply.as_ref().map(|apply| match apply.log.status() {
            _ if apply.log.cancelled => "cancelled",
            Some(ApplyStatus::Ok) => "ok",
            _ => "failed",
        });
        let words = [run.unit.as_deref(), run.plan.as_ref().map(|_| "plan"), apply];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    parse_runs(log).iter().map(word).collect()
}

#[test]
fn prefixes_change_nothing() {
    let log = [REFRESH, PLAN, APPLY].concat();
    for prefix in [
        "\u{feff}2024-01-02T03:04:05.1234567Z ",
        "deploy\tRun plan\t2024-01-02T03:04:05.1234567Z ",
        "2024-01-02T03:04:05.123456Z 01O \x1b[0K",
        "[2024-01-02T03:04:05.123Z] \x1b[8mha:////4A+b=\x1b[0m",
        "03:04:05  ",
        "03:04:05.123 STDOUT terraform: ",
        "\x1b_bk;t=1704164645000\x07",
        "Step #2 - \"plan\": ",
        "TestIt 2024-01-02T03:04:05Z logger.go:66: ",
        "[INFO] ",
        "[0m[1m",
        "> > ",
        "    ",
    ] {
        let wrapped = prefixed(prefix, &log).replace('\n', "\r\n");
        assert_eq!(outline(&wrapped), ["plan ok"], "{prefix}");
        assert_eq!(to_json(&wrapped).unwrap(), to_json(&log).unwrap(), "{prefix}");
    }
    assert_eq!(to_json(&PLAN.replace('<', "&lt;").replace('"', "&#34;")).unwrap(), to_json(PLAN).unwrap());
}

#[test]
fn padding_and_no_break_spaces_of_a_paste_change_nothing() {
    for pasted in [PLAN.replace('\n', "  \n"), PLAN.replace(' ', "\u{a0}"), PLAN.replace('\n', "\r")] {
        assert_eq!(to_json(&pasted).unwrap(), to_json(PLAN).unwrap());
    }
    assert!(to_json(&PLAN.replace("+ new", "+ n\u{a0}w")).unwrap().contains('\u{a0}'));
    assert_eq!(
        crate::analysis::input::apply::ApplyLog::read("Error:\u{a0}no\u{a0}room\n").diagnostics[0].summary,
        "no room"
    );
}

#[test]
fn plans_and_applies_are_dated_from_their_lines() {
    let log = prefixed("[2024-01-02T03:04:05+01:00] ", PLAN) + &prefixed("2024-01-02T05:00:00.5Z ", APPLY);
    let run = parse_runs(&log).remove(0);
    assert_eq!(json!([run.at, run.apply.unwrap().at]), json!(["2024-01-02T02:04:05Z", "2024-01-02T05:00:00.500Z"]));
}

#[test]
fn interleaved_units_are_parted() {
    let formats: [fn(&str, &str) -> String; 4] = [
        |unit, line| format!("03:04:05.123 STDOUT [{unit}] tofu: {line}\n"),
        |unit, line| format!("[{unit}] {line}\n"),
        |unit, line| format!("time=2024-01-02UTC03:04:05Z level=stdout prefix={unit} tf-path=tofu msg={line}\n"),
        |unit, line| {
            let write = |msg: &str| json!({ "level": "stdout", "working-dir": unit, "msg": msg }).to_string() + "\n";
            let (first, second) = line.split_at(line.len() / 2);
            write(first) + &write(&format!("{second}\n"))
        },
    ];
    for format in formats {
        let both: String = PLAN.lines().flat_map(|line| [format("eu/db", line), format("eu/app", line)]).collect();
        let log = both + &APPLY.lines().map(|line| format("eu/db", line)).collect::<String>() + "Error: run failed\n";
        assert_eq!(outline(&log), ["eu/db plan ok", "eu/app plan"]);
        assert_eq!(plan(&parse_runs(&log)[1]), to_json(PLAN).unwrap());
    }
}

#[test]
fn an_atlantis_comment_holds_several_projects() {
    let clean = "No changes. Your infrastructure matches the configuration.\n";
    let log = format!(
        "Ran Plan for 2 projects:\n\n1. dir: `db` workspace: `blue`\n1. project: `app` dir: `.` workspace: `default`\n\n### 1. dir: `db` workspace: `blue`\n```diff{PLAN}```\nPlan: 0 to add, 1 to change, 0 to destroy.\n### 2. project: `app` dir: `.` workspace: `default`\n```diff\n{clean}```\n{clean}Ran Apply for dir: `db` workspace: `blue`\n{APPLY}"
    );
    assert_eq!(outline(&log), ["db@blue plan ok", "app plan"]);
}

#[test]
fn an_apply_belongs_to_the_plan_before_it() {
    let failed = "a_b.c: Modifying... [id=1]\n\nError: no luck\n";
    let log = [APPLY, REFRESH, PLAN, REFRESH, PLAN, failed, APPLY, PLAN, "Error: Saved plan is stale\n"].concat();
    assert_eq!(outline(&log), ["ok", "plan", "plan failed", "ok", "plan cancelled"]);
    assert_eq!(outline(&[PLAN, "Error: the linter failed\n"].concat()), ["plan"]);
    assert_eq!(outline(&[REFRESH, "Error: no luck\n", APPLY].concat()), ["plan", "ok"]);
}

#[test]
fn a_plan_that_is_shown_again_is_one() {
    let echo = format!(
        "::debug::stdout: {}\n##[group]Run comment\nenv:\n{REFRESH}{PLAN}##[endgroup]\n",
        PLAN.replace('\n', "%0A")
    );
    assert_eq!(outline(&[REFRESH, PLAN, &echo, PLAN, APPLY].concat()), ["plan ok"]);
    assert_eq!(outline(&[PLAN, APPLY, PLAN].concat()), ["plan ok", "plan"]);
}

#[test]
fn json_takes_the_place_of_its_printed_plan() {
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(JSON).unwrap()).unwrap();
    for log in [[REFRESH, PLAN, JSON].concat(), [JSON, PLAN].concat(), [PLAN, &pretty].concat()] {
        let found = parse_runs(&prefixed("2024-01-02T03:04:05Z ", &log));
        assert_eq!(found.iter().map(plan).collect::<Vec<_>>(), [JSON]);
    }
    assert_eq!(outline(&(prefixed("03:04:05.123 STDOUT [db] tofu: ", PLAN) + JSON)), ["db plan"]);
    let targeted = to_json(&[PLAN, "Warning: Resource targeting is in effect\n", JSON].concat()).unwrap();
    assert!(targeted.ends_with(r#""driftline":{"mode":"targeted"}}"#), "{targeted}");
}
