//! `fix --open-pr`: keeps one branch and one pull request for each problem.

mod checkout;
mod description;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use reqwest::{Method, StatusCode};
use serde::Deserialize;

use self::checkout::{Checkout, Tip};
use super::fixer::{Editing, Fixer, Report};
use super::progress::Selection;
use super::status;
use super::target::Target;
use super::workspace::Workspace;
use crate::analysis::remedy::Proof;
use crate::analysis::text::printable;
use crate::analysis::vocabulary::{Confidence, PullRequestState};
use crate::client::api::{Client, Error};
use crate::client::pipeline::Environment;
use crate::client::pipeline::forge::{self, Forge, PullRequest, Purpose};
use crate::terminal::{self, print};
use crate::wire::findings::Finding;
use crate::wire::pull_requests::{FixPullRequest, PullRequestReport};

/// Added to the title when `fix` closes a pull request. Nobody rejected it, so a new one may be opened later.
const NOT_NEEDED: &str = " - no longer needed";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Keep one pull request for each problem, on GitHub, GitLab, Gitea or Forgejo. The files here are not edited
    #[arg(long, requires = "all")]
    pub open_pr: bool,
    /// Open no new pull request while this many are open
    #[arg(long, value_name = "COUNT", default_value_t = 5, requires = "open_pr")]
    max_open_prs: usize,
    /// The branch that pull requests are for [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH", requires = "open_pr")]
    base: Option<String>,
}

#[derive(Deserialize)]
struct Caller {
    scope: Vec<String>,
}

struct PullRequestSync<'a> {
    client: &'a Client,
    forge: Forge,
    checkout: Checkout,
    fixer: Fixer,
    selection: Selection,
    open_count: usize,
    max_open: usize,
}

/// The outcome for one problem.
struct Step {
    words: &'static str,
    request: Option<PullRequest>,
    /// It needs no pull request, or has an open one that fixes all of it.
    is_handled: bool,
}

/// Returns whether a confirmed finding is left without a pull request.
pub async fn keep(args: &super::Args, client: &Client, top: &Path, targets: Vec<Target>) -> anyhow::Result<bool> {
    let forge = Forge::of(&Environment::current(), Purpose::PullRequests, client.timeout)?;
    let open = forge.open_pull_requests().await?;
    let planned = Vec::from_iter(targets.iter().filter_map(|one| one.folder.canonicalize().ok()).chain([top.into()]));
    let checkout = Checkout::of_base(top, &planned, args.pull_requests.base.as_deref(), &forge)?;
    let root = args.dir.canonicalize()?;
    let in_copy = |mut target: Target| {
        if target.folder.is_absolute() {
            target.folder = checkout.copy.path(&target.folder);
        }
        Workspace::from_record(target, &args.terraform).in_copy(&checkout.copy)
    };
    let workspaces = targets.into_iter().map(in_copy).collect();
    let fixer = Fixer { workspaces, root: checkout.copy.path(&root), editing: Editing::Committed };

    let mut owner = client.send::<Caller>(client.request(Method::GET, "me")).await?.1.scope;
    owner.extend((root != top).then(|| root.strip_prefix(top).unwrap_or(&root).to_string_lossy().into_owned()));
    owner.extend(args.pull_requests.base.clone());
    let suffix = if owner.is_empty() { String::new() } else { format!("-{}", forge::scope_tag(&owner)) };
    let problem_of =
        |branch: &str| branch.strip_prefix("driftline/problem-")?.strip_suffix(&suffix)?.parse::<i64>().ok();
    let with_open: BTreeSet<_> = open.iter().filter_map(|one| problem_of(&one.branch)).collect();
    let (open_count, max_open) = (with_open.len(), args.pull_requests.max_open_prs);

    let mut sync =
        PullRequestSync { client, forge, checkout, fixer, selection: args.selection(), open_count, max_open };
    let problems = sync.problems(with_open).await?;
    let branches: Vec<_> = problems.iter().map(|id| format!("driftline/problem-{id}{suffix}")).collect();
    let latest = sync.forge.latest_pull_requests(&branches).await?;
    let mut has_unfixed = false;
    for (&problem, branch) in problems.iter().zip(&branches) {
        let step = sync.keep_one(problem, branch, latest.iter().find(|one| one.branch == *branch).cloned()).await?;
        let url = step.request.as_ref().map_or(String::new(), |request| format!(" {}", printable(&request.url)));
        print(&format!("Problem {problem}: {}{url}\n", step.words))?;
        if let Some(request) = step.request {
            sync.link(problem, request).await;
        }
        has_unfixed |= !step.is_handled && sync.findings(problem).any(is_confirmed);
    }
    print(if problems.is_empty() { "Nothing to fix in this repository.\n" } else { "" })?;
    print(&sync.fixer.unplanned())?;
    Ok(has_unfixed)
}

