//! Works out where and how a plan was made.

use std::path::Path;

use super::{Environment, git};
use crate::client::configuration::data_folder;
use crate::wire::location::{Location, MAX_PLAN_ARGS, recorded_argument};

/// `None` if the folder is outside the repository, or there are more arguments than the server takes.
pub fn of(folder: &Path, arguments: &[String]) -> Option<Location> {
    let env = Environment::current();
    let parts: Option<Vec<_>> =
        git::path_from_root(folder)?.iter().map(|part| part.to_str().map(String::from)).collect();
    let selected = std::fs::read_to_string(folder.join(data_folder()).join("environment")).ok();
    let variables = env.names().filter_map(|name| Some(format!("-var={}", name.strip_prefix("TF_VAR_")?)));
    let mut variables: Vec<_> = variables.collect();
    variables.sort_unstable();
    let location = Location {
        directory: Some(parts?.join("/")).filter(|path| !path.is_empty()).unwrap_or(".".into()),
        terraform_workspace: (env.get("TF_WORKSPACE").or(selected))
            .map(|name| name.trim().to_owned())
            .filter(|name| !["", "default"].contains(&name.as_str())),
        plan_args: variables.iter().chain(arguments).filter_map(|one| recorded_argument(one)).collect(),
    };
    (location.plan_args.len() <= MAX_PLAN_ARGS).then_some(location)
}
