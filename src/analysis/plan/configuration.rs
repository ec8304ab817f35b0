//! The outline of the code that a plan carries: what is set, and what it refers to.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::value::Digest;
use super::{Address, Node, Path, Step};

/// Whether the configuration sets a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Configured {
    Yes,
    No,
    /// It lies inside an expression or a `dynamic` block that the plan does not spell out.
    #[default]
    Maybe,
}

/// What a value is made from, followed through module variables and outputs.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Resources and data sources by their block's address, each with the attribute that is read.
    pub reads: BTreeSet<(String, Option<String>)>,
    /// Some of it passes through a local value or a `dynamic` block, so there may be more.
    pub through_locals: bool,
    /// A function call or a template hides some of its literal parts.
    pub has_hidden_parts: bool,
    /// Of the expressions, module arguments and variables that were met on the way.
    digest: Digest,
}

impl Inputs {
    /// A different digest proves an edit. An equal one proves nothing.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

pub struct Configuration<'a> {
    root: &'a Node<'a>,
    providers: &'a Node<'a>,
    variables: &'a Node<'a>,
    /// Most blocks never change, so their caches are made on demand.
    blocks: HashMap<String, (&'a Node<'a>, OnceLock<Box<BlockCache>>)>,
}

/// What is worked out once for a block, however many instances it has and however many of their values differ.
#[derive(Default)]
struct BlockCache {
    expressions: OnceLock<Value>,
    default_tags: OnceLock<Option<Inputs>>,
    repetition: OnceLock<Inputs>,
    /// By the memory address of a part of `expressions`.
    inputs: Mutex<HashMap<usize, Inputs>>,
}

/// One `resource` or `data` block.
pub struct Block<'a> {
    configuration: &'a Configuration<'a>,
    modules: Vec<String>,
    node: &'a Node<'a>,
    expressions: &'a Value,
    cache: &'a BlockCache,
}

/// Modules pass values in and out; this bounds how far they are followed.
const MAX_FOLLOWED: usize = 256;

impl<'a> Configuration<'a> {
    pub(super) fn new(configuration: &'a Node<'a>, variables: &'a Node<'a>) -> Self {
        let root = configuration.get("root_module");
        let (mut blocks, mut modules) = (HashMap::new(), vec![(String::new(), root)]);
        while let Some((prefix, module)) = modules.pop() {
            for block in module.get("resources").items() {
                blocks.extend(
                    block
                        .get("address")
                        .text()
                        .map(|address| ([&*prefix, &address].concat(), (block, OnceLock::new()))),
                );
            }
            let calls = module.get("module_calls").fields().iter();
            modules.extend(calls.map(|(name, call)| (format!("{prefix}module.{name}."), call.get("module"))));
        }
        Self { root, providers: configuration.get("provider_config"), variables, blocks }
    }

    pub fn declares(&self, address: &Address) -> bool {
        self.blocks.contains_key(&address.without_keys())
    }

