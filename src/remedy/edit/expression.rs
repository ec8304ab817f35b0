//! A patch, applied to an expression. It changes the smallest piece that it can reach.

use std::collections::BTreeMap;

use hcl_edit::expr::{Array, Expression, Object};
use serde_json::Value;

use super::items::Arrangement;
use super::scope::{Place, Scope};
use super::syntax::{self, span};
use super::{Refusal, Splices};
use crate::plan::value::scalar_text;
use crate::remedy::literal::{self, Line, is_writable};
use crate::remedy::patch::{Item, Shape};
use crate::remedy::schema::Type;
use crate::remedy::wrapper::jsonencode;
use crate::remedy::{Manner, Patch};

pub struct Rewriter<'r, 's> {
    pub scope: &'r Scope<'s>,
    pub manner: Manner,
}

/// In a document, every list is in the order in which it is written.
static IN_DOCUMENT: Type = Type::Dynamic;

impl<'s> Rewriter<'_, 's> {
    pub(super) fn expression(&self, place: Place<'s>, written: &'s Expression, patch: &Patch, of: &Type) -> Splices {
        let wrap = || {
            let wrapper = patch.wrapper.as_ref().ok_or(Refusal::Opaque)?;
            Ok(place.file.surround(written, &wrapper.before, &wrapper.after))
        };
        let follow = || {
            let (place, source) = self.scope.follow(place, syntax::bare(written)).ok_or(Refusal::Opaque)?;
            self.expression(place, source, patch, of)
        };
        let enter = || self.enter(place, syntax::bare(written), patch, of);
        match (self.manner, &patch.shape) {
            _ if patch.is_idle() => Ok(Vec::new()),
            (Manner::Pin, Shape::Leaf) => self.pin(place, written, &patch.remote),
            (Manner::Pin, _) => enter().or_else(|_| follow()),
            (Manner::Wrap, Shape::Document(_)) => enter().or_else(|_| wrap()).or_else(|_| follow()),
            (Manner::Wrap, _) => wrap().or_else(|_| enter()).or_else(|_| follow()),
            // What a reference leads to may be shared, so an addition is better made here.
            (Manner::Write, _) => enter()
                .or_else(|_| overwrite(place, written, patch))
                .or_else(|_| self.extend(place, written, patch))
                .or_else(|_| follow())
                .or_else(|_| wrap()),
        }
    }

    fn enter(&self, place: Place<'s>, written: &'s Expression, patch: &Patch, of: &Type) -> Splices {
        match (&patch.shape, written, syntax::call(written)) {
            (Shape::Fields(fields), Expression::Object(object), _) => self.object(place, object, fields, of),
            (Shape::Fields(fields), _, Some(("merge", maps))) => self.merged(place, &maps, fields, of),
            (Shape::Items(items), Expression::Array(list), _) => self.list(place, list, items, patch, of),
            (Shape::Document(inner), ..) => {
                self.expression(place, syntax::jsonencoded(written).ok_or(Refusal::Opaque)?, inner, &IN_DOCUMENT)
            }
            _ => Err(Refusal::Opaque),
        }
    }

    fn object(&self, place: Place<'s>, object: &'s Object, fields: &BTreeMap<String, Patch>, of: &Type) -> Splices {
        let (mut splices, mut dropped, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (name, patch) in fields.iter().filter(|(name, _)| of.field(name).is_none_or(|field| !field.is_computed)) {
            match syntax::entry(object, name) {
                Some(entry) if patch.is_removal() && self.manner == Manner::Write => dropped.push(entry.span),
                Some(entry) => splices.extend(self.expression(place, entry.value, patch, of.at_key(name))?),
                None if patch.is_addition() || of.field(name).is_some() => added.push(self.pair(name, patch)?),
                None => return Err(Refusal::Opaque),
            }
        }
        for entry in dropped {
            splices.push(match added.pop() {
                Some(line) => place.file.replace(entry, &line.unaligned()),
                None => place.file.remove(entry),
            });
        }
        let last = syntax::entries(object).last().map(|entry| entry.span);
        splices.extend((!added.is_empty()).then(|| place.file.append_to_object(span(object), last, &added)));
        Ok(splices)
    }

    /// A key is changed in the last map that has it, and added to the last that is written out.
    fn merged(
        &self,
        place: Place<'s>,
        maps: &[&'s Expression],
        fields: &BTreeMap<String, Patch>,
        of: &Type,
    ) -> Splices {
        let (added, changed): (BTreeMap<_, _>, BTreeMap<_, _>) =
            fields.clone().into_iter().partition(|(_, patch)| patch.is_addition());
        let mut splices = Vec::new();
        if !added.is_empty() {
            let object = maps.iter().rev().find_map(|map| map.as_object()).ok_or(Refusal::Opaque)?;
            splices = self.object(place, object, &added, of)?;
        }
        for field in changed {
            let one = Patch::of_fields([field].into());
            let made = maps.iter().rev().find_map(|map| self.expression(place, map, &one, of).ok());
            splices.extend(made.ok_or(Refusal::Opaque)?);
        }
        Ok(splices)
    }

    fn list(&self, place: Place<'s>, list: &'s Array, items: &[Item], patch: &Patch, of: &Type) -> Splices {
        let elements: Vec<_> = list.iter().collect();
        let written: Vec<_> = elements.iter().map(|element| (span(*element), syntax::outline(element))).collect();
        let arrangement = Arrangement::of(&written, items, patch, of, self.manner)?;
        let mut splices = arrangement.moves_and_removals(place.file);
        for &(at, patch) in &arrangement.changed {
            splices.extend(self.expression(place, elements[at], patch, of.item())?);
        }
        for (next, patches) in &arrangement.added {
            let values = patches.iter().map(|patch| Ok(literal::value(&self.addition(patch)?)));
            let values: Vec<_> = values.collect::<Result<_, _>>()?;
            match next {
                Some(next) => splices.push(place.file.insert_before(written[*next].0.start, &values.join(", "), ",")),
                None => splices.extend(place.file.append_to_list(span(list), list.iter().last().map(span), &values)),
            }
        }
        Ok(splices)
    }

    /// Adds keys or last items around an expression that cannot be entered.
    fn extend(&self, place: Place<'s>, written: &'s Expression, patch: &Patch) -> Splices {
        let new_keys = |patch: &Patch| match &patch.shape {
            Shape::Fields(fields) if fields.values().all(Patch::is_addition) => {
                let pairs = fields.iter().map(|(name, patch)| self.pair(name, patch));
                Ok(literal::object(&pairs.collect::<Result<Vec<_>, _>>()?))
            }
            _ => Err(Refusal::Opaque),
        };
        let (before, after) = match (&patch.shape, patch.remote.as_array().zip(patch.wanted.as_array())) {
            (Shape::Document(inner), _) => ("jsonencode(merge(jsondecode(", format!("), {}))", new_keys(inner)?)),
            (Shape::Items(_), Some((remote, wanted))) if remote.starts_with(wanted) && is_writable(&patch.remote) => {
                ("concat(", format!(", {})", literal::value(&remote[wanted.len()..].into())))
            }
            _ => ("merge(", format!(", {})", new_keys(patch)?)),
        };
        Ok(place.file.surround(written, before, &after))
    }

    fn pair(&self, name: &str, patch: &Patch) -> Result<Line, Refusal> {
        is_writable(&name.into()).then_some(()).ok_or(Refusal::Opaque)?;
        Ok(Line::Pair(literal::key(name), literal::value(&self.addition(patch)?)))
    }
}

/// Puts the remote value in the place of one that is written out, and so has nothing to lose.
fn overwrite(place: Place<'_>, written: &Expression, patch: &Patch) -> Splices {
    let (remote, text) = (patch.known_remote(), &place.file.text[span(written)]);
    let present = match written {
        Expression::Array(items) if items.iter().all(|item| syntax::scalar(item).is_some()) && !has_comment(text) => {
            syntax::outline(written)
        }
        Expression::Object(object) if object.is_empty() => syntax::outline(written),
        _ => syntax::scalar(written).ok_or(Refusal::Opaque)?,
    };
    let is_alike =
        |other: &Value| present == *other || scalar_text(&present).is_some_and(|it| scalar_text(other) == Some(it));
    if present == remote {
        return Ok(Vec::new());
    } else if !is_writable(&remote) || (place.is_indirect() && !is_alike(&patch.wanted)) {
        return Err(Refusal::Opaque);
    }
    let heredoc = remote.as_str().filter(|_| matches!(written, Expression::HeredocTemplate(_)));
    let kept_as_heredoc = heredoc.and_then(|text| place.file.replace_heredoc(span(written), text));
    let value = match &patch.shape {
        Shape::Document(inner) if remote == jsonencode(&inner.remote) => {
            format!("jsonencode({})", literal::value(&inner.remote))
        }
        _ => literal::value(&remote),
    };
    Ok(vec![kept_as_heredoc.unwrap_or_else(|| place.file.replace(span(written), &value))])
}

fn has_comment(text: &str) -> bool {
    crate::text::regex!(r"(?m)(?:^|\s)(?:#|//|/\*)").is_match(text)
}
