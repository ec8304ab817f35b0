use std::collections::{BTreeMap, HashMap};

use crate::analysis::compare;
use crate::analysis::finding::Finding;
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::{Cause, Confidence, Pattern};

/// For each of a workspace's findings, the key that groups it into a problem.
pub fn group_keys(findings: &[Finding]) -> Vec<String> {
    let incident = |finding: &Finding| {
        let is_misread = (finding.pattern, finding.cause) == (Pattern::Phantom, Cause::ReadFailure);
        is_misread.then(|| (provider(finding).to_owned(), finding.evidence.first.run))
    };
    // Resources affected by the same failed read all get the smallest of their keys.
    let mut incidents: BTreeMap<_, String> = BTreeMap::new();
    for (finding, incident) in findings.iter().filter_map(|finding| Some((finding, incident(finding)?))) {
        let key = own_key(finding);
        incidents.entry(incident).and_modify(|first| *first = key.clone().min(first.clone())).or_insert(key);
    }
    let key = |finding| incident(finding).map_or_else(|| own_key(finding), |incident| incidents[&incident].clone());
    findings.iter().map(|finding| format!("{:016x}", u64::from(Digest::of_text(&key(finding))))).collect()
}

/// The provider's name without its namespace, which old and printed plans do not give.
fn provider(finding: &Finding) -> &str {
    finding.provider.rsplit('/').next().unwrap_or_default()
}

fn own_key(finding: &Finding) -> String {
    let side = |address: &Address, path: &Path| {
        let place = if finding.cause.is_local() { address.without_keys() } else { address.resource_type().into() };
        // A rival may name a wider or a narrower path than the finding on its other side does.
        let path = if finding.rival.is_some() { path.prefix(1) } else { path.without_indexes() };
        (path.is_whole(), place, path.to_string())
    };
    // Such findings come from one expression, however many resources it reaches.
    let unknown_source =
        finding.parts.first().filter(|part| compare::is_unknown(&part.wanted)).and_then(|part| part.source.as_ref());
    if finding.cause == Cause::VolatileValue && (finding.path.is_in_merged_tags() || unknown_source.is_some()) {
        let source = unknown_source.cloned().unwrap_or_else(|| format!("{} {}", provider(finding), finding.path));
        return [&source, finding.cause.as_str()].join("\n");
    }
    let own = side(&finding.origin, &finding.path);
    let (_, place, path) = match &finding.rival {
        Some(rival) => side(&finding.address, &finding.path).min(side(&rival.address, &rival.path)),
        None => own,
    };
    [provider(finding), &place, &path, finding.cause.as_str()].join("\n")
}

/// A problem is represented by its highest-ranked finding.
pub fn rank(finding: &Finding) -> i64 {
    let steps = [finding.active, finding.confidence == Confidence::Confirmed, !finding.path.is_whole()];
    steps.into_iter().fold(0, |rank, step| rank * 2 + i64::from(step)) * 8 + finding.harm() as i64
}

/// For each new finding, the old one that it continues. Better evidence may have changed its
/// pattern, its cause or how deep its path goes.
pub fn match_findings(new: &[Finding], old: &[&Finding]) -> Vec<Option<usize>> {
    type Key = fn(&Finding) -> (&Address, Path);
    let keys: [Key; 4] = [
        |finding| (&finding.origin, finding.path.clone()),
        |finding| (&finding.address, finding.path.clone()),
        |finding| (&finding.origin, finding.path.prefix(1)),
        |finding| (&finding.address, finding.path.prefix(1)),
    ];
    let (mut matches, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    for key in keys {
        let mut free: HashMap<_, Vec<_>> = HashMap::new();
        (0..old.len()).rev().filter(|&at| !is_taken[at]).for_each(|at| free.entry(key(old[at])).or_default().push(at));
        for (finding, found) in new.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            *found = free.get_mut(&key(finding)).and_then(Vec::pop);
            found.iter().for_each(|&at| is_taken[at] = true);
        }
    }
    matches
}
