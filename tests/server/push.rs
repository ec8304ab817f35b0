mod secrets;
pub mod tools;

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};

use self::tools::{Wire, column, command, outage, ran, run, serve, write};
use crate::support::Server;
use crate::support::plans::{self, recorded, recorded_path, undated};

fn edit() -> String {
    plans::of_things(&[("a", json!(1), json!(2))])
}

#[tokio::test]
async fn the_gate_tells_noise_from_changes_hazards_and_errors() {
    let server = Server::start().await;
    let gate = async |recording, file, code| {
        write(server.place.folder(), "plan", undated(&recorded(recording, file)));
        run(&server, &format!("push plan --gate --workspace {recording}")).await.exits(code)
    };
    server.replay("vra-immutable-key", "vra-immutable-key", 1..=3).await;
    gate("vra-immutable-key", "04.plan.json", 0).await.says("all known noise");
    gate("vra-immutable-key", "05.plan.json", 2).await.says("1 real change");
    gate("nutanix-phantom-destroy", "02.plan.json", 0).await.says("clean");
    gate("nutanix-phantom-destroy", "03.plan.json", 3).await.says("plan again");
    run(&server, "push plan --workspace ungated").await.exits(0).says("hazard");

    write(server.place.folder(), "failed.txt", "Planning failed. Terraform encountered an error.\n\nError: no luck\n");
    run(&server, "push failed.txt --gate --workspace w").await.exits(1).says("errored");
    run(&server, "push --gate --no-such-flag").await.exits(1);
}

#[tokio::test]
async fn a_server_that_is_away_stops_only_the_gate() {
    let server = Server::start().await;
    write(server.place.folder(), "plan.json", edit());
    let silent = serve(Router::new().fallback(std::future::pending::<()>)).await;
    for url in [outage().await, silent] {
        let push = async |flags| {
            ran(&mut command(&server, &format!("push plan.json --workspace w --server {url} --timeout 1 {flags}")))
                .await
        };
        push("").await.exits(0).says("warning: the server could not be reached");
        push("--gate").await.exits(1);
    }
    ran(command(&server, "push plan.json --workspace w").env("DRIFTLINE_TOKEN", "wrong")).await.exits(1).says("401");
}

#[tokio::test]
async fn a_lost_answer_is_retried_and_makes_one_run() {
    let (server, wire) = (Server::start().await, Wire::default());
    write(server.place.folder(), "plan.json", edit());
    let line = format!("push plan.json --workspace w --gate --server {}", wire.to(&server).await);
    let posts = || wire.sent.lock().unwrap().matches("POST ").count();
    wire.losses.lock().unwrap().extend(["0", "Thu, 01 Jan 1970 00:00:00 GMT"]);
    run(&server, &line).await.exits(2);
    assert_eq!((posts(), server.items("runs").await.len()), (3, 1));

    // It is not sent again sooner than was asked, and the same bytes on another night are another run.
    wire.losses.lock().unwrap().push_back("3600");
    run(&server, &line).await.exits(1);
    assert_eq!((posts(), server.items("runs").await.len()), (4, 2));
}

#[tokio::test]
async fn the_job_is_detected_and_other_branches_are_speculative() {
    let server = Server::start().await;
    write(server.place.folder(), "plan.json", edit());
    let push = async |branch, flags| {
        let mut command = command(&server, &format!("push - --workspace w --format json {flags}"));
        command.envs([
            ("GITLAB_CI", "true"),
            ("CI_PROJECT_URL", "https://example.com/acme/infra"),
            ("CI_COMMIT_SHA", "c1"),
        ]);
        command.envs([
            ("CI_COMMIT_REF_NAME", branch),
            ("CI_DEFAULT_BRANCH", "trunk"),
            ("CI_JOB_URL", "https://example.com/j"),
        ]);
        command.stdin(std::fs::File::open(server.place.folder().join("plan.json")).unwrap());
        let run: Value = serde_json::from_str(&ran(&mut command).await.exits(0).out).unwrap();
        json!(["commit", "branch", "run_url", "speculative", "mode"].map(|field| &run[field]))
    };
    assert_eq!(push("trunk", "").await, json!(["c1", "trunk", "https://example.com/j", false, "normal"]));
    assert_eq!(
        push("topic", "--commit c2 --mode no-refresh").await,
        json!(["c2", "topic", "https://example.com/j", true, "no-refresh"])
    );
    assert_eq!(push("topic", "--tracked-branch topic").await[3], false);
    run(&server, "push plan.json --workspace w --repository example.com/other/infra").await.exits(1).says("409");
}

