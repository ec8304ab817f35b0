//! The same through the forms of Settings.

use reqwest::Method;
use serde_json::{Value, json};

use super::{OPEN, RELAPSE, settled};
use crate::support::service::{Answer, Service};
use crate::support::{Send, Server};

const TOPIC: (&str, &str) = ("topics", "problem.new");
const PAGE: &str = "/settings/notifications";

#[tokio::test]
async fn a_channel_is_added_tested_mended_and_deleted() {
    let (server, service) = (Server::with(&OPEN).await, Service::start().await);
    let url = service.on("/slack", [Answer::new(403, "action_prohibited")]);
    let submit = async |path: &str, form: &[(&str, &str)]| server.request(Method::POST, path).form(form).reply().await;
    submit(PAGE, &[("name", "<b>Ops"), ("kind", "slack"), ("url", &url), ("secret", ""), ("team", ""), TOPIC]).await;
    assert!(submit(PAGE, &[("name", "None"), ("kind", "slack"), ("url", &url)]).await.refusal(400).contains("topics"));
    let channel = format!("{PAGE}/{}", server.items("channels").await[0]["id"]);
    server.replay("prod", RELAPSE, 1..=3).await;
    settled(&server).await;

    let page = server.get(PAGE).await.text;
    assert!(page.contains("1 failed") && page.contains("action_prohibited") && !page.contains("<b>Ops"), "{page}");
    assert!(submit(&channel, &[("button", "test")]).await.text.contains("The test did not reach"));

    service.on("/slack", []);
    submit(&channel, &[("button", "save"), ("name", "Ops"), ("url", ""), ("team", ""), ("enabled", "true"), TOPIC])
        .await;
    assert!(submit(&channel, &[("button", "test")]).await.text.contains("The test reached Ops"));
    submit(&channel, &[("button", "retry")]).await;
    assert_eq!(settled(&server).await[0]["state"], "sent");

    submit(&channel, &[("button", "save"), ("name", "Ops"), TOPIC]).await;
    assert_eq!(server.items("channels").await[0]["enabled"], json!(false));
    submit(&channel, &[("button", "delete")]).await;
    assert_eq!(server.items("channels").await, [Value::Null; 0]);
}
