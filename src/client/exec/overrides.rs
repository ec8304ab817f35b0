//! Writes the override files that make a second plan ignore the flaps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hcl_edit::expr::Expression;
use serde_json::{Value, json};

use crate::analysis::plan::{Address, IgnoredPath};
use crate::analysis::text::code;
use crate::client::configuration::{self, Parsed};

/// Override files are read in the order of their names, and the last list wins.
const NAME: &str = "zzzz_driftline_override.tf.json";

pub struct Overrides {
    /// The canonical folder of each module call, such as `network.subnets`.
    calls: BTreeMap<String, PathBuf>,
    /// The paths to ignore, by a module's folder, and then by the type and name of a resource.
    paths: BTreeMap<PathBuf, BTreeMap<(String, String), Vec<String>>>,
}

impl Overrides {
    /// `working` is the folder in which Terraform runs.
    pub fn of(working: &Path, ignored: &[IgnoredPath]) -> anyhow::Result<Self> {
        let installed = configuration::installed_modules(working).into_iter().chain([(String::new(), ".".into())]);
        let found = installed.filter_map(|(call, folder)| Some((call, working.join(folder).canonicalize().ok()?)));
        let (calls, mut paths) = (BTreeMap::from_iter(found), BTreeMap::<PathBuf, BTreeMap<_, Vec<_>>>::new());
        for IgnoredPath { resource, path } in ignored {
            let address = Address::new(resource);
            let folder = calls.get(&address.modules().join("."));
            let folder = folder.with_context(|| format!("the module of {} is not installed here", code(&address)))?;
            let resource = (address.resource_type().to_owned(), address.name().to_owned());
            paths.entry(folder.clone()).or_default().entry(resource).or_default().push(path.clone());
        }
        Ok(Self { calls, paths })
    }

    /// All that they ignore. An override holds for every call of its module.
    pub fn ignored(&self) -> Vec<IgnoredPath> {
        let mut all = Vec::new();
        for (call, folder) in &self.calls {
            let prefix = String::from_iter(call.split_terminator('.').flat_map(|name| ["module.", name, "."]));
            for ((kind, name), paths) in self.paths.get(folder).into_iter().flatten() {
                let resource = format!("{prefix}{kind}.{name}");
                all.extend(paths.iter().map(|path| IgnoredPath { resource: resource.clone(), path: path.clone() }));
            }
        }
        all
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.paths.keys().cloned().collect()
    }

    pub fn write(&self, is_opentofu: bool) -> anyhow::Result<()> {
        for (folder, resources) in &self.paths {
            let names = configuration::module_files(folder, is_opentofu)?;
            let files: Vec<_> =
                names.iter().map(|name| configuration::parse(&folder.join(name))).collect::<Result<_, _>>()?;
            let mut blocks = json!({});
            for ((kind, name), paths) in resources {
                let lists = Vec::from_iter(files.iter().flat_map(|file| ignore_changes(file, kind, name)));
                anyhow::ensure!(!lists.is_empty(), "no file here declares {}", code(format!("{kind}.{name}")));
                // An override replaces the list, unless its own is empty.
                let own = lists.into_iter().rfind(|list| !list.is_empty()).unwrap_or_default();
                let is_all = own.iter().any(|entry| entry == "all" || entry == "*");
                let list = if is_all { json!("all") } else { json!([&own[..], paths].concat()) };
                blocks[kind][name] = json!({"lifecycle": {"ignore_changes": list}});
            }
            std::fs::write(folder.join(NAME), json!({"resource": blocks}).to_string())?;
        }
        Ok(())
    }
}

/// For each block of this resource in the file, the entries of its `ignore_changes`.
fn ignore_changes(file: &Parsed, kind: &str, name: &str) -> Vec<Vec<String>> {
    match file {
        Parsed::Json(root) => {
            let entries = |list: &Value| match list {
                Value::Array(entries) => Vec::from_iter(entries.iter().filter_map(Value::as_str).map(String::from)),
                other => Vec::from_iter(other.as_str().map(String::from)),
            };
            let of_block = |block| {
                configuration::json_at(block, &["lifecycle", "ignore_changes"]).into_iter().flat_map(entries).collect()
            };
            configuration::json_at(root, &["resource", kind, name]).into_iter().map(of_block).collect()
        }
        Parsed::Native(body) => {
            let blocks = body.get_blocks("resource").filter(|block| block.has_exact_labels(&[kind, name]));
            let lists = blocks.map(|block| {
                block.body.get_blocks("lifecycle").find_map(|one| one.body.get_attribute("ignore_changes"))
            });
            let entries = |list: &Expression| match list {
                Expression::Array(entries) => Vec::from_iter(entries.iter().map(entry)),
                other => vec![entry(other)],
            };
            lists.map(|list| list.map(|list| entries(&list.value)).unwrap_or_default()).collect()
        }
    }
}

/// Without the comments around it. Old configurations quote their paths.
fn entry(expression: &Expression) -> String {
    let mut bare = expression.clone();
    hcl_edit::Decorate::decor_mut(&mut bare).clear();
    expression.as_str().map_or_else(|| bare.to_string(), String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ignored(files: &[(&str, &str)], is_opentofu: bool) -> anyhow::Result<Value> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Overrides::of(folder.path(), &[IgnoredPath { resource: "a_b.c".into(), path: "ttl".into() }])?
            .write(is_opentofu)?;
        let written: Value = serde_json::from_slice(&std::fs::read(folder.path().join(NAME)).unwrap()).unwrap();
        Ok(written["resource"]["a_b"]["c"]["lifecycle"]["ignore_changes"].clone())
    }

    #[test]
    fn a_resource_keeps_the_list_that_was_in_force_and_no_other() {
        let block = |list: &str| {
            format!("\u{feff}resource \"a_b\" \"c\" {{\r\n lifecycle {{\r\n ignore_changes = {list}\r\n }}\r\n}}\r\n")
        };
        let (main, other) =
            (block("[\n # Set by a job\n tags[\"x\"], \"size\", rule[0].port # too\n]"), block("[other]"));
        let own = json!(["tags[\"x\"]", "size", "rule[0].port", "ttl"]);
        assert_eq!(ignored(&[("main.tf", &main)], false).unwrap(), own);
        assert_eq!(ignored(&[("main.tf", &main), ("a_override.tf", &block("[]"))], false).unwrap(), own);
        assert_eq!(ignored(&[("main.tf", &main), ("a_override.tf", &other)], false).unwrap(), json!(["other", "ttl"]));
        assert_eq!(ignored(&[("main.tf", &main), ("main.tofu", &other)], false).unwrap(), own);
        assert_eq!(ignored(&[("main.tf", &main), ("main.tofu", &other)], true).unwrap(), json!(["other", "ttl"]));
        assert_eq!(ignored(&[("main.tf", &block("all"))], false).unwrap(), "all");
        let json = r#"{"resource": [{"a_b": {"c": [{"lifecycle": {"ignore_changes": ["size"]}}]}}]}"#;
        assert_eq!(ignored(&[("main.tf.json", json)], false).unwrap(), json!(["size", "ttl"]));
        assert!(ignored(&[("main.tf", "")], false).unwrap_err().to_string().contains("declares `a_b.c`"));
    }
}
