//! A printed difference, and the two values that it stands for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use super::{HIDDEN, HIDDEN_CHANGED};
use crate::analysis::plan::value::marks_anything;

/// Longer paths in `replace_paths` are truncated, so that a long key is not copied for each of its children.
const MAX_PATH_BYTES: usize = 200;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sign {
    #[default]
    Same,
    Added,
    Removed,
    Changed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

/// `SIGN VALUE`, or `SIGN VALUE -> NEW`.
#[derive(Default)]
pub struct Item {
    pub sign: Sign,
    pub value: Shown,
    pub new: Option<Shown>,
    pub forces_replacement: bool,
}

#[derive(Default)]
pub enum Shown {
    Scalar(Value),
    Unknown,
    #[default]
    Hidden,
    Heredoc {
        before: String,
        after: String,
    },
    /// `jsonencode(…)`. It is respelled if the two documents differ only in how they are written.
    Json {
        document: Box<Item>,
        is_respelled: bool,
    },
    List(Vec<Item>),
    Object(Fields),
}

pub type Fields = BTreeMap<String, Field>;

pub struct Field {
    pub item: Item,
    /// An attribute is null where it is not set, while the key of a map is missing.
    pub is_attribute: bool,
}

/// One side of a value, with its mask of unknowns. An unknown value is null.
pub struct Masked {
    pub value: Value,
    pub unknown: Value,
}

impl From<Value> for Masked {
    fn from(value: Value) -> Self {
        Self { value, unknown: false.into() }
    }
}

impl Item {
    /// `None` if the item does not exist on that side.
    pub fn side(&self, side: Side) -> Option<Masked> {
        let text = |text: &str| Some(Value::from(text).into());
        match (side, self.sign, &self.value, &self.new) {
            (Side::Before, Sign::Added, ..) => None,
            (Side::Before, ..) => self.value.side(side),
            (_, Sign::Removed, _, None | Some(Shown::Scalar(Value::Null))) => None,
            (_, Sign::Changed, Shown::Hidden, None | Some(Shown::Hidden)) => text(HIDDEN_CHANGED),
            // Terraform trims a heredoc before it compares lines.
            (_, Sign::Changed, Shown::Heredoc { before, after }, None) if before == after => {
                text(&format!("{after}\n"))
            }
            (.., value, new) => new.as_ref().unwrap_or(value).side(side),
        }
    }

    fn is_on_both_sides(&self) -> bool {
        matches!(self.sign, Sign::Same | Sign::Changed)
    }

    fn forces_anything(&self) -> bool {
        self.forces_replacement
            || [&self.value].into_iter().chain(&self.new).any(|value| match value {
                Shown::Json { document, .. } => document.forces_anything(),
                Shown::List(items) => items.iter().any(Self::forces_anything),
                Shown::Object(fields) => fields.values().any(|field| field.item.forces_anything()),
                _ => false,
            })
    }

    /// Adds the paths that are marked `# forces replacement`.
    pub fn replace_paths(&self, path: &mut Vec<Value>, found: &mut Vec<Value>) {
        let bytes: usize = path.iter().map(|step| step.as_str().map_or(0, str::len) + 8).sum();
        let goes_deeper = !self.forces_replacement && self.new.is_none() && bytes < MAX_PATH_BYTES;
        let children: Vec<(Value, &Self)> = match &self.value {
            Shown::Object(fields) if goes_deeper || path.is_empty() => {
                fields.iter().map(|(key, field)| (key.as_str().into(), &field.item)).collect()
            }
            // An index is meaningful only if no item is added or removed.
            Shown::List(items) if goes_deeper && items.iter().all(Self::is_on_both_sides) => {
                items.iter().enumerate().map(|(at, item)| (at.into(), item)).collect()
            }
            _ => return found.extend(self.forces_anything().then(|| path.clone().into())),
        };
        for (step, child) in children {
            path.push(step);
            child.replace_paths(path, found);
            path.pop();
        }
    }
}

impl Shown {
    /// Terraform prints a changed block of a set as one removed and one added.
    pub fn set_blocks<'a>(&'a self, names: &mut BTreeSet<&'a str>) {
        let Self::Object(fields) = self else { return };
        for (name, field) in fields {
            let Self::List(items) = &field.item.value else {
                field.item.value.set_blocks(names);
                continue;
            };
            let has = |sign| items.iter().any(|item| item.sign == sign && matches!(item.value, Self::Object(_)));
            if field.is_attribute && has(Sign::Removed) && has(Sign::Added) {
                names.insert(name);
            }
            items.iter().for_each(|item| item.value.set_blocks(names));
        }
    }

    pub fn side(&self, side: Side) -> Option<Masked> {
        Some(match self {
            Self::Scalar(value) => value.clone().into(),
            Self::Unknown if side == Side::Before => return None,
            Self::Unknown => Masked { value: Value::Null, unknown: true.into() },
            Self::Hidden => json!(HIDDEN).into(),
            Self::Heredoc { before, after } => json!(if side == Side::Before { before } else { after }).into(),
            Self::Json { document, is_respelled } => match document.side(side)? {
                Masked { unknown, .. } if marks_anything(&unknown) => return Self::Unknown.side(side),
                Masked { value: Value::Null, .. } => return None,
                Masked { value, .. } if *is_respelled && side == Side::After => json!(format!("{value} ")).into(),
                Masked { value, .. } => json!(value.to_string()).into(),
            },
            Self::List(items) => {
                let present = items.iter().filter_map(|item| item.side(side));
                let (mut values, masks): (Vec<_>, Vec<_>) = present.map(|item| (item.value, item.unknown)).unzip();
                if side == Side::After {
                    mark_hidden_replacements(items, &mut values);
                }
                let unknown = if masks.iter().any(|mask| *mask != false) { masks.into() } else { false.into() };
                Masked { value: values.into(), unknown }
            }
            Self::Object(fields) => object(fields, side),
        })
    }
}

/// An item that is removed, and added again with the same text, differs in what the text hides.
/// `after` has a value for each item that is on that side.
fn mark_hidden_replacements(items: &[Item], after: &mut [Value]) {
    let removed = items.iter().filter(|item| item.sign == Sign::Removed);
    let removed: HashSet<_> = removed.filter_map(|item| Some(item.side(Side::Before)?.value.to_string())).collect();
    if removed.is_empty() {
        return;
    }
    let kept = items.iter().filter(|item| item.sign != Sign::Removed || item.side(Side::After).is_some());
    for (_, value) in kept.zip(after).filter(|(item, _)| item.sign == Sign::Added) {
        let text = value.to_string();
        if text.contains(HIDDEN) && removed.contains(&text) {
            *value = HIDDEN_CHANGED.into();
        }
    }
}

fn object(fields: &Fields, side: Side) -> Masked {
    let (mut values, mut masks) = (Map::new(), Map::new());
    for (key, field) in fields {
        let unset = || field.is_attribute.then(|| Value::Null.into());
        let Some(Masked { value, unknown }) = field.item.side(side).or_else(unset) else { continue };
        if unknown != true {
            values.insert(key.clone(), value);
        }
        if unknown != false {
            masks.insert(key.clone(), unknown);
        }
    }
    Masked { value: values.into(), unknown: if masks.is_empty() { false.into() } else { masks.into() } }
}
