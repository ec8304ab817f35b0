//! Atlantis's apply webhook.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Reply, Send, Server, plans, succeeds};

const HOOK: &str = "/api/v1/hooks/atlantis";
const VCS_TOKEN: &str = "the-token-in-the-clone-url";

fn applied(directory: &str, workspace: &str, project: &str, success: bool) -> Value {
    let repo = json!({
        "FullName": "acme/infra", "Owner": "acme", "Name": "infra", "VCSHost": {"Hostname": "example.com", "Type": 0},
        "CloneURL": format!("https://atlantis:{VCS_TOKEN}@example.com/acme/infra.git"),
    });
    json!({
        "Success": success, "Workspace": workspace, "Directory": directory, "ProjectName": project,
        "User": {"Username": "developer"}, "Repo": repo,
        "Pull": {"Num": 12, "HeadCommit": "abc123", "HeadBranch": "topic", "State": 0, "BaseRepo": repo},
    })
}

async fn plan(server: &Server, workspace: &str, commit: &str) -> Value {
    let query = format!("workspace={workspace}&repository=acme/infra&pull_request=12&commit={commit}");
    server.post_plan(&query, plans::of_things(&[("a", json!(1), json!(2))])).await.json()["id"].clone()
}

async fn applies(server: &Server, run: &Value) -> Vec<Value> {
    server.items(&format!("runs/{run}/applies")).await.iter().map(|apply| apply["status"].clone()).collect()
}

async fn post(server: &Server, body: Value) -> Reply {
    server.send_json(Method::POST, HOOK, body).await
}

#[tokio::test]
async fn an_apply_finds_the_plan_of_its_project_and_commit() {
    let server = Server::start().await;
    for (name, directory, workspace, project) in [
        ("network", "network", "default", ""),
        ("network@blue", "network", "blue", ""),
        ("edge", "network", "default", "edge"),
        ("infra", ".", "default", ""),
        ("acme/infra/dns", "dns", "default", ""),
    ] {
        let (meant, other) = (plan(&server, name, "abc123").await, plan(&server, name, "def456").await);
        for success in [false, true, true] {
            assert_eq!(post(&server, applied(directory, workspace, project, success)).await.status, 200, "{name}");
        }
        assert_eq!(applies(&server, &meant).await, ["failed", "ok"], "{name}");
        assert!(applies(&server, &other).await.is_empty());
    }
}

#[tokio::test]
async fn an_apply_without_its_plan_is_listed_and_touches_no_other() {
    let server = Server::start().await;
    let run = plan(&server, "prod/network", "abc123").await;
    let body = applied("network", "default", "", true);
    assert!(post(&server, body.clone()).await.refusal(404).contains("?workspace="));
    assert!(applies(&server, &run).await.is_empty());
    assert_eq!(server.items("hooks").await[0]["state"], "failed");
    assert!(server.get("/settings/integrations").await.text.contains("No plan of this pull request"));

    server.send_json(Method::POST, &format!("{HOOK}?workspace=prod/{{directory}}"), body).await;
    assert_eq!(applies(&server, &run).await, ["ok"]);
    for file in std::fs::read_dir(server.place.folder()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(VCS_TOKEN));
    }
}

#[tokio::test]
async fn it_takes_a_token_that_may_post_to_the_workspace() {
    let server = Server::start().await;
    let (run, body) = (plan(&server, "network", "abc123").await, applied("network", "default", "", true));
    server.anonymous(Method::POST, HOOK).json(&body).reply().await.refusal(401);
    let token = json!({"name": "Atlantis", "role": "ci", "prefix": "dns"});
    let token = server.send_json(Method::POST, "/api/v1/tokens", token).await.json();
    server
        .anonymous(Method::POST, HOOK)
        .bearer_auth(token["token"].as_str().unwrap())
        .json(&body)
        .reply()
        .await
        .refusal(404);
    assert!(applies(&server, &run).await.is_empty());
    assert!(post(&server, json!({"repository": "acme/infra"})).await.refusal(400).contains("event: apply"));
}

#[tokio::test]
async fn the_example_keeps_two_repositories_apart() {
    let server = Server::start().await;
    let example = include_str!("../../examples/atlantis/repos.yaml").split_once("run: |").unwrap().1;
    let script = format!("driftline() {{ '{}' \"$@\"; }}{example}", env!("CARGO_BIN_EXE_driftline"));
    let file = server.place.folder().join("plan.json");
    std::fs::write(&file, plans::of_things(&[("a", json!(1), json!(2))])).unwrap();
    for (repository, shown) in [("infra", &*file), ("apps", &file), ("remote", &file.with_extension("absent"))] {
        let mut step = tokio::process::Command::new("sh");
        step.args(["-c", &script]).current_dir(server.place.folder()).env_clear().env("SHOWFILE", shown);
        step.envs([("DRIFTLINE_URL", &*server.url), ("DRIFTLINE_TOKEN", ADMIN_TOKEN)]);
        step.envs([
            ("BASE_REPO_OWNER", "acme"),
            ("BASE_REPO_NAME", repository),
            ("PULL_NUM", "12"),
            ("HEAD_COMMIT", "abc123"),
        ]);
        step.envs([("ATLANTIS_TERRAFORM_VERSION", "1.9.0"), ("REPO_REL_DIR", "prod"), ("WORKSPACE", "blue")]);
        succeeds(step).await;
    }
    let names = Vec::from_iter(server.items("workspaces").await.iter().map(|one| one["name"].clone()));
    assert_eq!(names, ["acme/apps/prod@blue", "acme/infra/prod@blue"]);
    assert_eq!(post(&server, applied("prod", "blue", "", true)).await.status, 200);
    assert_eq!(applies(&server, &json!(1)).await, ["ok"]);
}
