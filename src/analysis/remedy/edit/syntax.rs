//! Helpers that inspect one HCL expression.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::structure::Body;
use hcl_edit::template::Element;
use serde_json::Value;

use crate::analysis::plan::Step;
use crate::analysis::remedy::wrapper::jsonencode;

pub fn span(node: &impl Span) -> Range<usize> {
    node.span().expect("whatever was parsed has a span")
}

/// Without the parentheses and conversions around it.
pub fn bare(expression: &Expression) -> &Expression {
    match (expression, call(expression)) {
        (Expression::Parenthesis(inner), _) => bare(inner.inner()),
        (_, Some(("tolist" | "toset" | "tomap", arguments))) if arguments.len() == 1 => bare(arguments[0]),
        _ => expression,
    }
}

pub fn call(expression: &Expression) -> Option<(&str, Vec<&Expression>)> {
    let call = expression.as_func_call().filter(|call| !call.name.is_namespaced() && !call.args.expand_final())?;
    Some((call.name.name.as_str(), call.args.iter().collect()))
}

/// The arguments of a `merge()` call, including the items of a literal list that is expanded with `...`.
pub fn merged(expression: &Expression) -> Option<Vec<&Expression>> {
    let call = expression.as_func_call().filter(|call| call.name.name.as_str() == "merge")?;
    let mut maps: Vec<_> = call.args.iter().collect();
    if call.args.expand_final() {
        let rest = maps.pop()?.as_array()?;
        maps.extend(rest.iter());
    }
    Some(maps)
}

/// The items of a literal list, or the entries of a literal object.
pub fn members(collection: &Expression) -> Vec<(Step, &Expression)> {
    match collection {
        Expression::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
        Expression::Object(object) => {
            entries(object).filter_map(|one| Some((Step::Key(one.name?), one.value))).collect()
        }
        _ => Vec::new(),
    }
}

pub fn jsonencoded(expression: &Expression) -> Option<&Expression> {
    call(expression).filter(|(name, _)| *name == "jsonencode")?.1.first().copied()
}

/// The value of a literal string, number, bool or null.
pub fn scalar(expression: &Expression) -> Option<Value> {
    match expression {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some((*flag.value()).into()),
        Expression::Number(number) => serde_json::from_str(&number.value().to_string()).ok(),
        Expression::String(text) => Some(text.as_str().into()),
        Expression::HeredocTemplate(heredoc) => {
            let pieces = heredoc.template.iter().map(|piece| Element::as_literal(piece).map(|text| text.as_str()));
            pieces.collect::<Option<String>>().map(Value::from)
        }
        _ => None,
    }
}

/// The value of an expression that consists only of literals and `jsonencode` calls.
pub fn constant(expression: &Expression) -> Option<Value> {
    match (expression, jsonencoded(expression)) {
        (_, Some(document)) => Some(jsonencode(&constant(document)?).into()),
        (Expression::Array(items), _) => items.iter().map(constant).collect(),
        (Expression::Object(object), _) => entries(object).map(|entry| entry.name.zip(constant(entry.value))).collect(),
        _ => scalar(expression),
    }
}

/// The literal parts of a value, with null for the rest.
pub fn outline(expression: &Expression) -> Value {
    match bare(expression) {
        Expression::Array(items) => items.iter().map(outline).collect(),
        Expression::Object(object) => {
            entries(object).filter_map(|entry| Some((entry.name?, outline(entry.value)))).collect()
        }
        other => scalar(other).unwrap_or_default(),
    }
}

pub fn outline_of_body(body: &Body) -> Value {
    body.attributes().map(|attribute| (attribute.key.as_str(), outline(&attribute.value))).collect()
}

pub struct Entry<'s> {
    /// `None` for a key that is computed.
    pub name: Option<String>,
    pub value: &'s Expression,
    pub span: Range<usize>,
}

pub fn entries(object: &Object) -> impl Iterator<Item = Entry<'_>> {
    object.iter().map(|(key, value)| Entry {
        name: match key {
            ObjectKey::Ident(name) => Some(name.as_str().into()),
            ObjectKey::Expression(key) => key.as_str().map(String::from),
        },
        value: value.expr(),
        span: span(key).start..span(value.expr()).end,
    })
}

pub fn entry<'s>(object: &'s Object, name: &str) -> Option<Entry<'s>> {
    entries(object).find(|entry| entry.name.as_deref() == Some(name))
}