    pub fn block(&'a self, address: &Address) -> Option<Block<'a>> {
        let (node, cache) = self.blocks.get(&address.without_keys())?;
        let cache = cache.get_or_init(Box::default);
        let modules = address.modules().into_iter().map(String::from).collect();
        let expressions = cache.expressions.get_or_init(|| node.get("expressions").value());
        Some(Block { configuration: self, modules, node, expressions, cache })
    }

    pub fn output(&self, name: &str) -> Option<Inputs> {
        let expression = self.root.get("outputs").get(name).get("expression");
        (!expression.is_null()).then(|| self.follow(Vec::new(), expression.value()))
    }

    /// The source of the first module on the way to `address` that is not a local folder.
    pub fn foreign_module(&self, address: &Address) -> Option<String> {
        let modules: Vec<_> = address.modules().into_iter().map(String::from).collect();
        (1..=modules.len())
            .filter_map(|depth| self.call(&modules[..depth]).get("source").text())
            .find(|source| !source.starts_with("./") && !source.starts_with("../"))
            .map(String::from)
    }

    fn module(&self, modules: &[String]) -> &'a Node<'a> {
        modules.iter().fold(self.root, |module, name| module.get("module_calls").get(name).get("module"))
    }

    fn call(&self, modules: &[String]) -> &'a Node<'a> {
        match modules.split_last() {
            Some((name, outer)) => self.module(outer).get("module_calls").get(name),
            None => self.root.get(""),
        }
    }

    fn follow(&self, modules: Vec<String>, expression: Value) -> Inputs {
        let (mut inputs, mut written) = (Inputs::default(), String::new());
        let (mut pending, mut seen) = (vec![(modules, expression)], HashSet::new());
        while let Some((modules, expression)) = pending.pop() {
            written.push_str(&expression.to_string());
            let mut references = Vec::new();
            gather_references(&expression, &mut references, &mut inputs.has_hidden_parts);
            for reference in references {
                if seen.len() >= MAX_FOLLOWED {
                    inputs.through_locals = true;
                } else if seen.insert((modules.clone(), reference.clone())) {
                    pending.extend(self.resolve(&modules, &reference, &mut inputs, &mut written));
                }
            }
        }
        Inputs { digest: Digest::of_text(&written), ..inputs }
    }

    /// Records what a reference names, and returns the expression that it resolves to, if any.
    fn resolve(
        &self,
        modules: &[String],
        reference: &str,
        inputs: &mut Inputs,
        written: &mut String,
    ) -> Option<(Vec<String>, Value)> {
        let plain = Address::new(reference).without_keys();
        let prefix = module_prefix(modules);
        let mut read = |block: String, rest: &[&str]| {
            inputs.reads.insert((format!("{prefix}{block}"), rest.first().map(|name| (*name).to_owned())));
        };
        match plain.split('.').collect::<Vec<_>>()[..] {
            ["var", name, ..] if modules.is_empty() => written.push_str(self.variables.get(name).get("value").raw()),
            ["var", name, ..] => {
                let argument = self.call(modules).get("expressions").value()[name].take();
                written.push_str(self.module(modules).get("variables").get(name).get("default").raw());
                return Some((modules[..modules.len() - 1].to_vec(), argument));
            }
            ["module", name, output, ..] => {
                let inner = [modules, &[name.to_owned()]].concat();
                let expression = self.module(&inner).get("outputs").get(output).get("expression").value();
                return Some((inner, expression));
            }
            ["local" | "each", ..] | ["module", _] => inputs.through_locals = true,
            ["count" | "path" | "terraform" | "self", ..] => {}
            ["data", kind, name, ref rest @ ..] => read(format!("data.{kind}.{name}"), rest),
            [kind, name, ref rest @ ..] => read(format!("{kind}.{name}"), rest),
            _ => {}
        }
        None
    }
}

impl Block<'_> {
    /// The expression that covers `path`, and whether that shows the value to be set.
    fn expression(&self, path: &Path) -> (&Value, Configured) {
        let mut at = self.expressions;
        for (depth, step) in path.0.iter().enumerate() {
            if depth > 0 && is_expression(at) {
                let configured = match at.get("constant_value") {
                    Some(constant) if Path(path.0[depth..].into()).find(constant).is_null() => Configured::No,
                    Some(_) => Configured::Yes,
                    None => Configured::Maybe,
                };
                return (at, configured);
            }
            // A single nested block is an object in the configuration but a list in the values.
            if at.is_object() && *step == Step::Index(0) {
                continue;
            }
            at = step.find(at);
            if at.is_null() {
                let may_be_dynamic = matches!(path.0.get(depth + 1), Some(Step::Index(_)));
                return (at, if may_be_dynamic { Configured::Maybe } else { Configured::No });
            }
        }
        let is_null = at.get("constant_value").is_some_and(Value::is_null);
        (at, if is_null { Configured::No } else { Configured::Yes })
    }

    pub fn configured(&self, path: &Path) -> Configured {
        self.expression(path).1
    }

