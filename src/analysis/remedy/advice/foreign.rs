//! What a caller can do about a resource in an external module.

use super::subject;
use crate::analysis::finding::Finding;
use crate::analysis::remedy::literal::{self, Line, is_writable, quoted};
use crate::analysis::remedy::{Remedy, snippet};
use crate::analysis::text::code;
use crate::analysis::vocabulary::FixKind;

pub fn adapt(finding: &Finding, source: &str, remedies: &mut Vec<Remedy>) {
    let input = through_input(finding, source, remedies);
    let edits_resource = |remedy: &&mut Remedy| remedy.workaround.hcl.is_some();
    for remedy in remedies.iter_mut().filter(edits_resource) {
        remedy.workaround.risk += &format!(
            " The resource is in the module {}, where a caller cannot make this edit: it takes a fork, or a change upstream.",
            code(source)
        );
    }
    remedies.splice(0..0, input);
}

/// The module's inputs are not known here, so the snippet guesses that one has the attribute's name.
fn through_input(finding: &Finding, source: &str, remedies: &[Remedy]) -> Option<Remedy> {
    let is_by_value = |kind| matches!(kind, FixKind::MatchRemote | FixKind::StabilizeInput);
    let like = remedies.iter().find(|remedy| is_by_value(remedy.workaround.kind) && !remedy.edits.is_empty())?;
    let mut lines = vec![snippet::comment("..."), snippet::comment("The input may have another name.")];
    let part = finding.parts.first().filter(|part| is_writable(&part.remote) && finding.parts.len() == 1);
    let call = quoted(finding.address.modules().first()?);
    let hcl = part.map(|part| {
        let last_index = part.path.0.iter().rposition(|step| matches!(step, crate::analysis::plan::Step::Index(_)));
        let mut names = part.path.0[last_index.map_or(0, |at| at + 1)..].iter().filter_map(|step| match step {
            crate::analysis::plan::Step::Key(name) => Some(name),
            crate::analysis::plan::Step::Index(_) => None,
        });
        let input = names.next().filter(|name| literal::is_identifier(name)).map_or(part.path.top(), String::as_str);
        let value = names.rfold(literal::value(&part.remote), |value, key| {
            literal::object(&[snippet::comment("..."), Line::Pair(literal::key(key), value)])
        });
        lines.push(Line::Pair(input.into(), value));
        format!("module {call} {}\n", literal::object(&lines))
    });
    let title = format!("Pass the module the value that {} comes back with", subject(finding));
    let risk = format!("This works if an input of {} reaches the attribute. {}", code(source), like.workaround.risk);
    let mut remedy = Remedy::new(like.workaround.kind, title, risk);
    remedy.workaround.hcl = hcl;
    Some(remedy)
}
