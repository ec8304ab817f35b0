//! Rebuilds a workspace's history from its stored events, starting at the last valid checkpoint.
//!
//! An event that arrives in order is the only one replayed. A late event also replays the events after it, so the
//! result does not depend on the order of arrival.

use std::sync::Arc;

use tokio::task::block_in_place;

use crate::analysis::classify::{self, History, Reading};
use crate::analysis::observe::{Observation, ResourceInventory};
use crate::server::store::applies::{self, Apply};
use crate::server::store::checkpoints::{self, Checkpoint};
use crate::server::store::runs::{self, Run};
use crate::server::store::workspaces::Workspace;
use crate::server::store::{Conn, Position, Result, blobs, drifts};

const RUNS_AT_ONCE: i64 = 256;

pub struct Replayed {
    pub history: History,
    /// The classifier's readings of the new run, at its position in the history.
    pub readings: Vec<Reading>,
}

/// Brings the history up to date after a change at `position`.
pub async fn from(conn: &mut Conn, workspace: &Workspace, position: Position) -> Result<History> {
    let mut replay = Replay::before(conn, workspace, position, true).await?;
    replay.until(conn, Position::END).await?;
    replay.finish(conn).await
}

/// Adds a run that has just been stored. A speculative run leaves the history unchanged.
pub async fn with_run(
    conn: &mut Conn,
    workspace: &Workspace,
    run: &Run,
    observation: &Observation,
    inventory: &ResourceInventory,
) -> Result<Replayed> {
    let mut replay = Replay::before(conn, workspace, run.position, run.in_history).await?;
    replay.until(conn, run.position).await?;
    let readings = replay.plan(conn, run, observation, inventory).await?;
    if run.in_history {
        replay.until(conn, Position::END).await?;
    }
    Ok(Replayed { history: replay.finish(conn).await?, readings })
}

/// The readings that a stored run has at its position in the history. Nothing is written.
pub async fn readings(
    conn: &mut Conn,
    workspace: &Workspace,
    run: &Run,
    observation: &Observation,
) -> Result<Vec<Reading>> {
    let mut replay = Replay::before(conn, workspace, run.position, false).await?;
    replay.until(conn, run.position).await?;
    let inventory = replay.inventory.get(conn, run.roster_blob).await?;
    replay.plan(conn, run, observation, &inventory).await
}

/// The current history, loaded without writing anything.
pub async fn current(conn: &mut Conn, workspace: &Workspace) -> Result<History> {
    let mut replay = Replay::before(conn, workspace, Position::END, false).await?;
    replay.until(conn, Position::END).await?;
    replay.finish(conn).await
}

struct Replay {
    workspace: i64,
    /// `None` if the replay stores neither checkpoints nor drift.
    drift: Option<drifts::Recorder>,
    state: Checkpoint,
    is_saved: bool,
    observation: Cached<Observation>,
    inventory: Cached<ResourceInventory>,
}

/// The last blob that was read. Consecutive runs often share a blob.
struct Cached<T>(Option<(i64, Arc<T>)>);

impl<T: serde::de::DeserializeOwned> Cached<T> {
    async fn get(&mut self, conn: &mut Conn, id: i64) -> Result<Arc<T>> {
        let value = match self.0.take() {
            Some((cached, value)) if cached == id => value,
            _ => Arc::new(blobs::get(conn, id).await?),
        };
        Ok(Arc::clone(&self.0.insert((id, value)).1))
    }
}

impl Replay {
    async fn before(conn: &mut Conn, workspace: &Workspace, position: Position, writes: bool) -> Result<Self> {
        // Ignore checkpoints from other classifier versions.
        let state = if workspace.is_outdated() {
            Checkpoint::start()
        } else {
            checkpoints::before(conn, workspace.id, position).await?
        };
        let mut drift = None;
        if writes {
            checkpoints::delete_after(conn, workspace.id, state.position).await?;
            drift = Some(drifts::Recorder::rewind(conn, workspace.id, state.position).await?);
        }
        Ok(Self {
            workspace: workspace.id,
            drift,
            state,
            is_saved: true,
            observation: Cached(None),
            inventory: Cached(None),
        })
    }

    async fn until(&mut self, conn: &mut Conn, end: Position) -> Result<()> {
        loop {
            let runs = runs::between(conn, self.workspace, self.state.position, end, RUNS_AT_ONCE).await?;
            let is_last_batch = runs.len() < RUNS_AT_ONCE as usize;
            let batch_end = runs.last().filter(|_| !is_last_batch).map_or(end, |run| run.position);
            let mut applies =
                applies::between(conn, self.workspace, self.state.position, batch_end).await?.into_iter().peekable();
            for run in &runs {
                while let Some(apply) = applies.next_if(|apply| apply.position < run.position) {
                    self.apply(conn, &apply).await?;
                }
                let (observation, inventory) = (
                    self.observation.get(conn, run.observation_blob).await?,
                    self.inventory.get(conn, run.roster_blob).await?,
                );
                self.plan(conn, run, &observation, &inventory).await?;
            }
            for apply in applies {
                self.apply(conn, &apply).await?;
            }
            if is_last_batch {
                return Ok(());
            }
        }
    }

    async fn plan(
        &mut self,
        conn: &mut Conn,
        run: &Run,
        observation: &Observation,
        inventory: &ResourceInventory,
    ) -> Result<Vec<Reading>> {
        self.leave(conn, run.position).await?;
        let planned = classify::Run { moment: run.moment(), context: &run.context(), observation, inventory };
        let (readings, drift) = block_in_place(|| self.state.history.0.plan(&planned));
        self.record(conn, run.id, &drift).await?;
        Ok(readings)
    }

    async fn apply(&mut self, conn: &mut Conn, apply: &Apply) -> Result<()> {
        let Some(run) = runs::get(conn, apply.run_id).await? else { return Ok(()) };
        self.leave(conn, apply.position).await?;
        let observation = self.observation.get(conn, run.observation_blob).await?;
        let of = classify::Run {
            moment: run.moment(),
            context: &run.context(),
            observation: &observation,
            inventory: &ResourceInventory::default(),
        };
        let drift = self.state.history.0.apply(&classify::Apply {
            of,
            at: apply.position.at,
            status: apply.status,
            log: &apply.log,
        });
        self.record(conn, run.id, &drift).await
    }

    /// Advances to the next event. Two attempts of one apply can share a position, and count as one event.
    async fn leave(&mut self, conn: &mut Conn, next: Position) -> Result<()> {
        if next != self.state.position {
            if self.state.is_worth_keeping() {
                self.save(conn).await?;
            }
            self.state.events += 1;
        }
        (self.state.position, self.is_saved) = (next, false);
        Ok(())
    }

    async fn record(&self, conn: &mut Conn, run: i64, drift: &[classify::DriftEvent]) -> Result<()> {
        let Some(recorder) = &self.drift else { return Ok(()) };
        recorder.record(conn, self.state.position, run, drift).await
    }

    async fn save(&mut self, conn: &mut Conn) -> Result<()> {
        if self.drift.is_some() && !std::mem::replace(&mut self.is_saved, true) {
            checkpoints::save(conn, self.workspace, &self.state).await?;
        }
        Ok(())
    }

    async fn finish(mut self, conn: &mut Conn) -> Result<History> {
        self.save(conn).await?;
        if let Some(recorder) = &self.drift {
            recorder.finish(conn, &self.state.history.open_drift()).await?;
        }
        Ok(self.state.history.0)
    }
}
