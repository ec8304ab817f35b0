//! Advice for faults that no configuration edit fixes.

use super::{ignore, subject};
use crate::analysis::finding::{FailedRead, Finding};
use crate::analysis::remedy::{Change, Remedy, snippet};
use crate::analysis::text::{code, listed};
use crate::analysis::vocabulary::{Action, FixKind, Pattern};

pub fn against_failed_reads(finding: &Finding) -> Vec<Remedy> {
    if finding.read == Some(FailedRead::TriedToDelete) {
        return vec![Remedy::new(
            FixKind::Guard,
            "Stop planning until the API is healthy",
            "The provider tries to delete while it reads, so even a plan is unsafe and `prevent_destroy` does not help. Credentials that can only read make plans safe.",
        )];
    }
    if finding.pattern == Pattern::Perpetual {
        return [report(finding)].into_iter().chain(ignore::remedy(finding)).collect();
    }
    let wait = Remedy::new(
        FixKind::Guard,
        "Do not apply this plan: plan again when the API is healthy",
        "It costs only the wait. The provider will do the same at the next failed read.",
    );
    // A resource that is read as gone is created anew, which `prevent_destroy` does not stop.
    let protect = (finding.action != Action::Update && finding.action != Action::Create).then(|| {
        let hcl = snippet::resource(&finding.address, vec![snippet::lifecycle("prevent_destroy", "true".into())]);
        let risk = "A plan made during a failed read then ends in an error instead of offering to destroy it. So does one that you mean, until you take the line out.";
        Remedy::new(FixKind::Guard, format!("Protect {} with `prevent_destroy`", code(&finding.address)), risk)
            .showing(hcl)
            .editing(&finding.address, Change::Protect)
    });
    [wait].into_iter().chain(protect).collect()
}

pub fn apply_again(finding: &Finding) -> Remedy {
    let trigger = |(address, path): &(_, _)| if *address == finding.address { code(path) } else { code(address) };
    let triggers: Vec<_> = finding.triggers.iter().take(3).map(trigger).collect();
    let changed = if triggers.is_empty() { "the resource".into() } else { listed(&triggers) };
    let risk = format!(
        "Between the two applies {} is wrong, so choose a quiet time. Ignoring it would leave it wrong for good.",
        subject(finding)
    );
    Remedy::new(FixKind::Guard, format!("After each change to {changed}, plan and apply once more"), risk)
}

pub fn stop_writer(finding: &Finding) -> Remedy {
    Remedy::new(
        FixKind::Guard,
        format!("Find what else changes {}, and stop it", subject(finding)),
        "The remote side's audit log names the writer. Until it stops, each apply undoes its work.",
    )
}

pub fn report(finding: &Finding) -> Remedy {
    Remedy::new(
        FixKind::Guard,
        format!("Check {} on the remote side, and report it to the provider", subject(finding)),
        "The change stays in your plans until a release fixes it. Read each plan before you apply it.",
    )
}
