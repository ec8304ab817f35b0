use std::fmt::Write as _;
use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;

use super::push::files;
use super::report::{self, Format};
use crate::analysis::diff;
use crate::analysis::explain::{Explanation, Numbered, Run};
use crate::analysis::input::names;
use crate::analysis::redact::Key;
use crate::analysis::remedy::Versions;
use crate::analysis::text::{markdown_text, printable};
use crate::wire::briefs::BriefChange;
use crate::wire::findings::Diagnosis;
use crate::wire::runs::Change;
use crate::{clock, random, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Plan JSON, printed plans, apply output or whole logs of one workspace, oldest first; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the answer
    #[arg(long, default_value = "text")]
    format: Format,
    /// Show each change's diff, with its values redacted
    #[arg(long)]
    values: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut explanation = Explanation::new(Key::from_secret(&random::secret()), clock::now());
    let named = args.files.iter().map(|path| (printable(&path.to_string_lossy()).into_owned(), path));
    for (name, path) in names::plans_before_their_applies(named.collect()) {
        let bytes = files::read(path).with_context(|| format!("{name} could not be read"))?;
        explanation.add_file(&name, &bytes, files::limit()).with_context(|| name.clone())?;
    }
    let diagnose = |one: Numbered| (Diagnosis::new(&one.finding, &one.workspace, |_| true, &Versions::default()), one);
    let findings: Vec<_> = explanation.findings().into_iter().map(diagnose).collect();
    terminal::print(&match args.format {
        Format::Text => text(&explanation.runs, &findings, args.values),
        Format::Json => json(&explanation.runs, &findings),
        Format::Markdown => markdown(&explanation.runs, &findings),
    })
}

fn changes(run: &Run) -> Vec<Change> {
    run.judged.changes.iter().cloned().map(Into::into).collect()
}

fn heading(run: &Run) -> String {
    let unit = if run.workspace.is_empty() { String::new() } else { format!(" ({})", printable(&run.workspace)) };
    let applied = run.apply_status.map(|status| format!("; apply {status}")).unwrap_or_default();
    format!(
        "{}{unit}: {}, {}{applied}",
        run.file,
        run.judged.verdict,
        report::meaning(Some(run.judged.verdict), &changes(run))
    )
}

fn subject(diagnosis: &Diagnosis) -> String {
    let attribute = diagnosis.attribute.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
    printable(&format!("{}{attribute}", diagnosis.address)).into_owned()
}

fn standing(diagnosis: &Diagnosis) -> String {
    let stopped = if diagnosis.active { "" } else { ", stopped" };
    format!("{}, {}, {}{stopped}", diagnosis.pattern, diagnosis.cause, diagnosis.confidence)
}

fn nothing_found(runs: &[Run]) -> &'static str {
    match runs {
        [only] if !only.judged.changes.is_empty() => {
            "Nothing is seen to flap. One plan shows little: give its apply's output and the next plan too."
        }
        _ => "Nothing is seen to flap.",
    }
}

fn text(runs: &[Run], findings: &[(Diagnosis, Numbered)], with_values: bool) -> String {
    let mut text = String::new();
    for (at, run) in runs.iter().enumerate() {
        let _ = writeln!(text, "{}", heading(run));
        if runs[at + 1..].iter().all(|later| later.workspace != run.workspace) {
            let described =
                BriefChange::all(&diff::reviewed(&run.judged.changes, &run.observation), &run.values, with_values);
            text += &report::changes(&changes(run), &described);
        }
    }
    for (diagnosis, _) in findings {
        let _ = writeln!(
            text,
            "\n{}\n  {}\n  {}\n  {}",
            subject(diagnosis),
            standing(diagnosis),
            diagnosis.explanation,
            diagnosis.evidence.summary
        );
        if let Some(doubt) = &diagnosis.evidence.to_settle {
            let _ = writeln!(text, "  {doubt}");
        }
        for (at, workaround) in diagnosis.workarounds.iter().enumerate() {
            let _ = writeln!(text, "  {} {}", if at == 0 { "Try:" } else { "Or: " }, workaround.title);
            if at == 0 {
                let _ = writeln!(text, "       {}", workaround.risk);
                for line in workaround.hcl.iter().flat_map(|hcl| hcl.lines()) {
                    let _ = writeln!(text, "         {}", printable(line));
                }
            }
        }
    }
    if findings.is_empty() {
        let _ = writeln!(text, "\n{}", nothing_found(runs));
    }
    text
}

fn markdown(runs: &[Run], findings: &[(Diagnosis, Numbered)]) -> String {
    let mut text = String::from("## Plans\n\n");
    for run in runs {
        let _ = writeln!(text, "- {}", markdown_text(&heading(run)));
    }
    text += "\n## Findings\n";
    for (diagnosis, _) in findings {
        let (title, standing) = (markdown_text(&subject(diagnosis)), markdown_text(&standing(diagnosis)));
        let doubt = diagnosis.evidence.to_settle.as_deref().unwrap_or_default();
        let _ = writeln!(
            text,
            "\n### {title}\n\n{standing}\n\n{}",
            format!("{} {} {doubt}", diagnosis.explanation, diagnosis.evidence.summary).trim_end()
        );
        for workaround in &diagnosis.workarounds {
            let _ = writeln!(text, "\n**{}** {}", workaround.title, workaround.risk);
            // An indented block has no fence that a value could close.
            let code: String = workaround
                .hcl
                .iter()
                .flat_map(|hcl| hcl.lines())
                .map(|line| format!("\n    {}", printable(line)))
                .collect();
            let _ = write!(text, "{code}{}", if code.is_empty() { "" } else { "\n" });
        }
    }
    if findings.is_empty() {
        let _ = writeln!(text, "\n{}", nothing_found(runs));
    }
    text
}

fn json(runs: &[Run], findings: &[(Diagnosis, Numbered)]) -> String {
    let named = |workspace: &str| (!workspace.is_empty()).then(|| workspace.to_owned());
    let run = |run: &Run| {
        json!({
            "id": run.id, "file": run.file, "workspace": named(&run.workspace), "counts": run.observation.counts(),
            "verdict": run.judged.verdict, "changes": run.judged.changes, "apply_status": run.apply_status,
        })
    };
    let finding = |(diagnosis, numbered): &(Diagnosis, Numbered)| {
        let mut finding = json!(diagnosis);
        (finding["id"], finding["workspace"]) = (numbered.id.into(), named(&numbered.workspace).into());
        finding
    };
    format!(
        "{:#}\n",
        json!({ "runs": Vec::from_iter(runs.iter().map(run)), "findings": Vec::from_iter(findings.iter().map(finding)) })
    )
}
