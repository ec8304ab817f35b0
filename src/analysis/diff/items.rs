//! Pairs the items of two lists: equal ones, then by a key such as `name`, then by likeness.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;

use super::sequence;
use crate::analysis::compare;
use crate::analysis::plan::value::{Digest, is_blank, is_zero};
use crate::analysis::text::{regex, shortened};

/// The fields that may name an item, the best first.
const KEYS: [&str; 13] = [
    "name",
    "Name",
    "Sid",
    "sid",
    "key",
    "Key",
    "priority",
    "rule_no",
    "rule_number",
    "id",
    "Id",
    "title",
    "description",
];
const MAX_NAME: usize = 80;

pub struct Items<'v> {
    old: &'v [Value],
    new: &'v [Value],
    key: Option<&'static str>,
    /// Indexes into the old and the new list, in the new one's order, and then what only the old one has.
    pub pairs: Vec<(Option<usize>, Option<usize>)>,
}

impl<'v> Items<'v> {
    pub fn pair(old: &'v [Value], new: &'v [Value]) -> Self {
        let key = KEYS.into_iter().find(|key| names_most(key, old) && names_most(key, new));
        let mut partners = vec![None; new.len()];
        let mut spare: Vec<_> = (0..old.len()).collect();
        let mut pair_by = |identity: &dyn Fn(&Value) -> Option<Digest>| {
            let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
            spare.iter().for_each(|&from| waiting.entry(identity(&old[from])).or_default().push_back(from));
            for (item, partner) in new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
                *partner = identity(item).and_then(|digest| waiting.get_mut(&Some(digest))?.pop_front());
            }
            spare = waiting.into_values().flatten().collect();
            spare.sort_unstable();
        };
        pair_by(&|item| Some(Digest::exact(item)));
        pair_by(&|item| name(item, key).map(Digest::exact));

        let unpaired: Vec<_> = (0..new.len()).filter(|to| partners[*to].is_none()).collect();
        let values = |all: &[Value], indexes: &[usize]| Vec::from_iter(indexes.iter().map(|at| all[*at].clone()));
        let is_only_pair = spare.len() == 1 && spare == unpaired;
        for (from, to) in compare::pair(&values(old, &spare), &values(new, &unpaired)) {
            let Some((from, to)) = from.zip(to).map(|(from, to)| (spare[from], unpaired[to])) else { continue };
            if is_alike(&old[from], &new[to], key) || (is_only_pair && key.is_none()) {
                partners[to] = Some(from);
            }
        }
        let paired: HashSet<_> = partners.iter().flatten().copied().collect();
        let removed = (0..old.len()).filter(|from| !paired.contains(from)).map(|from| (Some(from), None));
        let pairs = partners.into_iter().enumerate().map(|(to, from)| (from, Some(to))).chain(removed).collect();
        Self { old, new, key, pairs }
    }

    /// `["ssh"]` for an item with a name, and else its index.
    pub fn label(&self, (from, to): (Option<usize>, Option<usize>)) -> String {
        let (item, index) = to.map_or_else(|| (&self.old[from.unwrap_or(0)], from), |at| (&self.new[at], to));
        match name(item, self.key) {
            Some(Value::String(name)) => format!("[{}]", Value::from(shortened(name, MAX_NAME))),
            Some(number) => format!("[{}={number}]", self.key.unwrap_or_default()),
            None => format!("[{}]", index.unwrap_or(0)),
        }
    }

    /// Paths are shown even where values are hidden, so the index replaces free text and possible key material.
    pub fn path_step(&self, (from, to): (Option<usize>, Option<usize>)) -> String {
        let label = self.label((from, to));
        let is_value = match self.key {
            Some("title" | "description") => true,
            Some("key" | "Key") => regex!("[[:alnum:]+/]{16}").is_match(&label),
            _ => false,
        };
        if is_value { format!("[{}]", to.or(from).unwrap_or(0)) } else { label }
    }

    pub fn has_name(&self, item: &Value) -> bool {
        name(item, self.key).is_some()
    }

    /// The old and the new index of each item that both lists have, in the new order.
    pub fn kept(&self) -> Vec<(usize, usize)> {
        self.pairs.iter().filter_map(|(from, to)| from.zip(*to)).collect()
    }

    /// The fewest items that must move to turn the old order into the new.
    pub fn moved(&self) -> usize {
        let both = self.kept();
        both.len() - sequence::in_order(&both).len()
    }

    /// The old order and the new, of the items that both lists have.
    pub fn orders(&self) -> [String; 2] {
        let mut both = self.kept();
        let listed = |both: &[(usize, usize)]| {
            let item = |&(from, _): &(usize, usize)| match name(&self.old[from], self.key) {
                None if self.old[from].is_object() => format!("#{from}"),
                name => name.unwrap_or(&self.old[from]).to_string(),
            };
            format!("[{}]", both.iter().map(item).collect::<Vec<_>>().join(", "))
        };
        let new = listed(&both);
        both.sort_unstable();
        [listed(&both), new]
    }
}

fn name<'v>(item: &'v Value, key: Option<&str>) -> Option<&'v Value> {
    item.get(key?)
        .filter(|name| (name.is_string() || name.is_number()) && !is_blank(name) && !compare::is_unknown(name))
}

/// At least half of the items have the key, and no two have the same value there.
fn names_most(key: &str, items: &[Value]) -> bool {
    let names: Vec<_> = items.iter().filter_map(|item| name(item, Some(key))).map(Value::to_string).collect();
    2 * names.len() >= items.len() && HashSet::<_>::from_iter(&names).len() == names.len()
}

/// Named blocks may differ in at most one of their set fields. Blocks without names may differ in half of them.
fn is_alike(old: &Value, new: &Value, key: Option<&str>) -> bool {
    let (Value::Object(old_fields), Value::Object(new_fields)) = (old, new) else { return only_respelled(old, new) };
    let set: HashSet<_> =
        old_fields.iter().chain(new_fields).filter(|(_, value)| !is_zero(value)).map(|(key, _)| key).collect();
    let is_same = |key: &&&String| compare::is_unknown(&new[**key]) || only_respelled(&old[**key], &new[**key]);
    let same = set.iter().filter(is_same).count();
    if name(old, key).is_some() && name(new, key).is_some() {
        same + 1 >= set.len() && same > 0
    } else {
        2 * same >= set.len()
    }
}

pub fn only_respelled(old: &Value, new: &Value) -> bool {
    compare::causes(old, new).into_iter().all(|cause| cause.is_spelling())
}
