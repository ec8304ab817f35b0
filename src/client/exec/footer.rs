//! Rewrites the end of a plan that `exec` saved privately, into what Terraform prints for a plan that is not saved.

use crate::analysis::text::regex;

/// The most bytes of a footer, or of one line that is held back.
const MAX_HELD: usize = 4096;

#[derive(Default)]
pub struct Footer {
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// The length of the horizontal rule, if that is the last line with text. Terraform wraps its text to the same width.
    width: Option<usize>,
    /// The lines of the footer so far.
    held: Vec<u8>,
}

impl Footer {
    /// What to show of the next chunk of output. With `is_waiting`, a line that has not ended is not held back.
    pub fn rewrite(&mut self, chunk: &[u8], is_waiting: bool) -> Vec<u8> {
        let mut shown = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                shown.extend(self.rewrite_line(line));
            }
        }
        if (is_waiting && self.held.is_empty()) || self.held.len() + self.line.len() > MAX_HELD {
            shown.extend(self.held.drain(..).chain(self.line.drain(..)));
        }
        shown
    }

    /// What is still held back when the output ends.
    pub fn finish(self) -> Vec<u8> {
        [self.held, self.line].concat()
    }

    fn rewrite_line(&mut self, line: Vec<u8>) -> Vec<u8> {
        let text = String::from_utf8_lossy(&line);
        let begins = self.width.is_some() && text.contains("Saved the plan to:");
        if self.held.is_empty() && !begins {
            if !text.trim().is_empty() {
                self.width = Some(text.matches('─').count()).filter(|width| *width > 0);
            }
            return line;
        }
        let Some(last) = regex!(r#"^(.*)    (terraform|tofu) apply ".*"(.*\n)$"#).captures(&text) else {
            self.held.extend(&line);
            return Vec::new();
        };
        let (prefix, program, ending) = (&last[1], &last[2], &last[3]);
        let product = if program == "tofu" { "OpenTofu" } else { "Terraform" };
        let note = format!(
            "Note: You didn't use the -out option to save this plan, so {product} can't guarantee to take exactly these actions if you run \"{program} apply\" now."
        );
        self.held.clear();
        let lines = wrapped(&note, self.width.take().unwrap_or_default());
        lines.iter().flat_map(|line| [prefix, line, ending]).collect::<String>().into()
    }
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(output: &str, chunk_size: usize) -> String {
        let mut footer = Footer::default();
        let mut shown =
            Vec::from_iter(output.as_bytes().chunks(chunk_size).flat_map(|chunk| footer.rewrite(chunk, false)));
        shown.extend(footer.finish());
        String::from_utf8(shown).unwrap()
    }

    #[test]
    fn only_the_footer_changes_wherever_the_output_is_cut() {
        let plan = format!("  + text = \"Saved the plan to: x\"\n\n{}\n\n", "─".repeat(77));
        let saved = "Saved the plan to: /p\n\nTo perform exactly these actions, run the following command to apply:\n    tofu apply \"/p\"\n";
        let unsaved = "Note: You didn't use the -out option to save this plan, so OpenTofu can't\nguarantee to take exactly these actions if you run \"tofu apply\" now.\n";
        for size in 1..50 {
            assert_eq!(shown(&format!("{plan}{saved}Done"), size), format!("{plan}{unsaved}Done"));
            assert_eq!(shown(&format!("{plan}{}", &saved[..30]), size), format!("{plan}{}", &saved[..30]));
        }
    }

    #[test]
    fn a_prompt_is_not_held_back() {
        assert_eq!(Footer::default().rewrite(b"var.a\n  Enter a value: ", true), b"var.a\n  Enter a value: ");
    }
}
