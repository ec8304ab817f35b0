//! A digest of all the files behind a root module: those of every module that it calls, and those that they name.
//!
//! An equal digest keeps an accepted unknown value folded across commits. So if any path cannot be followed, there is
//! no digest, and the commit counts instead.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};
use walkdir::WalkDir;

use crate::analysis::plan::Document;
use crate::analysis::text::regex;
use crate::client::configuration::{self, Parsed};

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
/// The functions whose first argument is a path.
const READS_FILES: &str = r"^(templatefile|file(set|exists|base64|md5|sha\d+|base64sha\d+)?)$";

/// The same for every checkout of the same files. None of them may be newer than `planned_at`.
pub fn digest(folder: &Path, planned_at: Option<SystemTime>) -> Option<blake3::Hash> {
    let root = configuration::working_folder(folder).canonicalize().ok()?;
    let (mut hasher, mut bytes) = (blake3::Hasher::new(), 0);
    for path in files(&root)? {
        let about = path.metadata().ok()?;
        bytes += about.len();
        if bytes > MAX_BYTES || (planned_at.is_some() && about.modified().ok() > planned_at) {
            return None;
        }
        let name = root.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)));
        hasher.update(format!("{name:?}").as_bytes()).update(blake3::hash(&std::fs::read(&path).ok()?).as_bytes());
    }
    Some(hasher.finalize())
}

/// Whether the folder's files name each resource and module of the plan's root module.
pub fn declare(folder: &Path, plan: &Document<'_>) -> bool {
    let working = configuration::working_folder(folder);
    let files = configuration::module_files(&working, true).unwrap_or_default();
    let text: String = files.iter().filter_map(|name| configuration::read_text(&working.join(name)).ok()).collect();
    let words: HashSet<_> = regex!(r"[\w-]+").find_iter(&text).map(|word| word.as_str()).collect();
    let root = plan.root.get("configuration").get("root_module");
    let resources = root.get("resources").items().iter().flat_map(|one| [one.get("type"), one.get("name")]);
    let calls = root.get("module_calls").fields().iter().map(|(name, _)| name.clone());
    !files.is_empty()
        && !root.is_null()
        && resources.filter_map(|name| name.text()).chain(calls).all(|name| words.contains(&*name))
}

fn files(root: &Path) -> Option<BTreeSet<PathBuf>> {
    let (installed, mut files) = (configuration::installed_modules(root), BTreeSet::new());
    let (mut waiting, mut seen) = (vec![(String::new(), root.to_owned())], HashSet::new());
    while let Some((key, module)) = waiting.pop() {
        let names = BTreeSet::from_iter(
            [false, true].into_iter().flat_map(|tofu| configuration::module_files(&module, tofu)).flatten(),
        );
        if names.is_empty() || !seen.insert((key.clone(), module.clone())) || seen.len() > MAX_FILES {
            return None;
        }
        for file in names.iter().map(|name| module.join(name)) {
            // Expressions in JSON are not followed.
            let Parsed::Native(body) = configuration::parse(&file).ok()? else { return None };
            let mut paths = NamedPaths { root, module: &module, found: Some(Vec::new()) };
            paths.visit_body(&body);
            for path in paths.found?.iter().chain([&file]) {
                add(path, root, &mut files)?;
            }
            for call in body.get_blocks("module") {
                let name = call.labels.first()?.as_str();
                let key = if key.is_empty() { name.into() } else { format!("{key}.{name}") };
                let source = call.body.get_attribute("source").and_then(|source| source.value.as_str());
                let folder = match source.filter(|source| regex!(r"^\.\.?/").is_match(source)) {
                    Some(local) => module.join(local),
                    None => root.join(installed.get(&key)?),
                };
                waiting.push((key, folder.canonicalize().ok()?));
            }
        }
    }
    Some(files)
}

