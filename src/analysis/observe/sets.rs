//! Guesses which blocks are sets. A plan has no types, and Terraform refuses an index into a set.

use std::collections::HashSet;

use super::Difference;
use crate::analysis::conventions;
use crate::analysis::plan::value::is_zero;
use crate::analysis::plan::{Path, Step};

/// `printed` has the names of the blocks that a printed plan shows as sets. It is `None` for plan JSON.
pub fn mark(differences: &mut [Difference], printed: Option<&[String]>) {
    // When a block in a set differs, Terraform plans the whole block again, with null for each zero value.
    let is_reset =
        |one: &&Difference| one.wanted.value.is_null() && !one.remote.value.is_null() && is_zero(&one.remote.value);
    let block_of = |one: &Difference| one.path.prefix(one.path.0.len().saturating_sub(1));
    let reset: HashSet<Path> = differences.iter().filter(is_reset).map(block_of).collect();
    for one in differences {
        let is_set = |at: &usize| match (&one.path.0[at - 1..], printed) {
            ([Step::Key(name), Step::Index(_), ..], Some(sets)) => sets.contains(name),
            ([Step::Key(name), Step::Index(_), ..], None) => {
                conventions::is_set(name) || reset.contains(&one.path.prefix(at + 1))
            }
            _ => false,
        };
        one.set_depth = (1..one.path.0.len()).find(is_set).and_then(|depth| depth.try_into().ok());
    }
}
