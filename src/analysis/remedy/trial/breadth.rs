//! Tells an `ignore_changes` that hides one value from one that hides more.

use serde_json::Value;

use super::{Attempt, FindingGroup, Rejection};
use crate::analysis::classify::Part;
use crate::analysis::compare;
use crate::analysis::plan::{Path, Step};
use crate::analysis::remedy::{Change, Schema};
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Cause;

impl FindingGroup {
    /// Fails if the attempt would hide later edits to a whole block, a document, a trigger or an access setting.
    pub fn check_is_narrow(&self, attempt: &Attempt, schema: &Schema) -> Result<(), Rejection> {
        let parts = || self.flaps.iter().flat_map(|flap| flap.unredacted.iter().chain(&flap.finding.parts));
        let is_volatile = self.flaps.iter().any(|flap| flap.finding.cause == Cause::VolatileValue);
        for edit in &attempt.edits {
            let Change::Ignore(paths) = &edit.change else { continue };
            for path in paths {
                let ignored = schema.of(edit.address.resource_type()).up_to_set(path);
                let holds_more = |part: &Part| {
                    let own = part
                        .path
                        .before_merging()
                        .filter(|own| own.top() == ignored.top())
                        .unwrap_or(part.path.clone());
                    own.overlaps(&ignored)
                        && (own.0.len() > ignored.0.len() || is_composite(&part.remote) || is_composite(&part.wanted))
                };
                let what = if grants_access(&ignored) {
                    "which grants access"
                } else if ignored.is_trigger()
                    || (is_volatile && regex!("(hash|sha256|md5|etag|digest)$").is_match(ignored.top()))
                {
                    "which sets off a deployment"
                } else if ignored != *path || parts().any(holds_more) {
                    "which holds more than what flaps"
                } else {
                    continue;
                };
                return Err(Rejection::Broad(ignored, what));
            }
        }
        Ok(())
    }
}

fn is_composite(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().contains('\n') || compare::open_document(text).is_some(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

/// A plan does not say what an attribute is for, so this guesses from its name.
fn grants_access(path: &Path) -> bool {
    let names = regex!(
        r"(?x)(^|_)(ingress|egress|firewall|acls?|polic(y|ies)|iam|roles?|members?|principals?|grants?|privileges?|permissions?
        |bindings?|scopes?|superuser|admins?|public(ly)?|allow(ed)?|authorized|cidrs?|source_ranges|security_groups?|access)(_|$)"
    );
    path.0
        .iter()
        .enumerate()
        .any(|(at, step)| matches!(step, Step::Key(name) if !path.is_map_key(at) && names.is_match(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attribute_that_opens_a_resource_to_the_public_grants_access() {
        for name in ["public", "publicly_accessible", "associate_public_ip_address"] {
            assert!(grants_access(&Path::attribute(name)), "{name}");
        }
        assert!(!grants_access(&Path::attribute("publisher")));
    }
}
