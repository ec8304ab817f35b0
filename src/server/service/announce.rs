//! Decides which notices a run causes, and queues them for the channels in the run's transaction.
//!
//! Only a new plan or apply causes notices. Reclassifying, renaming and deleting do not.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::classify::{ClassifiedChange, DAY};
use crate::analysis::text::shortened;
use crate::analysis::triage::Status;
use crate::analysis::vocabulary::{Class, Confidence, Verdict};
use crate::clock;
use crate::server::store::channels::{self, Channel};
use crate::server::store::findings::Stored;
use crate::server::store::notices::{self, About, Hazard, News, NoticeTopic};
use crate::server::store::problems::{Problem, acceptances};
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::store::workspaces::Workspace;
use crate::server::store::{Conn, Result, Scope, blobs, teams};

/// The most hazards that one notice names.
const MAX_HAZARDS: usize = 5;

/// The confidence of a problem in one workspace, before and after a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProblemConfidence {
    /// The confidence of its findings before the run, including inactive ones.
    had: Option<Confidence>,
    was_active: Option<Confidence>,
    is_active: Option<Confidence>,
}

/// Keyed by problem. `new` begins with the rows of `old`, so a regrouped finding keeps its earlier confidence.
pub fn standings(old: &[Stored], new: &[Stored]) -> BTreeMap<i64, ProblemConfidence> {
    let listed = |one: &Stored| one.listed.then_some(one.finding.confidence);
    let active = |one: &Stored| listed(one).filter(|_| one.finding.active);
    let mut standings = BTreeMap::<_, ProblemConfidence>::new();
    for (at, now) in new.iter().enumerate() {
        let standing = standings.entry(now.problem_id).or_default();
        standing.had = standing.had.max(old.get(at).and_then(listed));
        standing.was_active = standing.was_active.max(old.get(at).and_then(active));
        standing.is_active = standing.is_active.max(active(now));
    }
    standings
}

/// A run's effect on one problem in one workspace, which may cause a notice.
pub struct ProblemEvent {
    workspace: (i64, String),
    problem: Problem,
    /// The topic for channels that include suspected problems, and for channels that do not.
    topics: [Option<NoticeTopic>; 2],
}

impl ProblemEvent {
    pub fn of(workspace: &Workspace, standing: ProblemConfidence, before: &Problem, after: Problem) -> Option<Self> {
        let elsewhere = (before.findings > 0).then_some(before.confidence);
        let topics = [Confidence::Suspected, Confidence::Confirmed]
            .map(|least| topic(standing, elsewhere, (before.status, after.status), least));
        (topics != [None; 2]).then(|| Self {
            workspace: (workspace.id, workspace.name.clone()),
            problem: after,
            topics,
        })
    }

    fn news(&self, least: Confidence, at: i64) -> Option<News> {
        let Problem { id, ref title, pattern, cause, confidence, workspaces, .. } = self.problem;
        Some(News {
            topic: self.topics[usize::from(least == Confidence::Confirmed)]?,
            at,
            workspace: self.workspace.1.clone(),
            about: About::Problem { id, title: title.clone(), pattern, cause, confidence, workspaces },
        })
    }
}

fn topic(
    here: ProblemConfidence,
    elsewhere: Option<Confidence>,
    (was, is): (Status, Status),
    least: Confidence,
) -> Option<NoticeTopic> {
    let counts = |confidence| confidence >= Some(least);
    if !counts(here.is_active) || !is.is_open() {
        None
    } else if was == Status::Resolved {
        Some(NoticeTopic::Regressed)
    } else if counts(here.was_active) {
        // The problem now exceeds its acceptance.
        (was == Status::Accepted).then_some(NoticeTopic::Spreading)
    } else if counts(here.had) {
        Some(NoticeTopic::Regressed)
    } else if counts(elsewhere) {
        Some(NoticeTopic::Spreading)
    } else {
        Some(if is == Status::Regressed { NoticeTopic::Regressed } else { NoticeTopic::New })
    }
}

/// Events over a day old are backfills, and cause no notices.
fn is_fresh(at: i64) -> bool {
    at >= clock::now() - DAY
}

/// The enabled channels, each with the workspaces that it covers.
async fn enabled_channels(conn: &mut Conn) -> Result<Vec<(Channel, Scope)>> {
    let mut enabled_channels = Vec::new();
    for channel in channels::all(conn).await?.into_iter().filter(|channel| channel.enabled) {
        let scope = match &channel.team {
            Some(name) => teams::named(conn, name).await?.map(|team| Scope::default().narrowed(team.prefixes())),
            None => Some(Scope::default()),
        };
        enabled_channels.extend(scope.map(|scope| (channel, scope)));
    }
    Ok(enabled_channels)
}

