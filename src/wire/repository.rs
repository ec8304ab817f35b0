//! How client and server name a repository.

use crate::analysis::text::regex;

/// Normalises a clone URL to one name per repository, without credentials.
pub fn name(url: &str) -> String {
    let bare = regex!(r"^(?:[a-z+]+://)?(?:.*@)?").replace(url.split(['?', '#']).next().unwrap_or_default(), "");
    let path = regex!(r"^([^/:]+):(?:\d+/)?").replace(&bare, "$1/");
    path.trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

/// `acme/infra` matches `github.com/acme/infra`.
pub fn is_same(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, long: &str| long.split_once('/').is_some_and(|(host, path)| host.contains('.') && path == short);
    a == b || is_short_for(a, b) || is_short_for(b, a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_however_it_is_cloned() {
        for url in [
            "https://ci:t0ken@Example.com/acme/infra.git",
            "git@example.com:acme/infra.git",
            "ssh://git@example.com:22/acme/infra/",
        ] {
            assert_eq!(name(url), "example.com/acme/infra");
        }
        assert!(is_same("acme/infra", "example.com/acme/infra"));
        assert!(!is_same("infra", "acme/infra"));
    }
}
