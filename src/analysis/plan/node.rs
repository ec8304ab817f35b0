//! A plan's JSON with only its structure parsed. Values stay slices of the input.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::scan;

#[derive(Clone, Debug)]
pub enum Node<'a> {
    /// Unparsed JSON text.
    Raw(Text<'a>),
    Array(Vec<Node<'a>>),
    Object(Vec<(Cow<'a, str>, Node<'a>)>),
}

/// A slice of the input, or its replacement. Replacements are shared, because a plan holds most values three times.
#[derive(Clone, Debug)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl From<Arc<str>> for Text<'_> {
    fn from(text: Arc<str>) -> Self {
        Self::Shared(text)
    }
}

pub(super) static ABSENT: Node<'static> = Node::Raw(Text::Borrowed("null"));

impl<'a> Node<'a> {
    /// The field of that name, or null.
    pub fn get(&self, name: &str) -> &Node<'a> {
        self.fields().iter().find(|(key, _)| key == name).map_or(&ABSENT, |(_, node)| node)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Node<'a>> {
        self.fields_mut().iter_mut().find(|(key, _)| key == name).map(|(_, node)| node)
    }

    pub fn set(&mut self, name: &'static str, value: &impl serde::Serialize) {
        let node = Node::Raw(Text::Shared(serde_json::to_string(value).expect("plain data serialises").into()));
        if let Some(existing) = self.get_mut(name) {
            *existing = node;
        } else if let Self::Object(fields) = self {
            fields.push((name.into(), node));
        }
    }

    pub fn fields(&self) -> &[(Cow<'a, str>, Node<'a>)] {
        if let Self::Object(fields) = self { fields } else { &[] }
    }

    pub fn fields_mut(&mut self) -> &mut [(Cow<'a, str>, Node<'a>)] {
        if let Self::Object(fields) = self { fields } else { &mut [] }
    }

    pub fn items(&self) -> &[Node<'a>] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn items_mut(&mut self) -> &mut [Node<'a>] {
        if let Self::Array(items) = self { items } else { &mut [] }
    }

    /// The JSON text of an unparsed value.
    pub fn raw(&self) -> &str {
        if let Self::Raw(json) = self { json } else { "" }
    }

    pub fn is_null(&self) -> bool {
        self.raw() == "null"
    }

    pub fn is_true(&self) -> bool {
        self.raw() == "true"
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
        self.raw().starts_with('"').then(|| scan::unquote(self.raw()))
    }

    pub fn value(&self) -> Value {
        // A lone surrogate is the one thing that skipping accepts and parsing does not.
        serde_json::from_str(self.raw()).unwrap_or_else(|_| self.raw().into())
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(self.raw()).unwrap_or_default()
    }

    pub(super) fn is_too_deep(&self) -> bool {
        match self {
            Self::Raw(json) => json.len() > scan::MAX_DEPTH && scan::is_too_deep(json),
            Self::Array(items) => items.par_iter().with_min_len(256).any(Self::is_too_deep),
            Self::Object(fields) => fields.iter().any(|(_, node)| node.is_too_deep()),
        }
    }

    /// Writes the JSON, and calls `after_item` after each item of a parsed array.
    pub fn write(&self, out: &mut String, after_item: &mut impl FnMut(&Self, &mut String)) {
        match self {
            Self::Raw(json) => out.push_str(json),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    item.write(out, after_item);
                    after_item(item, out);
                }
                out.push(']');
            }
            Self::Object(fields) => {
                out.push('{');
                for (at, (key, node)) in fields.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    match key {
                        // Only a key without escapes is borrowed.
                        Cow::Borrowed(plain) => out.extend(["\"", plain, "\":"]),
                        Cow::Owned(key) => out.extend([&scan::quote(key), ":"]),
                    }
                    node.write(out, after_item);
                }
                out.push('}');
            }
        }
    }

    pub fn to_json(&self) -> String {
        let mut json = String::new();
        self.write(&mut json, &mut |_, _| {});
        json
    }
}
