//! Renders runs as Markdown, for a pull request or a job summary.
//!
//! Space goes first to a line for each hazard, each change that destroys and each high one, then to the table, to a
//! line for each other real change, to details, and last to noise.

use std::collections::BTreeMap;

use crate::analysis::plan::Address;
use crate::analysis::text::{code, counted, listed, markdown_text, printable, regex};
use crate::analysis::vocabulary::{ApplyStatus, Class, Severity, Verdict};
use crate::client::summary::Summary;
use crate::wire::Word;
use crate::wire::briefs::Brief;

/// GitHub's limit on the characters in a comment, which is the lowest among the forges.
pub const GITHUB_LIMIT: usize = 65_536;
/// Kept back for the headings, and the lines that say what was left out.
const RESERVE: usize = 1536;

/// The changes under one heading, and as much of their text as there is space for.
struct Section<'a> {
    changes: Vec<(&'a Brief, Summary<'a>)>,
    /// A text for each change, or where those do not fit, for each group of like changes.
    items: Vec<String>,
    is_grouped: bool,
    left_out: usize,
}

impl<'a> Section<'a> {
    fn of(briefs: &[&'a Brief], belongs: impl Fn(Class, &Summary<'_>) -> bool) -> Self {
        let all = briefs.iter().flat_map(|&brief| {
            Summary::all(&brief.run.changes, &brief.changes).into_iter().map(move |one| (brief, one))
        });
        let changes = all.filter(|(_, one)| belongs(one.change.class(), one)).collect();
        Self { changes, items: Vec::new(), is_grouped: false, left_out: 0 }
    }

    /// The text of one change. A workspace's first change is preceded by the workspace's name, and is never nested.
    fn item(&self, at: usize, text: impl Fn(&Brief, &Summary<'_>) -> String) -> String {
        let (brief, summary) = &self.changes[at];
        let earlier = self.changes[..at].last().filter(|(other, _)| std::ptr::eq(*other, *brief));
        let Some((_, previous)) = earlier else { return format!("\n**{}**\n\n{}", link(brief), text(brief, summary)) };
        let follows_previous = previous.is_nested() || summary.change.follows.contains(&previous.change.address);
        let indent = if summary.is_nested() && follows_previous { "  " } else { "" };
        text(brief, summary).split_inclusive('\n').flat_map(|line| [indent, line]).collect()
    }

    /// Names every change in at most `most` bytes: one by one, or else by block, by type, or by workspace.
    fn name_all(&mut self, most: usize, space: &mut usize) {
        self.items = (0..self.changes.len()).map(|at| self.item(at, |_, one| heading(one) + "\n")).collect();
        let groupings: [fn(&Address) -> String; 3] =
            [|address| code(address.without_keys()), |address| code(address.resource_type()), |_| "resources".into()];
        let mut counts = vec![1; self.items.len()];
        for grouping in groupings {
            if length(&self.items) > most.min(*space) {
                (self.items, counts) = self.grouped(grouping).into_iter().unzip();
                self.is_grouped = true;
            }
        }
        let shown = fit(&mut self.items, most, space);
        self.left_out = counts[shown..].iter().sum();
    }

    /// Each line, and how many changes it stands for.
    fn grouped(&self, grouping: fn(&Address) -> String) -> Vec<(String, usize)> {
        let mut lines = Vec::new();
        for changes in self.changes.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (_, one) in changes {
                groups.entry((verb(one), grouping(&Address::new(&one.change.address)))).or_default().push(one);
            }
            let first = lines.len();
            lines.extend(groups.into_iter().map(|((verb, name), all)| match &all[..] {
                [only] => (heading(only) + "\n", 1),
                _ => (format!("- {verb} {} × {name}\n", all.len()), all.len()),
            }));
            lines[first].0.insert_str(0, &format!("\n**{}**\n\n", link(changes[0].0)));
        }
        lines
    }

