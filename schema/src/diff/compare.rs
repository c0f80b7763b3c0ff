//! Pairs up the forms of two schemas, following references and stopping at cycles.

use std::collections::HashMap;

use serde_json::Value;

use super::view::{self, View};
use super::{Change, Impact};
use crate::keywords::{refers_in_place, type_family};
use crate::resolve::Form;

const MAX_DEPTH: usize = 128;
/// Definitions that share each other would repeat one change at exponentially many paths.
const MAX_SHARED_CHANGES: usize = 200;

pub(super) struct SchemaComparer<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    /// Definitions are compared by name elsewhere, so two references to one name are equal.
    by_name: bool,
    /// The changes between pairs of schemas with references; empty while they are being compared.
    known: HashMap<(String, String), Vec<Change>>,
    depth: usize,
}

impl<'a> SchemaComparer<'a> {
    pub fn new(old_root: &'a Value, new_root: &'a Value, by_name: bool) -> Self {
        Self {
            old_root,
            new_root,
            by_name,
            known: HashMap::new(),
            depth: 0,
        }
    }

    pub fn compare(&mut self, old: &Value, new: &Value) -> Vec<Change> {
        if let (Value::Object(old), Value::Object(new), true) = (old, new, self.by_name)
            && view::named(old).is_some_and(|name| Some(name) == view::named(new))
        {
            return self.keywords(&view::annotations(old), &view::annotations(new));
        }
        if !refers_in_place(old) && !refers_in_place(new) {
            return self.views(old, new);
        }
        let pair = (old.to_string(), new.to_string());
        if let Some(changes) = self.known.get(&pair) {
            return changes.clone();
        }
        self.known.insert(pair.clone(), Vec::new());
        let changes = self.views(old, new);
        self.known.insert(pair, truncated(&changes));
        changes
    }

    fn views(&mut self, old: &Value, new: &Value) -> Vec<Change> {
        let views = View::of(old, self.old_root).zip(View::of(new, self.new_root));
        let Some((old, new)) = views.filter(|_| self.depth < MAX_DEPTH) else {
            return vec![Impact::Both.change("too deep or too tangled to compare")];
        };
        self.depth += 1;
        let mut changes = self.keywords(&old.annotations, &new.annotations);
        let (was, is) = (old.label(), new.label());
        match (old.is_any(), new.is_any()) {
            (true, true) => {}
            (true, false) => {
                changes.push(Impact::Senders.change(format!("was any value, now {is}")))
            }
            (false, true) => {
                changes.push(Impact::Receivers.change(format!("was {was}, now any value")))
            }
            (false, false) => self.unions(old, new, &mut changes),
        }
        self.depth -= 1;
        changes
    }

    fn unions(&mut self, old: View, new: View, changes: &mut Vec<Change>) {
        match (old.exclusive, new.exclusive) {
            (Some(false), Some(true)) => {
                changes.push(Impact::Senders.change("`anyOf` became `oneOf`"))
            }
            (Some(true), Some(false)) => {
                changes.push(Impact::Receivers.change("`oneOf` became `anyOf`"))
            }
            _ => {}
        }
        if let ([old], [new]) = (&old.forms[..], &new.forms[..]) {
            return changes.extend(self.forms(old, new));
        }
        let is_object = |form: &&Form| form.type_name() == Some("object");
        let several_objects = new.forms.iter().filter(is_object).count() > 1;
        let (mut removed, mut added) = (old.forms.clone(), new.forms.clone());
        for is_match in BRANCH_MATCHERS {
            removed.retain(|old| {
                let Some(index) = added.iter().position(|new| is_match(old, new)) else {
                    return true;
                };
                let new = added.remove(index);
                let step = if several_objects {
                    format!("({})", new.label())
                } else {
                    String::new()
                };
                let inner = self.forms(old, &new).into_iter();
                changes.extend(inner.map(|change| change.under(&step)));
                false
            });
        }
        for (view, forms, verb, impact) in [
            (&old, removed, "can no longer be", Impact::Senders),
            (&new, added, "can now be", Impact::Receivers),
        ] {
            for form in forms {
                let message = format!("{verb} {}", form.label());
                // `oneOf` refuses a value that fits two branches, so an overlap breaks both sides.
                let fitting = view.forms.iter().filter(|other| form.may_overlap(other));
                changes.push(match view.exclusive == Some(true) && fitting.count() > 1 {
                    true => Impact::Both.change(message + ", which overlaps in `oneOf`"),
                    false => impact.change(message),
                });
            }
        }
    }

    fn forms(&mut self, old: &Form, new: &Form) -> Vec<Change> {
        if self.by_name && old.name().is_some() && old.name() == new.name() {
            return Vec::new();
        }
        let families = type_family(&old.keywords).zip(type_family(&new.keywords));
        if families.is_some_and(|(old, new)| old != new) {
            let message = format!("was {}, now {}", old.label(), new.label());
            return vec![Impact::Both.change(message)];
        }
        self.keywords(&old.keywords, &new.keywords)
    }
}

/// Ways to recognise a branch of the old union in the new one, the most reliable first.
const BRANCH_MATCHERS: [fn(&Form, &Form) -> bool; 6] = [
    |old, new| old.name().is_some() && old.name() == new.name(),
    |old, new| old.keywords == new.keywords,
    |old, new| {
        let is_kept = |key| new.properties().any(|other| other == key);
        same_requirements(old, new) && old.properties().all(is_kept)
    },
    same_requirements,
    |old, new| !old.tags().is_empty() && old.tags() == new.tags(),
    |old, new| {
        let (before, after) = (old.required(), new.required());
        let related = before.is_empty() || after.is_empty() || !before.is_disjoint(&after);
        let renamed = old.name().is_some() && new.name().is_some();
        let same_family = type_family(&old.keywords) == type_family(&new.keywords);
        same_family && old.tags() == new.tags() && related && !renamed
    },
];

fn same_requirements(old: &Form, new: &Form) -> bool {
    old.type_name() == new.type_name()
        && old.tags() == new.tags()
        && old.required() == new.required()
}

/// The first changes, and one for all the rest.
fn truncated(changes: &[Change]) -> Vec<Change> {
    let (shown, rest) = changes.split_at(changes.len().min(MAX_SHARED_CHANGES));
    let mut truncated = shown.to_vec();
    if !rest.is_empty() {
        let any = |breaks: fn(Impact) -> bool| rest.iter().any(|change| breaks(change.impact));
        let impact = Impact::of(any(Impact::breaks_senders), any(Impact::breaks_receivers));
        truncated.push(impact.change("and more changes, as listed where this type is first used"));
    }
    truncated
}
