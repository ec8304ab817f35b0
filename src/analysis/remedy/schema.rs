//! The types that a plan leaves out, from `providers schema -json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::literal::traversal;
use crate::analysis::plan::{Path, Step};

#[derive(Debug, Default)]
pub struct Schema(BTreeMap<String, Type>);

#[derive(Debug)]
pub(super) enum Type {
    /// A block or an object.
    Fields(BTreeMap<String, Field>),
    Map(Box<Type>),
    List(Box<Type>),
    Set(Box<Type>),
    /// Terraform's `dynamic`: the type comes from the value, and `{ ... }` is an object, not a map.
    Dynamic,
    Unknown,
}

#[derive(Debug)]
pub(super) struct Field {
    pub of: Type,
    pub is_block: bool,
    /// Only the provider can set it.
    pub is_computed: bool,
}

#[derive(Deserialize)]
struct Listing<'a> {
    #[serde(default, borrow)]
    provider_schemas: BTreeMap<String, Provider<'a>>,
}

#[derive(Deserialize)]
struct Provider<'a> {
    #[serde(default, borrow)]
    resource_schemas: BTreeMap<String, &'a RawValue>,
}

impl Schema {
    /// A large provider has over a thousand resource types, so only the wanted ones are parsed.
    pub fn parse(json: &str, is_wanted: impl Fn(&str) -> bool) -> serde_json::Result<Self> {
        let listing: Listing<'_> = serde_json::from_str(json)?;
        let resources = listing.provider_schemas.into_values().flat_map(|provider| provider.resource_schemas);
        let open = |(name, raw): (String, &RawValue)| {
            Ok((name, Type::of_block(&serde_json::from_str::<Value>(raw.get())?["block"])))
        };
        resources.filter(|(name, _)| is_wanted(name)).map(open).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn of(&self, resource_type: &str) -> &Type {
        self.0.get(resource_type).unwrap_or(&Type::Unknown)
    }
}

impl Type {
    fn of_block(block: &Value) -> Self {
        let entries = |section: &str| block[section].as_object().into_iter().flatten();
        let attributes = entries("attributes").map(|(name, attribute)| {
            let of = match &attribute["nested_type"] {
                Value::Null => Self::of_value(&attribute["type"]),
                nested => Self::collection(&nested["nesting_mode"], Self::of_block(nested)),
            };
            let is_computed = attribute["optional"] != true && attribute["required"] != true;
            (name.clone(), Field { of, is_block: false, is_computed })
        });
        let blocks = entries("block_types").map(|(name, nested)| {
            let of = Self::collection(&nested["nesting_mode"], Self::of_block(&nested["block"]));
            (name.clone(), Field { of, is_block: true, is_computed: false })
        });
        Self::Fields(attributes.chain(blocks).collect())
    }

    fn of_value(written: &Value) -> Self {
        let field = |(name, of): (&String, _)| {
            (name.clone(), Field { of: Self::of_value(of), is_block: false, is_computed: false })
        };
        match written[0].as_str() {
            Some("object") => Self::Fields(written[1].as_object().into_iter().flatten().map(field).collect()),
            Some("list" | "set" | "map") => Self::collection(&written[0], Self::of_value(&written[1])),
            _ if written == "dynamic" => Self::Dynamic,
            _ => Self::Unknown,
        }
    }

    fn collection(kind: &Value, item: Self) -> Self {
        match kind.as_str() {
            Some("list") => Self::List(item.into()),
            Some("set") => Self::Set(item.into()),
            Some("map") => Self::Map(item.into()),
            _ => item,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        if let Self::Fields(fields) = self { fields.get(name) } else { None }
    }

    pub fn at_key(&self, name: &str) -> &Self {
        self.field(name).map_or_else(|| self.item(), |field| &field.of)
    }

    pub fn item(&self) -> &Self {
        match self {
            Self::Map(item) | Self::List(item) | Self::Set(item) => item,
            Self::Dynamic => self,
            _ => &Self::Unknown,
        }
    }

    /// The path for `ignore_changes`. With a dot for a map's key it would silently do nothing, and
    /// with brackets for an object's it would ignore the whole object.
    pub fn ignorable(&self, path: &Path) -> String {
        let parents = self.parents(path);
        traversal(&path.prefix(parents.len()), |at| match parents[at] {
            Self::Unknown => path.is_map_key(at),
            parent => matches!(parent, Self::Map(_)),
        })
    }

    /// Cuts the path at its first set, because Terraform cannot address an element of a set.
    pub fn up_to_set(&self, path: &Path) -> Path {
        path.prefix(self.parents(path).len())
    }

    /// The type that each step of a path selects from, as far as the first set.
    fn parents(&self, path: &Path) -> Vec<&Self> {
        let (mut parents, mut current) = (Vec::new(), self);
        for step in path.0.iter() {
            if matches!(current, Self::Set(_)) {
                break;
            }
            parents.push(current);
            current = match step {
                Step::Key(name) => current.at_key(name),
                Step::Index(_) => current.item(),
            };
        }
        parents
    }
}
