//! Groups findings into problems, and says how a problem's status moves.

mod grouping;
mod review;
mod status;

pub use grouping::{group_keys, match_findings, rank};
pub use review::{AgendaItem, Topic, minutes};
pub use status::{ActivityKind, Facts, Status, next_status};
