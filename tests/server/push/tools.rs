//! What the tests of the client commands share.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::process::Command;

use crate::support::Server;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub async fn ran(command: &mut Command) -> Ran {
    let output = command.output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in:\n{}{}", self.out, self.err);
        self
    }
}

/// Runs `driftline LINE` in the server's scratch folder.
pub async fn run(server: &Server, line: &str) -> Ran {
    ran(&mut command(server, line)).await
}

pub fn command(server: &Server, line: &str) -> Command {
    server.command(&line.split_whitespace().collect::<Vec<_>>())
}

pub fn write(folder: &Path, file: &str, contents: impl AsRef<[u8]>) {
    let path = folder.join(file);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

/// One field of each item of a list.
pub async fn column(server: &Server, list: &str, field: &str) -> Value {
    server.items(list).await.iter().map(|item| item[field].clone()).collect()
}

/// What a workspace's findings say, without ids and times.
pub async fn diagnoses(server: &Server, workspace: &str) -> Vec<String> {
    let fields = ["address", "attribute", "pattern", "cause", "confidence", "active", "harm", "explanation"];
    let findings = server.items(&format!("findings?workspace={workspace}")).await;
    let mut all: Vec<_> = findings.iter().map(|one| fields.map(|field| one[field].to_string()).join(" ")).collect();
    all.sort();
    all
}

/// Serves on a loopback port until the test ends, and gives its URL.
pub async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

/// The URL of a server that answers every request as a gateway does whose upstream is down.
pub async fn outage() -> String {
    serve(Router::new().fallback(async || (StatusCode::BAD_GATEWAY, [("retry-after", "0")]))).await
}

/// Stands between a client and the server, and keeps all that the client sent.
#[derive(Clone, Default)]
pub struct Wire {
    pub sent: Arc<Mutex<String>>,
    /// For the next posts: the `Retry-After` of a 503 that takes the place of the server's answer.
    pub losses: Arc<Mutex<VecDeque<&'static str>>>,
}

impl Wire {
    pub async fn to(&self, server: &Server) -> String {
        let (wire, upstream) = (self.clone(), server.url.clone());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let relay = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| -> Response {
            let text = if body.is_empty() { Vec::new() } else { zstd::decode_all(&body[..]).unwrap() };
            *wire.sent.lock().unwrap() +=
                &format!("{method} {uri} {headers:?}\n{}\n", String::from_utf8(text).unwrap());
            let request = http.request(method.clone(), format!("{upstream}{uri}")).headers(headers).body(body);
            let answer = request.send().await.unwrap();
            let (status, body) = (answer.status(), answer.bytes().await.unwrap());
            match wire.losses.lock().unwrap().pop_front_if(|_| method == Method::POST) {
                Some(wait) => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", wait)]).into_response(),
                None => (status, body).into_response(),
            }
        };
        serve(Router::new().fallback(relay)).await
    }
}
