//! Reads XML as JSON, so that it is compared like any other document.

use std::collections::BTreeSet;

use roxmltree::{Document, Node};
use serde_json::{Map, Value};

use super::document::MAX_BYTES;
use crate::analysis::plan::scan::MAX_DEPTH;

pub fn open(text: &str) -> Option<Value> {
    element(parse(text)?.root(), 0)
}

/// Whether an element has its differently named children in another order. That can change what a document means, and
/// the JSON does not show it.
pub fn is_reordered(a: &str, b: &str) -> bool {
    let Some((a, b)) = parse(a).and_then(|a| Some((a, parse(b)?))) else { return false };
    let (a, b) = (orders(&a), orders(&b));
    let sorted = |names: &Vec<_>| {
        let mut names = names.clone();
        names.sort_unstable();
        names
    };
    let only_in_a: BTreeSet<_> = a.difference(&b).map(sorted).collect();
    b.difference(&a).any(|names| only_in_a.contains(&sorted(names)))
}

/// The names of each element's children, in order.
fn orders<'a>(document: &'a Document<'_>) -> BTreeSet<Vec<&'a str>> {
    let names =
        |node: Node<'a, '_>| node.children().filter(Node::is_element).map(|one| one.tag_name().name()).collect();
    document.descendants().filter(Node::has_children).map(names).collect()
}

fn parse(text: &str) -> Option<Document<'_>> {
    (text.len() <= MAX_BYTES && text.trim_start().starts_with('<')).then_some(())?;
    Document::parse(text.trim_start()).ok()
}

/// Attributes become `@name`, text `#text`, and children a list under their name.
fn element(node: Node<'_, '_>, depth: usize) -> Option<Value> {
    (depth < MAX_DEPTH / 2).then_some(())?;
    let mut fields: Map<_, _> = (node.attributes())
        .map(|one| (format!("@{}", qualified(one.namespace(), one.name())), one.value().into()))
        .collect();
    let text: String = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
    if !text.trim().is_empty() {
        fields.insert("#text".into(), text.into());
    }
    for child in node.children().filter(Node::is_element) {
        // The name keeps an empty element from counting as blank.
        let (mut inner, name) = (element(child, depth + 1)?, child.tag_name());
        inner["#name"] = qualified(name.namespace(), name.name()).into();
        fields.entry(name.name()).or_insert_with(|| Value::Array(Vec::new())).as_array_mut()?.push(inner);
    }
    Some(fields.into())
}

fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.into(), |namespace| format!("{{{namespace}}}{name}"))
}
