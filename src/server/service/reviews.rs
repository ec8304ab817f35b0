//! Starting and finishing a review.

use std::collections::HashMap;

use super::Service;
use super::accounts::Caller;
use crate::analysis::classify::DAY;
use crate::analysis::triage::{self, AgendaItem, Topic};
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::store::problems::{self, Filter, Order, Standing};
use crate::server::store::reviews::{self, Review};
use crate::server::store::{Conn, activity};

/// The agenda's size limit. Other problems remain in the problem list.
const MAX_ITEMS: usize = 200;
const MAX_WEIGHED: i64 = 5000;

pub struct Next {
    pub unfinished: Option<Review>,
    /// When the last review began. What arrived during it was not on its agenda.
    pub since: Option<i64>,
    pub agenda: Vec<AgendaItem>,
}

pub async fn next(conn: &mut Conn, caller: &Caller, team: Option<&str>) -> Result<Next> {
    let filter =
        Filter { scope: caller.narrowed(conn, team, None).await?, standing: Some(Standing::All), ..Filter::default() };
    let (finished, mut unfinished): (Vec<_>, Vec<_>) =
        reviews::list(conn, team, i64::MAX, 2).await?.into_iter().partition(|review| review.finished_at.is_some());
    let since = finished.first().map(|review| review.started_at);
    let mut happened: HashMap<_, Vec<_>> = HashMap::new();
    for (problem, kind) in
        activity::kinds_after(conn, &filter, finished.first().map_or(0, |review| review.after_activity)).await?
    {
        happened.entry(problem).or_default().push(kind);
    }
    let item = |problem: problems::Problem| {
        let topic = Topic::of(problem.status, happened.get(&problem.id)?)?;
        let is_old_news = topic == Topic::Fixed && since.is_none() && problem.last_at < clock::now() - 30 * DAY;
        (!is_old_news).then(|| AgendaItem { problem: problem.id, topic, title: problem.title, decisions: Vec::new() })
    };
    let mut agenda: Vec<_> =
        problems::list(conn, &filter, Order::Harm, 0, MAX_WEIGHED).await?.into_iter().filter_map(item).collect();
    agenda.sort_by_key(|item| item.topic);
    agenda.truncate(MAX_ITEMS);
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
                reviews::start(&mut conn, team, &caller.name, since, clock::now(), &agenda).await?
            }
        };
        conn.commit().await?;
        Ok(review)
    }

    pub async fn finish_review(&self, id: i64) -> Result<Review> {
        let mut conn = self.database.write().await?;
        conn.lock_fleet().await?;
        let mut review = get(&mut conn, id).await?;
        if review.finished_at.is_none() {
            let minutes = items(&mut conn, &review).await?;
            review = reviews::finish(&mut conn, id, clock::now(), &minutes).await?;
        }
        conn.commit().await?;
        Ok(review)
    }
}

pub async fn get(conn: &mut Conn, id: i64) -> Result<Review> {
    reviews::get(conn, id).await?.ok_or_else(|| Error::no_such("review", id))
}

/// The agenda with its decisions: the current ones, or those saved in the minutes of a finished review.
pub async fn items(conn: &mut Conn, review: &Review) -> Result<Vec<AgendaItem>> {
    let mut items = review.agenda();
    if review.finished_at.is_none() {
        let ids: Vec<_> = items.iter().map(|item| item.problem).collect();
        for done in activity::by_people(conn, &ids, review.after_activity).await? {
            let decision =
                done.remark().map_or_else(|| done.headline(), |remark| format!("{}: {remark}", done.headline()));
            items
                .iter_mut()
                .filter(|item| item.problem == done.problem_id)
                .for_each(|item| item.decisions.push(decision.clone()));
        }
    }
    Ok(items)
}

pub fn markdown(review: &Review, items: &[AgendaItem], origin: &str) -> String {
    let team = review.team.as_ref().map(|team| format!(", {team}")).unwrap_or_default();
    let heading = format!("Review of {}{team}", clock::moment(review.started_at).format("%-d %B %Y"));
    triage::minutes(&heading, items, |id| format!("{origin}/problems/{id}"))
}
