//! What the keywords of JSON Schema are for, and how to walk them.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

/// The members of a schema that is an object.
pub type Keywords = Map<String, Value>;

/// The types of JSON value. `number` includes `integer`.
pub const TYPES: [&str; 6] = ["string", "number", "boolean", "object", "array", "null"];

/// The keywords of a schema, with `true` and `false` spelt as objects.
pub(crate) fn into_keywords(schema: Value) -> Keywords {
    match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(false) => Keywords::from_iter([("not".into(), json!({}))]),
        _ => Keywords::new(),
    }
}

/// Whether `keyword` limits the values that a schema accepts, unlike `description` or `default`.
pub fn is_assertion(keyword: &str) -> bool {
    applies_to(keyword).is_some()
        || matches!(
            keyword,
            "type" | "enum" | "const" | "format" | "$ref" | "$dynamicRef" | "$recursiveRef"
        )
        || matches!(
            keyword,
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else"
        )
}

/// The one type of value that `keyword` says anything about, if there is one.
pub fn applies_to(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => "number",
        "minLength" | "maxLength" | "pattern" => "string",
        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "uniqueItems" => "array",
        "minItems" | "maxItems" | "contains" | "minContains" | "maxContains" => "array",
        "properties" | "patternProperties" | "additionalProperties" | "required" => "object",
        "unevaluatedProperties" | "propertyNames" | "minProperties" | "maxProperties" => "object",
        "dependentRequired" | "dependentSchemas" | "dependencies" => "object",
        _ => return None,
    })
}

/// Whether `keyword` says anything about values of the type `name`.
pub fn concerns(keyword: &str, name: &str) -> bool {
    applies_to(keyword).is_none_or(|only| only == name || (only, name) == ("number", "integer"))
}

/// Whether `keyword` is a lower bound (`Some(true)`) or an upper one (`Some(false)`).
pub(crate) fn is_lower_bound(keyword: &str) -> Option<bool> {
    match keyword {
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => Some(true),
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => Some(false),
        _ => None,
    }
}

/// Orders two numbers, exactly when both are integers.
pub(crate) fn compare_numbers(a: &Value, b: &Value) -> Option<std::cmp::Ordering> {
    let (a, b) = (a.as_number()?, b.as_number()?);
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// The name of the type of `value`, as `type` would give it.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The strings in a keyword such as `type` or `required`, whether it holds one or a list.
pub fn strings(value: Option<&Value>) -> impl Iterator<Item = &str> {
    value
        .map_or(&[][..], as_list)
        .iter()
        .filter_map(Value::as_str)
}

/// The values that `enum` or `const` allow, if the schema has either.
pub fn allowed_values(schema: &Keywords) -> Option<&[Value]> {
    let constant = schema.get("const").map(std::slice::from_ref);
    constant.or_else(|| Some(schema.get("enum")?.as_array()?.as_slice()))
}

fn as_list(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The JSON pointer in a reference to the same document.
pub fn local_pointer(reference: &str) -> Option<Cow<'_, str>> {
    percent_encoding::percent_decode_str(reference.strip_prefix('#')?)
        .decode_utf8()
        .ok()
}

/// The schema that `reference` points to within `root`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&local_pointer(reference)?)
}

/// How a keyword holds schemas.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// One schema, or a list of them.
    Directly,
    /// A map from names to schemas.
    ByName,
}

/// How `keyword` holds schemas, if it does.
pub fn holds_schemas(keyword: &str) -> Option<Holds> {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            Some(Holds::ByName)
        }
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Some(Holds::Directly),
        _ => None,
    }
}

/// Where a subschema sits under its keyword.
#[derive(Clone, Copy, Debug)]
pub enum Slot<'a> {
    /// It is the keyword's value.
    Only,
    /// It is in a list.
    Index(usize),
    /// It is in a map.
    Name(&'a str),
}

/// Calls `visit` with the keyword, slot and value of each schema directly inside `schema`.
pub fn for_each_subschema<'a>(
    schema: &'a Value,
    visit: &mut dyn FnMut(&'a str, Slot<'a>, &'a Value),
) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (holds_schemas(keyword), value) {
            (Some(Holds::ByName), Value::Object(members)) => {
                members
                    .iter()
                    .for_each(|(name, child)| visit(keyword, Slot::Name(name), child));
            }
            (Some(Holds::Directly), Value::Array(list)) => {
                list.iter()
                    .enumerate()
                    .for_each(|(i, child)| visit(keyword, Slot::Index(i), child));
            }
            (Some(Holds::Directly), _) => visit(keyword, Slot::Only, value),
            _ => {}
        }
    }
}
