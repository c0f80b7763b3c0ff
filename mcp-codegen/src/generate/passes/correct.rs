//! Applies `corrections.json`: the places where a schema differs from the specification's source.

use serde::Deserialize;
use serde_json::{Map, Value};

/// The keyword for the value that an absent member stands for.
pub const IMPLIED: &str = "x-implied";

#[derive(Deserialize)]
struct Correction {
    #[serde(rename = "in")]
    scope: Scope,
    #[serde(flatten)]
    patch: Patch,
}

#[derive(Deserialize)]
enum Scope {
    #[serde(rename = "definition")]
    Definition(String),
    /// Each `XResult` beside an `XRequest` that has a constant method.
    #[serde(rename = "results of requests")]
    Results,
    #[serde(rename = "every definition")]
    Every,
}

/// Each applies only where the fault is still present, so a schema fixed upstream is left alone.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Patch {
    Retype { from: Vec<String>, to: Value },
    Constant { member: String, value: String },
    Implied { member: String, value: String },
    AllOptional { beside: String },
    Lift { definition: String },
}

pub fn run(schema: &mut Value) {
    let table: Vec<Correction> = serde_json::from_str(include_str!("../corrections.json"))
        .expect("the table of corrections is well formed");
    for section in super::read::SECTIONS {
        let Some(Value::Object(definitions)) = schema.get_mut(section) else {
            continue;
        };
        for Correction { scope, patch } in &table {
            let names = definitions
                .keys()
                .filter(|name| scope.has(name, definitions));
            let mut names: Vec<String> = names.cloned().collect();
            names.sort();
            for name in names {
                patch.apply(&mut definitions[&name]);
                if let Patch::Lift { definition } = patch
                    && let Some(nested) = definitions[&name][section].get(definition).cloned()
                {
                    definitions.entry(definition).or_insert(nested);
                }
            }
        }
    }
}

impl Scope {
    fn has(&self, name: &str, definitions: &Map<String, Value>) -> bool {
        match self {
            Self::Definition(wanted) => name == wanted,
            Self::Every => true,
            Self::Results => name
                .strip_suffix("Result")
                .and_then(|stem| definitions.get(&format!("{stem}Request")))
                .is_some_and(|request| request["properties"]["method"]["const"].is_string()),
        }
    }
}

impl Patch {
    fn apply(&self, schema: &mut Value) {
        match self {
            Self::Retype { from, to } => visit(schema, &|schema| {
                if let Some(Value::Array(types)) = schema.get("type")
                    && types.len() == from.len()
                    && from.iter().all(|name| types.iter().any(|it| it == name))
                {
                    schema["type"] = to.clone();
                }
            }),
            Self::AllOptional { beside } => visit(schema, &|schema| {
                if let Some(Value::Array(required)) = schema.get_mut("required")
                    && required.iter().any(|name| name == beside)
                {
                    required.clear();
                }
            }),
            Self::Constant { member, value } => {
                if let Some(open) = property(schema, member).filter(|it| is_open(it)) {
                    open.insert("const".into(), value.as_str().into());
                }
            }
            Self::Implied { member, value } => imply(schema, member, value),
            Self::Lift { .. } => {}
        }
    }
}

fn imply(schema: &mut Value, member: &str, value: &str) {
    if let Some(Value::Array(parts)) = schema.get_mut("allOf") {
        for part in parts {
            imply(part, member, value);
        }
    }
    let allows = |it: &Map<_, _>| is_open(it) || it.get("const").is_some_and(|it| it == value);
    if let Some(found) = property(schema, member).filter(|it| allows(it)) {
        found.insert(IMPLIED.into(), value.into());
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| name != member);
        }
    }
}

fn property<'a>(schema: &'a mut Value, name: &str) -> Option<&'a mut Map<String, Value>> {
    schema.get_mut("properties")?.get_mut(name)?.as_object_mut()
}

fn is_open(property: &Map<String, Value>) -> bool {
    let fixed = ["const", "enum", "anyOf", "oneOf"];
    !fixed.iter().any(|keyword| property.contains_key(*keyword))
}

fn visit(value: &mut Value, patch: &dyn Fn(&mut Value)) {
    patch(value);
    match value {
        Value::Object(members) => members.values_mut().for_each(|it| visit(it, patch)),
        Value::Array(items) => items.iter_mut().for_each(|it| visit(it, patch)),
        _ => {}
    }
}

#[cfg(test)]
#[test]
fn only_what_still_has_the_fault_changes() {
    use serde_json::json;
    let result = |kind| json!({ "properties": { "resultType": kind }, "required": ["resultType"] });
    let request = json!({ "properties": { "method": { "const": "new/method" } } });
    let fixed = result(json!({ "const": "later" }));
    let mut schema = json!({ "$defs": { "NewRequest": request, "NewResult": result(json!({})), "LateRequest": request, "LateResult": fixed } });
    run(&mut schema);
    let corrected = json!({ "properties": { "resultType": { "const": "complete", "x-implied": "complete" } }, "required": [] });
    assert_eq!(schema["$defs"]["NewResult"], corrected);
    assert_eq!(schema["$defs"]["LateResult"], fixed);
}