    pub fn inputs(&self, path: &Path) -> Inputs {
        let (expression, configured) = self.expression(path);
        if expression.is_null()
            && path.is_in_merged_tags()
            && let Some(defaults) = self.default_tags()
        {
            return Inputs { has_hidden_parts: true, ..defaults };
        }
        let mut cached = self.cache.inputs.lock().expect("following does not panic");
        let follow = || self.configuration.follow(self.modules.clone(), expression.clone());
        let mut inputs = cached.entry(std::ptr::from_ref(expression).addr()).or_insert_with(follow).clone();
        inputs.has_hidden_parts |= expression.is_null();
        inputs.through_locals |= expression.is_null() && configured == Configured::Maybe;
        inputs
    }

    /// What the provider's `default_tags` or `default_labels` are made from, if it has any.
    pub fn default_tags(&self) -> Option<Inputs> {
        self.cache.default_tags.get_or_init(|| self.follow_default_tags()).clone()
    }

    fn follow_default_tags(&self) -> Option<Inputs> {
        let provider = self.configuration.providers.get(&self.node.get("provider_config_key").text()?);
        let mut expressions = provider.get("expressions").value();
        let defaults =
            ["default_tags", "default_labels"].into_iter().find_map(|name| Some(expressions.get_mut(name)?.take()))?;
        let module = provider.get("module_address").text().unwrap_or_default();
        let modules = module.split('.').skip(1).step_by(2).map(String::from).collect();
        Some(self.configuration.follow(modules, defaults))
    }

    /// What decides which instances exist: `count` and `for_each`, here and on the modules above.
    pub fn repetition(&self) -> Inputs {
        self.cache.repetition.get_or_init(|| self.follow_repetition()).clone()
    }

    fn follow_repetition(&self) -> Inputs {
        let mut all = Inputs::default();
        let calls = (1..=self.modules.len()).map(|depth| (depth - 1, self.configuration.call(&self.modules[..depth])));
        for (depth, node) in calls.chain([(self.modules.len(), self.node)]) {
            let expressions = ["count_expression", "for_each_expression"].map(|name| node.get(name).value());
            let inputs = self.configuration.follow(self.modules[..depth].to_vec(), Value::from(expressions));
            all.reads.extend(inputs.reads);
            all.through_locals |= inputs.through_locals;
            all.digest = Digest::of_all([all.digest, inputs.digest]);
        }
        all
    }

    /// What all its arguments are made from.
    pub fn arguments(&self) -> Inputs {
        self.configuration.follow(self.modules.clone(), Value::from([self.expressions.clone()]))
    }

    /// The blocks and modules in its `depends_on`, and in that of each module above it.
    pub fn depends_on(&self) -> Vec<String> {
        let calls = (1..=self.modules.len()).map(|depth| (depth - 1, self.configuration.call(&self.modules[..depth])));
        let named = |(depth, node): (usize, &Node<'_>)| {
            let prefix = module_prefix(&self.modules[..depth]);
            let names = node.get("depends_on").read::<Vec<Address>>();
            names.into_iter().map(move |name| format!("{prefix}{}", name.without_keys()))
        };
        calls.chain([(self.modules.len(), self.node)]).flat_map(named).collect()
    }
}

fn module_prefix(modules: &[String]) -> String {
    modules.iter().flat_map(|name| ["module.", name, "."]).collect()
}

fn is_expression(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| {
        fields.is_empty() || fields.contains_key("constant_value") || fields.get("references").is_some_and(is_names)
    })
}

fn is_names(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(Value::is_string))
}

fn gather_references(expression: &Value, found: &mut Vec<String>, has_hidden_parts: &mut bool) {
    match expression {
        Value::Object(fields) if fields.contains_key("constant_value") => {}
        Value::Object(fields) if is_expression(expression) => {
            *has_hidden_parts = true;
            let names = fields.get("references").and_then(Value::as_array).into_iter().flatten();
            let mut previous = "";
            for name in names.filter_map(Value::as_str) {
                // Terraform follows each reference with its shorter prefixes.
                if !previous.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', '['])) {
                    found.push(name.to_owned());
                }
                previous = name;
            }
        }
        Value::Object(fields) => fields.values().for_each(|inner| gather_references(inner, found, has_hidden_parts)),
        Value::Array(items) => items.iter().for_each(|inner| gather_references(inner, found, has_hidden_parts)),
        _ => {}
    }
}
