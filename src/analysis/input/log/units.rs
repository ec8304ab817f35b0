//! Groups a log's lines by Terragrunt unit or Atlantis project. The lines of units can be interleaved.

use std::borrow::Cow;
use std::collections::HashMap;

use chrono::{DateTime, Utc};

use crate::analysis::input::console;
use crate::analysis::text::regex;

#[derive(Default)]
pub struct Unit<'a> {
    pub name: Option<Box<str>>,
    pub lines: Vec<Cow<'a, str>>,
    /// For each line, its place in the whole log and its time.
    pub origins: Vec<(usize, Option<DateTime<Utc>>)>,
}

pub fn of(lines: Vec<console::Line<'_>>) -> Vec<Unit<'_>> {
    let (mut units, mut places, mut project) = (Vec::new(), HashMap::new(), None);
    for (position, line) in lines.into_iter().enumerate() {
        project = atlantis_project(&line.text).or(project);
        let place = *places.entry(line.unit.or_else(|| project.clone())).or_insert_with_key(|name| {
            units.push(Unit { name: name.clone(), ..Unit::default() });
            units.len() - 1
        });
        units[place].lines.push(line.text);
        units[place].origins.push((position, line.at));
    }
    units
}

/// The project that a heading names, in Markdown or as copied from the page.
fn atlantis_project(line: &str) -> Option<Box<str>> {
    let heading = regex!(
        r"^(?:Ran (?:Plan|Apply) for|(?:#+ )?[0-9]+\.) (?:project: `?([^`]+?)`? )?dir: `?([^`]+?)`? workspace: `?([^`\s]+)"
    );
    let found = heading.captures(line)?;
    match (found.get(1), &found[2], &found[3]) {
        (Some(project), ..) => console::unit(project.as_str()),
        (None, directory, "default") => console::unit(directory),
        (None, directory, workspace) => console::unit(&format!("{directory}@{workspace}")),
    }
}
