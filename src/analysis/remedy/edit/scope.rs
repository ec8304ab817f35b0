//! The block that declares an instance, and where the values that it refers to are written.

use std::path::PathBuf;

use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::structure::Block;

use super::layout::Splice;
use super::sources::{File, Sources};
use super::{Refusal, Splices, syntax};
use crate::analysis::plan::{Address, Step};
use crate::analysis::text::regex;

/// Guards against circular references.
const MAX_HOPS: usize = 32;

pub struct Scope<'s> {
    sources: &'s Sources,
    /// The module calls from the root, and then the resource.
    levels: Vec<Level<'s>>,
    /// The first level in an external module. Such levels are only read, to trace a value to the caller's input.
    barrier: Option<(usize, Refusal)>,
}

struct Level<'s> {
    folder: PathBuf,
    /// The declaration, and then what overrides it.
    blocks: Vec<(&'s File, &'s Block)>,
    key: Option<Step>,
}

/// Where a piece of syntax stands.
#[derive(Clone, Copy)]
pub struct Place<'s> {
    pub file: &'s File,
    level: usize,
    hops: usize,
}

impl<'s> Scope<'s> {
    pub fn of(sources: &'s Sources, address: &Address) -> Result<Self, Refusal> {
        let (folders, barrier) = sources.route(address);
        let mut scope = Self { sources, levels: Vec::new(), barrier };
        let undeclared = || Refusal::NotDeclared(address.without_keys());
        let calls = address.modules().into_iter().map(|name| ("module", vec![name]));
        let resource = ("resource", vec![address.resource_type(), address.name()]);
        for (((kind, labels), key), folder) in calls.chain([resource]).zip(instance_keys(address)).zip(folders) {
            let blocks: Vec<_> =
                sources.blocks(&folder, kind).filter(|(_, block)| block.has_exact_labels(&labels)).collect();
            if blocks.is_empty() {
                let unparsed = sources.unparsed_in(&folder).map(|file| Refusal::Unparsed(file.path.clone()));
                return Err(scope.blame(unparsed.unwrap_or_else(undeclared)));
            }
            scope.levels.push(Level { folder, blocks, key });
        }
        if scope.levels.len() > address.modules().len() { Ok(scope) } else { Err(scope.blame(undeclared())) }
    }

    /// Refuses splices in a file that is not the user's to edit.
    pub fn permit(&self, splices: Vec<Splice>) -> Splices {
        for Splice { path, .. } in &splices {
            if let Some((first, reason)) = &self.barrier
                && self.levels[*first..].iter().any(|level| path.parent() == Some(&level.folder))
            {
                return Err(reason.clone());
            }
            self.sources.check_written_by_hand(path)?;
        }
        Ok(splices)
    }

    /// Picks the most useful reason to report for a failed edit.
    pub fn blame(&self, refusal: Refusal) -> Refusal {
        let declaration = self.levels.last().filter(|_| refusal == Refusal::Opaque).map(|level| level.blocks[0].0);
        let generated = declaration.and_then(|file| self.sources.check_written_by_hand(&file.path).err());
        self.barrier.clone().map(|(_, reason)| reason).or(generated).unwrap_or(refusal)
    }

    /// The resource's block: the last override for which `sets` holds, or else its declaration.
    pub fn resource(&self, sets: impl Fn(&Block) -> bool) -> (Place<'s>, &'s Block) {
        let level = self.levels.len() - 1;
        let blocks = &self.levels[level].blocks;
        let (file, block) = *blocks.iter().rfind(|(_, block)| sets(block)).unwrap_or(&blocks[0]);
        (Place { file, level, hops: 0 }, block)
    }

    /// The `default_tags` of the root module's provider, if only one has any.
    pub fn default_tags(&self) -> Option<(Place<'s>, &'s Expression)> {
        let mut all = self.sources.blocks(&self.levels[0].folder, "provider").filter_map(|(file, provider)| {
            let tags = provider.body.get_blocks("default_tags").next()?.body.get_attribute("tags")?;
            Some((Place { file, level: 0, hops: 0 }, &tags.value))
        });
        all.next().filter(|_| all.next().is_none())
    }

