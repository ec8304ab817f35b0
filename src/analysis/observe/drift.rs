use serde::{Deserialize, Serialize};

use super::Side;
use crate::analysis::compare;
use crate::analysis::plan::{Address, Entry, Path};
use crate::analysis::vocabulary::Action;

/// The most attributes of one drift that are kept.
const MAX_ATTRIBUTES: usize = 50;
/// The most bytes of one drifted value that are kept.
const MAX_BYTES: usize = 4 << 10;

/// What a refresh found changed outside Terraform.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub address: Address,
    pub provider: String,
    pub gone: bool,
    /// Each path with its saved and its remote value.
    pub attributes: Vec<(Path, Side, Side)>,
}

impl Drift {
    /// Leaves out differences between null and empty, which nobody caused.
    pub(super) fn of(entry: Entry<'_>) -> Option<Self> {
        let gone = entry.action()? == Action::Delete;
        let (saved, remote) = (entry.change("before").value(), entry.change("after").value());
        let units = if gone { Vec::new() } else { compare::units(&saved, &remote) };
        let attributes: Vec<_> = units
            .into_iter()
            .filter(|unit| !unit.is_blank_on_both_sides())
            .take(MAX_ATTRIBUTES)
            .map(|unit| {
                let (saved, remote) = Side::pair(unit.remote, unit.wanted, MAX_BYTES);
                (unit.path, saved, remote)
            })
            .collect();
        (gone || !attributes.is_empty()).then(|| Self {
            address: entry.address(),
            provider: entry.provider(),
            gone,
            attributes,
        })
    }

    /// Only the stored plan has all of it.
    pub fn is_cut(&self) -> bool {
        self.attributes.len() == MAX_ATTRIBUTES
            || self.attributes.iter().any(|(_, saved, remote)| saved.partial || remote.partial)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.gone || self.attributes.iter().any(|(drifted, ..)| drifted.overlaps(path))
    }
}
