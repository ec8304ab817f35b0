//! What channels are told, and when.

mod delivery;
mod settings;
mod workspaces;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::service::Service;
use crate::support::{Server, plans};

const SECRET: &str = "whsec_YS1zaWduaW5nLWtleS1mb3ItdGhlLXRlc3Rz";
const OPEN: [(&str, &str); 2] = [("DRIFTLINE_ALLOW_PRIVATE_HOSTS", "127.0.0.1"), ("DRIFTLINE_SLACK_PAUSE", "0")];
const RELAPSE: &str = "rest-relapse";
const PHANTOM: &str = "nutanix-phantom-destroy";

/// Returns its path in the API.
async fn add_channel(server: &Server, channel: Value) -> String {
    format!("/api/v1/channels/{}", server.send_json(Method::POST, "/api/v1/channels", channel).await.json()["id"])
}

/// A channel for problems and hazards.
fn webhook(service: &Service, name: &str) -> Value {
    let topics = ["run.hazard", "problem.new", "problem.regressed", "problem.spreading"];
    json!({"name": name, "kind": "webhook", "url": format!("{}/{name}", service.url), "secret": SECRET, "topics": topics})
}

/// The notices, once none is queued.
async fn settled(server: &Server) -> Vec<Value> {
    let is_queued = |notice: &Value| notice["state"] == "queued";
    eventually("the queue to empty", async || {
        Some(server.items("notices").await).filter(|all| !all.iter().any(is_queued))
    })
    .await
}

/// All that a webhook has been told, as `TYPE WORKSPACE`.
pub async fn told(server: &Server, service: &Service, name: &str) -> Vec<String> {
    settled(server).await;
    let line = |body: Value| format!("{} {}", body["type"], body["data"]["workspace"]).replace('"', "");
    service.seen(&format!("/{name}")).iter().map(|seen| line(seen.json())).collect()
}

async fn listening() -> (Server, Service) {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    add_channel(&server, webhook(&service, "fleet")).await;
    (server, service)
}

/// A server whose channel `fleet` takes only these topics.
pub async fn listening_to(topics: Value) -> (Server, Service) {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    let mut channel = webhook(&service, "fleet");
    channel["topics"] = topics;
    add_channel(&server, channel).await;
    (server, service)
}

async fn let_a_day_pass(server: &Server) {
    server.place.execute("UPDATE notices SET queued_at = queued_at - 86400").await;
}

#[tokio::test]
async fn a_problem_is_told_when_it_is_new_and_when_it_regresses_and_not_between() {
    let (server, service) = listening().await;
    server.replay("prod", RELAPSE, 1..=3).await;
    assert_eq!(told(&server, &service, "fleet").await, ["problem.new prod"]);
    let_a_day_pass(&server).await;
    server.replay("prod", RELAPSE, 4..=6).await;
    assert_eq!(told(&server, &service, "fleet").await.len(), 1);
    server.replay("prod", RELAPSE, 7..=9).await;
    let_a_day_pass(&server).await;
    server.replay("prod", RELAPSE, [10]).await;
    assert_eq!(told(&server, &service, "fleet").await, ["problem.new prod", "problem.regressed prod"]);

    let (data, problem) = (&service.seen("/")[0].json()["data"], &server.items("problems").await[0]);
    assert_eq!(
        (&data["problem"], &data["url"], &data["cause"]),
        (&problem["id"], &problem["url"], &json!("whitespace"))
    );
}

#[tokio::test]
async fn a_team_hears_of_its_own_workspaces_and_of_spreading_once_a_day() {
    let (server, service) = listening().await;
    let team =
        server.send_json(Method::POST, "/api/v1/teams", json!({"name": "Web", "prefixes": ["web"]})).await.json();
    let mut channel = webhook(&service, "web");
    channel["team"] = json!("Web");
    add_channel(&server, channel).await;
    for workspace in ["data", "webshop", "web/eu", "web/us"] {
        server.replay(workspace, RELAPSE, 1..=3).await;
    }
    assert_eq!(told(&server, &service, "fleet").await, ["problem.new data", "problem.spreading webshop"]);
    assert_eq!(told(&server, &service, "web").await, ["problem.new web/eu", "problem.spreading web/us"]);

    assert_eq!(server.send_json(Method::DELETE, &format!("/api/v1/teams/{}", team["id"]), json!({})).await.status, 204);
    let_a_day_pass(&server).await;
    server.replay("web/asia", RELAPSE, 1..=3).await;
    assert_eq!(told(&server, &service, "fleet").await.len(), 3);
    assert_eq!(told(&server, &service, "web").await.len(), 2);
}