/// Adds a file, or all below a folder, if it exists. The root module's own folder holds plans and state.
fn add(path: &Path, root: &Path, files: &mut BTreeSet<PathBuf>) -> Option<()> {
    let Ok(path) = path.canonicalize() else { return Some(()) };
    if root.starts_with(&path) {
        return None;
    }
    for entry in WalkDir::new(path).follow_links(true).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        files.extend(Some(entry.ok()?).filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path));
        if files.len() > MAX_FILES {
            return None;
        }
    }
    Some(())
}

/// Collects the paths that one configuration file names.
struct NamedPaths<'a> {
    root: &'a Path,
    module: &'a Path,
    /// `None` once a path cannot be followed.
    found: Option<Vec<PathBuf>>,
}

impl NamedPaths<'_> {
    /// The path that an expression stands for, if it is only text, `path.module` and `path.root`.
    fn resolve(&self, expression: &Expression) -> Option<PathBuf> {
        let text = |element: &Element| match element {
            Element::Literal(text) => Some(text.to_string()),
            Element::Interpolation(inner) => self.folder(&inner.expr)?.to_str().map(String::from),
            Element::Directive(_) => None,
        };
        match expression {
            Expression::String(text) if !text.starts_with('~') => Some(self.root.join(text.as_str())),
            Expression::StringTemplate(template) => {
                Some(self.root.join(template.iter().map(text).collect::<Option<String>>()?))
            }
            other => self.folder(other).map(PathBuf::from),
        }
    }

    fn folder(&self, expression: &Expression) -> Option<&Path> {
        match path_value(expression)? {
            "module" => Some(self.module),
            "root" => Some(self.root),
            _ => None,
        }
    }

    fn follow(&mut self, path: Option<PathBuf>) {
        match path {
            Some(path) => self.found.iter_mut().for_each(|found| found.push(path.clone())),
            None => self.found = None,
        }
    }
}

/// `module` for `path.module`.
fn path_value(expression: &Expression) -> Option<&str> {
    let traversal =
        expression.as_traversal().filter(|one| one.expr.as_variable().is_some_and(|name| name.as_str() == "path"))?;
    if let TraversalOperator::GetAttr(name) = traversal.operators.first()?.value() { Some(name.as_str()) } else { None }
}

