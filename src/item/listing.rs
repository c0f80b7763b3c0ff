//! Writes the JSON that lists an annotated function, in the newest revision and canonical form.

use mcp_lathe_schema::canonical;
use serde_json::{Map, Value, json};

use super::definition::{Definition, Kind};
use super::input::{json_object, properties};
use crate::engine::reply::JsonBuffer;

enum Member<'a> {
    Text(Option<&'a str>),
    Json(Option<String>),
}

/// `input` is the JSON text of a tool's input schema, or of a prompt's arguments.
pub(super) fn of_function(
    definition: &Definition,
    name: &str,
    input: Option<String>,
    output: Option<Value>,
) -> Result<Box<str>, String> {
    use Member::{Json, Text};

    let printed = |value: Option<Value>| Json(value.as_ref().map(canonical::to_string));
    let meta = definition.meta.map(|text| json_object("meta", text));
    let icons = definition.icons.iter().map(|source| json!({"src": source}));
    let (input_schema, output, arguments) = match definition.kind {
        Kind::Tool => (input, output, None),
        _ => (None, None, input),
    };
    let uri_key = match definition.template {
        Some(_) => "uriTemplate",
        None => "uri",
    };
    let description = definition.description();
    let members = [
        ("_meta", printed(meta.transpose()?.map(Value::from))),
        ("annotations", printed(hints(definition))),
        ("arguments", Json(arguments)),
        ("description", Text(description.as_deref())),
        ("icons", printed(unless_empty(icons.collect()))),
        ("inputSchema", Json(input_schema)),
        ("mimeType", Text(definition.mime_type)),
        ("name", Text(Some(name))),
        ("outputSchema", printed(output)),
        ("title", Text(definition.title)),
        (uri_key, Text(definition.uri)),
    ];
    debug_assert!(members.is_sorted_by_key(|(key, _)| *key));
    let mut out = Vec::with_capacity(1024);
    out.put("{");
    for (key, member) in &members {
        match member {
            Text(Some(text)) => out.put_key(key).put_string(text).put(","),
            Json(Some(json)) => out.put_key(key).put(json).put(","),
            _ => continue,
        };
    }
    Ok(out.close(b'}').as_json().into())
}

fn unless_empty(values: Vec<Value>) -> Option<Value> {
    (!values.is_empty()).then(|| values.into())
}

fn hints(definition: &Definition) -> Option<Value> {
    let hints = [
        ("readOnlyHint", definition.read_only),
        ("destructiveHint", definition.destructive),
        ("idempotentHint", definition.idempotent),
        ("openWorldHint", definition.open_world),
    ];
    let mut given = Map::new();
    for (key, hint) in hints {
        given.extend(hint.map(|hint| (key.to_owned(), hint.into())));
    }
    (!given.is_empty()).then(|| given.into())
}

/// In the order of the parameters, since hosts fill them by position.
pub(super) fn prompt_arguments(definition: &Definition, schema: &Value) -> Option<String> {
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|other| other == name))
    };
    let position = |name: &str| {
        definition
            .argument_names
            .iter()
            .position(|other| *other == name)
            .unwrap_or(usize::MAX)
    };
    let mut properties: Vec<_> = properties(schema).collect();
    properties.sort_by_key(|(name, _)| (position(name), !is_required(name), *name));
    let describe = |(name, property): (&String, &Value)| {
        let mut argument = json!({"name": name, "required": is_required(name)});
        if let Some(description) = property.get("description") {
            argument["description"] = description.clone();
        }
        argument
    };
    let arguments = unless_empty(properties.into_iter().map(describe).collect());
    arguments.as_ref().map(canonical::to_string)
}
