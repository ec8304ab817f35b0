//! Terraform allows no circle of dependencies, so a circle of "follows from" holds a wrong guess.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Link;

/// What one change follows from, by the indexes of the other changes.
pub struct Upstream {
    pub changes: BTreeSet<usize>,
    pub link: Link,
    /// The change would be in the plan without any other.
    pub has_own_root: bool,
}

/// Takes links out of each circle, the least certain first, until none is left.
pub fn remove(all: &mut [Upstream]) {
    let is_doubtful: [fn(&Upstream) -> bool; 4] =
        [|one| one.link == Link::Unnamed, |one| one.link == Link::Guessed, |one| one.has_own_root, |_| true];
    for is_doubtful in is_doubtful {
        let links = all.iter().enumerate().flat_map(|(at, one)| one.changes.iter().map(move |other| (at, *other)));
        let mut circles = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(links));
        circles.retain(|circle| circle.len() > 1);
        if circles.is_empty() {
            return;
        }
        for circle in circles {
            let members = BTreeSet::from_iter(circle.iter().map(|node| node.index()));
            for at in members.iter().copied() {
                if is_doubtful(&all[at]) {
                    all[at].changes.retain(|other| !members.contains(other));
                }
            }
        }
    }
}
