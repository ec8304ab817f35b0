//! Works out which items of a list in a file a patch changes, moves or removes.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::Refusal;
use super::layout::Splice;
use super::sources::File;
use crate::analysis::compare;
use crate::analysis::plan::value::scalar_text;
use crate::analysis::remedy::patch::Item;
use crate::analysis::remedy::schema::Type;
use crate::analysis::remedy::{Manner, Patch};

/// An item's span in the file, and the literal parts of its value.
pub type Written = (Range<usize>, Value);

/// All indexes refer to `written`.
pub struct Arrangement<'p> {
    written: &'p [Written],
    /// The items that stay, in their new order.
    kept: Vec<usize>,
    pub changed: Vec<(usize, &'p Patch)>,
    /// New items, keyed by the item that they are inserted before. `None` appends them.
    pub added: BTreeMap<Option<usize>, Vec<&'p Patch>>,
}

impl<'p> Arrangement<'p> {
    pub fn of(
        written: &'p [Written],
        items: &'p [Item],
        patch: &Patch,
        of: &Type,
        manner: Manner,
    ) -> Result<Self, Refusal> {
        let is_set = matches!(of, Type::Set(_));
        let wanted = patch.wanted.as_array().map_or(&[Value::Null][..], Vec::as_slice);
        let mut arrangement = Self { written, kept: Vec::new(), changed: Vec::new(), added: BTreeMap::new() };
        if patch.rearranges()
            && are_written(written, &patch.remote, is_set)
            && !are_written(written, &patch.wanted, is_set)
        {
            arrangement.kept.extend(0..written.len());
            return Ok(arrangement);
        } else if wanted.len() != written.len() || (patch.rearranges() && manner != Manner::Write) {
            return Err(Refusal::Opaque);
        }
        // A plan lists the items of a set in an order of its own.
        let places: Vec<_> = if matches!(of, Type::List(_) | Type::Dynamic) {
            (0..written.len()).collect()
        } else {
            let outlines: Vec<_> = written.iter().map(|(_, outline)| outline.clone()).collect();
            compare::pair(&outlines, wanted).into_iter().filter_map(|(at, _)| at).collect()
        };
        for (at, item) in items.iter().enumerate() {
            if let Some(from) = item.from {
                arrangement.kept.push(places[from]);
                arrangement.changed.extend((!item.patch.changes_nothing()).then_some((places[from], &item.patch)));
            } else {
                let next = items[at..].iter().find_map(|item| item.from).filter(|_| !is_set);
                arrangement.added.entry(next.map(|next| places[next])).or_default().push(&item.patch);
            }
        }
        if is_set {
            arrangement.kept.sort_unstable();
        }
        let only_moves = arrangement.changed.is_empty() && arrangement.added.keys().all(Option::is_none);
        (arrangement.kept.is_sorted() || only_moves).then_some(arrangement).ok_or(Refusal::Opaque)
    }

    pub fn dropped(&self) -> Vec<usize> {
        (0..self.written.len()).filter(|at| !self.kept.contains(at)).collect()
    }

    pub fn moves(&self, file: &File) -> Vec<Splice> {
        let mut slots = self.kept.clone();
        slots.sort_unstable();
        let moves = self.kept.iter().zip(slots).filter(|(from, to)| *from != to);
        moves.map(|(from, to)| file.copy(self.written[*from].0.clone(), self.written[to].0.clone())).collect()
    }

    pub fn moves_and_removals(&self, file: &File) -> Vec<Splice> {
        let removals = self.dropped().into_iter().map(|at| file.remove(self.written[at].0.clone()));
        self.moves(file).into_iter().chain(removals).collect()
    }
}

/// Whether `values` match the items in the file, comparing only their literal parts.
fn are_written(written: &[Written], values: &Value, is_set: bool) -> bool {
    let is_there = |(at, value): (usize, &Value)| match is_set {
        true => written.iter().any(|(_, outline)| !outline.is_null() && fits(outline, value)),
        false => fits(&written[at].1, value),
    };
    values.as_array().is_some_and(|values| values.len() == written.len() && values.iter().enumerate().all(is_there))
}

fn fits(outline: &Value, value: &Value) -> bool {
    match outline {
        Value::Null => true,
        Value::Array(items) => items.iter().enumerate().all(|(at, item)| fits(item, &value[at])),
        Value::Object(fields) => fields.iter().all(|(name, field)| fits(field, &value[name])),
        _ => scalar_text(outline) == scalar_text(value),
    }
}
