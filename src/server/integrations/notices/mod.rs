//! Notices out. Ingest queues them with their run; this sends them, at least once each.

mod slack;
mod webhook;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use url::{Url};

pub use self::setup::{ChannelChange, NewChannel};
use crate::analysis::text::{counted};
use crate::server::error::{Error, Result};
use crate::server::service::cipher::{Sealed};
use crate::server::store::channels::{Channel, ChannelKind, self};
use crate::server::store::notices::{About, News, Notice, NoticeState, NoticeTopic, self};
use crate::{clock};
use super::outbound::{Setback, self};
use super::{Integrations};



const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
/// The waits between attempts. After the last, a notice has failed.
const WAITS: [i64; 8] = [5, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, 24 * HOUR];
/// Longer than the longest time-out, so that no request outlives its lease.
const LEASE: i64 = 2 * MINUTE;

#[derive(Serialize, Deserialize)]
pub(super) struct Destination {
    url: String,
    /// For a webhook, the key of its signatures.
    key: Vec<u8>,
}

impl Sealed for Destination {
    const PURPOSE: &str = "channel";
}

impl News {
    /// Who and what, with no markup.
    pub fn headline(&self) -> String {
        let what = match &self.about {
            About::Problem { title, .. } => title.replace('`', ""),
            About::Hazards { count, .. } => counted(*count, "hazardous change"),
        };
        format!("{} {}: {what}", self.topic.lead(), self.workspace)
    }
}

impl NoticeTopic {
    /// The words before the workspace's name.
    fn lead(self) -> &'static str {
        match self {
            Self::Hazard => "Hazard in",
            Self::Regressed => "Regressed in",
            Self::New => "New problem in",
            Self::Spreading => "Spreading to",
        }
    }
}

impl Notice {
    /// Of the page that it is about.
    pub fn path(&self) -> String {
        match self.news.about {
            About::Problem { id, .. } => format!("/problems/{id}"),
            About::Hazards { .. } => format!("/runs/{}", self.run_id),
        }
    }

    fn attempted(&mut self, setback: Option<&Setback>, now: i64) {
        let wait = WAITS.get(self.attempts as usize);
        self.attempts += 1;
        self.error = setback.map(|setback| setback.why.clone());
        self.state = match (setback, wait) {
            (None, _) => NoticeState::Sent,
            (Some(setback), Some(wait)) if setback.is_passing => {
                // Up to a tenth more, so that what failed together does not return together.
                let jitter = i64::from(getrandom::u32().unwrap_or(0)) % (wait / 10 + 1);
                self.due_at = now + setback.retry_after.unwrap_or(wait + jitter);
                NoticeState::Queued
            }
            (Some(_), _) => NoticeState::Failed,
        };
    }
}

/// Sends what is due to a channel, unless another server is doing so.
pub(super) async fn deliver(integrations: Integrations, id: i64) -> Result<()> {
    loop {
        let (mut conn, now) = (integrations.write().await?, clock::now());
        let lease = now + LEASE;
        let Some(channel) = channels::lease(&mut conn, id, now, lease).await? else { return Ok(()) };
        let (at_once, pause) = match channel.kind {
            ChannelKind::Slack => (slack::AT_ONCE, integrations.options.slack_pause.into()),
            ChannelKind::Webhook => (1, 0),
        };
        let mut due = notices::due(&mut conn, id, now, at_once).await?;
        if due.is_empty() {
            return Ok(());
        }
        conn.commit().await?;

        let setback = integrations.send(&channel, &due).await.err();
        let (mut conn, now) = (integrations.write().await?, clock::now());
        let pause = setback.as_ref().map_or(pause, |setback| setback.retry_after.unwrap_or(1));
        channels::release(&mut conn, id, lease, now + pause).await?;
        for notice in &mut due {
            notice.attempted(setback.as_ref(), now);
            notices::save(&mut conn, notice).await?;
        }
        if let Some(setback) = setback {
            tracing::warn!(channel = channel.name, why = setback.why, "a notice was not delivered");
            if setback.status == Some(StatusCode::GONE) {
                channels::turn_off(&mut conn, id).await?;
                notices::give_up_on_channel(&mut conn, id, &setback.why).await?;
            }
        }
        conn.commit().await?;
    }
}

impl Integrations {
    fn destination(&self, channel: &Channel) -> std::result::Result<(RequestBuilder, Vec<u8>), Setback> {
        let opened = self.vault.open::<Destination>(&channel.sealed);
        let (url, key) = opened.and_then(|to| Some((Url::parse(&to.url).ok()?, to.key))).ok_or_else(|| {
            Setback::lasting("Its URL was stored under another DRIFTLINE_SECRET_KEY. Enter the URL again.")
        })?;
        Ok((outbound::guarded(&self.options, Method::POST, url)?, key))
    }

    async fn send(&self, channel: &Channel, due: &[Notice]) -> std::result::Result<(), Setback> {
        let (request, key) = self.destination(channel)?;
        let site = self.options.public_url.as_deref().unwrap_or(&channel.site);
        match channel.kind {
            ChannelKind::Slack => slack::send(request, &slack::message(due, site)).await,
            ChannelKind::Webhook => webhook::send(request, &key, &webhook::Message::of(&due[0], site)).await,
        }
    }

    /// Sends a test at once, past the queue. Returns why it did not arrive, if it did not.
    pub async fn test_channel(&self, id: i64) -> Result<Option<String>> {
        let channel = channels::get(&mut self.read().await?, id).await?.ok_or_else(|| Error::no_such("channel", id))?;
        let sent = async {
            let (request, key) = self.destination(&channel)?;
            match channel.kind {
                ChannelKind::Slack => slack::send(request, &slack::test(&channel.name)).await,
                ChannelKind::Webhook => webhook::send(request, &key, &webhook::Message::test(&channel.name)).await,
            }
        };
        Ok(sent.await.err().map(|setback| setback.why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::store::Packed;

    pub fn notice(workspace: &str, about: About) -> Notice {
        let topic = if matches!(about, About::Hazards { .. }) { NoticeTopic::Hazard } else { NoticeTopic::New };
        Notice {
            id: 1,
            channel_id: 1,
            run_id: 7,
            news: Packed(News { topic, at: 0, workspace: workspace.into(), about }),
            state: NoticeState::Queued,
            queued_at: 0,
            due_at: 0,
            attempts: 0,
            error: None,
        }
    }

    #[test]
    fn the_waits_grow_until_a_notice_is_given_up_on() {
        let mut notice = notice("prod", About::Hazards { first: Vec::new(), count: 1 });
        for wait in WAITS {
            notice.attempted(Some(&Setback::passing("It is down.")), 0);
            assert_eq!(notice.state, NoticeState::Queued);
            assert!((wait..=wait + wait / 10).contains(&notice.due_at));
        }
        notice.attempted(Some(&Setback::passing("It is down.")), 0);
        assert_eq!((notice.state, notice.attempts), (NoticeState::Failed, 9));
    }
}