fn is_confirmed(finding: &Finding) -> bool {
    finding.diagnosis.confidence == Confidence::Confirmed
}

impl PullRequestSync<'_> {
    fn findings(&self, problem: i64) -> impl Iterator<Item = &Finding> {
        self.fixer.chosen().flat_map(|(_, one)| &one.target.findings).filter(move |finding| finding.problem == problem)
    }

    /// The problems with an active finding or an open pull request. Those that have ended come first, because closing
    /// their pull requests allows new ones. Then come those that affect the most plans.
    async fn problems(&self, with_open: BTreeSet<i64>) -> anyhow::Result<Vec<i64>> {
        let linked: Vec<FixPullRequest> = self.client.list("pull-requests", &[("state", "open")]).await?;
        let is_here = |link: &&FixPullRequest| self.fixer.chosen().any(|(_, one)| one.target.name == link.workspace);
        let known = linked.iter().filter(is_here).map(|link| link.problem).chain(with_open);
        let mut plans: BTreeMap<_, u64> = known.map(|problem| (problem, 0)).collect();
        for finding in self.fixer.chosen().flat_map(|(_, one)| &one.target.findings) {
            *plans.entry(finding.problem).or_default() += u64::from(finding.diagnosis.evidence.plans.max(1));
        }
        let mut problems: Vec<_> = plans.keys().copied().filter(|problem| self.selection.includes(*problem)).collect();
        problems.sort_by_key(|problem| (plans[problem] > 0, std::cmp::Reverse(plans[problem])));
        Ok(problems)
    }

    async fn keep_one(&mut self, problem: i64, branch: &str, latest: Option<PullRequest>) -> anyhow::Result<Step> {
        let is_open = latest.as_ref().is_some_and(|one| one.state == PullRequestState::Open);
        let is_refused = latest
            .as_ref()
            .is_some_and(|one| one.state == PullRequestState::Closed && !one.title.ends_with(NOT_NEEDED));
        let left = |words, is_handled| Ok(Step { words, request: latest.clone(), is_handled });
        let lead = self.findings(problem).max_by_key(|finding| is_confirmed(finding)).cloned();
        if is_refused {
            return left("its pull request was closed without a merge, so no other is opened.", false);
        } else if !is_open && lead.is_none() {
            return left("it has ended.", true);
        }
        let tip = self.checkout.tip(branch)?;
        if tip.as_ref().is_some_and(|tip| !tip.is_ours) {
            return left("somebody has pushed to its branch, so that is left alone.", is_open);
        } else if !is_open && self.open_count >= self.max_open {
            return left("it waits, because --max-open-prs pull requests are open.", false);
        }

        let report = self.try_edits(problem).await?;
        let proofs = Vec::from_iter(report.outcomes.iter().flat_map(|(_, one)| one.kept()).map(|(.., proof)| proof));
        let has_failed = report.outcomes.iter().any(|(at, progress)| {
            progress.is_inconclusive() || self.fixer.workspaces[*at].target.why_unplannable.is_some()
        });
        let is_proven = self.selection.includes_suspected || proofs.iter().any(|proof| *proof != Proof::Unproven);
        let open = latest.clone().filter(|_| is_open);
        match (lead.filter(|_| report.patch.files().next().is_some()), open) {
            (_, Some(_)) if has_failed => left("a plan failed, so its pull request is left as it is.", true),
            (Some(lead), open) if is_proven => self.offer(&lead, &report, branch, tip.as_ref(), open).await,
            (Some(_), _) => left("today's plans cannot prove its edit. --problem offers the edit anyway.", is_open),
            (None, Some(open)) => self.close(open, tip.as_ref(), !report.has_unfixed()).await,
            (None, None) if has_failed => left("a workspace could not be planned, so no edit was proven.", false),
            (None, None) => left("no edit was made. The lines above say why.", !report.has_unfixed()),
        }
    }

    /// Tries one problem's edits on the base branch, and leaves those that are kept in the copy's files.
    async fn try_edits(&mut self, problem: i64) -> anyhow::Result<Report> {
        self.checkout.undo_edits()?;
        self.fixer.workspaces.iter_mut().for_each(|workspace| workspace.edited_plan = None);
        let (selection, mut report) =
            (Selection { problems: vec![problem], ..self.selection.clone() }, Report::default());
        self.fixer.fix(&selection, &mut report).await?;
        self.fixer.outcomes(&report).lines().for_each(status);
        Ok(report)
    }

    async fn offer(
        &mut self,
        lead: &Finding,
        report: &Report,
        branch: &str,
        tip: Option<&Tip>,
        open: Option<PullRequest>,
    ) -> anyhow::Result<Step> {
        let draft = description::draft(lead, &self.fixer, report, self.forge.limit());
        let message = format!("{}\n\n{}", draft.title, lead.url);
        let has_pushed = self.checkout.push(branch, &Vec::from_iter(report.patch.files()), &message, tip)?;
        let (words, request) = match open {
            Some(open) if !has_pushed && open.body.trim().lines().eq(draft.body.trim().lines()) => {
                ("its pull request is up to date.", open)
            }
            Some(open) => {
                self.forge.update_pull_request(open.number, &draft).await?;
                ("its pull request was updated.", open)
            }
            None => {
                self.open_count += 1;
                ("a pull request was opened.", self.forge.open_pull_request(branch, &self.checkout.base, &draft).await?)
            }
        };
        Ok(Step { words, request: Some(request), is_handled: !report.has_unfixed() })
    }

    async fn close(&mut self, open: PullRequest, tip: Option<&Tip>, is_handled: bool) -> anyhow::Result<Step> {
        self.forge.close_pull_request(open.number, &format!("{}{NOT_NEEDED}", open.title)).await?;
        tip.map(|tip| self.checkout.delete(&open.branch, tip)).transpose()?;
        self.open_count = self.open_count.saturating_sub(1);
        let words = if is_handled {
            "its pull request is no longer needed, and was closed."
        } else {
            "its edit no longer works, so its pull request was closed."
        };
        Ok(Step { words, request: Some(PullRequest { state: PullRequestState::Closed, ..open }), is_handled })
    }

    /// Tells the server about the pull request. A failure is only a warning, because the pull request exists anyway.
    async fn link(&self, problem: i64, PullRequest { url, state, .. }: PullRequest) {
        let workspaces = self.fixer.chosen().map(|(_, one)| one.target.name.clone()).collect();
        let request = self.client.request(Method::PUT, &format!("problems/{problem}/pull-request"));
        match self.client.send::<()>(request.json(&PullRequestReport { url, state, workspaces })).await {
            Ok(_) | Err(Error::Refused { status: StatusCode::NOT_FOUND, .. }) => {}
            Err(error) => {
                terminal::warn(format!("the page of problem {problem} does not link to its pull request: {error}"))
            }
        }
    }
}
