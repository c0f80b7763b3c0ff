//! Compares two sets of definitions: methods, types and their members.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::compare::Comparer;
use super::{Change, Impact};
use crate::keywords;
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

type Definitions<'a> = BTreeMap<&'a str, &'a Value>;

/// Compares the definitions of two schema documents by name, and their roots.
pub fn revisions(old: &Value, new: &Value) -> Result<Guide, NotASchema> {
    let (before, after) = (definitions(old, "old")?, definitions(new, "new")?);
    let mut comparer = Comparer::new(old, new, true);
    let mut changes = Vec::new();
    let mut add = |section, subject: &str, change| {
        changes.push(Entry {
            section,
            subject: subject.to_owned(),
            change,
        });
    };

    let (old_methods, new_methods) = (methods(&before), methods(&after));
    for (method, name) in old_methods
        .iter()
        .filter(|(m, _)| !new_methods.contains_key(*m))
    {
        add(
            Section::Method,
            method,
            Change::new(Impact::Senders, format!("removed ({name})")),
        );
    }
    for (method, name) in new_methods
        .iter()
        .filter(|(m, _)| !old_methods.contains_key(*m))
    {
        add(
            Section::Method,
            method,
            Change::new(Impact::Receivers, format!("added ({name})")),
        );
    }

    // By the keys of their properties, so that a rename is found without trying every pair.
    let mut added = BTreeMap::<_, Vec<&str>>::new();
    for (name, schema) in after.iter().filter(|(name, _)| !before.contains_key(*name)) {
        added.entry(property_names(schema)).or_default().push(name);
    }
    for (name, schema) in &before {
        let mut successor = after.contains_key(name).then_some(*name);
        let candidates = added.get_mut(&property_names(schema));
        if let Some(candidates) =
            candidates.filter(|_| successor.is_none() && schema.get("properties").is_some())
        {
            let mut is_same = |candidate: &&str| {
                let same_method =
                    method(schema).is_some() && method(schema) == method(after[candidate]);
                same_method
                    || comparer
                        .compare(schema, after[candidate])
                        .iter()
                        .all(|c| c.impact == Impact::Wording)
            };
            successor = candidates
                .iter()
                .take(16)
                .position(&mut is_same)
                .map(|i| candidates.remove(i));
        }
        let Some(successor) = successor else {
            add(Section::Type, name, Change::new(Impact::Both, "removed"));
            continue;
        };
        if successor != *name {
            add(
                Section::Type,
                name,
                Change::new(Impact::Neither, format!("renamed to {successor}")),
            );
        }
        for change in comparer.compare(schema, after[successor]) {
            add(Section::Member, successor, change);
        }
    }
    for name in added.into_values().flatten() {
        add(Section::Type, name, Change::new(Impact::Neither, "added"));
    }
    comparer
        .compare(old, new)
        .into_iter()
        .for_each(|change| add(Section::Member, "#", change));

    changes.sort_by(|a, b| (a.section, &a.subject).cmp(&(b.section, &b.subject)));
    Ok(Guide { changes })
}

fn definitions<'a>(root: &'a Value, side: &str) -> Result<Definitions<'a>, NotASchema> {
    let named = ["$defs", "definitions"]
        .into_iter()
        .filter_map(|key| root[key].as_object());
    let named: Definitions<'_> = named
        .flatten()
        .map(|(name, schema)| (name.as_str(), schema))
        .collect();
    let asserts = root
        .as_object()
        .is_some_and(|root| root.keys().any(|k| keywords::is_assertion(k)));
    if named.is_empty() && !asserts {
        let reason = "it has no `$defs`, and no keyword such as `type`";
        return Err(NotASchema(format!(
            "the {side} document is not a JSON Schema: {reason}"
        )));
    }
    match fault(root, root) {
        Some(fault) => Err(NotASchema(format!("the {side} schema {fault}"))),
        None => Ok(named),
    }
}

/// The first thing in `schema` that makes it unusable.
fn fault(schema: &Value, root: &Value) -> Option<String> {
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
            found = Some(format!(
                "has a {} for a schema in `{keyword}`",
                keywords::type_of(child)
            ));
        }
        found = found.take().or_else(|| fault(child, root));
    });
    found
}

fn method(schema: &Value) -> Option<&str> {
    match keywords::allowed_values(schema["properties"]["method"].as_object()?)? {
        [only] => only.as_str(),
        _ => None,
    }
}

/// The name of the type of each method.
fn methods<'a>(definitions: &Definitions<'a>) -> BTreeMap<&'a str, &'a str> {
    definitions
        .iter()
        .filter_map(|(name, schema)| Some((method(schema)?, *name)))
        .collect()
}

fn property_names(schema: &Value) -> std::collections::BTreeSet<&String> {
    schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys())
        .collect()
}
