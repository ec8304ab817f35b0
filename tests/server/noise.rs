//! Accepting, acknowledging and the digest of a module's files, from outside.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::plans::{recorded, undated};
use crate::support::{Send, Server};

const CASCADE: &str = "mixed/rest-cascade-through-modules";
const ROLLOUT: &str = "module.deploy.terraform_data.rollout";
const PHANTOM: &str = "nutanix-phantom-destroy";

fn change<'r>(run: &'r Value, address: &str) -> &'r Value {
    run["changes"].as_array().unwrap().iter().find(|change| change["address"] == address).unwrap()
}

async fn accept(server: &Server) {
    server.send_json(Method::PATCH, "/api/v1/problems/1", json!({"status": "accepted"})).await.json();
}

#[tokio::test]
async fn a_cascade_is_one_problem_and_its_replacements_fold_once_shown_and_accepted() {
    let server = Server::start().await;
    let unaided = server.replay("shop", CASCADE, 1..=4).await.pop().unwrap();
    let rollout = change(&unaided, ROLLOUT);
    assert_eq!((&rollout["class"], &rollout["origin"]), (&json!("real"), &json!("consequence")));
    assert_eq!(
        (&rollout["follows"], &rollout["findings"]),
        (&json!(["module.service.restapi_object.this"]), &json!([1]))
    );
    assert_eq!(server.items("problems").await.len(), 1);
    let form = server.get("/problems/1").await.text;
    assert!(form.contains(&format!("It replaces <code>{ROLLOUT}</code>.")), "{form}");

    accept(&server).await;
    let runs = server.replay("shop", CASCADE, [4, 5]).await;
    assert_eq!([&runs[0]["verdict"], &runs[1]["verdict"]], ["noise", "changes"]);
    assert_eq!(change(&runs[0], ROLLOUT)["note"], "Applying this replaces the resource.");
    assert!(change(&runs[1], ROLLOUT)["note"].as_str().unwrap().starts_with("The configuration, or something"));
}

#[tokio::test]
async fn a_new_commit_unfolds_an_unknown_only_if_the_modules_files_have_changed() {
    let server = Server::start().await;
    // The first applies come from a client that sends no digest.
    server.replay("shop", CASCADE, 1..=4).await;
    accept(&server).await;
    let history: Value = serde_json::from_str(&recorded(CASCADE, "history.json")).unwrap();
    let folder = server.place.folder().join("shop");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("main.tf"), recorded(CASCADE, "config/main/main.tf")).unwrap();
    for module in ["service", "deploy"] {
        crate::push::tools::write(&folder, &format!("modules/{module}/main.tf"), "");
    }
    let gate = async |commit: &str| {
        std::fs::write(folder.join("plan.json"), undated(&recorded(CASCADE, "04.plan.json"))).unwrap();
        let mut push = server.command(&["push", "shop/plan.json", "--gate", "--workspace", "shop", "--commit", commit]);
        push.output().await.unwrap().status.code().unwrap()
    };
    let commit = history["steps"][3]["commit"].as_str().unwrap();
    assert_eq!(gate(commit).await, 0);
    server.post_apply(&format!("workspace=shop&status=ok&commit={commit}"), "").await.json();
    assert_eq!(gate("another-commit").await, 0);
    std::fs::write(folder.join("banner.txt"), "Welcome").unwrap();
    assert_eq!(gate("a-third-commit").await, 2);
}

#[tokio::test]
async fn an_acceptance_is_refused_if_a_plan_has_changed_what_the_form_showed() {
    let server = Server::start().await;
    let plan = |remote: &str| crate::support::plans::of_things(&[("a", json!(remote), json!("loud"))]);
    server.post_plan("workspace=a", plan("LOUD")).await.json();
    let page = server.get("/problems/1").await.text;
    let shown =
        regex::Regex::new(r#"name="terms_version" value="(\d+)""#).unwrap().captures(&page).unwrap()[1].to_owned();
    server.post_plan("workspace=a", plan("Loud")).await.json();
    let form = [("button", "accept"), ("terms_version", &shown)];
    assert_eq!(server.request(Method::POST, "/problems/1").form(&form).reply().await.status, 409);
}

#[tokio::test]
async fn an_acknowledged_hazard_is_real_until_it_goes_away() {
    let server = Server::start().await;
    let runs = server.replay("net", PHANTOM, 1..=3).await;
    let (clean, hazard) = (2, &runs[2]);
    assert_eq!([&runs[1]["verdict"], &hazard["verdict"]], ["clean", "hazard"]);
    let path = format!("/api/v1/runs/{}/acknowledgements", hazard["id"]);
    let acknowledge = async |body| server.send_json(Method::POST, &path, body).await;
    assert!(acknowledge(json!({"reason": " "})).await.refusal(400).contains("`reason` is empty"));
    assert!(acknowledge(json!({"address": "a_b.c", "reason": "x"})).await.refusal(409).contains("no hazard"));

    let run = acknowledge(json!({"reason": "Deleted <b>on purpose"})).await.json();
    assert_eq!([&run["verdict"], &run["current_verdict"]], ["hazard", "changes"]);
    assert!(run["changes"].as_array().unwrap().iter().all(|change| change["class"] == "real"));
    assert_eq!(server.get(&path).await.json()["items"][0]["acknowledgement"]["reason"], "Deleted <b>on purpose");
    let page = server.get(&format!("/runs/{}", run["id"])).await.text;
    assert!(page.contains("on purpose") && !page.contains("<b>on purpose") && !page.contains("Do not apply"));

    let later = server.replay("net", PHANTOM, [3, clean, 3]).await;
    assert_eq!(Vec::from_iter(later.iter().map(|run| &run["verdict"])), ["changes", "clean", "hazard"]);
}
