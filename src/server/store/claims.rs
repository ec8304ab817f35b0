use std::collections::BTreeSet;

use super::packed::{pack, unpack};
use super::sql::{BATCH, Sql, sql};
use super::{Conn, Result};
use crate::analysis::classify::Claim;

/// The most workspaces that are considered as rivals of one workspace.
const MAX_PARTNERS: i64 = 50;

pub async fn of(conn: &mut Conn, workspace: i64) -> Result<Vec<Claim>> {
    let body: Option<(Vec<u8>,)> =
        sql!("SELECT body FROM claims WHERE workspace_id = ?", workspace).first(conn).await?;
    body.map_or(Ok(Vec::new()), |(body,)| unpack(&body))
}

pub async fn replace(conn: &mut Conn, workspace: i64, claims: &[Claim]) -> Result<()> {
    sql!(
        "INSERT INTO claims VALUES (?, ?) ON CONFLICT (workspace_id) DO UPDATE SET body = excluded.body",
        workspace,
        pack(&claims)
    )
    .run(conn)
    .await?;
    sql!("DELETE FROM claim_digests WHERE workspace_id = ?", workspace).run(conn).await?;
    let digests: BTreeSet<_> = claims
        .iter()
        .flat_map(|claim| {
            claim.offers.iter().map(|digest| (digest.0, true)).chain(claim.seeks.iter().map(|digest| (digest.0, false)))
        })
        .collect();
    for batch in Vec::from_iter(digests).chunks(BATCH) {
        let rows = batch.iter().map(|(digest, is_offer)| sql!("(?, ?, ?)", workspace, digest.cast_signed(), *is_offer));
        Sql::insert::<()>(conn, "INSERT INTO claim_digests", rows.collect(), "").await?;
    }
    Ok(())
}

/// The workspaces that offer what this one seeks, or seek what it offers: their ids and names.
pub async fn partners(conn: &mut Conn, workspace: i64) -> Result<Vec<(i64, String)>> {
    sql!(
        "SELECT id, name FROM workspaces WHERE id IN (
             SELECT theirs.workspace_id FROM claim_digests ours
             JOIN claim_digests theirs ON theirs.digest = ours.digest AND theirs.is_offer = (NOT ours.is_offer)
             WHERE ours.workspace_id = ? AND theirs.workspace_id <> ours.workspace_id)
         ORDER BY name LIMIT ?",
        workspace,
        MAX_PARTNERS
    )
    .all(conn)
    .await
}
