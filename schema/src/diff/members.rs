//! What a change to each keyword means.

use std::collections::BTreeSet;

use serde_json::Value;

use super::compare::SchemaComparer;
use super::{Change, Impact, transition};
use crate::canonical;
use crate::keywords::{self, ANYTHING, Keywords, Slot, elements, is_closed};

impl SchemaComparer<'_> {
    /// Compares two schemas that are not unions, keyword by keyword.
    pub(super) fn keywords(&mut self, old: &Keywords, new: &Keywords) -> Vec<Change> {
        let mut changes = Vec::new();
        for keyword in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let (before, after) = (old.get(keyword), new.get(keyword));
            let mut nested = |step| {
                let changes = self.compare(before.unwrap_or(ANYTHING), after.unwrap_or(ANYTHING));
                changes.into_iter().map(move |change| change.under(step))
            };
            let is_list = before.into_iter().chain(after).any(Value::is_array);
            match keyword.as_str() {
                "properties" | "required" => {}
                "additionalProperties" if is_closed(old) != is_closed(new) => {
                    changes.push(if is_closed(new) {
                        Impact::Senders.change("other keys are now refused")
                    } else {
                        Impact::Receivers.change("other keys are now allowed")
                    })
                }
                "additionalProperties" => changes.extend(nested("*")),
                "items" if !is_list => changes.extend(nested("[]")),
                _ if keywords::holds_schemas(keyword).is_some() => {
                    changes.extend(self.applicator(keyword, before, after));
                }
                _ if before == after => {}
                "enum" => changes.extend(values(before, after)),
                _ => changes.extend(scalar_keyword(keyword, before, after)),
            }
        }
        self.properties(old, new, &mut changes);
        changes
    }

    fn properties(&mut self, old: &Keywords, new: &Keywords, changes: &mut Vec<Change>) {
        let [old_listed, new_listed] = [old, new].map(|it| it.get("properties")?.as_object());
        let [old_required, new_required] =
            [old, new].map(|it| BTreeSet::from_iter(keywords::strings(it.get("required"))));
        let mut names = &old_required | &new_required;
        for listed in old_listed.into_iter().chain(new_listed) {
            names.extend(listed.keys().map(String::as_str));
        }
        for name in names {
            let (was_required, required) =
                (old_required.contains(name), new_required.contains(name));
            let mut found = Vec::new();
            // A closed object refuses a key whether it leaves it out or lists it as `false`.
            let sides = [(old, old_listed), (new, new_listed)].map(|(schema, listed)| {
                listed?
                    .get(name)
                    .filter(|it| **it != false || !is_closed(schema))
            });
            match sides {
                [None, Some(_)] if !was_required => {
                    let need = if required { "required" } else { "optional" };
                    let impact = Impact::of(required, is_closed(old));
                    found.push(impact.change(format!("added, {need}")));
                }
                // Senders still write it and are ignored, and receivers no longer get it.
                [Some(_), None] if !required => found.push(Impact::Both.change("removed")),
                [before, after] => {
                    match (was_required, required) {
                        (false, true) => found.push(Impact::Senders.change("now required")),
                        (true, false) => found.push(Impact::Receivers.change("now optional")),
                        _ => {}
                    }
                    found.extend(
                        self.compare(before.unwrap_or(ANYTHING), after.unwrap_or(ANYTHING)),
                    );
                }
            }
            changes.extend(found.into_iter().map(|change| change.under(name)));
        }
    }

    /// Compares a keyword that holds schemas, where both sides hold them in the same slots.
    fn applicator(
        &mut self,
        keyword: &str,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Vec<Change> {
        let holders = [old, new].map(|value| Value::from_iter(value.map(|v| (keyword, v.clone()))));
        let [before, after] = holders.each_ref().map(|holder| {
            let mut slots = std::collections::BTreeMap::new();
            keywords::for_each_subschema(holder, &mut |_, slot, schema| {
                let step = match slot {
                    Slot::Only => format!("({keyword})"),
                    Slot::Index(index) if keyword.ends_with("tems") => format!("[{index}]"),
                    Slot::Index(index) => format!("({keyword} {index})"),
                    Slot::Name(name) => format!("({name})"),
                };
                slots.insert(step, schema);
            });
            slots
        });
        if !before.keys().eq(after.keys()) {
            let only_limits = matches!(keyword, "not" | "contains" | "propertyNames" | "allOf");
            let impact = if only_limits {
                Impact::of(new.is_some(), old.is_some())
            } else {
                Impact::Both
            };
            return vec![impact.change(transition(keyword, old, new))];
        }
        // Under these, a wider subschema makes a wider schema.
        let direct = matches!(
            keyword,
            "prefixItems" | "items" | "patternProperties" | "propertyNames"
        );
        let mut changes = Vec::new();
        for ((step, old), new) in before.into_iter().zip(after.into_values()) {
            for mut change in self.compare(old, new) {
                if !direct && change.impact != Impact::Wording {
                    change.impact = Impact::Both;
                }
                changes.push(change.under(&step));
            }
        }
        changes
    }
}

fn values(old: Option<&Value>, new: Option<&Value>) -> Vec<Change> {
    let texts = |list| BTreeSet::from_iter(elements(list).map(canonical::to_string));
    match (old.map(texts), new.map(texts)) {
        (Some(old), Some(new)) => {
            let removed = old
                .difference(&new)
                .map(|v| Impact::Senders.change(format!("value {v} removed")));
            let added = new
                .difference(&old)
                .map(|v| Impact::Receivers.change(format!("value {v} added")));
            removed.chain(added).collect()
        }
        (_, Some(new)) => {
            let values = Vec::from_iter(new).join(", ");
            vec![Impact::Senders.change(format!("now limited to {values}"))]
        }
        _ => vec![Impact::Receivers.change("no longer limited to listed values")],
    }
}

/// Compares a keyword that holds no schema. Returns `None` if both values mean the same.
fn scalar_keyword(keyword: &str, old: Option<&Value>, new: Option<&Value>) -> Option<Change> {
    let is_default = |value: &&Value| match keyword {
        "minLength" | "minItems" | "minProperties" => **value == 0,
        "uniqueItems" | "deprecated" => **value == false,
        _ => false,
    };
    let [old, new] = [old, new].map(|side| side.filter(|value| !is_default(value)));
    let order = old
        .zip(new)
        .and_then(|(old, new)| keywords::compare_numbers(old, new));
    if old == new || order.is_some_and(|order| order.is_eq()) {
        return None;
    }
    let impact = match (keyword, keywords::is_lower_bound(keyword).zip(order)) {
        ("title" | "description" | "examples" | "$comment", _) => {
            return Some(Impact::Wording.change(format!("{keyword} changed")));
        }
        ("deprecated" | "$schema" | "$id", _) => Impact::Neither,
        // Leaving the value out now means something else.
        ("default", _) => Impact::of(old.is_some() && new.is_some(), false),
        ("type", _) if old.is_some() && new.is_some() => {
            let narrowed = new.is_some_and(|name| name == "integer");
            Impact::of(narrowed, !narrowed)
        }
        (_, Some((lower, order))) => Impact::of(order.is_lt() == lower, order.is_lt() != lower),
        _ if keywords::is_assertion(keyword) => Impact::of(new.is_some(), old.is_some()),
        _ => Impact::Both,
    };
    Some(impact.change(transition(keyword, old, new)))
}
