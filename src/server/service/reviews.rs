//! Starting and finishing a review.

use std::collections::{HashMap, HashSet};

use super::accounts::Caller;
use super::{Service, alerts};
use crate::analysis::finding::DAY;
use crate::analysis::triage::{self, ActivityKind, Agenda, AgendaItem, AlertKind, Topic};
use crate::clock;
use crate::server::error::Result;
use crate::server::store::activity::{self, Subject};
use crate::server::store::problems::{self, Filter, Order, Standing};
use crate::server::store::reviews::{self, Review};
use crate::server::store::{Conn, Scope, drifts, teams};

/// The agenda's size limit. Other problems remain in the problem list.
const MAX_ITEMS: usize = 200;
const MAX_WEIGHED: i64 = 5000;
/// The most alerts of each kind.
const MAX_ALERTS: i64 = 25;

pub struct Next {
    pub unfinished: Option<Review>,
    /// When the last review began. What arrived during it was not on its agenda.
    pub since: Option<i64>,
    pub agenda: Agenda,
}

pub async fn next(conn: &mut Conn, caller: &Caller, team: Option<&str>) -> Result<Next> {
    let team = caller.reviewing_team(team)?;
    let filter =
        Filter { scope: caller.view(conn, team).await?.scope, standing: Some(Standing::All), ..Filter::default() };
    let (finished, mut unfinished): (Vec<_>, Vec<_>) =
        reviews::list(conn, team, i64::MAX, 2).await?.into_iter().partition(|review| review.finished_at.is_some());
    let since = finished.first().map(|review| review.started_at);
    let mut happened: HashMap<_, Vec<_>> = HashMap::new();
    for entry in
        activity::of_problems(conn, &filter.scope, finished.first().map_or(0, |review| review.after_activity)).await?
    {
        happened.entry(entry.subject()).or_default().push(entry.kind);
    }
    let last_agenda = finished.first().map(|review| review.agenda().items).unwrap_or_default();
    let left =
        last_agenda.iter().filter(|item| item.topic != Topic::Fixed && (item.undecided || item.decisions.is_empty()));
    let left: HashMap<_, _> = left.map(|item| (item.problem, item.topic)).collect();
    let item = |problem: problems::Problem| {
        let mut kinds = happened.get(&Some(Subject::Problem(problem.id))).cloned().unwrap_or_default();
        // A team's view has an entry for each workspace. Unless all are new, the problem has spread.
        let found = kinds.iter().filter(|kind| **kind == ActivityKind::Found).count() as i64;
        if since.is_some() && !filter.scope.is_everything() && found < problem.workspaces {
            kinds.iter_mut().filter(|kind| **kind == ActivityKind::Found).for_each(|kind| *kind = ActivityKind::Spread);
        }
        let topic = Topic::of(problem.status, &kinds)
            .or(left.get(&problem.id).copied().filter(|_| problem.status.is_open()))?;
        let is_old_news = topic == Topic::Fixed && since.is_none() && problem.last_at < clock::now() - 30 * DAY;
        (!is_old_news).then(|| AgendaItem {
            problem: problem.id,
            topic,
            title: problem.title,
            decisions: Vec::new(),
            undecided: topic != Topic::Fixed,
        })
    };
    let mut agenda: Vec<_> =
        problems::list(conn, &filter, Order::Harm, 0, MAX_WEIGHED).await?.into_iter().filter_map(item).collect();
    agenda.sort_by_key(|item| item.topic);
    agenda.truncate(MAX_ITEMS);
    let mut agenda = Agenda { alerts: alerts::current(conn, &filter.scope, MAX_ALERTS).await?, items: agenda };
    agenda.alerts.extend(super::rules::alerts(conn, caller, &filter.scope, MAX_ALERTS as usize).await?);
    Ok(Next { unfinished: unfinished.pop(), since, agenda })
}

