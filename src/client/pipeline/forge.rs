//! The comments of one pull request, on GitHub or GitLab.

use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Environment;
use crate::analysis::text::{printable, regex, shortened};
use crate::retry_after;

const TRIES: u32 = 4;
const MAX_PAGES: usize = 100;

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Kind {
    GitHub,
    GitLab,
}

pub struct Forge {
    kind: Kind,
    http: reqwest::Client,
    token: String,
    api: String,
    /// The URL for listing and creating comments, and the prefix of a single comment's URL.
    comments: String,
    comment: String,
    /// The longest wait for an answer, or for a rate limit to pass.
    max_wait: Duration,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    #[serde(default, alias = "author")]
    user: Value,
    #[serde(default)]
    system: bool,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
}

impl Forge {
    pub fn of(env: &Environment, number: i64, max_wait: Duration) -> anyhow::Result<Self> {
        let given = env.get("DRIFTLINE_COMMENT_TOKEN");
        let (kind, token, api, comments, comment);
        if let Some(repository) = env.get("GITHUB_REPOSITORY") {
            kind = Kind::GitHub;
            token = given
                .or(env.first(&["GITHUB_TOKEN", "GH_TOKEN"]))
                .context("GITHUB_TOKEN is not set. Pass it to this step")?;
            api = env.get("GITHUB_API_URL").context("GITHUB_API_URL is not set. Set it to the forge's API")?;
            comments = format!("repos/{repository}/issues/{number}/comments");
            comment = format!("repos/{repository}/issues/comments");
        } else if let Some(project) = env.first(&["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"]) {
            kind = Kind::GitLab;
            let no_token = "GITLAB_TOKEN is not set. It takes an access token with the scope `api`: the job's own cannot write notes";
            token = given.or(env.get("GITLAB_TOKEN")).context(no_token)?;
            api = env.get("CI_API_V4_URL").context("CI_API_V4_URL is not set. Set it to the forge's API")?;
            comments = format!("projects/{}/merge_requests/{number}/notes", project.replace('/', "%2F"));
            comment = comments.clone();
        } else {
            bail!("this is neither GitHub Actions nor GitLab CI. Post what `--format markdown` prints instead");
        }
        let http = reqwest::Client::builder()
            .user_agent(concat!("driftline/", env!("CARGO_PKG_VERSION")))
            // Following a redirect would send GitLab's token header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .timeout(max_wait.min(Duration::from_secs(30)))
            .build()?;
        Ok(Self { kind, http, token, api: api.trim_end_matches('/').into(), comments, comment, max_wait })
    }

    /// The most bytes that are sure to fit a comment.
    pub fn limit(&self) -> usize {
        match self.kind {
            Kind::GitHub => super::comment::GITHUB_LIMIT,
            Kind::GitLab => 1_000_000,
        }
    }

    /// The id of the token's user. A GitHub App token, which workflows use, is not allowed to look it up.
    pub async fn author(&self) -> anyhow::Result<Option<u64>> {
        let answer = self.send(Method::GET, "user", None).await?;
        if self.kind == Kind::GitHub && answer.status == StatusCode::FORBIDDEN {
            return Ok(None);
        }
        Ok(Some(self.accepted(answer)?.body["id"].as_u64().with_context(|| format!("{} named no user", self.kind))?))
    }

    /// The author's comments that begin with the marker, oldest first.
    pub async fn marked(&self, author: Option<u64>, marker: &str) -> anyhow::Result<Vec<Comment>> {
        let is_ours = |comment: &Comment| {
            let is_by_author = author.map_or(comment.user["type"] == "Bot", |id| comment.user["id"] == id);
            is_by_author && !comment.system && comment.body.as_ref().is_some_and(|body| body.starts_with(marker))
        };
        let (mut found, mut query) = (Vec::new(), "per_page=100".to_owned());
        for _ in 0..MAX_PAGES {
            let page = self.accepted(self.send(Method::GET, &format!("{}?{query}", self.comments), None).await?)?;
            let comments = Vec::<Comment>::deserialize(&page.body);
            found.extend(
                comments
                    .with_context(|| format!("{} sent no list of comments", self.kind))?
                    .into_iter()
                    .filter(is_ours),
            );
            let Some(next) = next_query(&page.headers) else {
                found.sort_by_key(|comment| comment.id);
                return Ok(found);
            };
            query = next;
        }
        bail!("the pull request has more than {MAX_PAGES} pages of comments, which is the limit")
    }

