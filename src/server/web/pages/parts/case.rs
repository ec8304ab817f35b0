use super::{Differences, Values};
use crate::analysis::classify::Finding;
use crate::analysis::observe::Observation;
use crate::analysis::remedy::{self, Versions, Workaround};

/// The most parts of a finding whose values are shown.
const MAX_PARTS: usize = 4;
const MAX_DIFFERENCES: usize = 8;

/// One finding, laid out to be understood and mended.
pub struct Case {
    pub finding: Finding,
    pub values: Vec<Values>,
    /// For a finding about a whole resource, all that its last plan would change.
    pub whole: Option<Differences>,
    pub workarounds: Vec<Workaround>,
    pub version_note: Option<String>,
}

impl Case {
    pub fn new(finding: &Finding, versions: &Versions, last_plan: Option<&Observation>) -> Self {
        let change = last_plan.and_then(|plan| plan.changes.iter().find(|change| change.address == finding.address));
        Self {
            values: finding
                .parts
                .iter()
                .take(MAX_PARTS)
                .map(|part| Values::new(&part.path, &part.remote, &part.wanted))
                .collect(),
            whole: change
                .filter(|_| finding.parts.is_empty())
                .and_then(|change| Differences::planned(change, None, MAX_DIFFERENCES)),
            workarounds: remedy::workarounds(finding, versions),
            version_note: remedy::version_note(finding, versions),
            finding: finding.clone(),
        }
    }
}