impl Service {
    /// A team has one review under way at a time, so a second person joins the first.
    pub async fn start_review(&self, caller: &Caller, team: Option<&str>) -> Result<Review> {
        let mut conn = self.database.write().await?;
        conn.lock_fleet().await?;
        let review = match next(&mut conn, caller, team).await? {
            Next { unfinished: Some(review), .. } => review,
            Next { since, agenda, .. } => {
                reviews::start(&mut conn, caller.reviewing_team(team)?, &caller.name, since, clock::now(), &agenda)
                    .await?
            }
        };
        conn.commit().await?;
        Ok(review)
    }

    pub async fn finish_review(&self, caller: &Caller, id: i64) -> Result<Review> {
        let mut conn = self.database.write().await?;
        conn.lock_fleet().await?;
        let mut review = caller.review(&mut conn, id).await?;
        if review.finished_at.is_none() {
            let minutes = agenda(&mut conn, &review).await?;
            review = reviews::finish(&mut conn, id, clock::now(), &minutes).await?;
        }
        conn.commit().await?;
        Ok(review)
    }
}

/// A review of a team that has been deleted has no workspaces.
async fn scope_of(conn: &mut Conn, review: &Review) -> Result<Scope> {
    let Some(name) = &review.team else { return Ok(Scope::default()) };
    let patterns = teams::named(conn, name).await?.map(|team| team.prefixes()).unwrap_or_default();
    Ok(Scope::default().matching(conn, patterns).await?)
}

/// The agenda with its decisions: the current ones, or those saved in the minutes of a finished review.
pub async fn agenda(conn: &mut Conn, review: &Review) -> Result<Agenda> {
    let mut agenda = review.agenda();
    if review.finished_at.is_some() {
        return Ok(agenda);
    }
    let mut decisions = HashMap::<_, Vec<_>>::new();
    let (scope, mut decided) = (scope_of(conn, review).await?, HashSet::new());
    for done in activity::by_people(conn, &scope, review.after_activity).await? {
        // A status that was set for only some of its workspaces leaves the others undecided.
        let is_decided = match (done.kind, done.subject()) {
            (ActivityKind::Accepted | ActivityKind::Snoozed | ActivityKind::Resolved, Some(Subject::Problem(id))) => {
                let is_on_agenda = agenda.items.iter().any(|item| item.problem == id);
                is_on_agenda && problems::get(conn, &scope, id).await?.is_none_or(|problem| !problem.status.is_open())
            }
            (kind, _) => kind != ActivityKind::Noted,
        };
        decided.extend(done.subject().filter(|_| is_decided));
        decisions.entry(done.subject()).or_default().push(done.sentence());
    }
    let about = |subject| decisions.get(&Some(subject)).cloned().unwrap_or_default();
    for item in &mut agenda.items {
        item.decisions = about(Subject::Problem(item.problem));
        item.undecided = item.topic != Topic::Fixed && !decided.contains(&Subject::Problem(item.problem));
    }
    for alert in agenda.alerts.iter_mut().flat_map(|group| &mut group.items) {
        alert.decisions = about(match alert.kind {
            AlertKind::Drift => Subject::Drift(alert.id),
            AlertKind::Rule => Subject::Rule(alert.id),
            _ => Subject::Workspace(alert.workspace_id),
        });
        if alert.kind == AlertKind::Drift && alert.group.is_none() {
            let ended = drifts::get(conn, alert.id).await?.filter(|drift| drift.ended_at.is_some());
            alert.decisions.extend(ended.map(|drift| drift.outlook().into()));
        }
    }
    Ok(agenda)
}

pub fn markdown(review: &Review, agenda: &Agenda, origin: &str) -> String {
    let team = review.team.as_ref().map(|team| format!(", {team}")).unwrap_or_default();
    let heading = format!("Review of {}{team}", clock::moment(review.started_at).format("%-d %B %Y"));
    triage::minutes(&heading, agenda, origin)
}
