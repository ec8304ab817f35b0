//! The rules of triage, through the API.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Server, plans};

/// Posts a plan in which `value` comes back in capitals, or with `flaps` false a clean one.
async fn plan(server: &Server, workspace: &str, flaps: bool) -> Value {
    let plan = plans::of_things(&[("a", json!(if flaps { "LOUD" } else { "loud" }), json!("loud"))]);
    server.post_plan(&format!("workspace={workspace}"), plan).await.json()
}

/// A server with one suspected problem, in these workspaces.
async fn with_a_problem(workspaces: &[&str]) -> Server {
    let server = Server::start().await;
    for workspace in workspaces {
        assert_eq!(plan(&server, workspace, true).await["verdict"], "changes");
    }
    assert_eq!(server.items("problems").await.len(), 1);
    server
}

async fn decide(server: &Server, decision: Value) -> Reply {
    server.send_json(Method::PATCH, "/api/v1/problems/1", decision).await
}

async fn status(server: &Server) -> Value {
    server.get("/api/v1/problems/1").await.json()["status"].take()
}

#[tokio::test]
async fn accepting_makes_the_next_plan_noise_until_the_problem_spreads() {
    let server = with_a_problem(&["a"]).await;
    decide(&server, json!({"status": "accepted", "reason": "harmless"})).await.json();
    assert_eq!(plan(&server, "a", true).await["verdict"], "noise");
    assert_eq!(status(&server).await, "accepted");

    assert_eq!(plan(&server, "b", true).await["verdict"], "changes");
    assert_eq!(status(&server).await, "open");
    assert_eq!(plan(&server, "a", true).await["verdict"], "noise");
}

#[tokio::test]
async fn accepting_does_not_hide_a_real_edit_of_the_same_attribute() {
    let server = with_a_problem(&["a"]).await;
    decide(&server, json!({"status": "accepted"})).await.json();
    let edit = plans::of_things(&[("a", json!("LOUD"), json!("quiet"))]);
    assert_eq!(server.post_plan("workspace=a", edit).await.json()["verdict"], "changes");
}

#[tokio::test]
async fn it_can_be_accepted_for_some_workspaces() {
    let server = with_a_problem(&["a", "b"]).await;
    assert!(
        decide(&server, json!({"status": "accepted", "workspaces": ["c"]}))
            .await
            .refusal(400)
            .contains("does not reach")
    );
    assert_eq!(decide(&server, json!({"status": "accepted", "workspaces": ["a"]})).await.json()["status"], "open");
    assert_eq!(plan(&server, "a", true).await["verdict"], "noise");
    assert_eq!(plan(&server, "b", true).await["verdict"], "changes");
}

#[tokio::test]
async fn an_acceptance_that_has_run_out_no_longer_mutes() {
    let server = with_a_problem(&["a"]).await;
    assert!(
        decide(&server, json!({"status": "accepted", "until": "2001-01-01"})).await.refusal(400).contains("passed")
    );
    decide(&server, json!({"status": "accepted", "until": "2999-01-01"})).await.json();
    server.place.execute("UPDATE problems SET until = 1; UPDATE acceptances SET until = 1").await;
    assert_eq!(plan(&server, "a", true).await["verdict"], "changes");
    assert_eq!(status(&server).await, "open");
}

#[tokio::test]
async fn a_snooze_needs_an_end_and_changes_no_verdict() {
    let server = with_a_problem(&["a"]).await;
    assert!(decide(&server, json!({"status": "snoozed"})).await.refusal(400).contains("until"));
    decide(&server, json!({"status": "snoozed", "until": "2999-01-01"})).await.json();
    assert_eq!(plan(&server, "a", true).await["verdict"], "changes");
    assert_eq!(status(&server).await, "snoozed");
    assert!(server.items("problems?status=unresolved").await.is_empty());
}

#[tokio::test]
async fn a_fix_resolves_it_and_a_relapse_regresses_it() {
    let server = Server::start().await;
    for (steps, expected) in [(1..=4, "open"), (5..=6, "resolved"), (7..=10, "regressed")] {
        server.replay("alerts", "rest-relapse", steps).await;
        assert_eq!(status(&server).await, expected);
    }
}

#[tokio::test]
async fn resolving_by_hand_holds_until_a_plan_shows_it_again() {
    let server = with_a_problem(&["a"]).await;
    assert!(decide(&server, json!({"status": "regressed"})).await.refusal(400).contains("server"));
    assert_eq!(decide(&server, json!({"status": "resolved"})).await.json()["status"], "resolved");
    plan(&server, "other", false).await;
    assert_eq!(status(&server).await, "resolved");
    plan(&server, "a", true).await;
    assert_eq!(status(&server).await, "regressed");
}

