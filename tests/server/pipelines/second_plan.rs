//! The second plan, and the private `-out`, with real programs.

use serde_json::json;

use super::lab::Lab;
use crate::push::tools::{column, write};

const COMMIT: &str = "git add -A && git -c user.name=Tester -c user.email=tester@example.com commit -qm change";
const PROVIDERS: &str = r#"terraform {
  required_providers {
    restapi = { source = "registry.terraform.io/hashicorp/restapi" }
    local   = { source = "registry.terraform.io/hashicorp/local" }
  }
}
"#;

impl Lab {
    /// A module whose user flaps. That defers the read of `../rule`, so its policy is unknown in every plan.
    fn cascade(&self, folder: &str, debug: bool) {
        let (url, rule) = (&self.api_url, self.server.place.folder().join("rule"));
        let module = format!(
            r#"{PROVIDERS}
            variable "name" {{}}
            provider "restapi" {{ uri = "{url}" }}
            resource "restapi_object" "user" {{
              path  = "/users"
              data  = jsonencode({{ id = var.name, email = "On-Call@Example.com" }})
              debug = {debug}
              lifecycle {{ ignore_changes = [debug] }}
            }}
            data "local_file" "rule" {{
              filename   = {rule:?}
              depends_on = [restapi_object.user]
            }}
            resource "terraform_data" "policy" {{
              input = "${{data.local_file.rule.content}} ${{file("${{path.module}}/note")}}"
            }}
            output "policy" {{ value = terraform_data.policy.output }}
            "#
        );
        write(&self.root, &format!("{folder}/main.tf"), module);
        write(&self.root, &format!("{folder}/note"), "reviewed");
        self.rule("reader");
    }

    fn rule(&self, text: &str) {
        write(self.server.place.folder(), "rule", text);
    }

    /// The name and the contents of each file of the checkout.
    async fn files(&self) -> String {
        self.sh("find . -type f ! -name '*-manifest' -print0 | sort -z | xargs -0 sha256sum; find . -type l | sort")
            .await
            .exits(0)
            .out
    }
}

async fn sees_behind_unknowns(tool: &str) {
    let lab = Lab::start().await;
    let sh = async |line: &str| lab.sh(&line.replace("TOOL", &format!("{tool} -chdir=envs/prod"))).await;
    lab.cascade("../library", false);
    sh(&format!("cd ../library && git init -qb main && {COMMIT}")).await.exits(0);
    lab.cascade("modules/user", false);
    let root = format!(
        "variable \"name\" {{}}\nmodule \"local\" {{\n source = \"../../modules/user\"\n name = var.name\n}}\n\
         module \"git\" {{\n source = \"git::file://{}?ref=main\"\n name = \"b\"\n}}\n",
        lab.server.place.folder().join("library").display()
    );
    write(&lab.root, "envs/prod/main.tf", root);
    let deploy = "driftline exec -- TOOL apply -auto-approve -var name=a";
    sh(&format!("TOOL init && {deploy} && {deploy}")).await.exits(0);

    // Without the resource's own `ignore_changes`, this would defer the read again.
    lab.cascade("modules/user", true);
    let (plan, before) = ("TOOL plan -var name=a", lab.files().await);
    let gate = async |flags: &str| sh(&format!("driftline exec --gate --values {flags} -- {plan}")).await;
    let gated = gate("").await.exits(0).says("making a second plan").says("checked by a second plan");
    assert_eq!(lab.files().await, before);
    let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(String::from));
    assert_eq!(sorted(&gated.out), sorted(&sh(plan).await.out));
    assert!(!gate("--no-second-plan").await.exits(2).err.contains("making a second plan"));

    lab.rule("writer");
    gate("").await.exits(2).says("revealed").says("writer reviewed");
    lab.rule("reader");
    sh(&format!("(cd ../library && printf edited >note && {COMMIT}) && TOOL init -upgrade")).await.exits(0);
    gate("").await.exits(2).says("1 real change").says("reader edited");

    std::fs::remove_file(lab.server.place.folder().join("rule")).unwrap();
    gate("").await.exits(2).says("the second plan failed, so the unknown values count as real changes");
    let verdicts = json!(["changes", "changes", "changes", "changes", "noise", "changes", "changes"]);
    assert_eq!(column(&lab.server, "runs", "verdict").await, verdicts);
}

#[tokio::test]
#[ignore = "needs Terraform, Git, and the providers restapi and local"]
async fn terraform() {
    sees_behind_unknowns("terraform").await;
}

#[tokio::test]
#[ignore = "needs OpenTofu, Git, and the providers restapi and local"]
async fn opentofu() {
    sees_behind_unknowns("tofu").await;
}

