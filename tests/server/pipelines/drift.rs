//! Changes by hand, followed to their ends with a real Terraform.

use reqwest::Method;
use serde_json::json;

use super::fixing::{COMMIT, PROVIDER};
use super::gitea::{Gitea, REPOSITORY};
use super::lab::Lab;
use crate::push::tools::{column, ran, write};

const DEPLOY: &str = "driftline exec -- terraform plan -out=tfplan && driftline exec --gate -- terraform apply tfplan";
const GATE: &str = "driftline exec --gate -- terraform plan -out=tfplan";

impl Lab {
    pub fn edit_by_hand(&self, id: &str, old: &str, new: &str) {
        let mut api = self.api.lock().unwrap();
        let object = api.users.get_mut(&format!("/users/{id}")).unwrap();
        assert!(object.contains(old), "{object}");
        *object = object.replace(old, new);
    }

    /// Decides on the open drift, and returns its id.
    async fn decide(&self, decision: &str) -> String {
        let ids = column(&self.server, "drift?flaps=false&open=true", "id").await;
        let body = json!({"ids": ids, "set": {"decision": decision, "reason": "The auditors say so"}});
        self.server.send_json(Method::PATCH, "/api/v1/drift", body).await.json();
        ids[0].to_string()
    }
}

#[tokio::test]
#[ignore = "needs Terraform, the restapi provider and Gitea"]
async fn a_kept_edit_becomes_a_pull_request_and_is_adopted_with_its_merge() {
    let (lab, gitea) = tokio::join!(Lab::with_module(), Gitea::start());
    let job = async |line: &str| ran(lab.command(line).envs(gitea.job()).env_remove("DRIFTLINE_WORKSPACE")).await;
    let within =
        async |name: &str, line: &str| job(&format!("cd envs/{name}; export DRIFTLINE_WORKSPACE={name}; {line}")).await;
    for name in ["prod", "test"] {
        let call = format!(
            "variable \"email\" {{}}\nmodule \"user\" {{\n  source = \"../../modules/user\"\n  name = \"{name}\"\n  email = var.email\n}}\n"
        );
        write(&lab.root, &format!("envs/{name}/main.tf"), [PROVIDER, &lab.provider(), &call].concat());
        write(&lab.root, &format!("envs/{name}/terraform.tfvars"), "email = \"team@example.com\" # Reads the alerts\n");
    }
    let remote = format!("{}/{REPOSITORY}.git", gitea.url);
    let with_token = remote.replace("://", &format!("://bot:{}@", gitea.token));
    job(&format!("git remote add origin {remote} && {COMMIT} && git push -q {with_token} main")).await.exits(0);
    for name in ["prod", "test"] {
        within(name, &format!("terraform init && {DEPLOY}")).await.exits(0);
    }

    lab.edit_by_hand("prod", "team@", "on-call@");
    within("prod", GATE).await.exits(2);
    let id = lab.decide("keep").await;
    within("prod", "driftline exec --gate -- terraform apply tfplan").await.exits(3).says("chose to keep");
    job(&format!("driftline fix --drift {id}")).await.exits(2).says("+email = \"on-call@example.com\" # Reads");
    job("driftline fix --all --open-pr").await.exits(0).says(&format!("Drift {id}: a pull request was opened."));
    job(&format!("driftline fix --drift {id} --open-pr")).await.exits(0).says("is up to date");
    let (request, files) = (gitea.get("pulls/1").await, gitea.get("pulls/1/files").await);
    assert!(request["body"].as_str().unwrap().contains("| prod | 1 to update | no changes |"), "{request}");
    assert_eq!((&files[0]["filename"], files.get(1)), (&json!("envs/prod/terraform.tfvars"), None));
    assert!(lab.server.get(&format!("/drift/{id}")).await.text.contains(request["html_url"].as_str().unwrap()));

    gitea.merge(1).await;
    job(&format!("git pull -q {with_token} main")).await.exits(0);
    within("prod", GATE).await.exits(0).says("prod: clean");
    assert_eq!(column(&lab.server, "drift?flaps=false", "ending").await, json!(["adopted"]));

    // The role is written in the module, and the address in the workspace's own file.
    lab.edit_by_hand("test", "reader", "viewer");
    within("test", GATE).await.exits(2);
    let id = lab.decide("keep").await;
    job(&format!("driftline fix --drift {id} --write")).await.exits(2).says("other workspaces may share");
    lab.edit_by_hand("test", "viewer", "reader");
    lab.edit_by_hand("test", "team@", "testers@");
    job(&format!("driftline fix --drift {id} --write")).await.exits(2).says("has changed again");
    assert_eq!(job("git status --short").await.out, "");
    within("test", GATE).await.exits(3).says("which has changed again");
    lab.decide("keep").await;
    job("driftline fix --all --write").await.exits(0).says("it is written into the code");
    assert_eq!(job("git status --short").await.out, " M envs/test/terraform.tfvars\n");
}

#[tokio::test]
#[ignore = "needs Terraform and the restapi provider"]
async fn an_intruder_that_no_apply_undoes_stays_until_it_is_removed_by_hand() {
    let lab = Lab::with_module().await;
    let account = r#"resource "restapi_object" "account" {
      path = "/users"
      data = jsonencode({ id = "ci", superuser = false })
      lifecycle { ignore_changes = [data] }
    }"#;
    write(&lab.root, "main.tf", [PROVIDER, &lab.provider(), account].concat());
    lab.sh(&format!("terraform init && {DEPLOY} && {GATE}")).await.exits(0);

    lab.edit_by_hand("ci", "false", "true");
    lab.sh(GATE).await.exits(2).says("would not undo it");
    let id = column(&lab.server, "drift?flaps=false", "id").await[0].to_string();
    lab.sh(&format!("driftline fix --drift {id}")).await.exits(1).says("first choose Keep");
    lab.decide("revert").await;
    write(&lab.root, "release.tf", "resource \"terraform_data\" \"release\" {}\n");
    lab.sh(DEPLOY).await.exits(0);
    lab.sh(GATE).await.exits(2).says("No changes").says("is to be reverted");
    assert_eq!(column(&lab.server, "drift?flaps=false", "ending").await, json!([null]));

    lab.edit_by_hand("ci", "true", "false");
    lab.sh(GATE).await.exits(0);
    assert_eq!(column(&lab.server, "drift?flaps=false", "ending").await, json!(["gone"]));
}
