//! The contract's rules for plans and applies.

use std::io::Write;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::plans::{of_things, recorded, undated};
use crate::support::{Send, Server};

const ZONES: &str = "vra-immutable-key";

fn flapping() -> String {
    of_things(&[("a", json!("web"), json!("Web"))])
}

#[tokio::test]
async fn a_change_that_survives_its_apply_becomes_noise() {
    let server = Server::start().await;
    let runs = server.replay("zones", ZONES, 1..=4).await;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["verdict"])), ["changes", "changes", "noise", "noise"]);
    assert_eq!(runs[3]["counts"], json!({"create": 0, "update": 3, "delete": 0, "replace": 0}));
    assert_eq!((server.items("findings?active=true").await.len(), server.items("problems").await.len()), (3, 1));
}

#[tokio::test]
async fn a_retry_gives_the_same_run() {
    let server = Server::start().await;
    let dated = recorded(ZONES, "02.plan.json");
    let first = server.post_plan("workspace=a", dated.clone()).await;
    let again = server.post_plan("workspace=a", dated.clone()).await;
    assert_eq!((first.status, again.status, first.json()), (201, 200, again.json()));
    assert_eq!(server.post_plan("workspace=a&pull_request=7", dated).await.status, 201);

    let keyed = |plan: String| {
        server.request(Method::POST, "/api/v1/plans?workspace=b").header("Idempotency-Key", "k").body(plan).reply()
    };
    assert_eq!((keyed(flapping()).await.status, keyed(flapping()).await.status), (201, 200));
    assert!(keyed(of_things(&[])).await.refusal(422).contains("Idempotency-Key"));
    assert_eq!(server.post_plan("workspace=b", flapping()).await.status, 201, "an undated plan is new each night");
}

