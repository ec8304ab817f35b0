//! A recorded history in; its verdicts and findings out, as text to be read.

use std::fmt::Write;

use crate::explain::Numbered;
use crate::testing;

#[test]
fn each_recording_reads_as_its_snapshot() {
    for recording in testing::recordings() {
        let mut explanation = testing::replayed(&recording);
        let verdicts: Vec<_> = explanation.runs.iter().map(|run| run.judged.verdict.as_str()).collect();
        let mut text = verdicts.join(" ") + "\n";
        for Numbered { workspace, finding, .. } in explanation.findings() {
            let state = if finding.active { "active" } else { "stopped" };
            let _ = writeln!(
                text,
                "\n{workspace}: {} {}",
                finding.address,
                finding.attribute().unwrap_or("(whole)".into())
            );
            let _ = writeln!(text, "  {} {} {}, {state}", finding.confidence, finding.pattern, finding.cause);
            let _ = writeln!(text, "  {}\n  {}", finding.explanation(), finding.record());
        }
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(recording, text);
        });
    }
}
