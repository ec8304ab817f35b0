//! Which run a report belongs to, and the order of runs whose runners' clocks differ.

use chrono::{Duration, SecondsFormat, Utc};
use reqwest::Method;
use serde_json::json;

use crate::support::{Server, plans};

fn log_of(name: &str) -> String {
    format!(
        "example_thing.{name}: Modifying... [id={name}]\nexample_thing.{name}: Modifications complete after 1s [id={name}]\n\n\
         Apply complete! Resources: 0 added, 1 changed, 0 destroyed.\n"
    )
}

fn renames(names: &[&str]) -> String {
    plans::of_things(&Vec::from_iter(names.iter().map(|name| (*name, json!("web"), json!("Web")))))
}

fn from_now(minutes: i64) -> String {
    (Utc::now() + Duration::minutes(minutes)).to_rfc3339_opts(SecondsFormat::Secs, true)
}

async fn confirmed(server: &Server, workspace: &str) -> usize {
    let findings = server.items(&format!("findings?workspace={workspace}")).await;
    findings.iter().filter(|one| one["confidence"] == "confirmed").count()
}

#[tokio::test]
async fn a_log_that_names_no_run_goes_to_the_latest_plan_that_it_fits() {
    let server = Server::start().await;
    let mut ids = Vec::new();
    for names in [&["a"][..], &["a"], &["a", "b"], &["b"]] {
        ids.push(server.post_plan("workspace=w&commit=one", renames(names)).await.json()["id"].clone());
    }
    assert_eq!(server.post_apply("workspace=w&commit=one", log_of("a")).await.json()["run"], ids[1]);

    let clean = server.post_plan("workspace=v", plans::of_things(&[])).await.json();
    server.post_plan("workspace=v", renames(&["a"])).await.json();
    let nothing = "Apply complete! Resources: 0 added, 0 changed, 0 destroyed.\n";
    assert_eq!(server.post_apply("workspace=v", nothing).await.json()["run"], clean["id"]);
}

#[tokio::test]
async fn a_repeated_report_does_not_land_on_the_next_plan() {
    let server = Server::start().await;
    let first = server.post_plan("workspace=w", renames(&["a"])).await.json();
    server.post_apply("workspace=w", log_of("a")).await.json();
    let second = server.post_plan("workspace=w", renames(&["a"])).await.json();
    let repeat = server.post_apply("workspace=w", log_of("a")).await;
    assert_eq!((repeat.status, &repeat.json()["run"]), (200, &first["id"]));
    let in_other_bytes = log_of("a").replace('\n', "\r\n");
    assert_eq!(server.post_apply("workspace=w&status=ok", in_other_bytes).await.json()["run"], first["id"]);
    assert_eq!(server.post_plan("workspace=w", renames(&["a"])).await.json()["verdict"], "changes");

    // Another key says that it is another apply, though it printed the same.
    let request = server.request(Method::POST, "/api/v1/applies?workspace=w").header("Idempotency-Key", "another");
    let reply: serde_json::Value = request.body(log_of("a")).send().await.unwrap().json().await.unwrap();
    assert!(reply["run"].as_i64() > second["id"].as_i64());
    assert_eq!(server.post_plan("workspace=w", renames(&["a"])).await.json()["verdict"], "noise");
}

#[tokio::test]
async fn no_plan_is_later_than_its_arrival() {
    let server = Server::start().await;
    let run = server.post_plan(&format!("workspace=w&at={}", from_now(-5)), renames(&["a"])).await.json();
    server.post_plan(&format!("workspace=w&at={}", from_now(600)), renames(&["a"])).await.json();
    server.post_apply(&format!("workspace=w&status=ok&run={}", run["id"]), "").await.json();
    assert_eq!(confirmed(&server, "w").await, 0);
    server.post_plan("workspace=w", plans::of_things(&[])).await.json();
    assert_eq!(server.items("workspaces").await[0]["last_verdict"], "clean");
}

