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
    let (a, b) = (&as_on_the_web(a), &as_on_the_web(b));
    a == b || is_short_for(a, b) || is_short_for(b, a)
}

/// Some forges have other hosts or paths for SSH than for HTTPS.
fn as_on_the_web(name: &str) -> String {
    let forms = [
        (regex!(r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/([^/]+)/([^/]+)/"), "dev.azure.com/$1/$2/_git/"),
        (regex!(r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?"), "dev.azure.com/$1/"),
        // Azure leaves out a project that has the repository's name.
        (regex!(r"^(dev\.azure\.com/[^/]+)/_git/(.+)"), "$1/$2/_git/$2"),
        (regex!(r"^(?:alt)?ssh\.(github\.com|gitlab\.com|bitbucket\.org)/"), "$1/"),
        // Bitbucket Data Center.
        (regex!(r"^([^/]+)/scm/([^/]+/[^/]+)$"), "$1/$2"),
    ];
    forms.iter().fold(name.into(), |name: String, (form, web)| form.replace(&name, *web).into())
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
        for (https, other) in [
            ("https://acme@dev.azure.com/acme/ops/_git/infra", "git@ssh.dev.azure.com:v3/acme/ops/infra"),
            (
                "https://acme.visualstudio.com/DefaultCollection/ops/_git/infra",
                "acme@vs-ssh.visualstudio.com:v3/acme/ops/infra",
            ),
            ("https://dev.azure.com/acme/_git/infra", "git@ssh.dev.azure.com:v3/acme/infra/infra"),
            ("https://github.com/acme/infra", "ssh://git@ssh.github.com:443/acme/infra.git"),
            ("https://example.com/scm/ops/infra.git", "ssh://git@example.com:7999/ops/infra.git"),
        ] {
            assert!(is_same(&name(https), &name(other)), "{other}");
            assert!(!is_same(&name(https), &name(&other.replace("infra", "other"))), "{other}");
        }
        assert!(is_same("acme/infra", "example.com/acme/infra"));
        assert!(!is_same("infra", "acme/infra"));
    }
}
