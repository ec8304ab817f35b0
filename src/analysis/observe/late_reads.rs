//! A printed plan has no references, so only its own blocks show that a data source is read at the apply.

use super::{Change, Role};
use crate::analysis::plan::{Configured, Document};

/// The most data sources that are considered for one value.
const MAX_READS: usize = 50;

/// Attributes each unknown that nothing else explains to a data source that is read during the apply.
pub fn assign(changes: &mut [Change], document: &Document<'_>) {
    let late = document.changes().filter(|entry| entry.change("actions").read::<Vec<String>>() == ["read"]);
    let late: Vec<_> = late.take(MAX_READS).map(|entry| entry.address()).collect();
    let differences = changes.iter_mut().flat_map(|change| change.differences.iter_mut());
    for one in differences.filter(|one| one.role == Role::Root && one.is_unknown() && !one.remote.value.is_null()) {
        if let Some(read) = late.iter().find(|read| read.resource_type().contains(one.path.top())).or(late.first()) {
            (one.source, one.configured, one.unknown) =
                (Some(read.as_str().into()), Configured::Yes, Some(Configured::Yes));
        }
    }
}
