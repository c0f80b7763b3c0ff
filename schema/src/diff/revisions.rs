//! Compares two sets of definitions: methods, types and their members.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::compare::SchemaComparer;
use super::{Change, Impact};
use crate::keywords::{self, entries};
use crate::resolve::Resolver;

/// What has changed between two revisions. It displays as a migration guide, without the changes
/// to prose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Guide {
    /// Every change, by section and subject.
    pub changes: Vec<Entry>,
}

/// A part of a [`Guide`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    /// A request or notification has come or gone.
    Method,
    /// A definition has come, gone or been renamed.
    Type,
    /// Something has changed inside a definition.
    Member,
}

/// One change to a method or type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// The kind of change.
    pub section: Section,
    /// The name of the method or type; `#` for the root schema.
    pub subject: String,
    /// The change, with its path inside the type.
    #[serde(flatten)]
    pub change: Change,
}

/// Why a document cannot be compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotASchema(String);

impl fmt::Display for NotASchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotASchema {}

impl Guide {
    /// Whether any change breaks senders or receivers.
    pub fn is_breaking(&self) -> bool {
        let mut impacts = self.changes.iter().map(|entry| entry.change.impact);
        impacts.any(|impact| impact.breaks_senders() || impact.breaks_receivers())
    }
}

type NamedSchemas<'a> = BTreeMap<&'a str, &'a Value>;

/// Compares the definitions of two schema documents by name, and their roots.
pub fn revisions(old: &Value, new: &Value) -> Result<Guide, NotASchema> {
    let (before, after) = (definitions(old, "old")?, definitions(new, "new")?);
    let mut comparer = SchemaComparer::new(old, new, true);
    let mut changes = Vec::new();
    let mut add = |section, subject: &str, change| {
        changes.push(Entry {
            section,
            subject: subject.to_owned(),
            change,
        });
    };

    let (old_methods, new_methods) = (methods(&before), methods(&after));
    for (methods, others, impact, verb) in [
        (&old_methods, &new_methods, Impact::Senders, "removed"),
        (&new_methods, &old_methods, Impact::Receivers, "added"),
    ] {
        for (method, name) in methods.iter().filter(|it| !others.contains_key(it.0)) {
            let change = impact.change(format!("{verb} ({name})"));
            add(Section::Method, method, change);
        }
    }

    // New types, grouped by their property names, so that a rename is found without trying
    // every pair.
    let mut added = BTreeMap::<_, Vec<&str>>::new();
    for (name, schema) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        added.entry(property_names(schema)).or_default().push(name);
    }
    for (name, schema) in &before {
        let mut successor = after.contains_key(name).then_some(*name);
        if successor.is_none()
            && schema.get("properties").is_some()
            && let Some(candidates) = added.get_mut(&property_names(schema))
        {
            let position = candidates.iter().take(16).position(|candidate| {
                let other = after[candidate];
                let is_wording = |change: &Change| change.impact == Impact::Wording;
                (method(schema).is_some() && method(schema) == method(other))
                    || comparer.compare(schema, other).iter().all(is_wording)
            });
            successor = position.map(|index| candidates.remove(index));
        }
        let Some(successor) = successor else {
            add(Section::Type, name, Impact::Both.change("removed"));
            continue;
        };
        if successor != *name {
            let change = Impact::Neither.change(format!("renamed to {successor}"));
            add(Section::Type, name, change);
        }
        for change in comparer.compare(schema, after[successor]) {
            add(Section::Member, successor, change);
        }
    }
    for name in added.into_values().flatten() {
        add(Section::Type, name, Impact::Neither.change("added"));
    }
    for change in comparer.compare(old, new) {
        add(Section::Member, "#", change);
    }

    changes.sort_by(|a, b| (a.section, &a.subject).cmp(&(b.section, &b.subject)));
    Ok(Guide { changes })
}

fn definitions<'a>(root: &'a Value, side: &str) -> Result<NamedSchemas<'a>, NotASchema> {
    let named = entries(&root["$defs"]).chain(entries(&root["definitions"]));
    let named = NamedSchemas::from_iter(named.map(|(name, schema)| (name.as_str(), schema)));
    if named.is_empty() && !root.as_object().is_some_and(keywords::has_assertions) {
        let reason = "it has no `$defs`, and no keyword such as `type`";
        return Err(NotASchema(format!(
            "the {side} document is not a JSON Schema: {reason}"
        )));
    }
    match defect(root, root) {
        Some(defect) => Err(NotASchema(format!("the {side} schema {defect}"))),
        None => Ok(named),
    }
}

/// The first thing in `schema` that makes it unusable.
fn defect(schema: &Value, root: &Value) -> Option<String> {
    if let Some(reference) = schema.get("$ref")
        && reference
            .as_str()
            .and_then(|target| Resolver::new(root).target(target))
            .is_none()
    {
        return Some(format!(
            "has a `$ref` to {reference}, which is not in the document"
        ));
    }
    let mut found = None;
    keywords::for_each_subschema(schema, &mut |keyword, _, child| {
        if !child.is_object() && !child.is_boolean() {
            let name = keywords::type_of(child);
            found = Some(format!("has a {name} for a schema in `{keyword}`"));
        }
        found = found.take().or_else(|| defect(child, root));
    });
    found
}

fn method(schema: &Value) -> Option<&str> {
    keywords::only_value(&schema["properties"]["method"])?.as_str()
}

/// The name of the type of each method.
fn methods<'a>(definitions: &NamedSchemas<'a>) -> BTreeMap<&'a str, &'a str> {
    definitions
        .iter()
        .filter_map(|(name, schema)| Some((method(schema)?, *name)))
        .collect()
}

fn property_names(schema: &Value) -> std::collections::BTreeSet<&String> {
    entries(&schema["properties"]).map(|(key, _)| key).collect()
}
