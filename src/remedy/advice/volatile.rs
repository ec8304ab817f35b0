//! Replace a value that is new in every plan.

use super::subject;
use crate::classify::Finding;
use crate::compare;
use crate::remedy::{Change, Manner, Patch, Remedy, snippet};
use crate::text::code;
use crate::vocabulary::FixKind;

pub fn stabilize(finding: &Finding) -> Remedy {
    let name = subject(finding);
    let is_unknown = finding.parts.iter().any(|part| compare::is_unknown(&part.wanted));
    match finding.parts.iter().find_map(|part| part.source.as_ref()) {
        Some(source) if is_unknown => Remedy::new(
            FixKind::StabilizeInput,
            format!("Let {} be read while planning", code(source)),
            "It is put off to the apply by a `depends_on`, on it or on its module, or by an argument that is unknown. Refer to the attribute that it needs instead, and check that the order still holds.",
        ),
        Some(source) => Remedy::new(
            FixKind::StabilizeInput,
            format!("Make {} give the same value for the same input", code(source)),
            "For an archive, leave out build stamps and the like, or hash the source files instead. A change to a file that is left out is no longer deployed.",
        ),
        None => {
            let remedy = Remedy::new(
                FixKind::StabilizeInput,
                format!("Give {name} a value that changes only when you change it"),
                "Put its present value, or a version or hash of what it stands for, in place of `timestamp()`, `uuid()` or the like. Whatever it set off on every apply then happens only when that changes.",
            );
            match Patch::of(&finding.parts).filter(|patch| patch.is_writable() && has_values(patch)) {
                Some(patch) => remedy
                    .showing(snippet::patched(&finding.address, &patch, Manner::Pin))
                    .editing(&finding.address, Change::Rewrite(patch.into(), Manner::Pin)),
                None => remedy,
            }
        }
    }
}

fn has_values(patch: &Patch) -> bool {
    patch.leaves().iter().all(|leaf| !leaf.remote.is_null())
}
