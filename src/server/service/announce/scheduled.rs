//! Scheduled notices: silent workspaces, waiting changes, and digests. Several servers may run these at once.

use std::collections::BTreeMap;

use super::{enabled_channels, grouping};
use crate::clock;
use crate::server::error::{Error, Result};
use crate::server::service::{Service, alerts};
use crate::server::store::channels::{self, Channel};
use crate::server::store::notices::{self, About, Digest, NoticeContent, NoticeTopic, NoticeType};
use crate::server::store::{Conn, Scope, drifts, problems, trends, workspaces};

/// The most alerts of each kind in a digest.
const MAX_ALERTS: i64 = 3;

impl Service {
    pub async fn announce_silence(&self) -> Result<()> {
        let silent = workspaces::newly_silent(&mut self.read().await?).await?;
        for id in silent {
            let (mut conn, workspace) = match self.lock(id).await {
                Err(Error::NotFound(_)) => continue,
                locked => locked?,
            };
            if let Some((run, since)) = workspace.last_run.zip(workspace.last_at)
                && workspaces::set_silence_announced(&mut conn, id).await?
            {
                let news = NoticeContent::new(
                    NoticeTopic::Silent,
                    clock::now(),
                    &workspace.name,
                    About::Workspace { id, since },
                );
                grouping::queue(&mut conn, run, &news).await?;
                conn.commit().await?;
            }
        }
        Ok(())
    }

    pub async fn announce_waiting(&self) -> Result<()> {
        let waiting = workspaces::newly_waiting(&mut self.read().await?).await?;
        for id in waiting {
            let (mut conn, workspace) = match self.lock(id).await {
                Err(Error::NotFound(_)) => continue,
                locked => locked?,
            };
            if let Some((run, since)) = workspace.last_run.zip(workspace.has_waited_since())
                && workspaces::set_waiting_announced(&mut conn, id).await?
            {
                let about = About::Workspace { id, since };
                let news = NoticeContent::new(NoticeTopic::Waiting, clock::now(), &workspace.name, about);
                grouping::queue(&mut conn, run, &news).await?;
                conn.commit().await?;
            }
        }
        Ok(())
    }

    pub async fn queue_digests(&self) -> Result<()> {
        let (enabled, now) = (enabled_channels(&mut self.read().await?).await?, clock::now());
        for (channel, scope) in enabled {
            let due = channel.digest.last_due(now);
            if channel.digested_at >= due {
                continue;
            }
            let digest = digest(&mut self.read().await?, &channel, scope, now).await?;
            let mut conn = self.database.write().await?;
            if channels::set_digested(&mut conn, channel.id, due).await?
                && let Some(digest) = digest
            {
                let name = channel.team.as_deref().unwrap_or("the fleet");
                let news = NoticeContent::new(NoticeTopic::Digest, now, name, About::Digest(digest));
                notices::queue(&mut conn, channel.id, None, news.topic.as_str(), &news, now).await?;
            }
            conn.commit().await?;
        }
        Ok(())
    }
}

/// `None` if the channel takes no digest, or has no workspaces.
async fn digest(conn: &mut Conn, channel: &Channel, scope: Scope, now: i64) -> Result<Option<Digest>> {
    if !channel.topics.0.contains(&NoticeType::Digest) || workspaces::count(conn, &scope).await? == 0 {
        return Ok(None);
    }
    let (since, filter) = (now - channel.digest.seconds(), problems::Filter { scope, ..Default::default() });
    let mut plans = BTreeMap::new();
    for day in trends::daily_plans(conn, &filter, since).await? {
        *plans.entry(day.category).or_default() += day.plans;
    }
    let history = trends::problem_history(conn, &filter, since).await?;
    let new_drift = drifts::Filter { flaps: Some(false), began_since: Some(since), ..Default::default() };
    Ok(Some(Digest {
        period: channel.digest,
        team: channel.team.clone(),
        plans,
        new_drift: drifts::count(conn, &filter.scope, &new_drift).await?,
        new_problems: history.arrived,
        fixed_problems: history.fixed,
        open_problems: history.days.last().map_or(0, |today| today.open),
        alerts: alerts::current(conn, &filter.scope, MAX_ALERTS).await?,
    }))
}
