//! Which remedies suit a finding, and in what order. A file per kind of remedy.

mod agree;
mod foreign;
mod guard;
mod ignore;
mod rivalry;
mod upgrade;
mod volatile;

pub(super) use self::ignore::on as ignoring;
use super::{Remedy, Versions, versions};
use crate::analysis::finding::Finding;
use crate::analysis::text::code;
use crate::analysis::vocabulary::{Cause, FixKind, Pattern};

/// The best first. Never empty.
pub fn remedies(finding: &Finding, versions: &Versions) -> Vec<Remedy> {
    let mut remedies = match (finding.pattern, finding.cause) {
        (Pattern::Phantom, _) | (_, Cause::ReadFailure) => guard::against_failed_reads(finding),
        (Pattern::SideEffect, _) => vec![guard::apply_again(finding)],
        (_, Cause::CompetingOwner) => rivalry::remedies(finding),
        (_, Cause::VolatileValue) => {
            [volatile::stabilize(finding)].into_iter().chain(ignore::remedy(finding)).collect()
        }
        (_, Cause::ExternalWriter) => {
            ignore::remedy(finding).into_iter().chain([guard::stop_writer(finding)]).collect()
        }
        _ => by_values(finding),
    };
    if remedies.is_empty() {
        remedies.push(guard::report(finding));
    }
    if finding.cause == Cause::AlwaysUnknown {
        // A plan does not say whether the attribute can be set. If not, Terraform would refuse or ignore the code.
        remedies.iter_mut().for_each(|remedy| remedy.workaround.hcl = None);
    }
    let is_broad = finding.cause != Cause::CompetingOwner && ignore::is_broad(finding);
    remedies.sort_by_key(|Remedy { workaround, .. }| match workaround.kind {
        FixKind::IgnoreChanges if is_broad => 2,
        FixKind::MatchRemote | FixKind::IgnoreChanges if workaround.hcl.is_none() => 1,
        _ => 0,
    });
    if let Some(source) = &finding.foreign_module {
        foreign::adapt(finding, source, &mut remedies);
    }
    if let Some(unaffected) = versions::unaffected_version(finding, versions) {
        // An upgrade fixes the fault, so it goes first. A downgrade only postpones it, so it goes last.
        let place = if unaffected.is_newer { 0 } else { remedies.len() };
        remedies.insert(place, upgrade::remedy(finding, &unaffected));
    }
    remedies
}

fn by_values(finding: &Finding) -> Vec<Remedy> {
    let (wrap, write, ignore) = (agree::wrap(finding), agree::write(finding), ignore::remedy(finding));
    let ranked = if agree::is_risky(finding) { [wrap, ignore, write] } else { [wrap, write, ignore] };
    let report = matches!(finding.cause, Cause::AlwaysUnknown | Cause::Unexplained | Cause::InconsistentApply);
    ranked.into_iter().flatten().chain(report.then(|| guard::report(finding))).collect()
}

/// The attribute that flaps, or else the resource's address, as a code span.
fn subject(finding: &Finding) -> String {
    if finding.path.is_whole() { code(&finding.address) } else { code(&finding.path) }
}

/// A warning if editing the block also affects other instances or callers.
fn reach(finding: &Finding) -> &'static str {
    match (finding.address.has_keys(), finding.address.modules().is_empty()) {
        (true, true) => " It applies to every instance of the block.",
        (true, false) => " It applies to every instance of the block, and to every caller of the module.",
        (false, false) => " It applies to every caller of the module.",
        (false, true) => "",
    }
}
