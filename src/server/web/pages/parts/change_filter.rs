//! Narrows a run's changes by class, severity, action, module and text.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Choice;
use crate::analysis::diff::{PlanValues, Reviewed};
use crate::analysis::plan::Address;
use crate::analysis::verdict::ClassifiedChange;
use crate::analysis::vocabulary::{Action, Class, Severity};
use crate::server::web::pages::Frame;

/// The filter value for the root module.
const ROOT: &str = "root";
const MAX_MODULES: usize = 500;

#[derive(Deserialize)]
pub struct ChangeFilter {
    class: Option<Class>,
    severity: Option<Severity>,
    action: Option<Action>,
    /// Also matches the module's child modules.
    module: Option<String>,
    /// Text in the address, or in a path or a value that changes.
    q: Option<String>,
}

impl ChangeFilter {
    pub fn is_set(&self) -> bool {
        self.class.is_some()
            || self.severity.is_some()
            || self.action.is_some()
            || self.module.is_some()
            || self.q.is_some()
    }

    pub fn searches_values(&self) -> bool {
        self.q.is_some()
    }

    pub fn admits(&self, change: &Reviewed<'_>, plan: &PlanValues) -> bool {
        let classified = change.classified;
        self.class.is_none_or(|class| class == classified.class)
            && self.severity.is_none_or(|severity| severity == classified.rating.severity)
            && self.action.is_none_or(|action| change.actions().any(|own| own == action))
            && self.module.as_ref().is_none_or(|module| modules(classified).contains(module))
            && self.q.as_ref().is_none_or(|text| change.mentions(&text.trim().to_lowercase(), plan))
    }

    /// The drop-down filters. Each offers only the values that occur in the run.
    pub fn choices(frame: &Frame, changes: &[Reviewed<'_>]) -> Vec<Choice> {
        let classes: BTreeSet<_> = changes.iter().map(|one| one.classified.class).collect();
        let severities: BTreeSet<_> = changes.iter().map(|one| one.classified.rating.severity).collect();
        let actions: BTreeSet<_> = changes.iter().flat_map(Reviewed::actions).collect();
        let modules: BTreeSet<_> = changes.iter().flat_map(|one| modules(one.classified)).collect();
        vec![
            Choice::new(frame, "class", "Any class", classes.into_iter().map(|one| (one.to_string(), one.label()))),
            Choice::new(
                frame,
                "severity",
                "Any severity",
                severities.into_iter().map(|one| (one.to_string(), one.label())),
            ),
            Choice::new(frame, "action", "Any action", actions.into_iter().map(|one| (one.to_string(), one.label()))),
            Choice::among(frame, "module", modules.into_iter().take(MAX_MODULES).collect()),
        ]
    }
}

/// Its module and those that call it, without instance keys.
fn modules(change: &ClassifiedChange) -> Vec<String> {
    let address = Address::new(&change.address);
    let names = address.modules();
    let path = |depth| names[..depth].iter().map(|name| format!("module.{name}")).collect::<Vec<_>>().join(".");
    if names.is_empty() { vec![ROOT.into()] } else { (1..=names.len()).map(path).collect() }
}