impl Visit for NamedPaths<'_> {
    /// Leaves out the files that Terraform itself writes, which differ from job to job.
    fn visit_block(&mut self, block: &Block) {
        let kind = block.labels.first().map_or("", |label| label.as_str());
        let is_written = |attribute: &Attribute| match attribute.key.as_str() {
            "filename" => block.has_ident("resource") && kind.starts_with("local_"),
            "output_path" => kind == "archive_file",
            "source" => block.has_ident("module"),
            _ => false,
        };
        if !block.has_ident("terraform") {
            let read = block.body.iter().filter(|one| !one.as_attribute().is_some_and(is_written));
            read.for_each(|one| self.visit_structure(one));
        }
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let name = call.name.name.as_str();
        let mut arguments = call.args.iter();
        if regex!(READS_FILES).is_match(name) {
            let path = arguments.next().and_then(|path| self.resolve(path));
            let reads_more = |path: &PathBuf| match name {
                "templatefile" => {
                    configuration::read_text(path).map_or(true, |text| regex!(r"file\w*\s*\(").is_match(&text))
                }
                "fileset" => call.args.get(1).and_then(Expression::as_str).is_none_or(|pattern| pattern.contains("..")),
                _ => false,
            };
            self.follow(path.filter(|path| !reads_more(path)));
        }
        arguments.for_each(|argument| self.visit_expr(argument));
    }

    /// Providers read files too, by the paths in their arguments.
    fn visit_expr(&mut self, expression: &Expression) {
        let builds_path = |element: &Element| match element {
            Element::Literal(text) => regex!(r"(^|/)\.\.(/|$)|^\./").is_match(text),
            Element::Interpolation(inner) => path_value(&inner.expr).is_some(),
            Element::Directive(_) => false,
        };
        match expression {
            Expression::String(text) if regex!(r"^[\w.][^\n]*\w").is_match(text) => {
                self.follow(self.resolve(expression))
            }
            Expression::StringTemplate(template) if template.iter().any(builds_path) => {
                // In a command, other words stand beside the path.
                let is_command = template.iter().filter_map(Element::as_literal).any(|text| text.contains(' '));
                self.follow(self.resolve(expression).filter(|path| !is_command || path.exists()));
            }
            _ if path_value(expression).is_some() => self.follow(None),
            _ => visit::visit_expr(self, expression),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIN: &str = r#"
        module "app" { source = "../../modules/app" }
        module "ssh" { source = "git::https://example.com/ssh?ref=main" }
        resource "local_file" "out" {
          filename = "${path.module}/out/motd"
          content  = file("${path.module}/files/motd")
        }
        resource "helm_release" "a" { chart = "../../charts/a" }"#;
    const FILES: [(&str, &str, bool); 12] = [
        ("envs/prod/main.tf", MAIN, true),
        ("envs/prod/files/motd", "hello", true),
        ("envs/prod/out/motd", "hello", false),
        ("envs/prod/tfplan", "", false),
        (
            "envs/prod/.terraform/modules/modules.json",
            r#"{"Modules": [{"Key": "ssh", "Dir": ".terraform/modules/ssh"}]}"#,
            false,
        ),
        (
            "envs/prod/.terraform/modules/ssh/main.tf",
            r#"locals { a = templatefile("${path.module}/a.tftpl", {}) }"#,
            true,
        ),
        ("envs/prod/.terraform/modules/ssh/a.tftpl", "", true),
        ("envs/staging/main.tf", "", false),
        ("modules/app/main.tf", r#"locals { a = fileset("${path.module}/../../policies", "*.json") }"#, true),
        ("modules/app/README.md", "", false),
        ("policies/read.json", "{}", true),
        ("charts/a/values.yaml", "", true),
    ];

    /// The digest of `envs/prod` in a new folder, with a line added to `edited`.
    fn digest_of(edited: &str, line: &str) -> Option<blake3::Hash> {
        let folder = tempfile::tempdir().unwrap();
        for (path, text, _) in FILES {
            std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(path), format!("{text}\n{}", if path == edited { line } else { "" }))
                .unwrap();
        }
        assert_eq!(digest(&folder.path().join("envs/prod"), Some(SystemTime::UNIX_EPOCH)), None);
        digest(&folder.path().join("envs/prod"), None)
    }

    #[test]
    fn only_the_files_behind_a_module_move_its_digest() {
        let original = digest_of("", "").unwrap();
        for (path, _, is_counted) in FILES {
            assert_eq!(digest_of(path, " ").unwrap() != original, is_counted, "{path}");
        }
    }

    #[test]
    fn a_path_that_cannot_be_followed_gives_no_digest() {
        for value in [
            r#"file("${path.cwd}/x")"#,
            r#"file("${path.module}/${var.name}")"#,
            r#"file(yamldecode(file("files/motd")).path)"#,
            r#"file("~/x")"#,
            r#"format("%s/../../x.json", path.module)"#,
            r#""${var.base}/../elsewhere/x.json""#,
            r#""sh ${path.module}/build.sh""#,
            r#"fileset(path.module, "*")"#,
            "<<-T\n${file(var.name)}\nT\n",
        ] {
            assert_eq!(digest_of("envs/prod/main.tf", &format!("locals {{\n a = {value}\n}}")), None, "{value}");
        }
        assert_eq!(digest_of("envs/prod/main.tf", r#"module "new" { source = "a/b/c" }"#), None);
        assert_eq!(digest_of("envs/prod/.terraform/modules/ssh/a.tftpl", "${file(name)}"), None);
    }
}
