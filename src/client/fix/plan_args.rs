//! The plan arguments that follow `--`.

/// With these flags, a plan either does not compare the configuration with real infrastructure or cannot be read.
const REFUSED: [&str; 6] = ["destroy", "refresh-only", "refresh", "out", "generate-config-out", "detailed-exitcode"];

pub fn check(arguments: &[String]) -> anyhow::Result<()> {
    let is_refused = |argument: &&String| {
        let is_default = matches!(option(argument), Some(("refresh", None | Some("true"))));
        !is_default && option(argument).is_some_and(|(name, _)| REFUSED.contains(&name))
    };
    match arguments.iter().find(is_refused) {
        Some(argument) => anyhow::bail!("a plan made with {argument} cannot prove an edit. Leave it out"),
        None => Ok(()),
    }
}

/// In order of precedence: later files override earlier ones.
pub fn variable_files(arguments: &[String]) -> impl Iterator<Item = &str> {
    arguments.iter().enumerate().filter_map(|(at, argument)| match option(argument)? {
        ("var-file", value) => value.or(arguments.get(at + 1).map(String::as_str)),
        _ => None,
    })
}

fn option(argument: &str) -> Option<(&str, Option<&str>)> {
    let option = argument.strip_prefix('-')?.trim_start_matches('-');
    Some(option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_file_is_named_in_any_of_terraforms_ways() {
        let arguments = ["-var-file=a", "-var", "var-file=x", "--var-file", "b"].map(String::from);
        assert!(variable_files(&arguments).eq(["a", "b"]));
    }

    #[test]
    fn a_plan_must_refresh() {
        assert!(check(&["-refresh=true".into(), "-target=a.out".into()]).is_ok());
        assert!(check(&["-refresh=false".into()]).is_err());
        assert!(check(&["--destroy".into()]).is_err());
    }
}