#[tokio::test]
#[ignore = "needs Terragrunt, OpenTofu, Git, and the providers restapi and local"]
async fn terragrunt() {
    let lab = Lab::start().await;
    let sh = async |line: &str| lab.sh(&format!("export TG_NON_INTERACTIVE=true DRIFTLINE_WORKSPACE=; {line}")).await;
    lab.cascade("modules/user", false);
    let state = r#"remote_state {
      backend  = "local"
      generate = { path = "backend.tf", if_exists = "overwrite" }
      config   = { path = "${get_terragrunt_dir()}/own.tfstate" }
    }"#;
    let unit =
        |source: &str, name: &str| format!("terraform {{ source = \"{source}\" }}\ninputs = {{ name = \"{name}\" }}\n");
    write(&lab.root, "live/a/terragrunt.hcl", unit("../../modules//user", "a") + state);
    // Its state is in the cache.
    write(&lab.root, "live/b/terragrunt.hcl", unit(&format!("git::file://{}//modules/user", lab.root.display()), "b"));
    let deploy = "driftline exec -- terragrunt run --all -- apply";
    sh(&format!("rm -r .git && git init -qb main && {COMMIT} && cd live && {deploy} && {deploy}")).await.exits(0);

    let (all, before) = ("cd live && driftline exec --gate -- terragrunt run --all -- plan", lab.files().await);
    sh(all).await.exits(0).says("live/a: noise").says("live/b: noise");
    assert_eq!(lab.files().await, before);
    lab.rule("writer");
    let one = sh("driftline exec --gate --values -- terragrunt plan --working-dir live/a").await;
    assert!(
        !one.exits(2).says("writer reviewed").says("You didn't use the -out option").out.contains("Saved the plan")
    );

    let affected = "cd live && driftline exec --gate -- terragrunt run --all --filter '[HEAD~1...HEAD]' -- plan";
    sh("git -c user.name=Tester -c user.email=tester@example.com commit -q --allow-empty -m nothing").await.exits(0);
    sh(affected).await.exits(0).says("ran no unit");
    sh(&format!("echo '# Edited' >>live/b/terragrunt.hcl && {}", COMMIT.replace("-A", "-u"))).await.exits(0);
    sh(affected).await.exits(2);
    assert_eq!(column(&lab.server, "workspaces", "name").await, json!(["live/a", "live/b"]));
}

#[tokio::test]
#[ignore = "needs Terraform, and the providers restapi and local"]
async fn ignoring_a_flap_does_not_hide_the_unknown_of_another_instance() {
    let lab = Lab::start().await;
    lab.cascade(".", false);
    let module = format!(
        "{PROVIDERS}variable \"data\" {{}}\nresource \"restapi_object\" \"this\" {{\n path = \"/users\"\n data = var.data\n}}\n"
    );
    write(&lab.root, "user/main.tf", module);
    let call = |name: &str, role: &str| {
        format!(
            "module \"{name}\" {{\n source = \"./user\"\n data = jsonencode({{ id = \"{name}\", role = {role} }})\n}}\n"
        )
    };
    write(&lab.root, "calls.tf", call("flaps", "\"Admin\"") + &call("follows", "data.local_file.rule.content"));
    let deploy = "driftline exec -- terraform apply -auto-approve -var name=a";
    lab.sh(&format!("terraform init && {deploy} && {deploy}")).await.exits(0);
    lab.rule("writer");
    let gated = lab.sh("driftline exec --gate -- terraform plan -var name=a").await.exits(2);
    assert!(regex::Regex::new(r"real +update +module.follows").unwrap().is_match(&gated.err), "{}", gated.err);
}

#[tokio::test]
#[ignore = "needs Terraform, and the providers restapi and local"]
async fn the_place_of_the_copy_changes_no_verdict() {
    let lab = Lab::start().await;
    lab.cascade(".", false);
    let file = r#"resource "local_file" "settings" {
      filename = "${abspath(path.module)}/out/settings"
      content  = "x"
    }
    resource "terraform_data" "both" { input = "${local_file.settings.content_md5} ${data.local_file.rule.content}" }"#;
    write(&lab.root, "file.tf", file);
    write(&lab.root, "wrapper.sh", format!("cd {} && exec terraform \"$@\"", lab.root.display()));
    let deploy = "driftline exec -- terraform apply -auto-approve -var name=a";
    lab.sh(&format!("terraform init && {deploy} && {deploy}")).await.exits(0);
    lab.sh("driftline exec --gate -- terraform plan -var name=a").await.exits(0).says("checked by a second plan");
    let wrapped = lab.sh("driftline exec --gate -- sh wrapper.sh plan -var name=a -out=tfplan").await;
    wrapped.exits(2).says("did not plan the private copy");
}

#[tokio::test]
#[ignore = "needs Terraform"]
async fn constant_and_ephemeral_variables_reach_the_commands_that_need_them() {
    let lab = Lab::start().await;
    write(&lab.root, "m/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    let root = r#"variable "from" {
      type  = string
      const = true
    }
    variable "token" {
      ephemeral = true
      default   = "unset"
      validation {
        condition     = var.token != "unset"
        error_message = "Give a token."
      }
    }
    module "m" { source = var.from }"#;
    write(&lab.root, "main.tf", root);
    lab.sh("terraform init -var from=./m && terraform plan -var from=./m -var token=t -out=tfplan").await.exits(0);
    lab.sh("driftline push tfplan --gate").await.exits(2);
    let apply = "TF_VAR_token=t driftline exec --gate --verify -- terraform apply tfplan";
    lab.sh(apply).await.exits(0).says("apply ok").says("w: clean");
}
