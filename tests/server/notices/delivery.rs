//! How notices travel, and what happens when they cannot.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use super::{OPEN, PHANTOM, RELAPSE, SECRET, add_channel, listening, settled, webhook};
use crate::support::eventually;
use crate::support::service::{Answer, Service};
use crate::support::{SECRET_KEY, Server};

fn slack(url: String) -> Value {
    json!({"name": "Slack", "kind": "slack", "url": url})
}

async fn act(server: &Server, channel: &str, action: &str) -> Value {
    server.send_json(Method::POST, &format!("{channel}/{action}"), json!({})).await.json()
}

async fn after_attempts(server: &Server, attempts: u32) -> Value {
    eventually("an attempt", async || server.items("notices").await.pop().filter(|one| one["attempts"] == attempts))
        .await
}

#[tokio::test]
async fn a_webhook_is_signed_and_tried_again_under_one_id() {
    let server = Server::with(&[OPEN[0], ("DRIFTLINE_OUTBOUND_TIMEOUT", "2")]).await;
    let service = Service::start().await;
    service.on("/fleet", [Answer::slow_down(1), Answer::new(404, ""), Answer::Silence, Answer::new(204, "")]);
    let channel = add_channel(&server, webhook(&service, "fleet")).await;
    server.replay("prod", RELAPSE, 1..=3).await;

    for (attempts, error) in [(2, "It answered 404 Not Found."), (3, "It did not answer in time.")] {
        let notice = after_attempts(&server, attempts).await;
        assert_eq!((&notice["state"], &notice["error"]), (&json!("queued"), &json!(error)));
        assert_eq!(act(&server, &channel, "retry").await["queued"], 1);
    }
    let notice = &settled(&server).await[0];
    assert_eq!((&notice["state"], &notice["error"]), (&json!("sent"), &Value::Null));

    let (seen, key) = (service.seen("/"), hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(&SECRET[6..]).unwrap()));
    assert_eq!(seen.len(), 4);
    for one in &seen {
        let signed = format!("{}.{}.{}", seen[0].header("webhook-id"), one.header("webhook-timestamp"), one.body);
        assert_eq!(
            one.header("webhook-signature"),
            format!("v1,{}", STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
        );
    }
}

#[tokio::test]
async fn a_rate_limit_holds_the_whole_channel_and_slack_then_gets_one_message() {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    add_channel(&server, slack(service.on("/slack", [Answer::slow_down(7200), Answer::new(200, "ok")]))).await;
    server.replay("prod", RELAPSE, 1..=3).await;
    let notice = after_attempts(&server, 1).await;
    let time = |field: &str| notice[field].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    assert!((time("next_attempt_at") - time("queued_at")).num_seconds() >= 7200);

    server.replay("%3C!here%3E", PHANTOM, 1..=3).await;
    server.place.execute("UPDATE notices SET due_at = 0; UPDATE channels SET held_until = 0").await;
    settled(&server).await;
    let seen = service.seen("/");
    assert_eq!(seen.len(), 2);
    let section = |at: usize| seen[1].json()["blocks"][at]["text"]["text"].as_str().unwrap().to_owned();
    assert!(section(0).contains("|Hazard in>* `&lt;!here&gt;`"), "{}", section(0));
    assert!(section(1).contains("|New problem in>* `prod`\n`data` comes back with other whitespace"), "{}", section(1));
    assert!(!seen[1].body.contains("<!"));
}

#[tokio::test]
async fn retrying_now_ends_the_wait_that_a_receiver_asked_for() {
    let (server, service) = listening().await;
    service.on("/fleet", [Answer::slow_down(7200), Answer::new(204, "")]);
    server.replay("prod", RELAPSE, 1..=3).await;
    after_attempts(&server, 1).await;
    act(&server, "/api/v1/channels/1", "retry").await;
    assert_eq!(settled(&server).await[0]["state"], "sent");
}

#[tokio::test]
async fn a_refusal_is_shown_and_a_mended_channel_catches_up() {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    let channel = add_channel(&server, slack(service.on("/old", [Answer::new(404, "channel_not_found")]))).await;
    server.replay("prod", RELAPSE, 1..=3).await;
    let why = "It answered 404 Not Found. Slack says: channel_not_found.";
    let notice = &settled(&server).await[0];
    assert_eq!((&notice["state"], &notice["attempts"], &notice["error"]), (&json!("failed"), &json!(1), &json!(why)));
    assert_eq!(server.items("channels").await[0]["failed"], 1);
    assert_eq!(act(&server, &channel, "test").await, json!({"delivered": false, "error": why}));

    server.send_json(Method::PATCH, &channel, json!({"url": service.on("/new", [])})).await.json();
    assert_eq!(act(&server, &channel, "test").await["delivered"], true);
    act(&server, &channel, "retry").await;
    assert_eq!(settled(&server).await[0]["state"], "sent");
    assert_eq!(service.seen("/new").len(), 2);
}

#[tokio::test]
async fn a_channel_that_is_gone_is_turned_off() {
    let (server, service) = listening().await;
    service.on("/fleet", [Answer::new(410, "")]);
    server.replay("a", RELAPSE, 1..=3).await;
    assert_eq!(settled(&server).await[0]["state"], "failed");
    assert_eq!(server.items("channels").await[0]["enabled"], false);
    server.replay("b", PHANTOM, 1..=3).await;
    assert_eq!(server.items("notices").await.len(), 1);
}