#[tokio::test]
async fn a_snooze_is_respected_and_an_outgrown_acceptance_is_news() {
    let (server, service) = listening().await;
    server.replay("a", RELAPSE, 1..=3).await;
    let problem = format!("/api/v1/problems/{}", server.items("problems").await[0]["id"]);
    server.send_json(Method::PATCH, &problem, json!({"status": "snoozed", "until": "2200-01-01"})).await.json();
    server.replay("b", RELAPSE, 1..=3).await;
    server.send_json(Method::PATCH, &problem, json!({"status": "accepted", "reason": "Known."})).await.json();
    server.replay("a", RELAPSE, [4]).await;
    assert_eq!(told(&server, &service, "fleet").await, ["problem.new a"]);
    server.replay("c", RELAPSE, 1..=3).await;
    assert_eq!(told(&server, &service, "fleet").await, ["problem.new a", "problem.spreading c"]);
}

#[tokio::test]
async fn a_suspicion_goes_only_to_a_channel_that_asks_for_it() {
    let (server, service) = listening().await;
    let mut channel = webhook(&service, "eager");
    channel["confidence"] = json!("suspected");
    add_channel(&server, channel).await;
    for _ in 0..3 {
        server.post_plan("workspace=nightly", plans::undated(&plans::recorded(RELAPSE, "02.plan.json"))).await.json();
    }
    assert_eq!(server.items("findings").await[0]["confidence"], "suspected");
    assert_eq!(told(&server, &service, "eager").await, ["problem.new nightly"]);
    assert_eq!(told(&server, &service, "fleet").await, [""; 0]);
}

#[tokio::test]
async fn a_hazard_is_told_when_it_begins() {
    let (server, service) = listening().await;
    let runs = server.replay("prod", PHANTOM, 1..=3).await;
    assert_eq!(told(&server, &service, "fleet").await, ["run.hazard prod"]);
    let data = &service.seen("/")[0].json()["data"];
    assert_eq!(data["url"], runs[2]["url"]);
    assert_eq!((&data["count"], &data["hazards"][0]["address"]), (&json!(2), &json!("nutanix_subnet.k8s")));

    let_a_day_pass(&server).await;
    assert_eq!(server.replay("prod", PHANTOM, [3]).await[0]["verdict"], "hazard");
    assert_eq!(told(&server, &service, "fleet").await.iter().filter(|one| one.starts_with("run.")).count(), 1);
}

#[tokio::test]
async fn a_rivalry_of_two_workspaces_is_told_once() {
    let (server, service) = listening().await;
    for step in 1..=8 {
        server.replay(["storefront", "platform"][step % 2], "rest-two-workspaces", [step]).await;
    }
    let told = told(&server, &service, "fleet").await;
    assert_eq!(told.iter().filter(|one| one.starts_with("problem.")).count(), 1, "{told:?}");
}

#[tokio::test]
async fn a_backfill_and_a_reclassification_are_silent() {
    let (server, _service) = listening().await;
    for (recording, step) in
        [RELAPSE, PHANTOM].into_iter().flat_map(|recording| (1..=4).map(move |step| (recording, step)))
    {
        let query = format!("workspace={recording}&commit=a&at=2020-01-0{step}");
        server.post_plan(&query, plans::recorded(recording, &format!("0{step}.plan.json"))).await.json();
        if recording == RELAPSE || step == 1 {
            server.post_apply(&format!("workspace={recording}&status=ok"), "").await.json();
        }
    }
    assert!(server.items("findings").await.iter().any(|finding| finding["confidence"] == "confirmed"));
    assert!(server.items("runs").await.iter().any(|run| run["verdict"] == "hazard"));
    assert_eq!(server.items("notices").await, [Value::Null; 0]);

    // These runs are fresh, and reclassifying finds their problem anew.
    server.replay("fresh", "dcnm-escaped-newline", 1..=3).await;
    assert!(!settled(&server).await.is_empty());
    server.place.execute("DELETE FROM notices; DELETE FROM findings").await;
    assert!(server.command(&["reclassify"]).output().await.unwrap().status.success());
    assert!(!server.items("findings?workspace=fresh").await.is_empty());
    assert_eq!(server.items("notices").await, [Value::Null; 0]);
}
