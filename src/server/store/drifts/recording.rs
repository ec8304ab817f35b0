//! Stores the classifier's drift events. When the history is replayed, a drift keeps its id, assignee and notes.

use std::collections::{BTreeMap, HashMap};

use super::{COLUMNS, Drift, select};
use crate::analysis::classify::{DriftEnd, DriftEvent, NewDrift};
use crate::server::store::packed::{pack, to_json};
use crate::server::store::sql::{BATCH, Sql, indexed, sql};
use crate::server::store::{Conn, Position, Result};

/// Records the events of one replay.
pub struct Recorder {
    workspace: i64,
    /// If any drift was rewound, the highest id before the replay.
    last_id: Option<i64>,
}

impl Recorder {
    /// Undoes what the events after a position recorded.
    pub async fn rewind(conn: &mut Conn, workspace: i64, to: Position) -> Result<Self> {
        sql!("UPDATE drifts SET ended_at = NULL, ended_sequence = NULL, ended_run = NULL, ending = NULL")
            .then(sql!("WHERE workspace_id = ? AND ended_at >= ?", workspace, to.at))
            .and(sql!("(ended_at, ended_sequence) > (?, ?)", to.at, to.sequence))
            .and(sql!("(began_at, began_sequence) <= (?, ?)", to.at, to.sequence))
            .run(conn)
            .await?;
        let rewound =
            sql!("UPDATE drifts SET pending = 'rewound' WHERE workspace_id = ? AND began_at >= ?", workspace, to.at)
                .and(sql!("(began_at, began_sequence) > (?, ?)", to.at, to.sequence));
        let last_id = match rewound.run(conn).await? {
            0 => None,
            _ => Some(sql!("SELECT MAX(id) FROM drifts").number(conn).await?),
        };
        Ok(Self { workspace, last_id })
    }

