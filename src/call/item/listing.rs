//! Writes the JSON that lists an annotated function, in the newest revision and canonical form.

use mcp_lathe_schema::{canonical, keywords};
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
    let has_hints = definition
        .read_only
        .or(definition.destructive)
        .or(definition.idempotent)
        .or(definition.open_world)
        .is_some();
    let hints = has_hints.then_some({
        json_object!(tool_annotations {
            DESTRUCTIVE_HINT: definition.destructive,
            IDEMPOTENT_HINT: definition.idempotent,
            OPEN_WORLD_HINT: definition.open_world,
            READ_ONLY_HINT: definition.read_only,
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
            MIME_TYPE: definition.mime_type,
            NAME: name,
            TITLE: title,
            URI_TEMPLATE: uri,
        })
        .to_bytes(Revision::LATEST),
        (_, Some(uri)) => json_object!(resource {
            META: meta,
            DESCRIPTION: description,
            ICONS: icons,
            MIME_TYPE: definition.mime_type,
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
    let is_required = |name: &str| keywords::strings(schema.get("required")).any(|it| it == name);
    let position = |name: &str| {
        let mut names = definition.argument_names.iter();
        names.position(|it| *it == name).unwrap_or(usize::MAX)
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
