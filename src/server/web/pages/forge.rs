//! Links into the site that hosts a repository.

use url::Url;

pub struct Forge {
    pub home: String,
    commits: &'static str,
    pull_requests: Option<&'static str>,
}

impl Forge {
    /// If the repository has no host, takes the host from a CI job URL under the same path.
    pub fn of(repository: &str, run_url: Option<&str>) -> Option<Self> {
        let job = run_url.and_then(|link| Url::parse(link).ok());
        let home = match repository.split_once('/')? {
            (host, _) if host.contains('.') => Url::parse(&format!("https://{repository}")).ok()?,
            _ => job
                .as_ref()
                .filter(|job| job.path().to_lowercase().starts_with(&format!("/{}/", repository.to_lowercase())))?
                .join(&format!("/{repository}"))
                .ok()?,
        };
        let (host, job_path) = (home.host_str()?, job.as_ref().map_or("", Url::path));
        let (commits, pull_requests) = if host.contains("gitlab") || job_path.contains("/-/") {
            ("-/commit", Some("-/merge_requests"))
        } else if host == "bitbucket.org" {
            ("commits", Some("pull-requests"))
        } else {
            ("commit", (host.contains("github") || job_path.contains("/actions/runs/")).then_some("pull"))
        };
        Some(Self { home: home.into(), commits, pull_requests })
    }

    pub fn commit(&self, id: &str) -> Option<String> {
        id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| format!("{}/{}/{id}", self.home, self.commits))
    }

    pub fn pull_request(&self, number: i64) -> Option<String> {
        Some(format!("{}/{}/{number}", self.home, self.pull_requests?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_made_only_where_its_form_is_known() {
        let link = |repository, job| Forge::of(repository, job)?.pull_request(7);
        assert_eq!(link("github.com/acme/infra", None).unwrap(), "https://github.com/acme/infra/pull/7");
        let job = Some("https://git.example.com/acme/infra/-/jobs/1");
        assert_eq!(link("acme/infra", job).unwrap(), "https://git.example.com/acme/infra/-/merge_requests/7");
        assert_eq!(link("acme/infra", Some("https://ci.example.com/job/1")), None);
        assert_eq!(link("git.example.com/acme/infra", None), None);
    }
}
