//! Redacts plans and logs, and serialises them in the formats that the server reads.

use serde_json::json;

use crate::analysis::input::apply::{ApplyLog, Progress, TARGETED};
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::redact::{self, Key, SECRET_DIGESTS, SecretDigests};

/// The redacted plan, with the digests that let the server recognise its secrets in a later log.
pub fn plan(json: &str, key: &Key, earlier: &SecretDigests) -> Result<String, ReadError> {
    let (document, secret_digests) = redact::plan(Document::parse(json)?, key, earlier);
    let mut root = document.root.clone();
    if !document.extension().printed {
        root.set(SECRET_DIGESTS, &*secret_digests);
    }
    Ok(root.to_json())
}

/// An apply's outcomes and errors, redacted, as a minimal `-json` stream.
pub fn apply(log: ApplyLog, key: &Key, secret_digests: &SecretDigests) -> String {
    let log = redact::log(log, key, secret_digests);
    let steps = log.resources.iter().map(|(address, progress)| {
        let (kind, action) = match progress {
            Progress::Started => ("apply_start", "update"),
            Progress::Destroyed => ("apply_complete", "delete"),
            Progress::Done => ("apply_complete", "update"),
        };
        json!({"@level": "info", "type": kind, "hook": {"resource": {"addr": address}, "action": action}})
    });
    let errors = log.diagnostics.iter().map(|error| {
        let error =
            json!({"severity": "error", "summary": error.summary, "detail": error.detail, "address": error.address});
        json!({"@level": "error", "type": "diagnostic", "diagnostic": error})
    });
    let count = log.changed_nothing.then_some(0);
    let changes = json!({"operation": "apply", "add": count, "change": count, "remove": count});
    let end = log.completed.then(|| json!({"@level": "info", "type": "change_summary", "changes": changes}));
    let warning = json!({"severity": "warning", "summary": TARGETED});
    let warning = log.is_targeted.then(|| json!({"@level": "warn", "type": "diagnostic", "diagnostic": warning}));
    steps.chain(errors).chain(warning).chain(end).map(|event| format!("{event}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serialised_log_parses_back_to_the_redacted_log() {
        let key = Key::from_secret("a key for tests");
        let work = "a_b.c[\"x: y\"]: Destroying... [id=1]\na_b.c[\"x: y\"]: Destruction complete after 1s\na_b.d: Creating...\n\
                    a_b.e: Modifications complete after 1s\n";
        let error = "\nError: refused password=hunter-two\n\n  with a_b.d,\n\nTry again.\n";
        for ending in [
            error,
            "Warning: Applied changes may be incomplete\n\nApply complete! Resources: 1 added, 1 changed, 1 destroyed.\n",
        ] {
            let log = ApplyLog::read(&[work, ending].concat());
            let sent = apply(log.clone(), &key, &SecretDigests::default());
            assert_eq!(ApplyLog::read(&sent), *redact::log(log, &key, &SecretDigests::default()));
            assert!(!sent.contains("hunter-two"));
        }
    }
}
