//! Tells the differences that cause a change from those that only come with it.

use serde_json::Value;

use super::{Change, Difference, Role};
use crate::analysis::conventions;
use crate::analysis::plan::value::is_blank;
use crate::analysis::plan::{Configured, Path, PathIndex, Step};
use crate::analysis::vocabulary::Action;

impl Change {
    pub(super) fn assign_roles(&mut self, replace_paths: &[Vec<Value>]) {
        let mirrors: Vec<_> =
            self.differences.iter().map(|one| self.is_mirror(one) || self.is_stray_default_tag(one)).collect();
        let as_path =
            |steps: &Vec<Value>| Path(steps.iter().map_while(|step| Step::try_from(step.clone()).ok()).collect());
        let forcing: PathIndex<_> = replace_paths.iter().map(|steps| (as_path(steps), ())).collect();
        let is_replace = self.action == Action::Replace;
        let has_other_reason = self.reason.as_deref().is_some_and(|reason| reason != "replace_because_cannot_update");
        for (difference, is_mirror) in self.differences.iter_mut().zip(mirrors) {
            difference.forces_replacement = forcing.overlaps(&difference.path);
            let is_cause = difference.forces_replacement
                || (replace_paths.is_empty() && !has_other_reason && !is_blank(&difference.wanted.value));
            if is_mirror {
                difference.role = Role::Computed;
                // Any expression belongs to the original attribute, not to this copy.
                difference.unknown = difference.unknown.map(|_| Configured::Maybe);
            } else if is_replace && !is_cause {
                difference.role = Role::Incidental;
            }
        }
        // An unknown stays a root only if no other root is a more certain cause.
        let certainty = |one: &Difference| match one.configured {
            _ if !one.is_unknown() => 4,
            Configured::Yes => 4,
            _ if one.forces_replacement => 3,
            Configured::Maybe => 2,
            Configured::No => usize::from(one.remote.value.is_null()),
        };
        let surest = self.roots().map(certainty).max().unwrap_or_default();
        for difference in self.differences.iter_mut().filter(|one| one.role == Role::Root && certainty(one) < surest) {
            difference.role = if difference.forces_replacement { Role::Incidental } else { Role::Computed };
        }
    }

    /// `tags_all` beside `tags`, `effective_labels` beside `labels`.
    fn is_mirror(&self, copy: &Difference) -> bool {
        conventions::original_of(copy.path.top()).is_some_and(|original| {
            let inner = if copy.is_unknown() { &[] } else { &copy.path.0[1..] };
            let path = Path([&[Step::Key(original.into())], inner].concat().into());
            self.differences_at(&path).any(|one| {
                (copy.is_unknown() && !self.is_stray_default_tag(one))
                    || (one.path.0[1..] == copy.path.0[1..]
                        && (one.remote.normalized_hash, one.wanted.normalized_hash)
                            == (copy.remote.normalized_hash, copy.wanted.normalized_hash))
            })
        })
    }

    /// The AWS provider reads a default tag into `tags` whenever its value is not the configured one.
    fn is_stray_default_tag(&self, tag: &Difference) -> bool {
        let [Step::Key(attribute), key] = &tag.path.0[..] else { return false };
        let is_in_defaults = |all: &Difference| match &all.path.0[1..] {
            [] => all.unknown == Some(Configured::Yes) && all.saved.is_none() && tag.saved.is_some(),
            [own] => own == key && !all.wanted.value.is_null() && all.remote.exact == tag.remote.exact,
            _ => false,
        };
        attribute == conventions::TAGS
            && tag.wanted.value.is_null()
            && self.differences_at(&Path::attribute(conventions::MERGED_TAGS).join(key.clone())).any(is_in_defaults)
    }
}
