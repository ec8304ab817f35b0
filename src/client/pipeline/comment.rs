//! Renders distinct changes as Markdown, for a pull request or a job summary, and as text for the terminal.

use crate::analysis::text::{code, counted, markdown_text, printable, regex};
use crate::analysis::vocabulary::{Class, Section, Severity};
use crate::wire::distinct::{ChangeGroup, ChangeSection, DistinctChanges, Failure};

/// GitHub's limit on the characters in a comment, which is the lowest among the forges.
pub const GITHUB_LIMIT: usize = 65_536;
/// The most hazards that are named outside the sections that are folded away.
const MAX_OLD_HAZARDS: usize = 5;

/// How much is said of each group.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Detail {
    Title,
    Notes,
    Diff,
}

/// At most `limit` bytes, if that is enough for the headings. Diffs are left out first, then notes, then the mildest groups.
pub fn render(all: &DistinctChanges, limit: usize) -> String {
    let fewer =
        std::iter::successors(Some(64), |most| (*most > 0).then_some(most / 2)).map(|most| (Detail::Title, most));
    let mut choices =
        [Detail::Diff, Detail::Notes, Detail::Title].map(|detail| (detail, usize::MAX)).into_iter().chain(fewer);
    let fitting =
        choices.find_map(|(detail, most)| Some(markdown(all, detail, most)).filter(|text| text.len() <= limit));
    fitting.unwrap_or_else(|| format!("### Driftline: {}\n", markdown_text(&all.headline)))
}

/// A section that this version does not know is never folded away.
fn is_open(section: &ChangeSection) -> bool {
    section.section.known().is_none_or(|known| known == Section::New)
}

/// The hazards that the pull request does not cause.
fn other_hazards(all: &DistinctChanges) -> impl Iterator<Item = &ChangeGroup> {
    let folded = all.sections.iter().filter(|section| !is_open(section));
    folded.flat_map(|section| section.groups.iter().filter(|one| one.class == Class::Hazard))
}

fn markdown(all: &DistinctChanges, detail: Detail, most: usize) -> String {
    let mut text = format!("### Driftline: {}\n\n", printable(&all.headline));
    text.extend(all.failures.iter().take(most).map(|one| failure(one, detail)));
    let list = |section: &ChangeSection, detail| {
        let left_out = section.left_out + section.groups.iter().skip(most).map(|one| one.count).sum::<usize>();
        let more = (left_out > 0).then(|| format!("- And {}.\n", counted(left_out, "more change")));
        String::from_iter(section.groups.iter().take(most).map(|one| group(one, detail)).chain(more))
    };
    text.extend(all.sections.iter().filter(|section| is_open(section)).map(|section| list(section, detail)));
    let hazards = Vec::from_iter(other_hazards(all).take(MAX_OLD_HAZARDS.min(most)).map(sentence));
    if !hazards.is_empty() {
        text += &format!(
            "\n> **Hazards that this pull request does not cause**, but that stop a gated apply: {}.\n",
            hazards.join(". ")
        );
    }
    for section in all.sections.iter().filter(|section| !is_open(section)) {
        let summary = format!("{}: {}", markdown_text(&section.heading), counted(section.count, "change"));
        text += &format!("\n<details><summary>{summary}</summary>\n\n{}\n</details>\n", list(section, detail));
    }
    let planned = counted(all.workspaces, "workspace");
    text += &all.url.as_ref().map_or(format!("\n{planned}"), |url| format!("\n[The diffs of {planned}]({url})"));
    text.extend(all.commit.as_ref().map(|commit| format!(", at {}", code(String::from_iter(commit.chars().take(7))))));
    text.extend(without_base(all).map(|sentence| format!(". {sentence}")));
    regex!("\n{3,}").replace_all(&text, "\n\n").into_owned() + ".\n"
}

fn without_base(all: &DistinctChanges) -> Option<String> {
    let count = counted(all.without_base, "workspace");
    (all.without_base > 0)
        .then(|| format!("There is no tracked plan to compare with in {count}, so all there counts as new"))
}

