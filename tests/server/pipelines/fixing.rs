//! `fix --all` and `exec --verify`, from a flap to a resolved problem.

use serde_json::json;

use super::gitea::{Gitea, REPOSITORY};
use super::lab::Lab;
use crate::push::tools::{Ran, column, ran, write};

pub const PROVIDER: &str = "terraform {\n  required_providers {\n    restapi = { source = \"registry.terraform.io/hashicorp/restapi\" }\n  }\n}\n";
const MODULE: &str = r#"variable "name" {}
variable "email" {}
resource "restapi_object" "user" {
  path = "/users"
  data = jsonencode({ id = var.name, email = var.email, role = "reader" })
}
"#;
pub const COMMIT: &str = "git add -A && git -c user.name=Tester -c user.email=tester@example.com commit -qm Edit";

impl Lab {
    /// A repository with the shared module.
    pub async fn with_module() -> Self {
        let lab = Self::start().await;
        write(&lab.root, "modules/user/main.tf", MODULE);
        write(&lab.root, "modules/user/versions.tf", PROVIDER);
        write(&lab.root, ".gitignore", ".terra*\n*.tfstate*\ntfplan\n");
        lab.sh("rm -r .git && git init -q -b main").await.exits(0);
        lab
    }

    pub fn provider(&self) -> String {
        format!("provider \"restapi\" {{\n  uri = \"{}\"\n}}\n", self.api_url)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.root.join(file)).unwrap()
    }
}

#[tokio::test]
#[ignore = "needs Terraform, the restapi provider and Gitea"]
async fn a_flap_in_a_shared_module_becomes_a_pull_request_and_ends_with_its_merge() {
    let (lab, gitea) = tokio::join!(Lab::with_module(), Gitea::start());
    let job = async |line: &str| ran(lab.command(line).envs(gitea.job()).env_remove("DRIFTLINE_WORKSPACE")).await;
    let call = "variable \"name\" {}\nvariable \"email\" {}\nmodule \"user\" {\n  source = \"../../modules/user\"\n  name = var.name\n  email = var.email\n}\n";
    for name in ["prod", "test"] {
        write(&lab.root, &format!("envs/{name}/main.tf"), [PROVIDER, &lab.provider(), call].concat());
        write(&lab.root, &format!("envs/{name}/own.tfvars"), format!("email = \"{name}@Example.com\"\n"));
    }
    let remote = format!("{}/{REPOSITORY}.git", gitea.url);
    let with_token = remote.replace("://", &format!("://bot:{}@", gitea.token));
    job(&format!("git remote add origin {remote} && {COMMIT} && git push -q {with_token} main")).await.exits(0);
    let in_each = async |line: &str| -> Ran {
        let variables = "-var-file=own.tfvars -var name=$name";
        let line = line.replace("VARIABLES", variables);
        job(&format!("for name in prod test; do (cd envs/$name; export DRIFTLINE_WORKSPACE=$name; {line}); done")).await
    };
    let deploy = "terraform init && driftline exec -- terraform plan -out=tfplan VARIABLES && driftline exec --verify -- terraform apply tfplan";
    in_each(deploy).await.exits(0).says("second successful apply");
    assert_eq!(column(&lab.server, "findings", "confidence").await, json!(["confirmed", "confirmed"]));

    let files = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort; git for-each-ref";
    let before = job(files).await.out;
    job("driftline fix --all --open-pr").await.exits(0).says("Problem 1: a pull request was opened.");
    assert_eq!(job(files).await.out, before);
    let request = gitea.get("pulls/1").await;
    for part in [
        "### Cause",
        "right after the resource was created",
        "): wanted again",
        "Risk:",
        "| prod | 1 to update | no changes |",
        "| test | 1 to update | no changes |",
    ] {
        assert!(request["body"].as_str().unwrap().contains(part), "{part}: {}", request["body"]);
    }
    assert_eq!(gitea.get("pulls/1/files").await[0]["filename"], "modules/user/main.tf");
    assert!(lab.server.get("/problems/1").await.text.contains(request["html_url"].as_str().unwrap()));
    job("driftline fix --all --open-pr").await.exits(0).says("is up to date");

    let comment = "cd envs/prod; GITHUB_REF=refs/pull/1/head driftline exec --comment --workspace prod -- terraform plan -var-file=own.tfvars -var name=prod";
    job(&format!("{comment} && ({})", comment.replace("cd envs/prod; ", ""))).await.exits(0);
    let comments = gitea.get("issues/1/comments").await;
    assert!(
        matches!(&comments.as_array().unwrap()[..], [only] if only["body"].as_str().unwrap().contains("prod")),
        "{comments}"
    );

    gitea.merge(1).await;
    job(&format!("git pull -q {with_token} main")).await.exits(0);
    in_each("driftline exec --gate -- terraform plan -out=tfplan VARIABLES")
        .await
        .exits(0)
        .says("prod: clean")
        .says("test: clean");
    assert_eq!(column(&lab.server, "problems", "status").await, json!(["resolved"]));
    job("driftline fix --all --open-pr").await.exits(0).says("it has ended");
    assert_eq!(column(&lab.server, "pull-requests", "state").await, json!(["merged", "merged"]));
}