#[tokio::test]
async fn a_plan_against_a_lost_state_is_the_latest() {
    let server = Server::start().await;
    server.post_plan("workspace=w&lineage=one&serial=7", crate::support::plans::of_things(&[])).await.json();
    let run = server.post_plan("workspace=w&serial=0", renames(&["a"])).await.json();
    assert_eq!(server.get("/api/v1/workspaces/1").await.json()["last_run"], run["id"]);
}

#[tokio::test]
async fn the_serial_orders_a_plan_whose_clock_is_wrong() {
    let server = Server::start().await;
    for (workspace, serial, minutes, flaps) in [("made-before", 4, 0, 0), ("made-after", 5, -20, 1)] {
        let query =
            |serial, minutes| format!("workspace={workspace}&lineage=one&serial={serial}&at={}", from_now(minutes));
        let run = server.post_plan(&query(4, -10), renames(&["a"])).await.json();
        server.post_apply(&format!("{}&status=ok&run={}", query(5, -5), run["id"]), "").await.json();
        server.post_plan(&query(serial, minutes), renames(&["a"])).await.json();
        assert_eq!(confirmed(&server, workspace).await, flaps, "{workspace}");
    }
    let refusal = server.post_plan("workspace=w&serial=-1", renames(&["a"])).await.refusal(400);
    assert!(refusal.contains("`serial` is negative"), "{refusal}");
}

#[tokio::test]
async fn one_apply_counts_once_if_its_report_is_late_or_repeated_with_no_log() {
    let server = Server::start().await;
    let mut create: serde_json::Value = serde_json::from_str(&renames(&["a"])).unwrap();
    create["resource_changes"][0]["change"]["actions"] = json!(["create"]);
    create["resource_changes"][0]["change"]["before"].take();
    let run = server.post_plan("workspace=late", create.to_string()).await.json();
    server.post_plan("workspace=late", renames(&["a"])).await.json();
    server.post_apply(&format!("workspace=late&status=ok&run={}", run["id"]), "").await.json();

    server.post_plan("workspace=repeated&serial=1", create.to_string()).await.json();
    for _ in 0..2 {
        server.post_apply("workspace=repeated&status=ok&serial=2", "").await.json();
        server.post_plan("workspace=repeated&serial=2", renames(&["a"])).await.json();
    }
    for workspace in ["late", "repeated"] {
        let run = server.post_plan(&format!("workspace={workspace}"), renames(&["a"])).await.json();
        assert_eq!((&run["verdict"], confirmed(&server, workspace).await), (&json!("changes"), 1), "{workspace}");
    }
}

#[tokio::test]
async fn only_a_report_that_names_its_plan_renews_the_cover_of_an_unknown() {
    let server = Server::start().await;
    let post = async |stamp: u8, mode: &str| {
        let mut plan: serde_json::Value =
            serde_json::from_str(&plans::of_things(&[("a", json!(stamp), json!(null))])).unwrap();
        plan["resource_changes"][0]["change"]["after_unknown"] = json!({"value": true});
        server.post_plan(&format!("workspace=w&commit=one&mode={mode}"), plan.to_string()).await.json()["verdict"]
            .clone()
    };
    for stamp in 0..3 {
        post(stamp, "normal").await;
        server.post_apply("workspace=w&status=ok&commit=one", "").await.json();
    }
    server
        .send_json(Method::PATCH, "/api/v1/problems/1", json!({"status": "accepted", "reason": "A stamp"}))
        .await
        .json();
    assert_eq!([post(3, "no-refresh").await, post(3, "normal").await], ["noise"; 2]);
    server.post_apply("workspace=w&status=ok", "").await.json();
    assert_eq!([post(4, "no-refresh").await, post(4, "normal").await], ["changes"; 2]);
    server.post_apply("workspace=w&status=ok&commit=one", "").await.json();
    assert_eq!(post(5, "normal").await, "noise");
}
