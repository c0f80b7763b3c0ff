//! Writes the JSON that lists an annotated function, in the newest revision and canonical form.

use mcp_lathe_schema::canonical;
use serde_json::{Value, json};

use super::definition::{Definition, ItemKind};
use super::input::{json_object as parse_object, properties};
use crate::Revision;
use crate::types::{Icon, PromptArgument};
use crate::wire::json::{JsonBuffer, Raw, ToJson, json_object};

/// `input` is the JSON text of a tool's input schema, or of a prompt's arguments.
pub(super) fn of_function(
    definition: &Definition,
    name: &str,
    input: Option<String>,
    output: Option<Value>,
) -> Result<Box<str>, String> {
    let meta = definition
        .meta
        .map(|text| parse_object("meta", text))
        .transpose()?;
    let [meta, output] =
        [meta.map(Value::from), output].map(|it| it.as_ref().map(canonical::to_string));
    let [meta, input, output] = [&meta, &input, &output].map(|it| it.as_deref().map(Raw));
    let (description, title) = (definition.description(), definition.title);
    let description = description.as_deref();
    let icons = (!definition.icons.is_empty())
        .then(|| Value::from_iter(definition.icons.iter().map(|it| json!(Icon::new(*it)))));
    let Definition {
        read_only,
        destructive,
        idempotent,
        open_world,
        mime_type,
        ..
    } = *definition;
    let hints = read_only
        .or(destructive)
        .or(idempotent)
        .or(open_world)
        .map(|_| {
            json_object!(tool_annotations {
                DESTRUCTIVE_HINT: destructive,
                IDEMPOTENT_HINT: idempotent,
                OPEN_WORLD_HINT: open_world,
                READ_ONLY_HINT: read_only,
            })
        });
    // Canonical form has the keys in alphabetical order.
    let listing = match (definition.kind, definition.uri) {
        (ItemKind::Tool, _) => json_object!(tool {
            META: meta,
            ANNOTATIONS: hints,
            DESCRIPTION: description,
            ICONS: icons,
            INPUT_SCHEMA: input,
            NAME: name,
            OUTPUT_SCHEMA: output,
            TITLE: title,
        })
        .to_bytes(Revision::LATEST),
        (_, None) => json_object!(prompt {
            META: meta,
            ARGUMENTS: input,
            DESCRIPTION: description,
            ICONS: icons,
            NAME: name,
            TITLE: title,
        })
        .to_bytes(Revision::LATEST),
        (_, Some(uri)) if uri.contains('{') => json_object!(resource_template {
            META: meta,
            DESCRIPTION: description,
            ICONS: icons,
            MIME_TYPE: mime_type,
            NAME: name,
            TITLE: title,
            URI_TEMPLATE: uri,
        })
        .to_bytes(Revision::LATEST),
        (_, Some(uri)) => json_object!(resource {
            META: meta,
            DESCRIPTION: description,
            ICONS: icons,
            MIME_TYPE: mime_type,
            NAME: name,
            TITLE: title,
            URI: uri,
        })
        .to_bytes(Revision::LATEST),
    };
    Ok(listing.as_json().into())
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
    let describe = |(name, property): (&String, &Value)| PromptArgument {
        description: property["description"].as_str().map(Into::into),
        required: Some(is_required(name)),
        ..PromptArgument::new(name)
    };
    let arguments = Vec::from_iter(properties.into_iter().map(describe));
    (!arguments.is_empty()).then(|| canonical::to_string(&json!(arguments)))
}
