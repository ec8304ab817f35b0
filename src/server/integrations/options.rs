use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use url::Url;

use super::{hcp, oidc};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "integrations")]
#[command(next_help_heading = "Integrations")]
pub struct Options {
    /// Hosts that may be called though their address is private, or * for all
    #[arg(long, env = "DRIFTLINE_ALLOW_PRIVATE_HOSTS", value_name = "HOSTS", value_delimiter = ',')]
    pub allow_private_hosts: Vec<String>,
    /// How long an outside service may take to answer
    #[arg(long, env = "DRIFTLINE_OUTBOUND_TIMEOUT", value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=60))]
    pub outbound_timeout: u8,
    /// The pause after a message to Slack or Teams. What happens meanwhile goes into the next one
    #[arg(long, env = "DRIFTLINE_SLACK_PAUSE", value_name = "SECONDS", default_value_t = 60)]
    pub slack_pause: u16,
    /// For the links in notices.
    #[arg(skip)]
    pub public_url: Option<String>,
    #[command(flatten)]
    pub hcp: hcp::Options,
    #[command(flatten)]
    pub oidc: oidc::Options,
}

impl Options {
    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.outbound_timeout.into())
    }

    pub(super) fn allows_private(&self, url: &Url) -> bool {
        let is_host = |allowed: &str| url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(allowed));
        self.allow_private_hosts.iter().map(|host| host.trim()).any(|allowed| allowed == "*" || is_host(allowed))
    }
}

/// A setting that is never printed.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Treats an empty secret, as from an unset variable, as absent.
    pub(super) fn given(setting: Option<&Self>) -> Option<&str> {
        setting.map(|secret| secret.0.as_str()).filter(|secret| !secret.is_empty())
    }
}

impl FromStr for Secret {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        // A secret that was read from a file ends in a newline.
        Ok(Self(text.trim().into()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(secret)")
    }
}

pub fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write it as a whole URL, beginning with https://")
}