/// Queues notices for the problem events of a plan or an apply that happened at `at`.
pub async fn problems(conn: &mut Conn, run: i64, at: i64, events: &[ProblemEvent]) -> Result<()> {
    if events.is_empty() || !is_fresh(at) {
        return Ok(());
    }
    let (enabled_channels, now) = (enabled_channels(conn).await?, clock::now());
    // Both sides of a rivalry are one problem, so notify a channel that covers both only once.
    let mut notified = HashSet::new();
    for one in events.iter().filter(|_| !enabled_channels.is_empty()) {
        let (problem, (workspace, name)) = (one.problem.id, &one.workspace);
        let accepted = acceptances::in_workspace(conn, *workspace, now).await?;
        // An accepted problem is announced only as `Spreading`, which means that it exceeds its acceptance.
        let is_accepted = accepted.iter().any(|(id, _)| *id == problem);
        for (channel, _) in enabled_channels.iter().filter(|(_, scope)| scope.includes(name)) {
            if let Some(news) = one.news(channel.confidence, at)
                && (!is_accepted || news.topic == NoticeTopic::Spreading)
                && notified.insert((channel.id, problem))
            {
                notices::queue(conn, channel.id, run, &format!("{} {problem}", news.topic), &news, now).await?;
            }
        }
    }
    Ok(())
}

/// Queues a notice of a plan's hazards, unless the previous plan had all of them.
pub async fn hazards(conn: &mut Conn, workspace: &Workspace, run: &Run, changes: &[ClassifiedChange]) -> Result<()> {
    let at = run.position.at;
    if run.verdict != Verdict::Hazard || !is_fresh(at) || workspace.last_at.is_some_and(|last| last > at) {
        return Ok(());
    }
    let earlier: Vec<ClassifiedChange> = match runs::latest(conn, workspace.id, Wanted::Before(run.position)).await? {
        Some(before) if before.verdict == Verdict::Hazard => blobs::get(conn, before.changes_blob).await?,
        _ => Vec::new(),
    };
    let is_hazard = |change: &&ClassifiedChange| change.class == Class::Hazard;
    let known: HashSet<_> = earlier.iter().filter(is_hazard).map(|change| &change.address).collect();
    let mut hazards: Vec<_> = changes.iter().filter(is_hazard).collect();
    if hazards.iter().all(|change| known.contains(&change.address)) {
        return Ok(());
    }
    let addresses: Vec<_> = hazards.iter().map(|change| change.address.as_str()).collect();
    let subject = format!("hazard {} {}", workspace.id, blake3::hash(addresses.join("\n").as_bytes()));
    // List new hazards first, and a cause before its consequences.
    hazards.sort_by_key(|change| (known.contains(&change.address), change.is_consequence()));
    let named = |change: &&ClassifiedChange| Hazard {
        address: shortened(&change.address, 300).into(),
        action: change.action,
        note: change.note.clone(),
    };
    let about = About::Hazards { first: hazards.iter().take(MAX_HAZARDS).map(named).collect(), count: hazards.len() };
    let news = News { topic: NoticeTopic::Hazard, at, workspace: workspace.name.clone(), about };
    for (channel, _) in enabled_channels(conn).await?.iter().filter(|(_, scope)| scope.includes(&workspace.name)) {
        notices::queue(conn, channel.id, run.id, &subject, &news, clock::now()).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use NoticeTopic::{New, Regressed, Spreading};
    use Status::{Accepted, Open, Resolved, Snoozed};

    #[test]
    fn only_a_change_is_news() {
        let (no, maybe, sure) = (None, Some(Confidence::Suspected), Some(Confidence::Confirmed));
        // Had, was active, is active, elsewhere; the statuses; the topics with and without suspicions.
        for (had, was_active, is_active, elsewhere, statuses, expected) in [
            (no, no, maybe, no, (Open, Open), [Some(New), None]),
            (maybe, maybe, sure, maybe, (Open, Open), [None, Some(New)]),
            (sure, sure, sure, sure, (Open, Open), [None, None]),
            (sure, sure, no, sure, (Open, Resolved), [None, None]),
            (no, no, sure, sure, (Open, Open), [Some(Spreading); 2]),
            (no, no, sure, sure, (Snoozed, Snoozed), [None, None]),
            (sure, sure, sure, sure, (Accepted, Open), [Some(Spreading); 2]),
            (sure, no, sure, sure, (Open, Open), [Some(Regressed); 2]),
            (sure, sure, sure, sure, (Resolved, Status::Regressed), [Some(Regressed); 2]),
        ] {
            let here = ProblemConfidence { had, was_active, is_active };
            let topics =
                [Confidence::Suspected, Confidence::Confirmed].map(|least| topic(here, elsewhere, statuses, least));
            assert_eq!(topics, expected, "{here:?} {statuses:?}");
        }
    }
}
