//! Writes every union in one form: a flat `anyOf` whose branches are complete schemas.

use serde_json::Value;

use super::declared;
use super::merge::{describe, merge, push_new};
use crate::keywords::{self, Keywords, allowed_values, into_keywords};
use crate::resolve::{disjoint, of_type};

/// Takes a union or a list of types out of `schema`, which keeps only its annotations. Each branch
/// gets the assertions that stood beside the union, so that it can be closed on its own.
pub(super) fn take(schema: &mut Keywords) -> Option<(&'static str, Vec<Keywords>)> {
    let is_list = |keyword: &&str| schema.get(*keyword).is_some_and(Value::is_array);
    let keyword = ["oneOf", "anyOf", "type"].into_iter().find(is_list)?;
    let Some(Value::Array(listed)) = schema.remove(keyword) else {
        return None;
    };
    let shared = keywords::take_assertions(schema);
    let complete = |entry| match entry {
        Value::String(name) => of_type(&name, &shared),
        branch => {
            let mut complete = shared.clone();
            merge(&mut complete, into_keywords(branch));
            Some(complete).filter(|complete| !keywords::is_never(complete))
        }
    };
    let branches = listed.into_iter().filter_map(complete).collect();
    Some((if keyword == "oneOf" { keyword } else { "anyOf" }, branches))
}

/// Puts rewritten branches back into `schema`.
pub(super) fn put(schema: &mut Keywords, keyword: &str, branches: Vec<Value>) {
    let overlaps = |(index, branch): (usize, &Value)| {
        let pair = |other: &Value| Some(disjoint(branch.as_object()?, other.as_object()?));
        branches[..index]
            .iter()
            .any(|other| pair(other) != Some(true))
    };
    if keyword == "oneOf" && branches.iter().enumerate().any(overlaps) {
        schema.insert("oneOf".into(), branches.into());
        return;
    }

    let mut flat = Vec::with_capacity(branches.len());
    for mut branch in branches.into_iter().map(into_keywords) {
        match branch.remove("anyOf") {
            Some(Value::Array(nested)) => {
                nested
                    .into_iter()
                    .for_each(|inner| push_new(&mut flat, inner));
                merge(schema, branch);
            }
            _ => flat.push(branch.into()),
        }
    }
    gather_constants(schema, &mut flat);
    match flat.len() {
        0 => merge(schema, into_keywords(false.into())),
        1 => merge(schema, into_keywords(flat.remove(0))),
        _ => drop(schema.insert("anyOf".into(), flat.into())),
    }
}

/// Joins the branches that are plain string constants into one `enum`, and lists their
/// descriptions in that of the whole.
fn gather_constants(schema: &mut Keywords, branches: &mut Vec<Value>) {
    let is_constant = |branch: &Value| {
        branch["type"] == "string"
            && branch.as_object().is_some_and(|branch| {
                let mut assertions = branch.keys().filter(|key| keywords::is_assertion(key));
                allowed_values(branch).is_some()
                    && assertions.all(|key| matches!(key.as_str(), "type" | "enum" | "const"))
            })
    };
    if branches.iter().filter(|branch| is_constant(branch)).count() < 2 {
        return;
    }
    let (mut values, mut notes, mut aliases) = (Vec::new(), Vec::new(), Keywords::new());
    for branch in branches
        .extract_if(.., |branch| is_constant(branch))
        .map(into_keywords)
    {
        let names = allowed_values(&branch).unwrap_or_default();
        let mut words: Vec<_> = ["title", "description"]
            .iter()
            .filter_map(|k| branch.get(*k)?.as_str())
            .collect();
        if keywords::is_set(&branch, "deprecated") {
            words.push("(deprecated)");
        }
        if !words.is_empty() {
            let names: Vec<_> = names.iter().filter_map(Value::as_str).collect();
            notes.push(format!("- {}: {}", names.join(", "), words.join(" ")));
        }
        names
            .iter()
            .for_each(|name| push_new(&mut values, name.clone()));
        if let Some(Value::Object(more)) = branch.get(declared::VARIANT_ALIASES) {
            aliases.extend(more.clone());
        }
    }
    let mut joined = Keywords::from_iter([
        ("type".into(), "string".into()),
        ("enum".into(), values.into()),
    ]);
    if !aliases.is_empty() {
        joined.insert(declared::VARIANT_ALIASES.into(), aliases.into());
    }
    branches.insert(0, joined.into());
    if !notes.is_empty() {
        describe(schema, notes.join("\n"));
    }
}