#[tokio::test]
async fn a_workspace_keeps_to_its_repository() {
    let server = Server::start().await;
    server.post_plan("workspace=prod&repository=https://example.com/a/infra.git", flapping()).await.json();
    server.post_plan("workspace=prod&repository=git@example.com:a/infra&commit=&branch=", flapping()).await.json();
    assert!(
        server
            .post_plan("workspace=prod&repository=example.com/b/infra", flapping())
            .await
            .refusal(409)
            .contains("rebind")
    );
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause_and_stores_nothing() {
    let server = Server::with(&[("DRIFTLINE_MAX_BODY_MIB", "1")]).await;
    let deep = flapping().replace("\"Web\"", &["[".repeat(500), "]".repeat(500)].concat());
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![b' '; 2 << 20]).unwrap();
    for (body, status, cause) in [
        (Vec::new(), 422, "empty"),
        (flapping()[..90].into(), 422, "cut short"),
        (r#"{"version":4,"lineage":"x","resources":[]}"#.into(), 422, "a state"),
        ("plan.json".into(), 422, "not a Terraform"),
        (deep.into(), 422, "levels deep"),
        (bomb.finish().unwrap(), 413, "DRIFTLINE_MAX_BODY_MIB"),
    ] {
        let detail = server.post_plan("workspace=a", body).await.refusal(status);
        assert!(detail.contains(cause), "{detail}");
    }
    assert!(server.post_plan("", flapping()).await.refusal(400).contains("workspace"));
    assert!(server.post_plan("workspace=a&mode=quick", flapping()).await.refusal(400).contains("mode"));
    assert!(server.post_plan("workspace=a&at=2999-01-01", flapping()).await.refusal(400).contains("ahead"));
    assert_eq!(server.items("workspaces").await.len(), 0);
}

#[tokio::test]
async fn a_mangled_file_is_the_same_run_as_the_clean_one() {
    let server = Server::start().await;
    let plan = recorded(ZONES, "02.plan.json");
    let run = server.post_plan("workspace=a", plan.clone()).await.json();
    let utf16: Vec<u8> = format!("\u{feff}{plan}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let wrapped = format!("[command]/usr/bin/terraform show -json\n{plan}\n::debug::exitcode: 0\n");
    for body in [utf16, format!("\u{feff}{plan}").into(), wrapped.into(), zstd::encode_all(plan.as_bytes(), 1).unwrap()]
    {
        assert_eq!(server.post_plan("workspace=a", body).await.json(), run);
    }
    let form =
        format!("--b\r\nContent-Disposition: form-data; name=\"plan\"; filename=\"p.json\"\r\n\r\n{plan}\r\n--b--\r\n");
    let request = server
        .request(Method::POST, "/api/v1/plans?workspace=a")
        .header("Content-Type", "multipart/form-data; boundary=b");
    assert_eq!(request.body(form).reply().await.json(), run);
}

#[tokio::test]
async fn an_apply_finds_its_run_among_later_plans() {
    let server = Server::start().await;
    let id = |run: Value| run["id"].clone();
    let first = id(server.post_plan("workspace=a&commit=c1", flapping()).await.json());
    let pull = id(server.post_plan("workspace=a&pull_request=4", of_things(&[])).await.json());
    let last = id(server.post_plan("workspace=a&commit=c2", of_things(&[("b", json!(1), json!(2))])).await.json());
    server.post_plan("workspace=a&speculative=true", of_things(&[("c", json!(1), json!(2))])).await.json();
    let sha256 = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(flapping()));
    for (query, run) in
        [("commit=c1", &first), (&format!("plan_sha256={sha256}"), &first), ("pull_request=4", &pull), ("", &last)]
    {
        assert_eq!(
            &server.post_apply(&format!("workspace=a&status=ok&{query}"), "").await.json()["run"],
            run,
            "{query}"
        );
    }
    assert!(
        server.post_apply("workspace=a&status=ok&commit=c9", "").await.refusal(404).contains("Post the plan first")
    );
}

#[tokio::test]
async fn a_stale_apply_never_overwrites_one_that_worked() {
    let server = Server::start().await;
    server.post_plan("workspace=a", flapping()).await.json();
    let stale = "\nError: Saved plan is stale\n\nThe given plan file can no longer be applied.\n";
    assert_eq!(server.post_apply("workspace=a&status=failed", stale).await.json()["status"], Value::Null);
    assert_eq!(server.post_apply("workspace=a&status=ok", "").await.status, 201);
    assert_eq!(server.post_apply("workspace=a&status=ok", "").await.status, 200);
    assert_eq!(server.post_apply("workspace=a&status=failed", stale).await.json()["status"], "ok");
}

#[tokio::test]
async fn no_secret_is_kept_and_a_downloaded_plan_reads_the_same() {
    let server = Server::start().await;
    let history: Value = serde_json::from_str(&recorded("aws-secrets", "history.json")).unwrap();
    let mut kept = String::new();
    for run in server.replay("a", "aws-secrets", 1..=5).await {
        let plan = server.get(&format!("/api/v1/runs/{}/plan", run["id"])).await.text;
        let copy = server.post_plan("workspace=copy", undated(&plan)).await.json();
        assert_eq!(copy["counts"], run["counts"]);
        assert_eq!(server.get(&format!("/api/v1/runs/{}/plan", copy["id"])).await.text, plan);
        kept += &(plan + &server.get(&format!("/runs/{}", run["id"])).await.text);
    }
    kept += &(server.get("/api/v1/findings").await.text + &server.log());
    for secret in history["secrets"].as_array().unwrap() {
        assert!(!kept.contains(secret.as_str().unwrap()), "{secret}");
    }
}

#[tokio::test]
async fn a_list_goes_on_by_its_cursor() {
    let server = Server::start().await;
    for _ in 0..5 {
        server.post_plan("workspace=a", flapping()).await.json();
    }
    let (mut ids, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = server.get(&format!("/api/v1/runs?workspace=a&limit=2&cursor={after}")).await.json();
        ids.extend(page["items"].as_array().unwrap().iter().map(|run| run["id"].clone()));
        cursor = page["next"].as_str().map(String::from);
    }
    assert_eq!(ids, [5, 4, 3, 2, 1]);
}

#[tokio::test]
async fn a_search_ignores_the_case_of_any_letter() {
    let server = Server::start().await;
    server.post_plan("workspace=prod/Île", flapping()).await.json();
    for (word, is_found) in [("Île", true), ("île", true), ("ÎLE", true), ("ôle", false)] {
        assert_eq!(
            server.get(&format!("/workspaces?q={word}")).await.text.contains("/workspaces/1"),
            is_found,
            "{word}"
        );
    }
}