#[tokio::test]
async fn a_decision_on_a_stale_view_is_refused_but_a_note_is_not() {
    let server = with_a_problem(&["a"]).await;
    let seen = server.get("/api/v1/problems/1").await.json()["version"].take();
    decide(&server, json!({"assignee": "network", "version": seen})).await.json();
    assert!(decide(&server, json!({"status": "resolved", "version": seen})).await.refusal(409).contains("network"));
    decide(&server, json!({"note": "Looking into it.", "version": seen})).await.json();

    let activity = server.items("problems/1/activity").await;
    assert_eq!(Vec::from_iter(activity.iter().map(|one| &one["kind"])), ["noted", "assigned", "found"]);
    assert_eq!((&activity[0]["actor"], &activity[2]["actor"]), (&json!("Administrator"), &Value::Null));
}

#[tokio::test]
async fn a_bulk_decision_is_all_or_nothing() {
    let server = with_a_problem(&["a"]).await;
    let resolve = |ids: Value| {
        server.send_json(Method::PATCH, "/api/v1/problems", json!({"ids": ids, "set": {"status": "resolved"}}))
    };
    resolve(json!([1, 99])).await.refusal(404);
    assert_eq!(status(&server).await, "open");
    assert_eq!(resolve(json!([1])).await.json()["items"][0]["status"], "resolved");
}

#[tokio::test]
async fn a_review_holds_what_happened_since_the_last_and_saves_its_minutes() {
    let server = with_a_problem(&["a"]).await;
    let start = async || server.send_json(Method::POST, "/api/v1/reviews", json!({})).await.json();
    let finish = async |review: &Value| {
        server.send_json(Method::POST, &format!("/api/v1/reviews/{}/finish", review["id"]), json!({})).await.json()
    };
    let first = start().await;
    assert_eq!(first["agenda"][0]["topic"], "new");
    assert_eq!(start().await["id"], first["id"]);
    decide(&server, json!({"assignee": "network", "note": "See [this](x)."})).await.json();
    let minutes = finish(&first).await["minutes"].take();
    assert!(
        minutes.as_str().unwrap().contains("assigned it to network\n  - Administrator left a note: See \\[this\\]"),
        "{minutes}"
    );

    decide(&server, json!({"note": "Too late for the minutes."})).await.json();
    assert_eq!(server.get("/api/v1/reviews/1").await.json()["minutes"], minutes);
    assert_eq!(finish(&start().await).await["agenda"], json!([]));
    plan(&server, "b", true).await;
    assert_eq!(start().await["agenda"][0]["topic"], "spreading");
}

#[tokio::test]
async fn a_team_narrows_problems_trends_and_reviews() {
    let server = with_a_problem(&["prod/a"]).await;
    plan(&server, "production", false).await;
    for (name, prefix, problems) in [("one", "prod", 1), ("two", "production", 0)] {
        server.send_json(Method::POST, "/api/v1/teams", json!({"name": name, "prefixes": [prefix]})).await.json();
        assert_eq!(server.items(&format!("problems?team={name}")).await.len(), problems);
        let trends = server.get(&format!("/api/v1/trends?team={name}&days=7")).await.json();
        assert_eq!(
            (&trends["period"]["changes"], &trends["period"]["clean"]),
            (&json!(problems), &json!(1 - problems))
        );
        assert_eq!(trends["days"][6]["open_problems"], problems);
        let review = server.send_json(Method::POST, "/api/v1/reviews", json!({"team": name})).await.json();
        assert_eq!(review["agenda"].as_array().unwrap().len(), problems);
    }
}

#[tokio::test]
async fn drift_is_listed_once_with_its_repair() {
    let server = Server::start().await;
    server.replay("a", "aws-autoscaler-and-tagging-job", 1..=7).await;
    let repaired = server.items("drift?open=false").await;
    assert_eq!(repaired.iter().filter(|drift| drift["ending"] == "repaired").count(), 6);
}

#[tokio::test]
async fn a_workspace_can_be_renamed_archived_and_deleted() {
    let server = with_a_problem(&["a"]).await;
    plan(&server, "taken", false).await;
    let change = |body| server.send_json(Method::PATCH, "/api/v1/workspaces/1", body);
    change(json!({"name": "taken"})).await.refusal(409);
    change(json!({"name": "b", "repository": "example.com/acme/infra"})).await.json();
    assert_eq!(server.items("findings?workspace=b&active=true").await.len(), 1);
    change(json!({"archived": true})).await.json();
    assert_eq!(status(&server).await, "resolved");
    assert_eq!(server.send_json(Method::DELETE, "/api/v1/workspaces/1", json!({})).await.status, 204);
    assert!(server.items("findings").await.is_empty());
    assert_eq!(server.get("/api/v1/trends").await.json()["period"]["changes"], 0);
}