#[tokio::test]
async fn replicas_send_each_notice_once_and_take_over_from_one_that_died() {
    let (mut first, service) = listening().await;
    service.on("/fleet", [Answer::Silence, Answer::new(200, "")]);
    for number in 0..8 {
        first.replay(&format!("w{number}"), PHANTOM, 1..=3).await;
    }
    eventually("the first request", async || service.seen("/").pop()).await;
    first.process.kill().await.unwrap();
    // Its lease ends when the test says so, not the clock.
    first.place.execute("UPDATE channels SET held_until = held_until + 86400").await;

    let replica = || Server::at(Arc::clone(&first.place), &[], &OPEN);
    let replicas = [replica().await, replica().await, replica().await];
    let before = service.seen("/").len();
    let queued = replicas[0].items("notices?state=queued").await.len();
    first.place.execute("UPDATE channels SET held_until = 0").await;
    assert_eq!(settled(&replicas[0]).await.iter().filter(|notice| notice["state"] == "sent").count(), 8);
    let seen = service.seen("/");
    assert_eq!(seen.len(), before + queued);
    assert_eq!(seen.iter().map(|one| one.header("webhook-id")).collect::<BTreeSet<_>>().len(), 8);

    let page = replicas[1].get("/api/v1/notices?limit=5").await.json();
    assert_eq!(replicas[2].items(&format!("notices?cursor={}", page["next"].as_str().unwrap())).await.len(), 3);
}

#[tokio::test]
async fn a_private_address_is_refused_by_number_and_by_name() {
    let (server, service) = (Server::start().await, Service::start().await);
    let refused = server.send_json(Method::POST, "/api/v1/channels", slack(service.url.clone())).await.refusal(400);
    assert!(refused.contains("DRIFTLINE_ALLOW_PRIVATE_HOSTS"), "{refused}");

    let channel = add_channel(&server, slack(service.url.replace("127.0.0.1", "localhost"))).await;
    assert!(act(&server, &channel, "test").await["error"].as_str().unwrap().contains("address is private"));
    server.replay("prod", RELAPSE, 1..=3).await;
    assert_eq!(settled(&server).await[0]["state"], "failed");
    assert!(service.seen("/").is_empty());
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    let channel =
        add_channel(&server, slack(service.on("/first", [Answer::redirect(service.on("/second", []))]))).await;
    assert!(act(&server, &channel, "test").await["error"].as_str().unwrap().contains("redirects are not followed"));
    assert!(service.seen("/second").is_empty());
}

#[tokio::test]
async fn a_url_and_a_secret_are_not_stored_shown_or_logged() {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    let url = service.on("/unguessable", [Answer::new(500, "Cannot POST /unguessable")]);
    let channel = add_channel(&server, json!({"name": "Hook", "kind": "webhook", "url": url, "secret": SECRET})).await;
    server.replay("prod", RELAPSE, 1..=3).await;
    after_attempts(&server, 1).await;

    let mut all = act(&server, &channel, "test").await.to_string();
    for path in ["/api/v1/channels", "/api/v1/notices", "/settings/notifications"] {
        all += &server.get(path).await.text;
    }
    for file in std::fs::read_dir(server.place.folder()).unwrap() {
        all += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
    }
    assert!(server.log().contains("a notice was not delivered"));
    for secret in ["unguessable", &SECRET[6..], "a-signing-key"] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_wrong_channel_is_refused_with_the_remedy() {
    let (server, service) = listening().await;
    for (field, value, status, remedy) in [
        ("name", json!("fleet"), 409, "Choose another name"),
        ("url", json!("hooks.example.com/x"), 400, "https://"),
        ("secret", json!("short"), 400, "openssl rand"),
        ("secret", Value::Null, 400, "openssl rand"),
        ("kind", json!("slack"), 400, "Leave it out"),
        ("team", json!("Nobody"), 404, "no team Nobody"),
    ] {
        let mut channel = webhook(&service, "other");
        channel[field] = value;
        let detail = server.send_json(Method::POST, "/api/v1/channels", channel).await.refusal(status);
        assert!(detail.contains(remedy), "{detail}");
    }
}

#[tokio::test]
async fn a_channel_outlives_a_change_of_the_secret_key() {
    let (mut server, service) = (Server::with(&OPEN).await, Service::start().await);
    let channel = add_channel(&server, slack(service.on("/slack", []))).await;
    server.process.kill().await.unwrap();
    for (key, flags, delivered) in
        [("the-second-secret-key", None, true), ("the-third-secret-key", Some("--previous-is-lost"), false)]
    {
        let mut rotation = server.command(&["rotate-key"]);
        rotation.args(flags).envs([("DRIFTLINE_PREVIOUS_SECRET_KEY", SECRET_KEY), ("DRIFTLINE_SECRET_KEY", key)]);
        assert!(rotation.output().await.unwrap().status.success());
        let mut next = Server::at(Arc::clone(&server.place), &[], &[OPEN[0], ("DRIFTLINE_SECRET_KEY", key)]).await;
        let test = act(&next, &channel, "test").await;
        assert_eq!(
            (test["delivered"] == true, test.to_string().contains("Enter the URL again")),
            (delivered, !delivered)
        );
        next.process.kill().await.unwrap();
    }
}

#[tokio::test]
async fn links_follow_the_public_url() {
    let (mut first, service) = listening().await;
    first.process.kill().await.unwrap();
    let public = ("DRIFTLINE_PUBLIC_URL", "https://driftline.example.com");
    let server = Server::at(Arc::clone(&first.place), &[], &[OPEN[0], public]).await;
    server.replay("prod", RELAPSE, 1..=3).await;
    settled(&server).await;
    assert_eq!(service.seen("/")[0].json()["data"]["url"], format!("{}/problems/1", public.1));
}