    /// The expression behind a reference to a variable, a local value or `each.value`.
    pub fn follow(&self, place: Place<'s>, reference: &Expression) -> Option<(Place<'s>, &'s Expression)> {
        let place = Place { hops: place.hops + 1, ..place };
        let traversal = reference.as_traversal().filter(|_| place.hops < MAX_HOPS)?;
        let steps: Vec<_> = traversal.operators.iter().map(|step| self.step(place, step)).collect::<Option<_>>()?;
        let (Step::Key(name), rest) = steps.split_first()? else { return None };
        let start = match (traversal.expr.as_variable()?.as_str(), name.as_str()) {
            ("local", _) => self.local(place, name)?,
            ("var", _) => self.variable(place, name)?,
            ("each", "value") => {
                let (place, collection) = self.argument(place, "for_each")?;
                self.select(place, collection, self.levels[place.level].key.as_ref()?)?
            }
            _ => return None,
        };
        rest.iter().try_fold(start, |(place, expression), step| self.select(place, expression, step))
    }

    fn step(&self, place: Place<'s>, operator: &TraversalOperator) -> Option<Step> {
        match operator {
            TraversalOperator::GetAttr(name) => Some(Step::Key(name.as_str().into())),
            TraversalOperator::Index(index) if matches!(index.to_string().trim(), "each.key" | "count.index") => {
                self.levels[place.level].key.clone()
            }
            TraversalOperator::Index(index) => syntax::scalar(index)?.try_into().ok(),
            _ => None,
        }
    }

    fn select(&self, place: Place<'s>, from: &'s Expression, step: &Step) -> Option<(Place<'s>, &'s Expression)> {
        match (syntax::bare(from), step) {
            (Expression::Object(object), Step::Key(name)) => Some((place, syntax::entry(object, name)?.value)),
            (Expression::Array(items), Step::Index(index)) => Some((place, items.get(*index)?)),
            (other, _) => self.follow(place, other).and_then(|(place, from)| self.select(place, from, step)),
        }
    }

    fn argument(&self, place: Place<'s>, name: &str) -> Option<(Place<'s>, &'s Expression)> {
        last_set(place, self.levels[place.level].blocks.iter().copied(), name)
    }

    fn local(&self, place: Place<'s>, name: &str) -> Option<(Place<'s>, &'s Expression)> {
        last_set(place, self.sources.blocks(&self.levels[place.level].folder, "locals"), name)
    }

    fn variable(&self, place: Place<'s>, name: &str) -> Option<(Place<'s>, &'s Expression)> {
        let given = match place.level.checked_sub(1) {
            Some(level) => self.argument(Place { level, ..place }, name),
            None => (self.sources.variable_files().rev())
                .find_map(|file| Some((Place { file, ..place }, &file.body.as_ref()?.get_attribute(name)?.value))),
        };
        let declarations = self.sources.blocks(&self.levels[place.level].folder, "variable");
        given.or_else(|| last_set(place, declarations.filter(|(_, block)| block.has_exact_labels(&[name])), "default"))
    }
}

impl Place<'_> {
    /// It was reached through a reference, so something else may override it.
    pub fn is_indirect(self) -> bool {
        self.hops > 0
    }
}

fn last_set<'s>(
    place: Place<'s>,
    blocks: impl Iterator<Item = (&'s File, &'s Block)>,
    name: &str,
) -> Option<(Place<'s>, &'s Expression)> {
    blocks.filter_map(|(file, block)| Some((Place { file, ..place }, &block.body.get_attribute(name)?.value))).last()
}

/// The key of each module call, and then the resource's.
fn instance_keys(address: &Address) -> Vec<Option<Step>> {
    let key = |found: regex::Captures<'_>| {
        let written = hcl_edit::parser::parse_expr(found.get(1)?.as_str()).ok()?;
        syntax::scalar(&written)?.try_into().ok()
    };
    regex!(r#"[^.\[]+\.[^.\[]+(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?"#).captures_iter(address.as_str()).map(key).collect()
}
