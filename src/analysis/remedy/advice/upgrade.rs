//! Move to a version of the provider that does not have the problem.

use crate::analysis::finding::Finding;
use crate::analysis::remedy::Remedy;
use crate::analysis::remedy::literal::{Line, is_identifier, object, quoted};
use crate::analysis::remedy::versions::UnaffectedVersion;
use crate::analysis::text::code;
use crate::analysis::vocabulary::FixKind;

pub fn remedy(finding: &Finding, unaffected: &UnaffectedVersion) -> Remedy {
    let (verb, operator, cost) = match unaffected.is_newer {
        true => ("Upgrade the provider", ">=", "Read its changelog, then run `terraform init -upgrade`."),
        false => ("Take the provider back", "=", "You lose later fixes, and it may not read a newer state."),
    };
    let title = format!("{verb} to {}", code(&unaffected.version));
    let remedy = Remedy::new(FixKind::UpgradeProvider, title, format!("{} {cost}", unaffected.note));
    let Some(name) = finding.provider.rsplit('/').next().filter(|name| is_identifier(name)) else { return remedy };
    let requirement = object(&[
        Line::Pair("source".into(), quoted(&finding.provider)),
        Line::Pair("version".into(), quoted(&format!("{operator} {}", unaffected.version))),
    ]);
    let providers = format!("required_providers {}", object(&[Line::Pair(name.into(), requirement)]));
    remedy.showing(format!("terraform {}\n", object(&[Line::Text(providers)])))
}
