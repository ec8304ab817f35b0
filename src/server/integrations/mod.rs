//! Outside systems: the webhooks that they send, the notices that they get, and single sign-on.
//!
//! All that is left to do lies in the database. A server leases a piece of it before it starts,
//! so any number of servers can share the work, and one that stops loses none.

pub mod atlantis;
pub mod hcp;
pub mod notices;
pub mod oidc;
mod options;
mod outbound;

use std::time::{Duration};

use tokio::task::{JoinSet};
use tokio::time::{Instant, MissedTickBehavior};

pub use self::options::Options;
use crate::analysis::classify::{DAY};
use crate::analysis::redact::{Key};
use crate::{clock};
use super::error::{Result};
use super::service::cipher::{Vault};
use super::service::{Ingest};
use super::store::{channels, receipts, self};




const POLL: Duration = Duration::from_millis(500);
const TIDYING: Duration = Duration::from_secs(3600);
/// How long a notice or a webhook is listed once it is over.
const MEMORY: i64 = 30 * DAY;
/// Each may hold a plan in memory.
const RECEIPTS_AT_ONCE: usize = 4;

/// What every integration works with.
#[derive(Clone)]
pub struct Integrations {
    ingest: Ingest,
    options: Options,
    vault: Vault,
}

impl Integrations {
    pub fn new(ingest: Ingest, options: Options) -> Self {
        Self { vault: Vault::new(ingest.derived_key(Vault::PURPOSE)), ingest, options }
    }

    async fn read(&self) -> Result<store::Conn> {
        Ok(self.ingest.database.read().await?)
    }

    async fn write(&self) -> Result<store::Conn> {
        Ok(self.ingest.database.write().await?)
    }
}

/// Encrypts all that is stored under the server's `old` key under its `new` one.
pub async fn reseal(conn: &mut store::Conn, old: &Key, new: &Key) -> store::Result<()> {
    let [old, new] = [old, new].map(|key| Vault::new(key.digest(Vault::PURPOSE, &[]).into()));
    for mut channel in channels::all(conn).await? {
        old.hand_over::<notices::Destination>(&mut channel.sealed, &new);
        channels::save(conn, &channel).await?;
    }
    for mut receipt in receipts::unfinished(conn).await? {
        old.hand_over::<hcp::Work>(&mut receipt.sealed, &new);
        receipts::save(conn, &receipt).await?;
    }
    Ok(())
}

/// Sends the queued notices and works on the queued webhooks, for as long as it is polled.
pub async fn work(ingest: Ingest, options: Options) {
    let integrations = Integrations::new(ingest, options);
    let mut worker = Worker { integrations, sending: JoinSet::new(), receiving: JoinSet::new(), tidied: None };
    let mut ticks = tokio::time::interval(POLL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if let Err(error) = worker.start_what_is_due().await {
            tracing::warn!(%error, "the queues could not be read");
            tokio::time::sleep(10 * POLL).await;
        }
    }
}

struct Worker {
    integrations: Integrations,
    sending: JoinSet<Result<()>>,
    receiving: JoinSet<Result<()>>,
    tidied: Option<Instant>,
}

impl Worker {
    async fn start_what_is_due(&mut self) -> Result<()> {
        while let Some(ended) = self.sending.try_join_next().or_else(|| self.receiving.try_join_next()) {
            if let Ok(Err(error)) = ended {
                tracing::warn!(%error, "queued work was broken off, and will be taken up again");
            }
        }
        let (mut conn, now) = (self.integrations.read().await?, clock::now());
        for channel in channels::due(&mut conn, now).await? {
            self.sending.spawn(notices::deliver(self.integrations.clone(), channel));
        }
        let room = RECEIPTS_AT_ONCE - self.receiving.len();
        for receipt in receipts::due(&mut conn, now, room as i64).await? {
            self.receiving.spawn(hcp::attempt(self.integrations.clone(), receipt));
        }
        drop(conn);
        if self.tidied.is_none_or(|then| then.elapsed() >= TIDYING) {
            let mut conn = self.integrations.write().await?;
            store::notices::forget_before(&mut conn, now - MEMORY).await?;
            receipts::forget_before(&mut conn, now - MEMORY).await?;
            conn.commit().await?;
            self.tidied = Some(Instant::now());
        }
        Ok(())
    }
}
