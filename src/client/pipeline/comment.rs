//! Runs as Markdown, for a pull request or a job summary: hazards, real changes, then noise folded.

use std::collections::HashMap;

use crate::analysis::classify::follows_from;
use crate::analysis::text::{code, counted, listed, markdown_text, printable};
use crate::analysis::vocabulary::{ApplyStatus, Class, Verdict};
use crate::wire::Word;
use crate::wire::briefs::{Brief, BriefDifference};
use crate::wire::runs::{Attribute, Change};

/// The most characters of a comment on GitHub, the least among the forges.
pub const GITHUB_LIMIT: usize = 65_536;
/// The most changes of one class that are listed for one workspace.
const MAX_LISTED: usize = 100;
/// Kept back for the headings, and the lines that say what was left out.
const RESERVE: usize = 1024;

/// At most `limit` bytes. What does not fit is counted, and noise is the first to go.
pub fn render(briefs: &[Brief], limit: usize) -> String {
    let mut briefs: Vec<_> = briefs.iter().collect();
    briefs.sort_by_key(|brief| brief.run.verdict_now().known());
    let mut room = limit.saturating_sub(RESERVE);
    let mut take = |share: usize, lines: Vec<String>, total: usize, noun: &str| {
        let (mut text, most, mut shown) = (String::new(), room / share, 0);
        for line in &lines {
            if text.len() + line.len() > most {
                break;
            }
            text.push_str(line);
            shown += 1;
        }
        room -= text.len();
        if shown < total {
            text.push_str(&format!("\nLeft out here: {}. Each run's page has all.\n", counted(total - shown, noun)));
        }
        text
    };
    let count = |class| briefs.iter().flat_map(|brief| &brief.run.changes).filter(|one| one.class() == class).count();
    let of = |class| briefs.iter().flat_map(|brief| changes(brief, class)).collect();
    let errors: Vec<_> = briefs.iter().filter_map(|brief| errors(brief)).collect();
    let [hazards, real, noise] = [Class::Hazard, Class::Real, Class::Noise].map(count);

    let table = take(4, briefs.iter().map(|brief| row(brief)).collect(), briefs.len(), "workspace");
    let sections = [
        ("\n#### Hazards\n".into(), take(1, of(Class::Hazard), hazards, "hazard"), ""),
        ("\n#### Failed plans\n".into(), take(4, errors.clone(), errors.len(), "failed plan"), ""),
        ("\n#### Real changes\n".into(), take(1, of(Class::Real), real, "change"), ""),
        (
            format!("\n<details><summary>Known noise: {}</summary>\n", counted(noise, "change")),
            take(1, of(Class::Noise), noise, "change"),
            "\n</details>\n",
        ),
    ];
    let failed =
        briefs.iter().filter(|brief| matches!(brief.run.verdict_now().known(), None | Some(Verdict::Errored))).count();
    let mut text = format!("### Driftline: {}\n\n", headline(hazards, failed, real, noise));
    text.extend(["| Workspace | Verdict | Plan | Commit |\n|---|---|---|---|\n", &table]);
    for (heading, body, closing) in sections.iter().filter(|(_, body, _)| !body.is_empty()) {
        text.extend([heading, body, *closing]);
    }
    text
}

fn headline(hazards: usize, failed: usize, real: usize, noise: usize) -> String {
    let counts = [(hazards, "hazard"), (failed, "failed plan"), (real, "real change")];
    let parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    match (parts.is_empty(), noise) {
        (true, 0) => "nothing to apply".into(),
        (true, _) => "only known noise".into(),
        (false, _) => listed(&parts),
    }
}

fn link(brief: &Brief) -> String {
    format!("[{}]({})", markdown_text(&brief.run.workspace), brief.run.url)
}

fn row(brief: &Brief) -> String {
    let (run, counts) = (&brief.run, brief.run.counts);
    let verdict = match run.verdict_now().known() {
        None | Some(Verdict::Hazard | Verdict::Errored) => format!("**{}**", run.verdict_now()),
        Some(other) => other.to_string(),
    };
    let applied = match run.apply_status.as_ref().and_then(Word::known) {
        Some(ApplyStatus::Ok) => ", applied",
        Some(ApplyStatus::Failed) => ", **apply failed**",
        None => "",
    };
    let counts =
        [(counts.create, "create"), (counts.update, "update"), (counts.replace, "replace"), (counts.delete, "delete")];
    let plan: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} to {verb}")).collect();
    let commit: String = run.commit.iter().flat_map(|commit| commit.chars()).take(7).collect();
    format!("| {} | {verdict}{applied} | {} | {} |\n", link(brief), plan.join(", "), markdown_text(&commit))
}

fn errors(brief: &Brief) -> Option<String> {
    let lines: String = brief.errors.iter().take(3).map(|error| format!("- {}\n", code(error))).collect();
    (!lines.is_empty()).then(|| format!("\n**{}**\n\n{lines}", link(brief)))
}

