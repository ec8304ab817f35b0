//! The HTTP client with which commands call the server.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use backon::{ExponentialBuilder, Retryable};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::analysis::text::printable;
use crate::retry_after;
use crate::wire::List;

const RETRIES: usize = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);

#[derive(Clone, clap::Args)]
pub struct ServerArgs {
    /// The server, such as https://driftline.example.com. The token comes from DRIFTLINE_TOKEN
    #[arg(long, env = "DRIFTLINE_URL", value_name = "URL")]
    pub server: Option<String>,
    /// The workspace, such as prod/eu/network
    #[arg(long, env = "DRIFTLINE_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<String>,
    /// How long one request may take, with all its retries
    #[arg(long, env = "DRIFTLINE_TIMEOUT", value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = given(Some(text)).unwrap_or("120").parse().ok().filter(|seconds| (1..=86_400).contains(seconds));
    seconds.map(Duration::from_secs).ok_or("give a whole number of seconds, from 1 to 86400")
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A transient failure: the same request may succeed later.
    #[error("the server could not be reached: {0}")]
    Unreachable(String),
    #[error("the server answered {}: {detail}", status.as_u16())]
    Refused { status: StatusCode, detail: String },
    #[error("the answer is not Driftline's. Check that DRIFTLINE_URL is the server's own address")]
    Foreign,
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: String,
    pub timeout: Duration,
}

/// Treats an empty value as absent, because an unset CI variable expands to an empty string.
pub fn given(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

impl ServerArgs {
    pub fn workspace(&self) -> anyhow::Result<&str> {
        given(self.workspace.as_deref()).context("no workspace is named. Give --workspace, or set DRIFTLINE_WORKSPACE")
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        let server =
            given(self.server.as_deref()).context("no server is named. Give --server, or set DRIFTLINE_URL")?;
        let base = Url::parse(server).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let token = std::env::var("DRIFTLINE_TOKEN").ok();
        let is_sendable = token.as_ref().is_none_or(|token| !token.trim().contains(char::is_control));
        anyhow::ensure!(is_sendable, "DRIFTLINE_TOKEN holds a line break or a control character. Set it again");
        Ok(Client {
            base: base.context("the server's address is not a URL. Write it like https://driftline.example.com")?,
            token: given(token.as_deref())
                .context("DRIFTLINE_TOKEN is not set. Make a token in Settings, or with `driftline token create`")?
                .into(),
            http: reqwest::Client::builder()
                .user_agent(concat!("driftline/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(10))
                .build()?,
            timeout: self.timeout,
        })
    }
}

impl Client {
    /// `path` is under `/api/v1/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/api/v1/{path}", self.base.as_str().trim_end_matches('/'));
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// Sends an idempotent request, and retries while the server is unreachable or busy.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<(StatusCode, T), Error> {
        let deadline = Instant::now() + self.timeout;
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES);
        // A server that sends `Retry-After` is running, so only the deadline limits those retries.
        let wait = |(_, asked): &Failure, backoff: Option<Duration>| {
            asked.filter(|wait| !wait.is_zero() || backoff.is_some()).or(backoff).filter(|wait| *wait < time_left())
        };
        let send = || attempt(request.try_clone().expect("the body is in memory").timeout(time_left()));
        let retried = send.retry(backoff).when(|(error, _)| matches!(error, Error::Unreachable(_))).adjust(wait);
        retried.await.map_err(|(error, _)| error)
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<T>, Error> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let request = self.request(Method::GET, path).query(query).query(&[("cursor", &cursor)]);
            let (_, page): (_, List<T>) = self.send(request).await?;
            items.extend(page.items);
            match page.next {
                Some(next) => cursor = next,
                None => return Ok(items),
            }
        }
    }
}

/// An error, and how long the server asked the client to wait.
type Failure = (Error, Option<Duration>);

async fn attempt<T: DeserializeOwned>(request: RequestBuilder) -> Result<(StatusCode, T), Failure> {
    let to_failure = |error: reqwest::Error| {
        (Error::Unreachable(anyhow::Error::from(error.without_url()).root_cause().to_string()), None)
    };
    let response = request.send().await.map_err(to_failure)?;
    let status = response.status();
    let asked = retry_after::delay(response.headers(), SystemTime::now());
    let body = response.bytes().await.map_err(to_failure)?;
    if status.is_success() {
        let body = if status == StatusCode::NO_CONTENT { b"null" } else { &body[..] };
        return serde_json::from_slice(body).map(|value| (status, value)).map_err(|_| (Error::Foreign, None));
    }
    let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let detail = printable(problem["detail"].as_str().or(status.canonical_reason()).unwrap_or_default()).into_owned();
    if matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) {
        return Err((Error::Unreachable(format!("{}: {detail}", status.as_u16())), asked));
    }
    Err((Error::Refused { status, detail }, None))
}
