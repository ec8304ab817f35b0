//! Additions to a resource's `lifecycle` block.

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block};

use super::layout::Splice;
use super::scope::Scope;
use super::sources::File;
use super::syntax::span;
use super::{Refusal, Splices};
use crate::analysis::plan::Path;
use crate::analysis::remedy::literal::{self, Line};
use crate::analysis::remedy::schema::Type;
use crate::analysis::remedy::snippet;

pub fn ignore(scope: &Scope<'_>, paths: &[Path], of: &Type) -> Splices {
    if let Some(path) = paths.iter().find(|path| of.field(path.top()).is_some_and(|field| field.is_computed)) {
        return Err(Refusal::Computed(path.top().into()));
    }
    let mut wanted: Vec<_> = paths.iter().map(|path| of.ignorable(path)).collect();
    wanted.dedup();
    // An override file's list replaces the declaration's, so that is the one to extend.
    let (place, resource) = scope.resource(|block| setting(block, "ignore_changes").is_some());
    let file = place.file;
    match setting(resource, "ignore_changes").map(|setting| &setting.value) {
        None => Ok(vec![add(file, resource, "ignore_changes", literal::list(&wanted))]),
        Some(Expression::Array(list)) => {
            let present: Vec<_> = list.iter().map(|entry| &file.text[span(entry)]).collect();
            wanted.retain(|path| !present.iter().any(|entry| covers(entry, path)));
            Ok(file.append_to_list(span(list), list.iter().last().map(span), &wanted))
        }
        Some(Expression::Variable(word)) if word.as_str() == "all" => Ok(Vec::new()),
        Some(_) => Err(Refusal::Opaque),
    }
}

pub fn protect(scope: &Scope<'_>) -> Splices {
    let (place, resource) = scope.resource(|block| setting(block, "prevent_destroy").is_some());
    match setting(resource, "prevent_destroy").map(|setting| setting.value.as_bool()) {
        None => Ok(vec![add(place.file, resource, "prevent_destroy", "true".into())]),
        Some(Some(true)) => Ok(Vec::new()),
        Some(Some(false) | None) => Err(Refusal::Opaque),
    }
}

fn setting<'s>(resource: &'s Block, name: &str) -> Option<&'s Attribute> {
    resource.body.get_blocks("lifecycle").find_map(|lifecycle| lifecycle.body.get_attribute(name))
}

fn add(file: &File, resource: &Block, name: &str, value: String) -> Splice {
    match resource.body.get_blocks("lifecycle").next() {
        Some(lifecycle) => file.add_to_block(lifecycle, &[Line::Pair(name.into(), value)]),
        None => file.add_to_block(resource, &[snippet::lifecycle(name, value)]),
    }
}

fn covers(entry: &str, path: &str) -> bool {
    // Old configurations quote their paths.
    let entry = entry.strip_prefix('"').and_then(|entry| entry.strip_suffix('"')).unwrap_or(entry);
    path.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
