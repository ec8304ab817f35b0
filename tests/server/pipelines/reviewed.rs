//! A pull request, from its comment to its apply.

use reqwest::Method;
use serde_json::json;

use super::fixing::{COMMIT, PROVIDER};
use super::gitea::{Gitea, REPOSITORY};
use super::lab::Lab;
use crate::push::tools::{ran, write};

const PLAN: &str = "driftline exec -- terraform plan -out=tfplan";
const APPLY: &str = "driftline exec --gate=reviewed -- terraform apply tfplan";

#[tokio::test]
#[ignore = "needs Terraform, the restapi provider and Gitea"]
async fn only_what_a_pull_request_showed_is_applied_after_its_merge() {
    let (lab, gitea) = tokio::join!(Lab::with_module(), Gitea::start());
    let job = async |line: &str| ran(lab.command(line).envs(gitea.job()).env_remove("DRIFTLINE_WORKSPACE")).await;
    let in_each = async |names: &str, line: &str| {
        job(&format!("for name in {names}; do (cd envs/$name; export DRIFTLINE_WORKSPACE=$name; {line}); done")).await
    };
    // The address of `c` flaps.
    for (name, email) in [("a", "a@example.com"), ("b", "b@example.com"), ("c", "C@Example.com")] {
        let call = format!(
            "module \"user\" {{\n  source = \"../../modules/user\"\n  name = \"{name}\"\n  email = \"{email}\"\n}}\n"
        );
        write(&lab.root, &format!("envs/{name}/main.tf"), [PROVIDER, &lab.provider(), &call].concat());
    }
    let remote = format!("{}/{REPOSITORY}.git", gitea.url);
    let with_token = remote.replace("://", &format!("://bot:{}@", gitea.token));
    job(&format!("git remote add origin {remote} && {COMMIT} && git push -q {with_token} main")).await.exits(0);
    in_each("a", &format!("terraform init && {PLAN} && {APPLY}")).await.exits(3).says("came by no pull request");
    in_each("a b c", "terraform init && driftline exec --verify -- terraform apply -auto-approve").await.exits(0);

    job("git checkout -qb writers && sed -i s/reader/writer/ modules/user/main.tf").await.exits(0);
    let head = job(&format!("{COMMIT} && git push -q {with_token} writers && git rev-parse HEAD")).await.exits(0).out;
    gitea.open_pull_request("writers").await;
    let plan = "GITHUB_REF=refs/pull/1/head driftline exec --comment --gate=new -- terraform plan || [ $? = 2 ]";
    assert!(!in_each("a b c", plan).await.exits(0).err.contains("warning"));
    let comments = gitea.get("issues/1/comments").await;
    let [comment] = &comments.as_array().unwrap()[..] else { panic!("{comments}") };
    let body = comment["body"].as_str().unwrap();
    let lines =
        ["c", "2 workspaces"].map(|at| format!("- Changes `data` of `module.user.restapi_object.user` in [{at}]"));
    assert!(lines.iter().all(|line| body.contains(line)) && body.lines().count() < 15, "{body}");
    let statuses = gitea.get(&format!("commits/{}/status", head.trim())).await["statuses"].take();
    assert_eq!(
        json!([statuses[0]["context"], statuses[0]["status"], statuses[0]["description"], statuses[1]]),
        json!(["Driftline", "success", "3 high-severity changes, in 3 workspaces", null])
    );

    gitea.merge(1).await;
    job(&format!("git checkout -q main && git pull -q {with_token} main")).await.exits(0);
    lab.edit_by_hand("b", "b@example", "somebody@example");
    in_each("a c", &format!("{PLAN} && {APPLY}")).await.exits(0);
    in_each("b", &format!("{PLAN} && {APPLY}"))
        .await
        .exits(3)
        .says("Nobody has reviewed this")
        .says("nothing was applied");
    in_each("b", "driftline exec --gate -- terraform apply tfplan").await.exits(3);
    assert!(lab.api.lock().unwrap().users["/users/b"].contains("reader"));

    let path = format!("/api/v1/runs/{}/acknowledgements", lab.server.items("runs").await[0]["id"]);
    lab.server.send_json(Method::POST, &path, json!({"reason": "The address was a slip"})).await.json();
    in_each("b", APPLY).await.exits(0);
    assert!(lab.api.lock().unwrap().users.values().all(|user| user.contains("writer")));
}
