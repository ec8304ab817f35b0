//! Writes verdicts to the job summary and the pull request.

use std::io::Write;

use anyhow::Context;
use reqwest::Method;

use super::options::Options;
use super::outcome::Outcome;
use super::poster::Poster;
use crate::client::pipeline::forge::{self, Forge, Purpose};
use crate::client::pipeline::{Environment, comment};
use crate::terminal;
use crate::wire::briefs::{Brief, Briefs, MAX_NAMED};

/// GitHub drops a step's whole summary if it is larger.
const SUMMARY_LIMIT: usize = 1 << 20;
/// How many times the comment is checked and rewritten while other jobs are still posting.
const MAX_ROUNDS: usize = 5;

/// A failure here is only a warning, because the plans have been posted.
pub async fn announce(poster: &Poster, outcomes: &[Outcome], options: &Options, env: &Environment) {
    if outcomes.iter().all(|outcome| outcome.runs.is_empty() && outcome.applies.is_empty()) {
        return;
    }
    if let Some(path) = env.get("GITHUB_STEP_SUMMARY").filter(|_| !options.no_summary)
        && let Err(error) = summarise(poster, outcomes, options.values, &path).await
    {
        terminal::warn(error.context("no job summary was written"));
    }
    if let Some(number) = poster.job.pull_request.filter(|_| options.comment)
        && let Err(error) = comment_on(poster, number, options.values, env).await
    {
        terminal::warn(error.context("the pull request's comment is not up to date"));
    }
}

/// Fetches descriptions of the changes that the terminal will list. If that fails, the terminal shows less detail.
pub async fn describe(poster: &Poster, outcomes: &mut [Outcome], values: bool) {
    let listed = |outcome: &Outcome| {
        let run = outcome.runs.last().filter(|run| run.apply_status.is_none())?;
        Some(("run", run.id.to_string()))
    };
    for some in Vec::from_iter(outcomes.iter().filter_map(listed)).chunks(MAX_NAMED) {
        let Ok(briefs) = ask(poster, some, values).await else { return };
        for brief in briefs.items {
            if let Some(outcome) = outcomes.iter_mut().find(|one| one.workspace.trim() == brief.run.workspace) {
                (outcome.described, outcome.drift) = (brief.changes, brief.drift);
            }
        }
    }
}

/// The brief of each workspace's last run.
pub async fn briefs(poster: &Poster, outcomes: &[Outcome], values: bool) -> anyhow::Result<Vec<Brief>> {
    let last =
        |outcome: &Outcome| outcome.runs.last().map(|run| run.id).or(outcome.applies.last().map(|apply| apply.run));
    let named: Vec<_> = outcomes.iter().filter_map(last).map(|id| ("run", id.to_string())).collect();
    let mut briefs = Vec::new();
    for some in named.chunks(MAX_NAMED) {
        briefs.extend(ask(poster, some, values).await?.items);
    }
    Ok(briefs)
}

async fn ask(poster: &Poster, query: &[(&str, String)], values: bool) -> anyhow::Result<Briefs> {
    let request = poster.client.request(Method::GET, "briefs").query(query).query(&[("values", values)]);
    Ok(poster.client.send(request).await?.1)
}

async fn summarise(poster: &Poster, outcomes: &[Outcome], values: bool, path: &str) -> anyhow::Result<()> {
    let briefs = briefs(poster, outcomes, values).await?;
    let mut file = std::fs::File::options().append(true).create(true).open(path)?;
    let room = SUMMARY_LIMIT.saturating_sub(usize::try_from(file.metadata()?.len())?);
    let text = format!("\n{}", comment::render(&briefs, room));
    anyhow::ensure!(text.len() <= room, "this step's summary is full");
    Ok(file.write_all(text.as_bytes())?)
}

/// The server knows all of a pull request's runs, so each job writes the whole comment. Jobs run concurrently and a
/// forge has no locks, so each job repeats until it sees exactly one comment, with the expected text.
async fn comment_on(poster: &Poster, number: i64, values: bool, env: &Environment) -> anyhow::Result<()> {
    let forge = Forge::of(env, Purpose::Comments, poster.client.timeout)?;
    let repository = poster.job.repository.clone().context("no repository is known. Give --repository")?;
    let query = [("pull_request", number.to_string()), ("repository", repository)];
    let author = forge.author().await?;
    for _ in 0..MAX_ROUNDS {
        let Briefs { items, scope } = ask(poster, &query, values).await?;
        let marker = format!("<!-- driftline {} -->", forge::scope_tag(&scope));
        let body = format!("{marker}\n{}", comment::render(&items, forge.limit() - marker.len() - 1).trim_end());
        match &forge.marked_comments(number, author, &marker).await?[..] {
            [] => forge.create_comment(number, &body).await?,
            [only] if only.body.as_deref().is_some_and(|old| old.lines().eq(body.lines())) => return Ok(()),
            [first, doubles @ ..] => {
                forge.change_comment(number, first.id, Some(&body)).await?;
                for double in doubles {
                    forge.change_comment(number, double.id, None).await?;
                }
            }
        }
    }
    Ok(())
}
