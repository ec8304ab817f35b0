//! Asks the server what `--gate=reviewed` and `--fail-on` stop at.

use anyhow::Context;
use reqwest::Method;

use super::options::{GateMode, Options};
use super::outcome::Outcome;
use super::poster::Poster;
use crate::client::pipeline::Environment;
use crate::client::pipeline::forge::{Forge, Purpose};
use crate::wire::runs::{Gate, GateAnswer};

/// `None` if the verdict alone decides.
pub async fn of(options: &Options, poster: &Poster, env: &Environment) -> anyhow::Result<Option<Gate>> {
    let (reviewed, only_new) = (options.gate() == Some(GateMode::Reviewed), options.gate() == Some(GateMode::New));
    anyhow::ensure!(reviewed || options.merged.is_none(), "--merged is for --gate=reviewed");
    let merged = match options.merged {
        None if reviewed => merged(poster, env).await.context("it is not known which pull request was merged")?,
        given => given,
    };
    let gate = Gate { fail_on: options.fail_on.clone(), only_new, reviewed, merged };
    Ok((reviewed || !gate.fail_on.is_empty()).then_some(gate))
}

async fn merged(poster: &Poster, env: &Environment) -> anyhow::Result<Option<i64>> {
    let forge = Forge::of(env, Purpose::FindingMerged, poster.client.timeout)?;
    let commit = poster.job.commit.as_deref().context("no commit is known. Give --commit, or --merged")?;
    forge.merged_pull_request(commit).await
}

/// Holds each workspace's last plan against the gate.
pub async fn hold(gate: &Gate, poster: &Poster, outcomes: &mut [Outcome]) {
    for outcome in outcomes {
        let Some(run) = outcome.runs.last_mut() else { continue };
        let request = poster.client.request(Method::POST, &format!("runs/{}/gate", run.id)).json(gate);
        match poster.client.send::<GateAnswer>(request).await {
            Ok((_, answer)) => (*run, outcome.stopped) = (answer.run, answer.stopped),
            Err(error) => outcome.errors.push(anyhow::Error::from(error).context("the gate was not checked")),
        }
    }
}
