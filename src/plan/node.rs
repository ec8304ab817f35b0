//! A plan's JSON, opened only as far as its structure goes. Values stay slices of the input.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use rayon::prelude::*;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::Value;
use serde_json::value::RawValue;

use super::scan;

#[derive(Clone, Debug)]
pub enum Node<'a> {
    /// JSON text that has not been opened.
    Raw(Text<'a>),
    Array(Vec<Node<'a>>),
    Object(Vec<(Cow<'a, str>, Node<'a>)>),
}

/// A slice of the input, or what took its place. A plan holds most values three times.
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

static ABSENT: Node<'static> = Node::Raw(Text::Borrowed("null"));

impl<'a> Node<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        let mut from = serde_json::Deserializer::from_str(text);
        let plan = Shape::Plan.deserialize(&mut from)?;
        from.end().map(|()| plan)
    }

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

    /// The JSON text of an unopened value.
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

    /// Writes the JSON, and calls `after_item` at the end of each item of an opened array.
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

/// What is expected at a place in the plan, and so whether to open it.
#[derive(Clone, Copy)]
enum Shape {
    Raw,
    Skipped,
    /// An object whose fields stay unopened.
    Flat,
    List(&'static Shape),
    Map(&'static Shape),
    Plan,
    Entry,
    Deferred,
    State,
    StateValues,
    StateModule,
    Configuration,
    Module,
    ModuleCall,
}

impl Shape {
    fn field(self, name: &str) -> Self {
        match (self, name) {
            (Self::Map(shape), _) => *shape,
            // It repeats `resource_changes`, and is a quarter of the bytes.
            (Self::Plan, "planned_values") => Self::Skipped,
            (Self::Plan, "resource_changes" | "resource_drift") => Self::List(&Self::Entry),
            (Self::Plan, "deferred_changes") => Self::List(&Self::Deferred),
            (Self::Plan, "action_invocations" | "deferred_action_invocations")
            | (Self::StateModule | Self::Module, "resources") => Self::List(&Self::Flat),
            (Self::Plan, "variables" | "output_changes")
            | (Self::StateValues | Self::Module, "outputs")
            | (Self::Module, "variables")
            | (Self::Configuration, "provider_config") => Self::Map(&Self::Flat),
            (Self::Plan, "prior_state") => Self::State,
            (Self::Plan, "configuration") => Self::Configuration,
            (Self::Entry, "change") => Self::Flat,
            (Self::Deferred, "resource_change") => Self::Entry,
            (Self::State, "values") => Self::StateValues,
            (Self::StateValues, "root_module") => Self::StateModule,
            (Self::StateModule, "child_modules") => Self::List(&Self::StateModule),
            (Self::Configuration, "root_module") | (Self::ModuleCall, "module") => Self::Module,
            (Self::Module, "module_calls") => Self::Map(&Self::ModuleCall),
            _ => Self::Raw,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Shape {
    type Value = Node<'de>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node<'de>, D::Error> {
        match self {
            Self::Raw => <&RawValue>::deserialize(from).map(|raw| Node::Raw(Text::Borrowed(raw.get()))),
            Self::Skipped => de::IgnoredAny::deserialize(from).map(|_| ABSENT.clone()),
            _ => from.deserialize_option(self),
        }
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Shape {
    type Value = Node<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a part of a plan")
    }

    fn visit_none<E>(self) -> Result<Node<'de>, E> {
        Ok(ABSENT.clone())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Node<'de>, D::Error> {
        if let Self::List(_) = self { from.deserialize_seq(self) } else { from.deserialize_map(self) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Node<'de>, A::Error> {
        let shape = if let Self::List(shape) = self { *shape } else { Self::Raw };
        let mut items = Vec::new();
        while let Some(item) = from.next_element_seed(shape)? {
            items.push(item);
        }
        Ok(Node::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Node<'de>, A::Error> {
        let mut fields = Vec::with_capacity(8);
        while let Some(Key(key)) = from.next_key()? {
            let node = from.next_value_seed(self.field(&key))?;
            fields.push((key, node));
        }
        Ok(Node::Object(fields))
    }
}
