//! Places runs and applies in time. Runners' clocks differ, so their word alone does not decide the order.

use crate::analysis::classify::StateVersion;
use crate::analysis::finding::DAY;
use crate::server::error::{Error, Result};
use crate::server::store::Conn;
use crate::server::store::runs::{self, SerialSeen};

/// The serial corrects a time by at most this many seconds. Past that, a lower serial may be a state that was restored.
const MAX_CORRECTION: i64 = 60 * 60;

/// Nothing happened later than it arrived. A time that is over a day ahead is a mistake rather than a fast clock.
pub fn not_after_arrival(at: i64, now: i64) -> Result<i64> {
    if at > now + DAY {
        return Err(Error::Invalid(
            "The time is more than a day ahead of the server's clock. Check `at`, and both clocks.".into(),
        ));
    }
    Ok(at.clamp(0, now))
}

/// The time nearest to `at` that fits the order of the state's serials. For an apply, `before` is the serial of its plan.
pub async fn by_serial(
    conn: &mut Conn,
    workspace: i64,
    at: i64,
    state: Option<&StateVersion>,
    before: Option<i64>,
) -> Result<i64> {
    // An empty state has no lineage yet, so it may be a new one that follows another.
    let Some(state) = state.filter(|state| state.serial > 0) else { return Ok(at) };
    let mut near = runs::serials_between(conn, workspace, at - MAX_CORRECTION, at + MAX_CORRECTION).await?;
    near.retain(|one| state.is_of_same_state(&StateVersion { serial: one.serial, lineage: one.lineage.clone() }));
    // An apply that raised the serial comes before the plans that saw the new one.
    let rank = |serial: i64, before: Option<i64>| (serial, before.is_none_or(|before| before >= serial));
    let (own, rank_of) = (rank(state.serial, before), |one: &SerialSeen| rank(one.serial, one.serial_before));
    let after = near.iter().filter(|one| rank_of(one) < own).map(|one| one.at).max();
    let before = near.iter().filter(|one| rank_of(one) > own).map(|one| one.at - 1).min();
    Ok(match (after, before) {
        // They contradict each other, as when a state has been restored or begun again.
        (Some(after), Some(before)) if after > before + 1 => at,
        _ => at.min(before.unwrap_or(at)).max(after.unwrap_or(0)),
    })
}
