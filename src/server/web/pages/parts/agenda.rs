//! A review's alerts and problems as one numbered list.

use crate::analysis::triage::{Agenda, AgendaItem, Alert, Topic};

pub struct Section {
    pub heading: String,
    pub entries: Vec<Entry>,
    /// How many the agenda leaves out, and the path of their list.
    pub more: Option<(i64, &'static str)>,
    /// Its problems are fixed, so there is nothing to decide.
    pub is_fixed: bool,
}

#[derive(Clone)]
pub struct Entry {
    /// Counts from 1, through all sections.
    pub number: usize,
    pub title: String,
    pub path: String,
    pub decisions: Vec<String>,
    pub about: About,
}

#[derive(Clone)]
pub enum About {
    Alert(Alert),
    Problem(AgendaItem),
}

impl Section {
    pub fn all(agenda: &Agenda) -> Vec<Self> {
        let mut number = 0;
        let mut entry = |about: About| {
            number += 1;
            let (title, path, decisions) = match &about {
                About::Alert(one) => {
                    (format!("{}: {}", one.workspace.replace('`', "'"), one.title), one.path(), &one.decisions)
                }
                About::Problem(one) => (one.title.clone(), format!("/problems/{}", one.problem), &one.decisions),
            };
            Entry { number, title, path, decisions: decisions.clone(), about }
        };
        let mut sections = Vec::new();
        for group in &agenda.alerts {
            sections.push(Self {
                heading: group.kind.heading().into(),
                entries: group.items.iter().cloned().map(About::Alert).map(&mut entry).collect(),
                more: (group.more() > 0).then(|| (group.more(), group.kind.list_path())),
                is_fixed: false,
            });
        }
        for items in agenda.items.chunk_by(|a, b| a.topic == b.topic) {
            sections.push(Self {
                heading: items[0].topic.label(),
                entries: items.iter().cloned().map(About::Problem).map(&mut entry).collect(),
                more: None,
                is_fixed: items[0].topic == Topic::Fixed,
            });
        }
        sections
    }
}