    pub async fn create(&self, body: &str) -> anyhow::Result<()> {
        self.accepted(self.send(Method::POST, &self.comments, Some(body)).await?).map(drop)
    }

    /// A `body` of `None` deletes the comment. Succeeds if another job has already deleted it.
    pub async fn change(&self, id: u64, body: Option<&str>) -> anyhow::Result<()> {
        let method = match (body, self.kind) {
            (None, _) => Method::DELETE,
            (_, Kind::GitHub) => Method::PATCH,
            (_, Kind::GitLab) => Method::PUT,
        };
        let answer = self.send(method, &format!("{}/{id}", self.comment), body).await?;
        if answer.status == StatusCode::NOT_FOUND { Ok(()) } else { self.accepted(answer).map(drop) }
    }

    fn accepted(&self, answer: Answer) -> anyhow::Result<Answer> {
        let remedy = match (answer.status.as_u16(), self.kind) {
            (200..300, _) => return Ok(answer),
            (401 | 403 | 404, Kind::GitHub) => ". The token needs `pull-requests: write`, which a fork's job never has",
            (401 | 403 | 404, Kind::GitLab) => ". The token needs the scope `api`, and the role Reporter or higher",
            _ => "",
        };
        let message = answer.body["message"].as_str().or(answer.status.canonical_reason()).unwrap_or_default();
        bail!("{} answered {}: {}{remedy}", self.kind, answer.status.as_u16(), printable(&shortened(message, 200)))
    }

    /// Retrying a create may leave two comments. The caller deletes the duplicate.
    async fn send(&self, method: Method, path: &str, body: Option<&str>) -> anyhow::Result<Answer> {
        let mut tries = 0;
        loop {
            tries += 1;
            let outcome = self.attempt(method.clone(), path, body).await;
            let limited = outcome.as_ref().ok().and_then(rate_limit);
            if let Some(wait) = limited.filter(|wait| *wait > self.max_wait || tries == TRIES) {
                bail!(
                    "{} is limiting requests, and asks for a wait of {} s. The next plan will try again",
                    self.kind,
                    wait.as_secs()
                );
            }
            let has_failed = !outcome.as_ref().is_ok_and(|answer| !answer.status.is_server_error());
            if tries == TRIES || (limited.is_none() && !has_failed) {
                return outcome
                    .map_err(reqwest::Error::without_url)
                    .with_context(|| format!("{} could not be reached", self.kind));
            }
            tokio::time::sleep(limited.unwrap_or(Duration::from_millis(125 << tries))).await;
        }
    }

    async fn attempt(&self, method: Method, path: &str, body: Option<&str>) -> reqwest::Result<Answer> {
        let mut request = self.http.request(method, format!("{}/{path}", self.api));
        request = match self.kind {
            Kind::GitHub => request
                .bearer_auth(&self.token)
                .header(header::ACCEPT, "application/vnd.github.v3+json")
                .header("X-GitHub-Api-Version", "2022-11-28"),
            Kind::GitLab => request.header("PRIVATE-TOKEN", &self.token),
        };
        if let Some(body) = body {
            request = request.json(&json!({ "body": body }));
        }
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Answer { status, headers, body: serde_json::from_slice(&response.bytes().await?).unwrap_or_default() })
    }
}

/// Takes only the query from the next-page link, so that the token is never sent to another URL.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let text = |name| headers.get(name)?.to_str().ok().filter(|text| !text.is_empty());
    let linked = text("link").and_then(|link| regex!(r#"<[^>?]*\?([^>]*)>;\s*rel="next""#).captures(link));
    linked.map(|found| found[1].to_owned()).or_else(|| Some(format!("per_page=100&page={}", text("x-next-page")?)))
}

/// How long to wait, if the response is a rate limit. GitHub also uses 403 for rate limits.
fn rate_limit(answer: &Answer) -> Option<Duration> {
    let number = |name| answer.headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    matches!(answer.status.as_u16(), 403 | 429).then_some(())?;
    let is_refusal = answer.status == StatusCode::FORBIDDEN;
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let reset =
        reset.or(number("ratelimit-reset").filter(|_| !is_refusal)).map(|at| at.saturating_sub(crate::clock::now()));
    let says_so = !is_refusal || answer.body["message"].as_str().is_some_and(|text| text.contains("rate limit"));
    let until_reset = reset.or(says_so.then_some(60)).map(|seconds| Duration::from_secs(seconds.max(0).unsigned_abs()));
    retry_after::delay(&answer.headers, SystemTime::now()).or(until_reset)
}
