//! Turns an edit of root variables' defaults into settings in a file of variables.

use std::path::Path;

use hcl_edit::parser::parse_body;

use super::Sources;

impl Sources {
    /// `None` if `edited` changes anything but defaults of the root module's variables, or `file` cannot take them.
    pub fn with_defaults_set_in(&self, edited: &Self, file: &Path) -> Option<Self> {
        let mut text =
            self.text(file).filter(|_| file.extension().is_some_and(|extension| extension == "tfvars"))?.to_owned();
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for (path, old, new) in self.changes(edited) {
            (path.parent() == Some(self.root_module())).then_some(())?;
            let [old, new] = [old, new].map(|text| parse_body(text.trim_start_matches('\u{feff}')).ok());
            let (old, new) = old.zip(new).filter(|(old, new)| old.len() == new.len())?;
            for (_, changed) in old.iter().zip(new.iter()).filter(|(old, new)| old != new) {
                let block = changed.as_block().filter(|block| block.has_ident("variable"))?;
                let (name, value) = (block.labels.first()?.as_str(), &block.body.get_attribute("default")?.value);
                if !text.is_empty() && !text.ends_with('\n') {
                    text += line_end;
                }
                text += &format!("{name} = {}{line_end}", value.to_string().trim());
            }
        }
        let mut sources = self.clone();
        sources.set_text(file, &text);
        Some(sources)
    }
}
