//! The attributes of data sources that came back blank, and that a change may read.

use super::Change;
use super::inventory::{DataAttribute, data_attributes};
use super::references::{MAX_NAMED, References};
use crate::analysis::plan::Document;
use crate::analysis::vocabulary::Action;

pub struct BlankReads(Vec<DataAttribute>);

impl BlankReads {
    pub fn of(document: &Document<'_>, changes: &[Change]) -> Self {
        let may_lose_data = changes.iter().any(|change| change.action != Action::Create);
        Self(if may_lose_data { data_attributes(document).filter(|read| read.is_blank).collect() } else { Vec::new() })
    }

    pub fn behind(&self, change: &Change, references: &References<'_>) -> Vec<String> {
        let block = (!self.0.is_empty()).then(|| references.configuration.block(&change.address)).flatten();
        let all: Vec<_> = match block {
            Some(block) if change.action == Action::Delete => vec![block.repetition()],
            Some(block) => {
                change.roots().filter(|one| one.saved.is_none()).map(|one| block.inputs(&one.path)).collect()
            }
            None => return Vec::new(),
        };
        let is_read = |read: &&DataAttribute| {
            let names = |(block, name): &(String, Option<String>)| {
                *block == read.block && name.as_ref().is_none_or(|name| *name == read.name)
            };
            let is_relevant = || change.action == Action::Delete || references.relevant.iter().flatten().any(names);
            all.iter().any(|inputs| inputs.reads.iter().any(names) || (inputs.through_locals && is_relevant()))
        };
        self.0.iter().filter(is_read).take(MAX_NAMED).map(DataAttribute::reference).collect()
    }
}
