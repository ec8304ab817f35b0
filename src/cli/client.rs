//! The server, as the client commands reach it.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Method, RequestBuilder, StatusCode, header};
use serde::de::DeserializeOwned;
use url::Url;

use crate::text::printable;
use crate::web::api::List;

const TRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, clap::Args)]
pub struct ServerArgs {
    /// The server, such as https://driftline.example.com. The token comes from DRIFTLINE_TOKEN
    #[arg(long, env = "DRIFTLINE_URL", value_name = "URL")]
    pub server: Option<String>,
    /// The workspace, such as prod/eu/network
    #[arg(long, env = "DRIFTLINE_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It may work later.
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
}

/// An unset CI variable arrives as an empty one.
fn given(text: Option<&str>) -> Option<&str> {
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
        Ok(Client {
            base: base.context("the server's address is not a URL. Write it like https://driftline.example.com")?,
            token: given(token.as_deref())
                .context("DRIFTLINE_TOKEN is not set. Make a token in Settings, or with `driftline token create`")?
                .into(),
            http: reqwest::Client::builder()
                .user_agent(concat!("driftline/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(10))
                .timeout(Duration::from_secs(300))
                .build()?,
        })
    }
}

impl Client {
    /// `path` is under `/api/v1/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/api/v1/{path}", self.base.as_str().trim_end_matches('/'));
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// Sends a request that is safe to repeat, and repeats it while the server is away or busy.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<(StatusCode, T), Error> {
        let mut tries = 0;
        loop {
            tries += 1;
            match attempt(request.try_clone().expect("the body is in memory")).await {
                Err((Error::Unreachable(_), asked)) if tries < TRIES => {
                    tokio::time::sleep(asked.unwrap_or(Duration::from_millis(125 << tries)).min(LONGEST_WAIT)).await;
                }
                outcome => return outcome.map_err(|(error, _)| error),
            }
        }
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

/// A failure comes with how long the server asked to be left alone.
async fn attempt<T: DeserializeOwned>(request: RequestBuilder) -> Result<(StatusCode, T), (Error, Option<Duration>)> {
    let away = |error: reqwest::Error| {
        (Error::Unreachable(anyhow::Error::from(error.without_url()).root_cause().to_string()), None)
    };
    let response = request.send().await.map_err(away)?;
    let status = response.status();
    let asked = response.headers().get(header::RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
    let body = response.bytes().await.map_err(away)?;
    if status.is_success() {
        return serde_json::from_slice(&body).map(|value| (status, value)).map_err(|_| (Error::Foreign, None));
    }
    let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let detail = printable(problem["detail"].as_str().or(status.canonical_reason()).unwrap_or_default()).into_owned();
    if matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) {
        return Err((Error::Unreachable(format!("{}: {detail}", status.as_u16())), asked.map(Duration::from_secs)));
    }
    Err((Error::Refused { status, detail }, None))
}
