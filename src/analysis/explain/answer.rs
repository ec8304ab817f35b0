//! All that `explain` concludes: the history's findings, and what the last plan and its errors suggest.

use super::leads::{Lead, Leads};
use super::{Explanation, Numbered};
use crate::analysis::finding::{Finding, Moment};
use crate::analysis::input::UNNAMED_TYPE;
use crate::analysis::text::{code, some_names};

#[derive(Default)]
pub struct Answer {
    pub findings: Vec<Numbered>,
    pub leads: Vec<Lead>,
    /// The changes that look like ordinary edits, not flaps.
    pub edits: Vec<Finding>,
}

impl Explanation {
    /// `came_back` is true if the user says that the last plan's changes came back after an apply.
    pub fn answer(&mut self, came_back: bool) -> Answer {
        let mut answer = Answer { findings: self.findings(), ..Answer::default() };
        let mut last_id = self.last_finding;
        for (name, workspace) in &self.workspaces {
            let run = self.runs.iter().rfind(|run| run.workspace == *name);
            let moment = run.map_or(Moment { run: 0, at: self.now }, |run| Moment { run: run.id, at: run.at });
            let own = answer.findings.iter().filter(|one| one.workspace == *name && one.finding.active);
            let mut known: Vec<_> = own.map(|one| &one.finding).collect();
            let is_known =
                |new: &Finding| known.iter().any(|one| one.address == new.address && one.path.overlaps(&new.path));
            let of_errors = workspace.errors.iter().filter_map(|error| Finding::of_error(error, moment));
            let of_plan = run.iter().flat_map(|run| &run.observation.diagnostics);
            let deletes = of_plan.filter_map(|error| Finding::of_attempted_delete(error, moment));
            let mut found: Vec<_> = of_errors.chain(deletes).filter(|one| !is_known(one)).collect();
            known.extend(&found);
            let leads = run.map(|run| Leads::of(&run.observation, moment, &known)).unwrap_or_default();
            if came_back {
                found.extend(leads.into_findings());
            } else {
                answer.leads.extend(leads.leads);
                answer.edits.extend(leads.edits);
            }
            for finding in found {
                last_id += 1;
                answer.findings.push(Numbered { id: last_id, workspace: name.clone(), finding });
            }
        }
        answer.findings.iter_mut().filter(|one| came_back && one.finding.active).for_each(|one| one.finding.confirm());
        answer
    }
}

impl Answer {
    /// A sentence for each resource whose changes look like edits. Text between backticks is code.
    pub fn edit_sentences(&self) -> impl Iterator<Item = String> {
        self.edits.chunk_by(|a, b| a.address == b.address).map(|edits| {
            let (paths, address) = (Vec::from_iter(edits.iter().map(|one| one.path.to_string())), &edits[0].address);
            let place =
                if address.resource_type() == UNNAMED_TYPE { String::new() } else { format!(" of {}", code(address)) };
            format!("The change to {}{place} looks like an ordinary edit.", some_names(&paths, 5))
        })
    }
}
