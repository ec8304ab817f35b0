//! A bug report for the provider's maintainers.

mod anonymizer;

use std::fmt::Write;

use self::anonymizer::Anonymizer;
use crate::analysis::finding::{FailedRead, Finding};
use crate::analysis::plan::Address;
use crate::analysis::text::{code, counted, listed, times};
use crate::analysis::vocabulary::Pattern;

const MAX_PARTS: usize = 3;

/// Markdown, ready to paste. Names and values are replaced by placeholders that differ in the same way.
pub fn bug_report(finding: &Finding, terraform_version: Option<&str>) -> String {
    let public = anonymized(finding);
    let known = |version: Option<String>| version.unwrap_or_else(|| "not recorded".into());
    let versions: Vec<_> = finding.evidence.versions.keys().map(code).collect();
    let mut report = format!(
        "# {}: {}\n\n## Versions\n\n- Terraform or OpenTofu: {}\n- Provider {}: {}\n",
        code(finding.address.resource_type()),
        public.title(),
        known(terraform_version.map(code)),
        code(&public.provider),
        known((!versions.is_empty()).then(|| listed(&versions))),
    );
    for (verb, step) in [("began", &finding.evidence.began_with), ("ended", &finding.evidence.ended_with)] {
        if let Some((from, to)) = step.as_deref() {
            _ = writeln!(report, "- It {verb} when the provider went from {} to {}.", code(from), code(to));
        }
    }
    _ = write!(report, "\n## What happens\n\n{} {}\n", public.explanation(), record(finding));
    if finding.cause.is_local() {
        report += "\nThe cause seems to lie in the configuration or its surroundings, not in the provider.\n";
    }
    if !public.parts.is_empty() {
        report += "\n## The difference\n\nNames and values are stand-ins that differ as the real ones do.\n\n```diff\n";
        for part in public.parts.iter().take(MAX_PARTS) {
            let [remote, wanted] = [&part.remote, &part.wanted].map(|value| one_line(&value.to_string()));
            _ = writeln!(
                report,
                "  {}\n- read back: {remote}\n+ planned:   {wanted}",
                one_line(&part.path.to_string())
            );
        }
        report += "```\n";
    }
    report += "\n## Steps to reproduce\n\n";
    for (number, step) in (1..).zip(steps(&public)) {
        _ = writeln!(report, "{number}. {step}");
    }
    report + "\n## Expected\n\n" + expected(finding.pattern) + "\n"
}

fn one_line(text: &str) -> String {
    crate::analysis::text::printable(text).into()
}

/// A copy of the finding without anything that identifies its owner.
fn anonymized(finding: &Finding) -> Finding {
    let mut anonymizer = Anonymizer::default();
    let example = |address: &Address, name: &str| Address::new(&format!("{}.{name}", address.resource_type()));
    let mut public = finding.clone();
    public.address = example(&finding.address, "example");
    // A private registry's host names its owner.
    let source: Vec<_> = finding.provider.split('/').collect();
    public.provider = source[source.len().saturating_sub(2)..].join("/");
    public.path = anonymizer.path(&finding.path);
    for part in &mut public.parts {
        part.path = anonymizer.path(&part.path);
        (part.remote, part.wanted) = anonymizer.pair(&part.remote, &part.wanted);
        part.key_prefix = part.key_prefix.as_deref().map(|prefix| anonymizer.text(prefix));
        part.source = part.source.as_ref().map(|_| "a data source".into());
    }
    if let Some(rival) = &mut public.rival {
        (rival.address, rival.path) = (example(&rival.address, "other"), anonymizer.path(&rival.path));
    }
    for (address, path) in &mut public.triggers {
        *address = example(address, if *address == finding.address { "example" } else { "other" });
        *path = anonymizer.path(path);
    }
    if let Some(FailedRead::BlankSource(source)) = &mut public.read {
        *source = "a data source".into();
    }
    public
}

fn record(finding: &Finding) -> String {
    let evidence = &finding.evidence;
    let mut record = format!("It was in {}", counted(evidence.plans, "plan"));
    if evidence.applies > 0 {
        record += &format!(" and was applied {}", times(evidence.applies));
    }
    if evidence.failed_applies > 0 {
        record += &format!("; {} failed", counted(evidence.failed_applies, "apply"));
    }
    record + "."
}

fn steps(public: &Finding) -> Vec<String> {
    let kind = code(public.address.resource_type());
    let name = if public.path.is_whole() { "the resource".into() } else { code(&public.path) };
    let create = match public.parts.first() {
        Some(part) if part.wanted.is_null() => format!("Declare one {kind} that leaves {} unset.", code(&part.path)),
        Some(part) => format!("Declare one {kind} with {} as planned above.", code(&part.path)),
        None => format!("Declare one {kind}."),
    };
    let plan = format!("Run `terraform plan` with no edit. It wants to {} {name}.", public.action);
    let then = match public.pattern {
        Pattern::Perpetual => vec![plan, "Apply and plan again. The change is still there.".into()],
        Pattern::Recurring => vec!["Wait: the first plans are clean.".into(), plan],
        Pattern::Oscillating => {
            let rival = public.rival.as_ref().filter(|rival| rival.workspace.is_none());
            let other = rival.map_or("resource".into(), |rival| code(rival.address.resource_type()));
            let declare = format!("Declare and apply another {other} that manages the same remote object.");
            vec![declare, plan, "Apply and plan again. That apply is to be undone.".into()]
        }
        Pattern::Phantom => vec![
            "Make the API fail the read, for example with a 503.".into(),
            "Run `terraform plan`. It acts on the failed read.".into(),
            "Plan again once the API is healthy. The plan is clean, though nothing was applied.".into(),
        ],
        Pattern::SideEffect => {
            let trigger = public.triggers.first().filter(|(_, path)| !path.is_whole());
            let other = trigger.map_or("another attribute".into(), |(_, path)| code(path));
            vec![format!("Change {other} and apply."), plan]
        }
    };
    [vec![create, "Run `terraform apply`.".into()], then].concat()
}

fn expected(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::Phantom => "A read that fails ends the plan with an error, and changes nothing.",
        Pattern::SideEffect => "An apply changes only what its plan showed.",
        _ => "After an apply, a plan of the same configuration is empty.",
    }
}
