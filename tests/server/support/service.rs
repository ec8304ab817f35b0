//! An outside service on the loopback interface, which answers by a script and remembers its requests.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Response};
use serde_json::Value;
use tokio::task::JoinHandle;

#[derive(Clone)]
pub enum Answer {
    Reply { status: u16, header: Option<(&'static str, String)>, body: String },
    Silence,
}

impl Answer {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self::Reply { status, header: None, body: body.to_string() }
    }

    pub fn redirect(to: String) -> Self {
        Self::Reply { status: 307, header: Some(("location", to)), body: String::new() }
    }

    pub fn slow_down(seconds: u32) -> Self {
        Self::Reply { status: 429, header: Some(("retry-after", seconds.to_string())), body: String::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Seen {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[derive(Default)]
struct Script {
    answers: HashMap<String, VecDeque<Answer>>,
    seen: Vec<Seen>,
}

pub struct Service {
    pub url: String,
    script: Arc<Mutex<Script>>,
    serving: JoinHandle<()>,
}

impl Service {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, script) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
        let router = axum::Router::new().fallback(answer).with_state(Arc::clone(&script));
        Self { url, script, serving: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    /// The last answer repeats. A path without any gets 200. Returns the path's URL.
    pub fn on(&self, path: &str, answers: impl IntoIterator<Item = Answer>) -> String {
        self.script.lock().unwrap().answers.insert(path.into(), answers.into_iter().collect());
        format!("{}{path}", self.url)
    }

    /// The requests whose path begins with `prefix`.
    pub fn seen(&self, prefix: &str) -> Vec<Seen> {
        self.script.lock().unwrap().seen.iter().filter(|one| one.path.starts_with(prefix)).cloned().collect()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

async fn answer(State(script): State<Arc<Mutex<Script>>>, request: Request) -> Response<String> {
    let (parts, body) = request.into_parts();
    let body = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    let answer = {
        let (mut script, path) = (script.lock().unwrap(), parts.uri.path());
        script.seen.push(Seen { method: parts.method.to_string(), path: path.into(), headers: parts.headers, body });
        let answers = script.answers.entry(path.into()).or_default();
        if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() }
    };
    let Answer::Reply { status, header, body } = answer.unwrap_or(Answer::new(200, "ok")) else {
        return std::future::pending().await;
    };
    let response = header.into_iter().fold(Response::builder(), |response, (name, value)| response.header(name, value));
    response.status(status).body(body).unwrap()
}
