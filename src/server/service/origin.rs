//! Validates and normalises the metadata that a pipeline sends with a plan.

use std::collections::BTreeMap;

use crate::analysis::classify::DAY;
use crate::analysis::redact::{self, Key};
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Mode;
use crate::server::error::{Error, Result, line};

const MAX_PROVIDERS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub workspace: String,
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub run_url: Option<String>,
    pub config_hash: Option<String>,
    pub files_hash: Option<String>,
    pub pull_request: Option<i64>,
    pub speculative: bool,
    pub at: Option<i64>,
    pub mode: Option<Mode>,
    /// Each as `SOURCE@VERSION`.
    pub providers: Vec<String>,
    pub idempotency_key: Option<String>,
    /// The digest of the plan as Terraform printed it, for when the posted body differs from that.
    pub plan_sha256: Option<String>,
}

pub fn workspace_name(name: &str) -> Result<String> {
    let name = line("workspace", name, 255)?;
    if name.split('/').any(|part| part.trim().is_empty()) {
        return Err(Error::Invalid(
            "`workspace` has an empty part, as an unset variable would leave. Write it like prod/eu/network.".into(),
        ));
    }
    Ok(name)
}

/// Normalises a clone URL to one name per repository, without credentials.
pub fn repository_name(url: &str) -> Result<String> {
    let url = line("repository", url, 500)?;
    let bare = regex!(r"^(?:[a-z+]+://)?(?:.*@)?").replace(url.split(['?', '#']).next().unwrap_or_default(), "");
    let path = regex!(r"^([^/:]+):(?:\d+/)?").replace(&bare, "$1/");
    line("repository", &path.trim_end_matches('/').trim_end_matches(".git").to_lowercase(), 500)
}

/// `acme/infra` matches `github.com/acme/infra`.
pub fn is_same_repository(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, long: &str| long.split_once('/').is_some_and(|(host, path)| host.contains('.') && path == short);
    a == b || is_short_for(a, b) || is_short_for(b, a)
}

pub(super) fn sha256(text: &str) -> Result<Vec<u8>> {
    // `sha256sum` follows the digest with the file's name.
    let digest = hex::decode(text.split_whitespace().next().unwrap_or_default()).ok().filter(|bytes| bytes.len() == 32);
    digest.ok_or_else(|| {
        Error::Invalid("`plan_sha256` is not 64 hex digits. Give what `sha256sum plan.json` prints.".into())
    })
}

/// Rejects a time over a day ahead, because such a run would remain the latest for ever.
pub(super) fn check_not_in_future(at: i64, now: i64) -> Result<i64> {
    if at > now + DAY {
        return Err(Error::Invalid(
            "The time is more than a day ahead of the server's clock. Check `at`, and both clocks.".into(),
        ));
    }
    Ok(at.max(0))
}

impl Origin {
    pub(super) fn checked(self, key: &Key) -> Result<Self> {
        let short = |name, text: Option<String>, limit| text.map(|text| line(name, &text, limit)).transpose();
        let redacted = |text: Option<String>| text.map(|text| redact::text(&text, key));
        let run_url = short("run_url", self.run_url, 2000)?;
        if run_url
            .as_deref()
            .is_some_and(|link| !url::Url::parse(link).is_ok_and(|url| matches!(url.scheme(), "http" | "https")))
        {
            return Err(Error::Invalid("`run_url` is not an http or https URL. Give the link to the CI job.".into()));
        }
        Ok(Self {
            repository: self.repository.as_deref().map(repository_name).transpose()?,
            commit: redacted(short("commit", self.commit, 200)?),
            branch: redacted(short("branch", self.branch, 255)?),
            run_url: redacted(run_url),
            config_hash: short("config_hash", self.config_hash, 200)?,
            files_hash: short("files_hash", self.files_hash, 200)?,
            idempotency_key: short("Idempotency-Key", self.idempotency_key, 255)?,
            speculative: self.speculative || self.pull_request.is_some(),
            ..self
        })
    }

    /// Versions by provider, without the host, which differs between Terraform and OpenTofu.
    pub(super) fn versions(&self) -> Result<BTreeMap<String, String>> {
        if self.providers.len() > MAX_PROVIDERS {
            return Err(Error::Invalid(format!(
                "There are more than {MAX_PROVIDERS} `provider` parameters, which is the limit."
            )));
        }
        let form = regex!(r"(?-u)^(?:[\w.:-]+/)??((?:[\w-]{1,100}/)?[\w-]{1,100})@v?([\w.+-]{1,60})$");
        let version = |text: &String| {
            let found = form.captures(text.trim()).ok_or_else(|| {
                Error::Invalid("A `provider` is not SOURCE@VERSION. Write it like hashicorp/aws@6.2.0.".into())
            })?;
            Ok((found[1].to_lowercase(), found[2].to_owned()))
        };
        self.providers.iter().map(version).collect()
    }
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
            assert_eq!(repository_name(url).unwrap(), "example.com/acme/infra");
        }
        assert!(is_same_repository("acme/infra", "example.com/acme/infra"));
        assert!(!is_same_repository("infra", "acme/infra"));
    }
}
