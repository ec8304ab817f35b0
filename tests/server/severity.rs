//! Severity in the API, the terminal, the comment and the pages.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Server, succeeds};

fn entry(name: &str, before: Value, after: Value) -> Value {
    json!({
        "address": format!("example_firewall.{name}"), "mode": "managed", "type": "example_firewall", "name": name,
        "provider_name": "example.com/acme/example",
        "change": {"actions": ["update"], "before": before, "after": after, "after_unknown": {}},
    })
}

fn ssh(range: &str) -> Value {
    json!({"ingress": [{"port": 22, "cidr_blocks": [range]}]})
}

fn plan(changes: Vec<Value>, drift: Vec<Value>) -> String {
    json!({"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": changes, "resource_drift": drift})
        .to_string()
}

fn three_changes() -> Vec<Value> {
    vec![
        entry("a", json!({"tags": {"team": "web"}}), json!({"tags": {"team": "api"}})),
        entry("b", json!({"size": 1}), json!({"size": 2})),
        entry("c", ssh("10.0.0.0/8"), ssh("0.0.0.0/0")),
    ]
}

fn severities(run: &Value) -> Vec<&str> {
    run["changes"].as_array().unwrap().iter().map(|change| change["severity"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_high_comes_first(text: &str) {
    let places = ["c", "b", "a"].map(|name| text.find(&format!("example_firewall.{name}")).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[tokio::test]
async fn a_high_change_comes_first_everywhere_and_names_values_only_on_request() {
    let server = Server::start().await;
    let run = server.post_plan("workspace=a", plan(three_changes(), Vec::new())).await.json();
    assert_eq!(severities(&run), ["low", "normal", "high"]);
    assert_eq!(run["changes"][2]["attributes"][0]["effects"], json!(["opens_access"]));
    assert_eq!(run["changes"][2]["severity_reason"], "Opens `cidr_blocks` to everyone.");
    let page = server.get("/runs/1").await.text;
    assert_high_comes_first(&page);
    assert!(page.contains("Opens port 22 to <code>0.0.0.0/0</code>."));

    std::fs::write(server.place.folder().join("plan.json"), plan(three_changes(), Vec::new())).unwrap();
    let push = ["push", "plan.json", "--workspace", "a"];
    for command in [&push[..], &[&push[..], &["--format", "markdown"]].concat(), &["explain", "plan.json"]] {
        let text = succeeds(server.command(command)).await;
        assert_high_comes_first(&text);
        assert!(text.contains("to everyone") && !text.contains("to `0.0.0.0/0`"), "{text}");
        let text = succeeds(server.command(&[command, &["--values"]].concat())).await;
        assert!(text.contains("Opens port 22 to `0.0.0.0/0`."), "{text}");
    }
}

#[tokio::test]
async fn drift_is_judged_from_the_saved_value_and_a_rule_overrules_both_without_folding() {
    let server = Server::start().await;
    let drift =
        vec![entry("d", ssh("10.0.0.0/8"), ssh("0.0.0.0/0")), entry("e", json!({"size": 1}), json!({"size": 2}))];
    server.post_plan("workspace=a", plan(three_changes(), drift.clone())).await.json();
    assert_eq!(server.items("drift?severity=high").await[0]["address"], "example_firewall.d");
    let page = server.get("/drift").await.text;
    assert!(page.find("example_firewall.d") < page.find("example_firewall.e") && page.contains("Opens port 22"));

    for (attribute, severity) in [("size", "high"), ("ingress", "low")] {
        let rule = json!({"name": attribute, "attribute": attribute, "reason": "We know", "severity": severity});
        server.send_json(Method::POST, "/api/v1/rules", rule).await.json();
    }
    let run = server.post_plan("workspace=a", plan(three_changes(), drift)).await.json();
    assert_eq!(severities(&run), ["low", "high", "low", "high"]);
    assert_eq!(run["changes"][3]["action"], "drift");
    assert!(run["changes"].as_array().unwrap().iter().all(|change| change["class"] == "real"));
    let high = &server.items("drift?severity=high&flaps=false").await;
    assert_eq!((high.len(), &high[0]["severity_reason"]), (1, &json!("The rule `size` makes this high.")));
}

#[tokio::test]
async fn of_a_secret_only_the_effects_are_kept() {
    let server = Server::start().await;
    let policy = |action| json!({"policy": json!({"Statement": [{"Effect": "Allow", "Action": action}]}).to_string()});
    let mut change = entry("a", policy("queue:read-orders"), policy("queue:*"));
    for side in ["before_sensitive", "after_sensitive"] {
        change["change"][side] = json!({"policy": true});
    }
    let run = server.post_plan("workspace=a", plan(vec![change], Vec::new())).await.json();
    assert_eq!(run["changes"][0]["effects"], json!(["opens_access"]));
    assert!(!server.get("/runs/1").await.text.contains("queue:"));
}
