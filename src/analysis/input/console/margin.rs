//! Removes line prefixes of unknown formats. They are learned from the text before Terraform's fixed sentences.

use super::{Line, prefix};
use crate::analysis::text::regex;

/// Bounds on the work that one line can cause.
const MAX_MARGINS: usize = 8;
const MAX_MARGIN_BYTES: usize = 300;

const TERRAFORM_SENTENCE: &str = r#"(?:(?:Terraform|OpenTofu) will perform the following actions:|Plan: [0-9]+ to [a-z0-9, ]+\.|No changes\. (?:Your i|I)nfrastructure [a-z -]+\.|(?:Apply|Destroy) complete! Resources: [a-z0-9, ]+\.|│ Error: [^"]*)\s*$"#;

pub(super) fn remove(lines: &mut [Line<'_>]) {
    take_bracketed_units(lines);
    let margins = learn(lines);
    for line in lines.iter_mut() {
        if let Some(width) = margins.iter().filter_map(|margin| width(margin, &line.text)).max() {
            let stamp = regex!(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ]\S+").find(&line.text[..width]);
            line.at = line.at.or_else(|| prefix::moment(stamp?.as_str()));
            line.cut(width);
            if line.unit.is_none() {
                prefix::take_stamp(line);
                prefix::take_terragrunt(line);
            }
        }
    }
    let indent = |line: &Line<'_>| line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
    let shared = lines.iter().filter(|line| !line.text.trim().is_empty()).map(indent).min().unwrap_or(0);
    lines.iter_mut().for_each(|line| line.cut(shared.min(indent(line))));
}

/// Older Terragrunt writes `[path] ` before each line. Other text does too, so require a Terraform line after it.
fn take_bracketed_units(lines: &mut [Line<'_>]) {
    let proof = regex!(&format!(
        r"^\[[^\]\s]+\] (?:{TERRAFORM_SENTENCE}|\S+: (?:Creating|Modifying|Destroying|Refreshing state)\.\.\.)"
    ));
    if !lines.iter().any(|line| proof.is_match(&line.text)) {
        return;
    }
    for line in lines {
        if let Some(found) = regex!(r"^\[([^\]\s]+)\](?: |$)").captures(&line.text) {
            let (end, name) = (found[0].len(), &found[1]);
            if !regex!(r"^(?i:info|warn|warning|error|debug|stdout|stderr|[0-9:.]+s?)$").is_match(name) {
                line.unit = prefix::unit(name);
            }
            line.cut(end);
        }
    }
}

fn learn(lines: &[Line<'_>]) -> Vec<String> {
    let mut margins: Vec<String> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(found) = regex!(TERRAFORM_SENTENCE).find(&line.text) else { continue };
        let margin = &line.text[..found.start()];
        if margin.len() > MAX_MARGIN_BYTES || margins.len() == MAX_MARGINS || is_terraforms(margin) {
            continue;
        }
        let nearby = &lines[at.saturating_sub(3)..lines.len().min(at + 4)];
        let is_shared = nearby.iter().filter(|line| width(margin, &line.text).is_some()).count() > 1;
        if is_shared && !margins.iter().any(|known| width(known, margin) == Some(margin.len())) {
            margins.push(margin.to_owned());
        }
    }
    margins
}

/// Whether Terraform printed this prefix itself, as it does for a plan in a heredoc or in a provisioner's output.
fn is_terraforms(margin: &str) -> bool {
    regex!(r"^[-+~!#\s]*$|^ {4}|[-+ ]{8}$|-exec\): ").is_match(margin)
}

/// The length of this margin at the start of `line`. Any number matches any other number.
fn width(margin: &str, line: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (mut expected, mut rest) = (margin, line);
    while let Some(next) = expected.chars().next() {
        if is_digit(next) && rest.starts_with(is_digit) {
            (expected, rest) = (expected.trim_start_matches(is_digit), rest.trim_start_matches(is_digit));
        } else if rest.is_empty() && expected.trim().is_empty() {
            break;
        } else {
            (expected, rest) = (&expected[next.len_utf8()..], rest.strip_prefix(next)?);
        }
    }
    Some(line.len() - rest.len())
}