#[tokio::test]
async fn an_apply_is_found_by_the_digest_of_the_file_or_by_its_commit() {
    use sha2::Digest;
    let server = Server::start().await;
    for (step, commit) in [("02", "c2"), ("03", "c3"), ("04", "c4")] {
        let plan = recorded_path("vra-immutable-key", &format!("{step}.plan.json"));
        run(&server, &format!("push {} --workspace w --commit {commit}", plan.display())).await.exits(0);
    }
    let digest = hex::encode(sha2::Sha256::digest(recorded("vra-immutable-key", "02.plan.json")));
    assert_eq!(server.post_apply(&format!("workspace=w&status=ok&plan_sha256={digest}"), "").await.json()["run"], 1);

    write(server.place.folder(), "apply.log", "Error: quota exceeded\n");
    run(&server, "push apply.log --workspace w --status failed --commit c9")
        .await
        .exits(1)
        .says("no plan of this commit");
    run(&server, "push apply.log --workspace w --status failed --commit c3").await.exits(0).says("apply failed");
    write(server.place.folder(), "stale.log", "Error: Saved plan is stale\n");
    run(&server, "push stale.log --workspace w").await.exits(0).says("never began");
    assert_eq!(column(&server, "runs", "apply_status").await, json!([null, "failed", "ok"]));
}

#[tokio::test]
async fn a_folder_names_its_workspaces_from_the_repositorys_root() {
    let server = Server::start().await;
    let root = server.place.folder();
    for (file, contents) in [
        (".git/HEAD", String::new()),
        ("live/plans/prod/vpc/tfplan.json", edit()),
        ("live/plans/prod/db/tfplan.json", plans::of_things(&[("a", json!(1), json!(1))])),
        ("live/plans/report.json", "{}".into()),
        ("live/plans/.terraform/plan.json", edit()),
        ("roots/dns/main.tf", String::new()),
        ("roots/dns/eu.plan.json", edit()),
        ("roots/dns/plan.json", edit()[..40].into()),
    ] {
        write(root, file, contents);
    }
    ran(command(&server, "push plans --gate").current_dir(root.join("live"))).await.exits(2);
    run(&server, "push roots --workspace team")
        .await
        .exits(1)
        .says("team/roots/dns: roots/dns/plan.json: The JSON ends early");
    assert_eq!(
        column(&server, "workspaces", "name").await,
        json!(["live/prod/db", "live/prod/vpc", "team/roots/dns/eu"])
    );
}

#[tokio::test]
async fn a_log_becomes_runs_with_their_applies_unit_by_unit() {
    let server = Server::start().await;
    let files =
        ["02.plan.txt", "02.apply.txt", "04.plan.txt"].map(|file| recorded("dcnm-escaped-newline", file)).concat();
    let line = |(at, line): (usize, &str)| {
        ["a", "b"]
            .map(|unit| {
                format!(
                    "2026-03-02T04:{:02}:{:02}.0000000Z 04:00:00.000 STDOUT [{unit}] tofu: {line}\r\n",
                    at / 60,
                    at % 60
                )
            })
            .concat()
    };
    write(server.place.folder(), "job.log", files.lines().enumerate().map(line).collect::<String>());
    for _ in 0..2 {
        run(&server, "push job.log --workspace net").await.exits(0).says("net/b: ");
        assert_eq!(column(&server, "runs?workspace=net/a", "apply_status").await, json!([null, "failed"]));
    }
    write(
        server.place.folder(),
        "plain.log",
        ["01.plan.txt", "01.apply.txt", "02.plan.txt"].map(|file| recorded("dcnm-escaped-newline", file)).concat(),
    );
    run(&server, "push plain.log --workspace plain").await.exits(0);
    assert_eq!(column(&server, "findings?workspace=plain", "confidence").await[0], "confirmed");
}

#[tokio::test]
async fn what_is_no_plan_is_refused_with_the_remedy() {
    let server = Server::start().await;
    for (contents, remedy) in [
        (&b""[..], "The input is empty"),
        (br#"{"format_version":"1.0","values":{}}"#, "This is a state"),
        (b"PK\x03\x04 and no more", "driftline import"),
        (b"hello", "not a Terraform or OpenTofu plan"),
    ] {
        write(server.place.folder(), "file", contents);
        run(&server, "push file --workspace w").await.exits(1).says(remedy);
    }
    write(server.place.folder(), "file", edit());
    run(&server, "push file").await.exits(1).says("--workspace");
    assert!(server.items("runs").await.is_empty());
}

#[tokio::test]
async fn words_of_a_newer_server_are_kept_and_an_unknown_verdict_fails_the_gate() {
    let server = Server::start().await;
    write(server.place.folder(), "plan.json", edit());
    let redaction = server.get("/api/v1/redaction?workspace=w").await.text;
    let mut answer = server.post_plan("workspace=w", edit()).await.json();
    (answer["changes"][0]["action"], answer["changes"][0]["class"]) = ("migrate".into(), "waived".into());
    for (verdict, code) in [("changes", 2), ("postponed", 1)] {
        answer["verdict"] = verdict.into();
        let (redaction, answer) = (redaction.clone(), answer.to_string());
        let newer = Router::new().route("/api/v1/redaction", get(async || redaction)).fallback(async || answer);
        let push = format!("push plan.json --workspace w --server {}", serve(newer).await);
        run(&server, &format!("{push} --gate")).await.exits(code).says(verdict).says("real   migrate");
        run(&server, &format!("{push} --format json")).await.exits(0).says(r#""class": "waived""#);
    }
}