fn failure(one: &Failure, detail: Detail) -> String {
    let what = if one.is_apply { "apply" } else { "plan" };
    let errors = one.errors.iter().filter(|_| detail > Detail::Title).map(|error| format!("  - {}\n", code(error)));
    format!(
        "- **The {what} failed** in [{}]({})\n{}",
        markdown_text(&one.workspace),
        one.url,
        String::from_iter(errors)
    )
}

fn sentence(group: &ChangeGroup) -> String {
    let title = printable(&group.title);
    let title = if group.destroys { format!("**{title}**") } else { title.into() };
    format!("{title} in [{}]({})", markdown_text(&group.place), group.url)
}

fn group(group: &ChangeGroup, detail: Detail) -> String {
    let lead = if group.class == Class::Hazard { "**Hazard:** " } else { "" };
    let mut text = format!("- {lead}{}", sentence(group));
    text.extend((group.severity == Severity::High).then_some(" · high severity"));
    text.extend(group.finding.as_ref().map(|url| format!(" · [why it flaps]({url})")));
    text.push('\n');
    if detail > Detail::Title && !group.notes.is_empty() {
        text += &format!("  - {}\n", printable(&group.notes.join(" ")));
    }
    if detail == Detail::Diff && !group.lines.is_empty() {
        let longest = group.lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        // Forges colour a changed line that begins with `!`.
        let lines = group.lines.iter().map(|line| format!("  {}\n", regex!("^~").replace(&printable(line), "!")));
        text += &format!("  {fence}diff\n{}  {fence}\n", String::from_iter(lines));
    }
    text
}

/// What the terminal says before it lists each workspace.
pub fn text(all: &DistinctChanges) -> String {
    let mut lines = vec![format!("What the pull request causes here: {}", all.headline)];
    let line = |one: &ChangeGroup| {
        let mark = if one.class == Class::Hazard { "Hazard: " } else { "" };
        format!("  {mark}{} in {}{}", one.title, one.place, if one.severity == Severity::High { " [high]" } else { "" })
    };
    for section in &all.sections {
        if is_open(section) {
            lines.extend(section.groups.iter().map(line));
            lines.extend((section.left_out > 0).then(|| format!("  And {}", counted(section.left_out, "more change"))));
        } else {
            lines.push(format!("{}: {}", section.heading, counted(section.count, "change")));
            lines.extend(section.groups.iter().filter(|one| one.class == Class::Hazard).map(line));
        }
    }
    lines.extend(without_base(all).into_iter().chain(all.url.clone()));
    String::from_iter(lines.iter().map(|line| printable(line) + "\n")) + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(place: &str, titles: &[String]) -> DistinctChanges {
        let group = |title| {
            json!({"title": title, "place": place, "url": "https://example.com/runs/1", "count": 2, "class": "real",
                "severity": "normal", "destroys": false, "notes": ["A note."], "lines": ["~ a = 1 -> 2 ```"]})
        };
        let section = json!({"section": "new", "heading": "", "count": 0, "left_out": 1, "groups": Vec::from_iter(titles.iter().map(group))});
        let all = json!({"scope": [], "headline": "1 delete", "new_verdict": "changes", "is_stopped": false, "workspaces": 1,
            "without_base": 0, "failures": [], "sections": [section]});
        serde_json::from_value(all).unwrap()
    }

    #[test]
    fn details_go_first_and_the_worst_groups_last() {
        let all = changes("w", &Vec::from_iter((0..100).map(|at| format!("Changes `a_b.r{at}`"))));
        let whole = render(&all, usize::MAX);
        assert!(whole.contains("````diff\n  ! a = 1 -> 2"));
        let without_diffs = render(&all, whole.len() - 1);
        assert!(!without_diffs.contains("diff\n") && without_diffs.matches("A note.").count() == 100);
        let short = render(&all, 1500);
        assert!(short.len() <= 1500 && short.contains("`a_b.r0`") && short.contains("And 169 more changes"), "{short}");
    }

    #[test]
    fn names_make_no_markup() {
        let text =
            render(&changes("a|<b>[c](d)@e", &["Deletes `a_b.c[\"<img src=x>\n/close\"]`".into()]), GITHUB_LIMIT);
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&text));
        assert!(["<b>", "<img", "href=\"d\"", "@e", "\n/close"].iter().all(|markup| !html.contains(markup)), "{html}");
    }
}
