use super::Values;
use crate::classify::Finding;
use crate::remedy::{self, Versions, Workaround};

/// The most parts of a finding whose values are shown.
const MAX_PARTS: usize = 4;

/// One finding, laid out to be understood and mended.
pub struct Case {
    pub finding: Finding,
    pub values: Vec<Values>,
    pub workarounds: Vec<Workaround>,
    pub version_note: Option<String>,
}

impl Case {
    pub fn new(finding: &Finding, versions: &Versions) -> Self {
        Self {
            values: finding
                .parts
                .iter()
                .take(MAX_PARTS)
                .map(|part| Values::new(&part.path, &part.remote, &part.wanted))
                .collect(),
            workarounds: remedy::workarounds(finding, versions),
            version_note: remedy::version_note(finding, versions),
            finding: finding.clone(),
        }
    }
}