#[tokio::test]
#[ignore = "needs Terragrunt, OpenTofu and the restapi provider"]
async fn terragrunt_units_are_fixed_in_their_module_or_else_in_their_inputs() {
    let lab = Lab::with_module().await;
    let sh = async |line: &str| {
        ran(lab.command(line).env_remove("DRIFTLINE_WORKSPACE").env("TG_NON_INTERACTIVE", "true")).await
    };
    write(&lab.root, "modules/user/provider.tf", lab.provider() + "terraform {\n  backend \"local\" {}\n}\n");
    let state =
        "remote_state {\n  backend = \"local\"\n  config = { path = \"${get_terragrunt_dir()}/own.tfstate\" }\n}\n";
    let root = |source: &str| {
        format!("terraform {{\n  source = \"{source}\"\n}}\n{state}inputs = {{\n  email = \"Team@Example.com\"\n}}\n")
    };
    write(&lab.root, "live/root.hcl", root("${get_repo_root()}/modules//user"));
    for name in ["prod", "test"] {
        let unit = format!(
            "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\ninputs = {{ name = \"{name}\" }}\n"
        );
        write(&lab.root, &format!("live/{name}/terragrunt.hcl"), unit);
    }
    sh(&format!("{COMMIT} && cd live && driftline exec --verify -- terragrunt run --all -- apply"))
        .await
        .exits(0)
        .says("second successful apply");

    sh("driftline fix --all --write").await.exits(0).says("Planning `live/test`, which the edit reaches");
    assert_eq!(sh("git status --short").await.out, " M modules/user/main.tf\n");
    assert!(lab.read("modules/user/main.tf").contains("email = lower(var.email)"));

    // The same module, downloaded: only the input can change.
    sh("git checkout -q .").await.exits(0);
    write(&lab.root, "live/root.hcl", root(&format!("git::file://{}//modules/user", lab.root.display())));
    // Unless it is told, Terragrunt picks its program by running `tofu -version`, which fails with this flag.
    sh("TG_TF_PATH=tofu TF_CLI_ARGS=-input=false driftline fix --all --write").await.exits(0).says("Fixed:");
    assert_eq!(sh("git status --short").await.out, " M live/root.hcl\n");
    assert!(lab.read("live/root.hcl").contains("lower(\"Team@Example.com\")"), "{}", lab.read("live/root.hcl"));
    sh("cd live && driftline exec --gate -- terragrunt run --all -- plan")
        .await
        .exits(0)
        .says("live/prod: clean")
        .says("live/test: clean");
}