/// An item for each change of a class. The first brings the workspace's name.
fn changes(brief: &Brief, class: Class) -> Vec<String> {
    let mut differences: HashMap<_, Vec<_>> = HashMap::new();
    brief.differences.iter().for_each(|one| differences.entry(&one.address).or_default().push(one));
    let of_class = brief.run.changes.iter().filter(|change| change.class() == class);
    let mut of_class: Vec<_> = of_class.collect();
    of_class.sort_by_key(|change| (!change.destroys(), !change.follows.is_empty()));
    let item = |change: &&Change| item(brief, change, differences.get(&change.address).map_or(&[], Vec::as_slice));
    let mut items: Vec<_> = of_class.iter().take(MAX_LISTED).map(item).collect();
    if let Some(first) = items.first_mut() {
        first.insert_str(0, &format!("\n**{}**\n\n", link(brief)));
    }
    items
}

fn item(brief: &Brief, change: &Change, differences: &[&BriefDifference]) -> String {
    let action = if change.destroys() { format!("**{}**", change.action) } else { change.action.to_string() };
    let mut text = format!("- {action} {}", code(&change.address));
    let name = |one: &BriefDifference| {
        let judged = change.attributes.iter().find(|attribute| attribute.path == one.attribute);
        let remark = judged.and_then(Attribute::remark).filter(|_| change.class() != Class::Noise);
        code(&one.attribute) + &remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
    };
    let named: Vec<_> = differences.iter().filter(|one| one.values.is_none()).map(|one| name(one)).collect();
    if !named.is_empty() {
        text.extend([": ", &named.join(", ")]);
    }
    let findings = brief.findings.iter().filter(|finding| change.findings.contains(&finding.id)).take(3);
    text.extend(
        findings.map(|finding| format!(" · [{}]({})", finding.cause.to_string().replace('_', " "), finding.url)),
    );
    text.push('\n');
    // A note is Driftline's own sentence, with others' text in code spans.
    let follows = follows_from(&change.follows).map(|sentence| sentence + ".");
    text.extend(follows.iter().chain(&change.note).map(|note| format!("  - {}\n", printable(note))));
    if let Some(made) = &change.acknowledgement {
        let (by, reason) = (markdown_text(&made.by), markdown_text(&made.reason));
        text.push_str(&format!("  - A hazard that {by} acknowledged: {reason}\n"));
    }
    for difference in differences {
        if let Some((remote, wanted)) = &difference.values {
            text.push_str(&format!("  - {}: {} → {}\n", name(difference), code(remote), code(wanted)));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn brief(workspace: &str, verdict: &str, changes: &[(&str, String)]) -> Brief {
        let change = |(class, address): &(&str, String)| json!({"address": address, "action": "update", "class": class, "findings": []});
        let run = json!({
            "id": 1, "url": "https://example.com/runs/1", "workspace": workspace, "at": "2026-03-02T04:00:11Z",
            "counts": {"create": 0, "update": changes.len(), "delete": 0, "replace": 0}, "verdict": verdict,
            "changes": changes.iter().map(change).collect::<Vec<_>>(), "mode": "normal", "speculative": true, "providers": {},
        });
        serde_json::from_value(json!({"run": run, "differences": [], "findings": [], "errors": []})).unwrap()
    }

    #[test]
    fn a_hazard_outlasts_any_amount_of_noise() {
        let noise: Vec<_> = (0..150).map(|at| ("noise", format!("a_b.quite_a_long_name[{at}]"))).collect();
        let mut briefs: Vec<_> = (0..400).map(|at| brief(&format!("w{at}"), "noise", &noise)).collect();
        briefs.push(brief("z", "hazard", &[("real", "a_b.edited".into()), ("hazard", "a_b.gone".into())]));
        let text = render(&briefs, 65_536);
        assert!((60_000..=65_536).contains(&text.len()), "{}", text.len());
        let places = ["a_b.gone", "a_b.edited", "<details>", "quite_a_long_name"].map(|part| text.find(part).unwrap());
        assert!(places.is_sorted() && text.ends_with("has all.\n\n</details>\n"));
    }

    #[test]
    fn names_make_no_markup() {
        let text =
            render(&[brief("a|<b>[c](d)@e", "changes", &[("real", "a_b.c[\"`<img src=x>\n/close\"]".into())])], 65_536);
        let mut html = String::new();
        pulldown_cmark::html::push_html(
            &mut html,
            pulldown_cmark::Parser::new_ext(&text, pulldown_cmark::Options::ENABLE_TABLES),
        );
        assert!(["<b>", "<img", "href=\"d\"", "@e", "\n/close"].iter().all(|markup| !html.contains(markup)), "{html}");
        assert_eq!(html.matches("<td>").count(), 4);
    }
}
