//! Parses the structure of a plan's JSON, and leaves the values unparsed.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::node::{ABSENT, Node, Text};

type Fields<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

pub fn parse(text: &str) -> Result<Node<'_>, serde_json::Error> {
    if let Some(fields) = sections_in_parallel(text) {
        return Ok(Node::Object(fields));
    }
    let mut from = serde_json::Deserializer::from_str(text);
    let plan = Shape::Plan.deserialize(&mut from)?;
    from.end().map(|()| plan)
}

/// Guesses where the large sections begin from Terraform's key order. A wrong guess leaves the previous part
/// incomplete, which returns `None` like any other parse error.
fn sections_in_parallel(text: &str) -> Option<Fields<'_>> {
    fn cut<'a>(text: &'a str, before: &str) -> Option<(&'a str, &'a str)> {
        memmem::find(text.as_bytes(), before.as_bytes()).map(|comma| (&text[..comma], &text[comma + 1..]))
    }
    let (head, rest) = cut(text.strip_prefix('{')?.strip_suffix('}')?, ",\"resource_changes\":")?;
    let (changes, tail) = cut(rest, ",\"prior_state\":")?;
    let parts: Option<Vec<_>> = [changes, head, tail].into_par_iter().map(bare_fields).collect();
    let [changes, head, tail] = parts?.try_into().ok()?;
    Some([head, changes, tail].into_iter().flatten().collect())
}

/// `"a":1,"b":2`, without braces or blanks.
fn bare_fields(mut text: &str) -> Option<Fields<'_>> {
    fn take<'a, S: DeserializeSeed<'a>>(text: &'a str, seed: S) -> Option<(S::Value, &'a str)> {
        let mut from = serde_json::Deserializer::from_str(text);
        let value = seed.deserialize(&mut from).ok()?;
        Some((value, &text[from.into_iter::<de::IgnoredAny>().byte_offset()..]))
    }
    let mut fields = Vec::new();
    loop {
        let (Key(key), rest) = take(text, std::marker::PhantomData)?;
        let (node, rest) = take(rest.strip_prefix(':')?, Shape::Plan.field(&key))?;
        fields.push((key, node));
        if rest.is_empty() {
            return Some(fields);
        }
        text = rest.strip_prefix(',')?;
    }
}

/// What is expected at a place in the plan, which decides whether to parse it.
#[derive(Clone, Copy)]
enum Shape {
    Raw,
    Skipped,
    /// An object whose fields stay unparsed.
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
            (Self::Plan, "deferred_changes" | "deferred_action_invocations") => Self::List(&Self::Deferred),
            (Self::Plan, "action_invocations") | (Self::StateModule | Self::Module, "resources") => {
                Self::List(&Self::Flat)
            }
            (Self::Plan, "variables" | "output_changes")
            | (Self::StateValues | Self::Module, "outputs")
            | (Self::Module, "variables")
            | (Self::Configuration, "provider_config") => Self::Map(&Self::Flat),
            (Self::Plan, "prior_state") => Self::State,
            (Self::Plan, "configuration") => Self::Configuration,
            (Self::Entry, "change") | (Self::Deferred, "action_invocation") => Self::Flat,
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
        let mut fields = Vec::with_capacity(12);
        while let Some(Key(key)) = from.next_key()? {
            let node = from.next_value_seed(self.field(&key))?;
            fields.push((key, node));
        }
        // Many thousands of these are held at once, so none keeps spare room.
        let mut exact = Vec::with_capacity(fields.len());
        exact.append(&mut fields);
        Ok(Node::Object(exact))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_name_inside_a_value_does_not_cut_the_plan() {
        let whole = r#"{"n":1,"resource_changes":[],"prior_state":{},"errored":false}"#;
        assert_eq!(Node::Object(sections_in_parallel(whole).unwrap()).to_json(), whole);
        let misleading = r#"{"x":{"n":1,"resource_changes":[],"prior_state":{}},"resource_changes":[]}"#;
        assert!(sections_in_parallel(misleading).is_none());
        assert_eq!(parse(misleading).unwrap().to_json(), misleading);
    }
}
