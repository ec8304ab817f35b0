use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A resource instance as Terraform writes it: `module.a["k"].aws_vpc.main[0]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(Arc<str>);

impl Address {
    pub fn new(text: &str) -> Self {
        Self(crate::analysis::text::printable(text).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The names between the dots, less their keys. A key may itself hold dots and brackets.
    fn names(&self) -> Vec<&str> {
        let (mut names, mut start, mut name_end) = (Vec::new(), 0, None);
        let (mut quoted, mut escaped) = (false, false);
        for (at, c) in self.0.char_indices() {
            match c {
                _ if escaped => escaped = false,
                '\\' if quoted => escaped = true,
                '"' => quoted = !quoted,
                '[' if !quoted => name_end = name_end.or(Some(at)),
                '.' if !quoted => {
                    names.push(&self.0[start..name_end.take().unwrap_or(at)]);
                    start = at + 1;
                }
                _ => {}
            }
        }
        names.push(&self.0[start..name_end.unwrap_or(self.0.len())]);
        names
    }

    /// The address of the block that declares this instance.
    pub fn without_keys(&self) -> String {
        self.names().join(".")
    }

    /// The module calls that lead to it, outermost first.
    pub fn modules(&self) -> Vec<&str> {
        let names = self.names();
        let calls = names[..names.len().saturating_sub(2)].chunks_exact(2);
        calls.take_while(|pair| pair[0] == "module").map(|pair| pair[1]).collect()
    }

    /// The first `depth` module calls with their keys, and a final dot: `module.a["k"].`.
    pub fn module_instance(&self, depth: usize) -> &str {
        let first_after = self.names().get(2 * depth).copied().unwrap_or(&self.0);
        &self.0[..self.offset_of(first_after)]
    }

    /// The instance's own key with its brackets, or "".
    pub fn key(&self) -> &str {
        let name = self.name();
        &self.0[self.offset_of(name) + name.len()..]
    }

    fn offset_of(&self, name: &str) -> usize {
        name.as_ptr().addr() - self.0.as_ptr().addr()
    }

    pub fn resource_type(&self) -> &str {
        self.names().iter().rev().nth(1).copied().unwrap_or_default()
    }

    /// The first word of the resource type, which is the provider's name unless the configuration says otherwise.
    pub fn implied_provider(&self) -> &str {
        self.resource_type().split('_').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.names().last().copied().unwrap_or_default()
    }

    /// The classifier treats an output as a resource at `output.NAME`.
    pub fn is_output(&self) -> bool {
        self.0.starts_with("output.")
    }

    pub fn is_data(&self) -> bool {
        let names = self.names();
        names.len() % 2 == 1 && names.iter().rev().nth(2) == Some(&"data")
    }

    /// Its block may declare other instances too, through `count` or `for_each`.
    pub fn has_keys(&self) -> bool {
        self.0.contains('[')
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let address = Address::new(r#"module.a["x.y[\"z"].module.b[0].aws_vpc.main["é.]"]"#);
        assert_eq!(address.without_keys(), "module.a.module.b.aws_vpc.main");
        assert_eq!(address.modules(), ["a", "b"]);
        assert_eq!((address.module_instance(0), address.module_instance(1)), ("", r#"module.a["x.y[\"z"]."#));
        assert_eq!(address.key(), r#"["é.]"]"#);
        assert_eq!((address.resource_type(), address.name()), ("aws_vpc", "main"));
    }

    #[test]
    fn a_module_named_data_is_no_data_source() {
        assert!(!Address::new("module.data.aws_vpc.main").is_data());
        assert!(Address::new("module.data.data.aws_vpc.main").is_data());
    }
}
