//! The lines of a resource block that a workaround changes.

use serde_json::Value;

use super::Manner;
use super::literal::{self, Line, is_identifier, is_writable, quoted};
use super::patch::{Patch, Shape};
use super::schema::Type;
use super::wrapper::jsonencode;
use crate::analysis::plan::Address;
use crate::analysis::plan::value::is_blank;
use crate::analysis::text::printable;

const REST: &str = "# ...";
/// If more fields than this are unchanged, the snippet omits them all.
const MAX_UNCHANGED: usize = 8;

pub fn resource(address: &Address, lines: Vec<Line>) -> String {
    let lines: Vec<_> = [Line::Text(REST.into())].into_iter().chain(lines).collect();
    format!("resource {} {} {}\n", quoted(address.resource_type()), quoted(address.name()), literal::object(&lines))
}

pub fn lifecycle(name: &str, value: String) -> Line {
    Line::Text(format!("lifecycle {}", literal::object(&[Line::Pair(name.into(), value)])))
}

pub fn comment(text: &str) -> Line {
    Line::Text(format!("# {}", printable(text)))
}

pub fn patched(address: &Address, patch: &Patch, manner: Manner) -> String {
    resource(address, entries(patch, manner, true))
}

/// A plan has no types. A list of objects with plain names is nearly always a list of blocks.
fn looks_like_blocks(value: &Value) -> bool {
    let is_block = |item: &Value| item.as_object().is_some_and(|fields| fields.keys().all(|name| is_identifier(name)));
    value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(is_block))
}

/// The lines for one field of a block of the type `parent`, without the attributes that only the provider can set.
pub fn written(name: &str, value: &Value, parent: &Type) -> Vec<Line> {
    let of = parent.at_key(name);
    let block = |value, of| Line::Text(format!("{name} {}", body(value, of)));
    match (parent.field(name), value) {
        (Some(field), _) if field.is_computed => Vec::new(),
        (Some(field), Value::Object(_)) if field.is_block => vec![block(value, of)],
        (field, Value::Array(items)) if field.map_or_else(|| looks_like_blocks(value), |field| field.is_block) => {
            items.iter().map(|item| block(item, of.item())).collect()
        }
        _ => vec![Line::Pair(name.into(), literal::value(value))],
    }
}

pub fn body(block: &Value, of: &Type) -> String {
    let set = block.as_object().into_iter().flatten().filter(|(_, field)| !is_blank(field));
    literal::object(&set.flat_map(|(name, field)| written(name, field, of)).collect::<Vec<_>>())
}

fn entries(patch: &Patch, manner: Manner, is_block: bool) -> Vec<Line> {
    let Shape::Fields(fields) = &patch.shape else { return Vec::new() };
    let unchanged: Vec<_> = (patch.wanted.as_object().into_iter().flatten())
        .filter(|(name, value)| !(fields.contains_key(*name) || (is_block && is_blank(value))))
        .collect();
    let mut lines = Vec::new();
    if unchanged.len() <= MAX_UNCHANGED && unchanged.iter().all(|(_, value)| is_writable(value)) {
        lines.extend(unchanged.into_iter().flat_map(|(name, value)| match is_block && is_identifier(name) {
            true => written(name, value, &Type::Unknown),
            false => vec![Line::Pair(literal::key(name), literal::value(value))],
        }));
    } else {
        lines.push(Line::Text(REST.into()));
    }
    for (name, field) in fields {
        match &field.shape {
            Shape::Leaf if field.remote.is_null() || (is_block && is_removed_block(field)) => {
                lines.push(comment(&format!("Remove {}.", literal::key(name))));
            }
            Shape::Leaf if is_block && manner != Manner::Wrap => match field.remote.as_str().and_then(literal::heredoc)
            {
                Some(heredoc) => lines.push(Line::Pair(name.clone(), heredoc)),
                None => lines.extend(written(name, &field.remote, &Type::Unknown)),
            },
            Shape::Items(items) if is_block && (field.remote.is_null() || looks_like_blocks(&field.remote)) => {
                lines.extend(items.iter().map(|item| Line::Text(format!("{name} {}", block(&item.patch, manner)))));
            }
            _ if is_block => lines.push(Line::Pair(name.clone(), expression(field, manner))),
            _ => lines.push(Line::Pair(literal::key(name), expression(field, manner))),
        }
    }
    lines
}

fn is_removed_block(patch: &Patch) -> bool {
    is_blank(&patch.remote) && looks_like_blocks(&patch.wanted)
}

fn block(patch: &Patch, manner: Manner) -> String {
    match &patch.shape {
        Shape::Fields(fields) if fields.keys().all(|name| is_identifier(name)) => partly(patch, manner, true),
        _ if is_writable(&patch.remote) => body(&patch.remote, &Type::Unknown),
        _ => literal::object(&[Line::Text(REST.into())]),
    }
}

fn partly(patch: &Patch, manner: Manner, is_block: bool) -> String {
    let rest = patch.wanted.is_null().then(|| Line::Text(REST.into()));
    literal::object(&rest.into_iter().chain(entries(patch, manner, is_block)).collect::<Vec<_>>())
}

fn expression(patch: &Patch, manner: Manner) -> String {
    match (&patch.shape, &patch.wrapper) {
        (Shape::Document(inner), _) if manner == Manner::Wrap && inner.wrappers().is_some() => {
            format!("jsonencode({})", expression(inner, manner))
        }
        (_, Some(wrapper)) if manner == Manner::Wrap => wrapper.around(&literal::value(&patch.wanted)),
        // A provider that compares the text needs it in the remote side's own layout.
        (Shape::Document(inner), _) if patch.remote == jsonencode(&inner.remote) || !is_writable(&patch.remote) => {
            format!("jsonencode({})", expression(inner, manner))
        }
        (Shape::Fields(_), _) => partly(patch, manner, false),
        (Shape::Items(items), _) => {
            literal::list(&items.iter().map(|item| expression(&item.patch, manner)).collect::<Vec<_>>())
        }
        _ if is_writable(&patch.remote) => literal::value(&patch.remote),
        _ => "var.keep_this_value".into(),
    }
}
