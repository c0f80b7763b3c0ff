//! What the keywords of JSON Schema are for, and how to walk them.

use serde_json::{Map, Value, json};

/// The members of a schema that is an object.
pub type Keywords = Map<String, Value>;

/// The types of JSON value. `number` includes `integer`.
pub const TYPES: [&str; 6] = ["string", "number", "boolean", "object", "array", "null"];

/// The schema that accepts every value.
pub(crate) const ANYTHING: &Value = &Value::Bool(true);

/// The keywords of a schema, with `true` and `false` spelt as objects.
pub(crate) fn into_keywords(schema: Value) -> Keywords {
    match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(false) => Keywords::from_iter([("not".into(), json!({}))]),
        _ => Keywords::new(),
    }
}

/// Whether the schema is `false` spelt as an object.
pub fn is_never(schema: &Keywords) -> bool {
    let is_any = |not: &Value| *not == true || not.as_object().is_some_and(Map::is_empty);
    schema.get("not").is_some_and(is_any)
}

/// Whether two values are equal as JSON Schema counts it, where `1` is `1.0`.
pub(crate) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(_), Value::Number(_)) => compare_numbers(a, b).is_some_and(|it| it.is_eq()),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            let is_in_b = |(key, a)| b.get::<String>(key).is_some_and(|b| equal(a, b));
            a.len() == b.len() && a.iter().all(is_in_b)
        }
        _ => a == b,
    }
}

/// Whether `value` is of the type `name`.
pub fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        _ => type_of(value) == name,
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

/// Whether any of the schema's keywords limits values.
pub fn has_assertions(schema: &Keywords) -> bool {
    schema.keys().any(|keyword| is_assertion(keyword))
}

/// Whether the schema has `additionalProperties: false`.
pub fn is_closed(schema: &Keywords) -> bool {
    schema.get("additionalProperties") == Some(&Value::Bool(false))
}

/// Whether a keyword such as `uniqueItems` is `true`.
pub(crate) fn is_set(schema: &Keywords, keyword: &str) -> bool {
    schema.get(keyword) == Some(&Value::Bool(true))
}

/// The schema's `type`, with `integer` counted as `number`.
pub(crate) fn type_family(schema: &Keywords) -> Option<&str> {
    let name = schema.get("type")?.as_str()?;
    Some(if name == "integer" { "number" } else { name })
}

/// The type of some values, if they all have the same.
pub(crate) fn common_type(values: &[Value]) -> Option<&'static str> {
    let name = type_of(values.first()?);
    values.iter().all(|it| type_of(it) == name).then_some(name)
}

/// The only value that a schema allows, if it has a `const` or an `enum` of one.
pub(crate) fn only_value(schema: &Value) -> Option<&Value> {
    let values = allowed_values(schema.as_object()?)?;
    values.first().filter(|_| values.len() == 1)
}

/// The items of an array. Any other value has none.
pub fn elements(array: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The members of an object. Any other value has none.
pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Takes out the keywords that limit values, and leaves the annotations.
pub(crate) fn take_assertions(schema: &mut Keywords) -> Keywords {
    let (assertions, annotations) = std::mem::take(schema)
        .into_iter()
        .partition(|(keyword, _)| is_assertion(keyword));
    *schema = annotations;
    assertions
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
    let list = value.and_then(Value::as_array).into_iter().flatten();
    list.chain(value).filter_map(Value::as_str)
}

/// The values that `enum` or `const` allow, if the schema has either.
pub fn allowed_values(schema: &Keywords) -> Option<&[Value]> {
    let constant = schema.get("const").map(std::slice::from_ref);
    constant.or_else(|| Some(schema.get("enum")?.as_array()?.as_slice()))
}

/// The branches of the schema's `anyOf` or `oneOf`.
pub fn branches(schema: &Keywords) -> Option<&Vec<Value>> {
    schema.get("anyOf").or(schema.get("oneOf"))?.as_array()
}

/// Whether a reference applies to the value itself, and not only to values inside it.
pub fn refers_in_place(schema: &Value) -> bool {
    let lists = ["allOf", "anyOf", "oneOf"].map(|keyword| schema[keyword].as_array());
    schema.get("$ref").is_some() || lists.into_iter().flatten().flatten().any(refers_in_place)
}

/// Joins two descriptions as paragraphs. If the second already starts with the first, returns it.
pub fn join_descriptions(first: &str, second: &str) -> String {
    let rest = second.strip_prefix(first);
    match (first, second) {
        (only, "") | ("", only) => only.into(),
        _ if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n")) => second.into(),
        _ => [first, "\n\n", second].concat(),
    }
}

/// A key as one step of a JSON pointer.
pub fn escape_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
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
    for (keyword, value) in entries(schema) {
        match (holds_schemas(keyword), value) {
            (Some(Holds::ByName), Value::Object(members)) => {
                for (name, child) in members {
                    visit(keyword, Slot::Name(name), child);
                }
            }
            (Some(Holds::Directly), Value::Array(list)) => {
                for (index, child) in list.iter().enumerate() {
                    visit(keyword, Slot::Index(index), child);
                }
            }
            (Some(Holds::Directly), _) => visit(keyword, Slot::Only, value),
            _ => {}
        }
    }
}

/// Calls `visit` with each schema directly inside `schema`, to change it.
pub fn for_each_subschema_mut(schema: &mut Keywords, visit: &mut dyn FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match (holds_schemas(keyword), value) {
            (Some(Holds::ByName), Value::Object(members)) => {
                members.values_mut().for_each(|child| visit(keyword, child));
            }
            (Some(Holds::Directly), Value::Array(list)) => {
                list.iter_mut().for_each(|child| visit(keyword, child));
            }
            (Some(Holds::Directly), child) => visit(keyword, child),
            _ => {}
        }
    }
}

/// Whether `test` holds for `schema` or any schema inside it.
pub fn any_subschema(schema: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    let mut found = test(schema);
    for_each_subschema(schema, &mut |_, _, child| {
        found = found || any_subschema(child, test);
    });
    found
}
