//! Where and how a plan was made, so that `fix --all` can make it again.

use serde::{Deserialize, Serialize};

use crate::analysis::text::regex;

pub const MAX_PLAN_ARGS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Location {
    /// The root module or the Terragrunt unit, from the repository's root, which is `.`.
    pub directory: String,
    /// The one that `terraform workspace select` chose, unless it is the default.
    pub terraform_workspace: Option<String>,
    /// Such as `-var-file=prod.tfvars`. A variable that was given a value is `-var=NAME`, without the value.
    pub plan_args: Vec<String>,
}

impl Location {
    /// Whether the directory stays inside the repository.
    pub fn is_in_repository(&self) -> bool {
        !regex!(r"^$|^[/\\]|^\w:|(^|[/\\])\.\.([/\\]|$)").is_match(&self.directory)
    }
}

/// An argument as it is recorded. `None` for one that is not.
pub fn recorded_argument(argument: &str) -> Option<String> {
    let found = regex!(r"(?s)^--?(?:(var=[\w-]+)(?:=.*)?|((?:var-file|state|parallelism)=.+))$").captures(argument)?;
    Some(format!("-{}", found.get(1).or(found.get(2))?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_loses_its_value() {
        assert_eq!(recorded_argument("--var=password=a=b\nc").unwrap(), "-var=password");
        assert_eq!(recorded_argument("-var-file=a=b.tfvars").unwrap(), "-var-file=a=b.tfvars");
        assert_eq!(recorded_argument("-destroy"), None);
    }
}
