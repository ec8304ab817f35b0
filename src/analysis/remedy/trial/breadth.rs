//! Tells an `ignore_changes` that hides one value from one that hides more.

use serde_json::Value;

use super::{Attempt, FindingGroup, Rejection};
use crate::analysis::compare;
use crate::analysis::conventions;
use crate::analysis::finding::Part;
use crate::analysis::remedy::{Change, Schema};
use crate::analysis::severity;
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
                let what = if severity::is_about_access(&ignored) {
                    "which grants access"
                } else if ignored.is_trigger() || (is_volatile && conventions::is_content_hash(ignored.top())) {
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
