//! What a workspace says of itself after plans that cover only a part of it, and after it is destroyed.

use serde_json::{Value, json};

use crate::support::{Server, plans};

const NOTHING_WAITS: &str = "No real change is waiting";

fn destroying(names: &[&str]) -> String {
    let things = Vec::from_iter(names.iter().map(|name| (*name, json!(1), json!(2))));
    let mut plan: Value = serde_json::from_str(&plans::of_things(&things)).unwrap();
    for entry in plan["resource_changes"].as_array_mut().unwrap() {
        (entry["change"]["actions"], entry["change"]["after"]) = (json!(["delete"]), Value::Null);
    }
    plan.to_string()
}

async fn standing(server: &Server) -> (String, bool) {
    let workspace = server.items("workspaces").await.remove(0);
    let page = server.get(&format!("/workspaces/{}", workspace["id"])).await.text;
    (workspace["last_verdict"].as_str().unwrap().into(), !page.contains(NOTHING_WAITS))
}

#[tokio::test]
async fn a_partial_plan_leaves_waiting_what_it_did_not_cover() {
    let server = Server::start().await;
    let (same, edited) = (|name| (name, json!(1), json!(1)), |name| (name, json!(1), json!(2)));
    server.post_plan("workspace=w&mode=normal", plans::of_things(&[same("a"), same("b")])).await.json();
    server.post_plan("workspace=w&mode=destroy", destroying(&["a", "b"])).await.json();
    assert_eq!(standing(&server).await, ("clean".into(), false));

    server.post_plan("workspace=w&mode=normal", plans::of_things(&[edited("a"), same("b")])).await.json();
    for (mode, plan, verdict) in [
        ("targeted", plans::of_things(&[same("b")]), "changes"),
        ("refresh-only", plans::of_things(&[]), "changes"),
        (
            "normal",
            "Planning failed. Terraform encountered an error while generating this plan.\n\nError: no credentials\n"
                .into(),
            "errored",
        ),
    ] {
        server.post_plan(&format!("workspace=w&mode={mode}"), plan).await.json();
        assert_eq!(standing(&server).await, (verdict.into(), true), "{mode}");
    }
    server.post_plan("workspace=w&mode=targeted", plans::of_things(&[edited("a")])).await.json();
    server.post_apply("workspace=w&status=ok", "").await.json();
    server.post_plan("workspace=w&mode=refresh-only", plans::of_things(&[])).await.json();
    assert_eq!(standing(&server).await, ("clean".into(), false));
}

#[tokio::test]
async fn only_a_whole_plan_is_the_last_clean_one() {
    let server = Server::start().await;
    for (mode, shown) in [("targeted", "No clean plan yet"), ("normal", "Last clean plan")] {
        let plan = plans::of_things(&[(mode, json!(1), json!(1))]);
        server.post_plan(&format!("workspace=w&mode={mode}"), plan).await.json();
        assert!(server.get("/workspaces/1").await.text.contains(shown), "{mode}");
    }
}

#[tokio::test]
async fn a_hazard_stays_an_alert_after_a_plan_that_did_not_cover_it() {
    let server = Server::start().await;
    let mut plan: Value = serde_json::from_str(&destroying(&["a"])).unwrap();
    plan["resource_drift"] = plan["resource_changes"].clone();
    plan["resource_changes"][0]["change"] = json!({"actions": ["create"], "before": null, "after": {"value": 1}});
    let run = server.post_plan("workspace=w&mode=normal", plan.to_string()).await.json();
    server.post_plan("workspace=w&mode=targeted", plans::of_things(&[("b", json!(1), json!(1))])).await.json();
    assert_eq!(standing(&server).await, ("hazard".into(), true));
    let overview = server.get("/").await.text;
    assert!(
        overview.contains("A plan that is still waiting would create")
            && overview.contains(&format!("/runs/{}", run["id"]))
    );
}

#[tokio::test]
async fn a_destroyed_workspace_retires_itself_and_a_later_plan_brings_it_back() {
    let server = Server::start().await;
    let flap = plans::of_things(&[("a", json!("web"), json!("Web")), ("b", json!(1), json!(1))]);
    let state = async || {
        let archived = server.get("/api/v1/workspaces/1").await.json()["archived"] == true;
        (archived, server.items("findings?active=true").await.len())
    };
    let deploy = async |query: &str, plan: String, log: &str| {
        let run = server.post_plan(&format!("workspace=w&{query}"), plan).await.json();
        server.post_apply(&format!("workspace=w&status=ok&run={}", run["id"]), log.to_owned()).await.json();
    };
    for _ in 0..2 {
        deploy("mode=normal", flap.clone(), "").await;
    }
    deploy(
        "mode=destroy",
        destroying(&["b"]),
        "Warning: Applied changes may be incomplete\n\nDestroy complete! Resources: 1 destroyed.\n",
    )
    .await;
    server.post_plan("workspace=w&mode=destroy", destroying(&["a"])).await.json();
    assert_eq!(state().await, (false, 1));

    deploy("mode=destroy", destroying(&["a"]), "").await;
    server.post_plan("workspace=w&pull_request=7", flap.clone()).await.json();
    assert_eq!(state().await, (true, 0));
    assert!(server.items("problems").await.is_empty());
    deploy("pull_request=7", flap.clone(), "").await;
    assert!(!state().await.0);
    deploy("mode=destroy", destroying(&["a", "b"]), "").await;
    deploy("mode=normal", flap.clone(), "").await;
    server.post_plan("workspace=w", flap).await.json();
    assert_eq!(state().await, (false, 1));
}

#[tokio::test]
async fn a_refresh_only_plan_shows_its_drift_as_a_change() {
    let server = Server::start().await;
    let mut plan: Value = serde_json::from_str(&plans::drifted(9, 2)).unwrap();
    plan["resource_changes"] = json!([]);
    let run = server.post_plan("workspace=w&mode=refresh-only", plan.to_string()).await.json();
    let change = &run["changes"][0];
    assert_eq!(
        [&run["verdict"], &change["action"], &change["class"], &change["attributes"][0]["path"]],
        ["changes", "drift", "real", "value"]
    );
    let page = server.get(&format!("/runs/{}", run["id"])).await.text;
    assert!(page.contains("example_thing.a") && page.contains("Real changes"), "{page}");
    server.post_plan("workspace=w&mode=targeted", plans::of_things(&[("b", json!(1), json!(1))])).await.json();
    assert_eq!(standing(&server).await, ("changes".into(), false));
}

#[tokio::test]
async fn what_an_apply_left_out_still_waits_after_any_number_of_repeated_plans() {
    let server = Server::start().await;
    let edits = plans::of_things(&[("a", json!(1), json!(2)), ("b", json!(1), json!(2))]);
    server.post_plan("workspace=w&mode=targeted", edits).await.json();
    let log = "example_thing.a: Modifications complete after 1s\n\nApply complete! Resources: 0 added, 1 changed, 0 destroyed.\n";
    server.post_apply("workspace=w", log).await.json();
    for _ in 0..101 {
        server.post_plan("workspace=w&mode=targeted", plans::of_things(&[("a", json!(2), json!(2))])).await.json();
    }
    assert_eq!(standing(&server).await, ("changes".into(), true));
}