    pub async fn record(&self, conn: &mut Conn, at: Position, run: i64, events: &[DriftEvent]) -> Result<()> {
        let (mut began, mut ended) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for event in events {
            match event {
                DriftEvent::Began(drift) => began.push(self.row(drift, at, run)),
                DriftEvent::Ended(key, ending) => ended.entry(*ending).or_default().push(*key),
            }
        }
        for (ending, keys) in &ended {
            for batch in keys.chunks(BATCH) {
                sql!("UPDATE drifts SET ended_at = ?, ended_sequence = ?, ended_run = ?,", at.at, at.sequence, run)
                    .then(sql!("ending = ? WHERE workspace_id = ? AND drift_key", ending.as_str(), self.workspace))
                    .among(batch)
                    .run(conn)
                    .await?;
            }
        }
        let head =
            "INSERT INTO drifts (workspace_id, drift_key, address, provider, began_at, began_sequence, began_run,
            last_run_without, routine, reverts, body, pending)";
        let tail = "ON CONFLICT (workspace_id, drift_key) DO UPDATE SET last_run_without = excluded.last_run_without,
            routine = excluded.routine, reverts = excluded.reverts, body = excluded.body, pending = excluded.pending,
            ended_at = NULL, ended_sequence = NULL, ended_run = NULL, ending = NULL";
        Sql::insert::<()>(conn, head, began, tail).await?;
        if ended.contains_key(&DriftEnd::Superseded) {
            self.pass_on_assignees(conn, at, run).await?;
        }
        Ok(())
    }

    fn row(&self, drift: &NewDrift, at: Position, run: i64) -> Sql {
        let NewDrift { key, what, routine, reverts, last_run_without } = drift;
        sql!(
            "(?, ?, ?, ?, ?, ?,",
            self.workspace,
            key,
            indexed(what.address.as_str()),
            &what.provider,
            at.at,
            at.sequence
        )
        .then(sql!(
            "?, ?, ?, ?, ?, 'recorded')",
            run,
            *last_run_without,
            routine.map(|one| one.as_str()),
            *reverts,
            pack(what)
        ))
    }

    /// A drift inherits the assignee of the drift that it supersedes.
    async fn pass_on_assignees(&self, conn: &mut Conn, at: Position, run: i64) -> Result<()> {
        sql!(
            "UPDATE drifts SET assignee = earlier.assignee
             FROM (SELECT address, assignee FROM drifts WHERE workspace_id = ? AND ended_at = ? AND ended_run = ?
                       AND ending = 'superseded' AND assignee IS NOT NULL) AS earlier
             WHERE drifts.workspace_id = ? AND drifts.address = earlier.address AND drifts.began_run = ? AND drifts.id > ?",
            self.workspace, at.at, run, self.workspace, run, self.last_id.unwrap_or(0)
        )
        .run(conn)
        .await
        .map(drop)
    }

    /// `open` maps each open drift's key to whether the next apply would undo it.
    pub async fn finish(&self, conn: &mut Conn, open: &HashMap<i64, Option<bool>>) -> Result<()> {
        if let Some(last_id) = self.last_id {
            self.keep_ids(conn, last_id).await?;
            sql!("DELETE FROM drifts WHERE workspace_id = ? AND pending = 'rewound'", self.workspace).run(conn).await?;
        }
        if open.is_empty() {
            return Ok(());
        }
        let stored = "SELECT drift_key, reverts FROM drifts WHERE workspace_id = ? AND ended_at IS NULL";
        let mut changed = BTreeMap::<_, Vec<_>>::new();
        for (key, was) in sql!(stored, self.workspace).all::<(i64, Option<bool>)>(conn).await? {
            if let Some(now) = open.get(&key).filter(|now| **now != was) {
                changed.entry(*now).or_default().push(key);
            }
        }
        for (reverts, keys) in changed {
            for batch in keys.chunks(BATCH) {
                let update = "UPDATE drifts SET reverts = ? WHERE workspace_id = ? AND drift_key";
                sql!(update, reverts, self.workspace).among(batch).run(conn).await?;
            }
        }
        Ok(())
    }

    /// A late or deleted plan can move a drift's beginning to another run, which changes its key.
    async fn keep_ids(&self, conn: &mut Conn, last_id: i64) -> Result<()> {
        let own = |condition| select(COLUMNS).and(sql!("d.workspace_id = ?", self.workspace)).and(condition);
        let lost = sql!("d.pending = 'rewound' AND d.drift_key IS NOT NULL")
            .and(sql!("NOT d.flaps OR d.id IN (SELECT drift_id FROM activity WHERE drift_id IS NOT NULL)"));
        for old in own(lost).then(sql!("ORDER BY d.id")).all::<Drift>(conn).await? {
            let overlapping = sql!("d.address = ? AND d.id > ?", indexed(old.what.address.as_str()), last_id)
                .and(sql!("d.began_at <= ?", old.ended_at.unwrap_or(i64::MAX)))
                .and(sql!("d.ended_at IS NULL OR d.ended_at >= ?", old.began_at));
            let candidates: Vec<Drift> = own(overlapping).then(sql!("ORDER BY d.id")).all(conn).await?;
            let Some(new) = candidates.iter().find(|new| new.what.overlaps(&old.what)) else { continue };
            let columns = "began_at, began_sequence, began_run, last_run_without, ended_at, ended_sequence, ended_run,
                ending, routine, reverts, body, pending";
            sql!("UPDATE drifts SET (")
                .then(sql!(columns))
                .then(sql!(") = (SELECT"))
                .then(sql!(columns))
                .then(sql!("FROM drifts WHERE id = ?) WHERE id = ?", new.id, old.id))
                .run(conn)
                .await?;
            sql!("DELETE FROM drifts WHERE id = ?", new.id).run(conn).await?;
            sql!("UPDATE drifts SET drift_key = ? WHERE id = ?", new.drift_key, old.id).run(conn).await?;
        }
        Ok(())
    }
}

/// Marks the drifts of these addresses as not yet compared with the findings, and returns a batch of all such drifts.
pub async fn to_compare(conn: &mut Conn, workspace: i64, addresses: &[&str]) -> Result<Vec<Drift>> {
    for batch in addresses.chunks(BATCH) {
        let update = sql!("UPDATE drifts SET pending = 'recorded' WHERE workspace_id = ? AND address", workspace);
        update.among(Vec::from_iter(batch.iter().map(|address| indexed(address)))).run(conn).await?;
    }
    let pending = sql!("d.workspace_id = ? AND d.pending IS NOT NULL", workspace);
    select(COLUMNS).and(pending).then(sql!("LIMIT ?", BATCH as i64)).all(conn).await
}

/// Stores the results for a batch from [`to_compare`].
pub async fn set_flaps(conn: &mut Conn, compared: &[Drift]) -> Result<()> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    compared.iter().for_each(|one| ids.entry((one.flaps, one.rule_id, &one.rating.0)).or_default().push(one.id));
    for ((flaps, rule, rating), ids) in ids {
        sql!("UPDATE drifts SET pending = NULL, flaps = ?, rule_id = ?,", flaps, rule)
            .then(sql!("severity = ?, rating = ? WHERE id", rating.severity.as_str(), to_json(rating)))
            .among(ids)
            .run(conn)
            .await?;
    }
    Ok(())
}