    /// Adds details to each change for which there is still space.
    fn add_details(&mut self, with_diffs: bool, space: &mut usize) {
        for at in (0..self.items.len()).filter(|_| !self.is_grouped).collect::<Vec<_>>() {
            let detailed = self.item(at, |brief, one| details(brief, one, with_diffs));
            if let Some(left) = (*space + self.items[at].len()).checked_sub(detailed.len()) {
                (*space, self.items[at]) = (left, detailed);
            }
        }
    }

    fn text(&self) -> String {
        self.items.concat() + &left_out(self.left_out, "change")
    }
}

fn length(items: &[String]) -> usize {
    items.iter().map(String::len).sum()
}

/// Keeps the first items that fit in `most` bytes and in `space`, and returns how many those are.
fn fit(items: &mut Vec<String>, most: usize, space: &mut usize) -> usize {
    let mut left = Some(most.min(*space));
    items.retain(|item| {
        left = left.and_then(|left| left.checked_sub(item.len()));
        left.is_some()
    });
    *space -= length(items);
    items.len()
}

fn left_out(count: usize, noun: &str) -> String {
    if count == 0 {
        String::new()
    } else {
        format!("\nLeft out here: {}. Each run's page has all.\n", counted(count, noun))
    }
}

/// At most `limit` bytes.
pub fn render(briefs: &[Brief], limit: usize) -> String {
    let mut briefs: Vec<_> = briefs.iter().collect();
    briefs.sort_by_key(|brief| brief.run.verdict_now().known());
    let mut hazards = Section::of(&briefs, |class, _| class == Class::Hazard);
    let is_high = |one: &Summary<'_>| one.severity() == Severity::High;
    let mut destroys = Section::of(&briefs, |class, one| class == Class::Real && one.destroys());
    let mut high = Section::of(&briefs, |class, one| class == Class::Real && !one.destroys() && is_high(one));
    let mut real = Section::of(&briefs, |class, one| class == Class::Real && !one.destroys() && !is_high(one));
    let mut folded_harm = Section::of(&briefs, |class, one| class == Class::Noise && (one.destroys() || is_high(one)));
    let mut noise = Section::of(&briefs, |class, one| class == Class::Noise && !one.destroys() && !is_high(one));

    let space = &mut limit.saturating_sub(RESERVE);
    hazards.name_all(limit / 2, space);
    destroys.name_all(*space * 3 / 4, space);
    high.name_all(*space / 2, space);
    folded_harm.name_all(*space / 4, space);
    let mut short_list = |mut items: Vec<String>, noun| {
        let total = items.len();
        let shown = fit(&mut items, *space / 4, space);
        items.concat() + &left_out(total - shown, noun)
    };
    let table = short_list(briefs.iter().map(|brief| row(brief)).collect(), "workspace");
    let errors = short_list(briefs.iter().filter_map(|brief| errors(brief)).collect(), "failed plan");
    hazards.add_details(false, space);
    real.name_all(*space * 3 / 4, space);
    for with_diffs in [false, true] {
        [&mut hazards, &mut destroys, &mut high, &mut real]
            .into_iter()
            .for_each(|section| section.add_details(with_diffs, space));
    }
    noise.name_all(limit, space);
    [&mut folded_harm, &mut noise].into_iter().for_each(|section| section.add_details(false, space));

    let is_failed = |brief: &&&Brief| matches!(brief.run.verdict_now().known(), None | Some(Verdict::Errored));
    let folded = folded_harm.changes.len() + noise.changes.len();
    let not_folded = destroys.changes.len() + high.changes.len() + real.changes.len();
    let headline = headline(hazards.changes.len(), briefs.iter().filter(is_failed).count(), not_folded, folded);
    let mut text =
        format!("### Driftline: {headline}\n\n| Workspace | Verdict | Plan | Commit |\n|---|---|---|---|\n{table}");
    let sections = [
        ("\n#### Hazards\n".into(), hazards.text(), ""),
        ("\n#### Destroyed or replaced\n".into(), destroys.text(), ""),
        ("\n#### High severity\n".into(), high.text(), ""),
        ("\n#### Failed plans\n".into(), errors, ""),
        ("\n#### Real changes\n".into(), real.text(), ""),
        (
            format!("\n<details><summary>Known noise: {}</summary>\n", counted(folded, "change")),
            folded_harm.text() + &noise.text(),
            "\n</details>\n",
        ),
    ];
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

fn verb(summary: &Summary<'_>) -> String {
    let action = &summary.change.action;
    if summary.destroys() { format!("**{action}**") } else { action.to_string() }
}

fn heading(summary: &Summary<'_>) -> String {
    // An address is never shortened, because its end may be all that tells it from another.
    format!("- {} `{}`", verb(summary), printable(&summary.change.address).replace('`', "'"))
}

fn details(brief: &Brief, summary: &Summary<'_>, with_diff: bool) -> String {
    let (change, mut text) = (summary.change, heading(summary));
    text.extend(summary.action().map(|action| format!(" ({})", markdown_text(action))));
    let lines = if with_diff { summary.lines() } else { Vec::new() };
    if let Some(paths) = Some(summary.paths(|path| code(path))).filter(|paths| !paths.is_empty() && lines.is_empty()) {
        text.extend([": ", &paths]);
    }
    if summary.severity() != Severity::Normal {
        text += &format!(" · {} severity", summary.severity());
    }
    let findings = brief.findings.iter().filter(|finding| change.findings.contains(&finding.id)).take(3);
    text.extend(
        findings.map(|finding| format!(" · [{}]({})", finding.cause.to_string().replace('_', " "), finding.url)),
    );
    text.push('\n');
    if !lines.is_empty() {
        let longest = lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        // Forges colour a changed line that begins with `!`.
        let body: String =
            lines.iter().map(|line| format!("  {}\n", regex!("^~").replace(&printable(line), "!"))).collect();
        text += &format!("  {fence}diff\n{body}  {fence}\n");
    }
    text.extend(summary.sentences().iter().map(|sentence| format!("  - {}\n", printable(sentence))));
    if let Some(made) = &change.acknowledgement {
        text +=
            &format!("  - A hazard that {} acknowledged: {}\n", markdown_text(&made.by), markdown_text(&made.reason));
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::vocabulary::Action;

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
        assert!(text.len() <= 65_536, "{}", text.len());
        let places = ["a_b.gone", "a_b.edited", "<details>", "150 × `a_b.quite_a_long_name`"]
            .map(|part| text.find(part).unwrap());
        assert!(places.is_sorted() && text.ends_with("\n</details>\n"));
    }

    #[test]
    fn what_destroys_is_never_the_part_left_out() {
        let changes = |name: &str, count| Vec::from_iter((0..count).map(|at| ("real", format!("{name}[{at}]"))));
        let destroying = |workspace, changes: &[_]| {
            let mut brief = brief(workspace, "changes", changes);
            brief.run.changes.iter_mut().for_each(|change| change.action = Word::Known(Action::Delete));
            brief
        };
        let mut briefs =
            Vec::from_iter((0..900).map(|at| brief(&format!("w{at}"), "changes", &changes("a_b.edited", 40))));
        briefs.push(destroying("y", &changes("a_b.gone", 700)));
        let text = render(&briefs, 65_536);
        assert!(text.len() <= 65_536 && text.contains("Left out here"));
        assert!((0..700).all(|at| text.contains(&format!("**delete** `a_b.gone[{at}]`"))));

        briefs.push(destroying("z", &changes("a_b.all", 9000)));
        let text = render(&briefs, 65_536);
        assert!(
            text.len() <= 65_536 && text.contains("**delete** 9000 × `a_b.all`") && text.contains("700 × `a_b.gone`")
        );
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
