//! Cuts a value of the newest revision down to what an older one defines.

use serde_json::{Map, Value, json};

use super::object::{
    audio_content, create_message_request_params, elicit_request_form_params, resource_link,
    sampling_message, text_content,
};
use super::{Definition, Revision};
use crate::types::{
    AudioContent, BlobResourceContents, EmbeddedResource, ResourceLink, TextContent,
};

/// `false` only if projecting this listing would leave it as it is, which spares parsing it.
pub(crate) fn may_change(listing: &str, definition: &Definition, revision: Revision) -> bool {
    let mut members = definition
        .0
        .iter()
        .filter(|(member, _)| listing.contains(member.name));
    members.any(|(member, inner)| {
        !revision.has(*member) || inner.iter().any(|it| may_change(listing, it, revision))
    })
}

/// Drops the members that the generated `definition` says the revision lacks, and respells the rest.
pub(crate) fn project(value: &mut Value, definition: &Definition, revision: Revision) {
    let is = |other: &Definition| std::ptr::eq(definition, other);
    match value {
        _ if revision == Revision::LATEST => return,
        Value::Array(items) => {
            return items
                .iter_mut()
                .for_each(|it| project(it, definition, revision));
        }
        Value::Object(members) if revision < Revision::V2025_11_25 => {
            if is(&create_message_request_params::DEFINITION) {
                split_messages(members);
            } else if is(&elicit_request_form_params::DEFINITION) {
                simplify_form(members);
            } else if is(&audio_content::DEFINITION) {
                replace_newer_content(value, revision);
            }
        }
        _ => {}
    }
    let Value::Object(members) = value else {
        return;
    };
    for (member, inner) in definition.0 {
        if !revision.has(*member) {
            members.retain(|key, _| key != member.name);
        } else if let Some(value) = members.get_mut(member.name) {
            inner.iter().for_each(|it| project(value, it, revision));
        }
    }
}

/// Says the same in a kind of content that the revision has.
fn replace_newer_content(block: &mut Value, revision: Revision) {
    let text = |member: super::Member| block[member.name].as_str().unwrap_or_default();
    let mut older = match text(text_content::TYPE) {
        AudioContent::TYPE if revision < Revision::V2025_03_26 => {
            json!(EmbeddedResource::new(BlobResourceContents {
                mime_type: Some(text(audio_content::MIME_TYPE).into()),
                ..BlobResourceContents::new(text(audio_content::DATA), "urn:audio:inline")
            }))
        }
        ResourceLink::TYPE if revision < Revision::V2025_06_18 => {
            let (name, uri) = (text(resource_link::NAME), text(resource_link::URI));
            json!(TextContent::new(format!("{name}: {uri}")))
        }
        _ => return,
    };
    if let Some(annotations) = block.get_mut(text_content::ANNOTATIONS.name) {
        older[text_content::ANNOTATIONS.name] = annotations.take();
    }
    *block = older;
}

/// In older revisions a message holds one block.
fn split_messages(sampling: &mut Map<String, Value>) {
    let (role, content) = (sampling_message::ROLE.name, sampling_message::CONTENT.name);
    let Some(Value::Array(messages)) =
        sampling.get_mut(create_message_request_params::MESSAGES.name)
    else {
        return;
    };
    let split = |message: Value| match message[content].as_array() {
        Some(blocks) => Vec::from_iter(
            blocks
                .iter()
                .map(|it| json!({role: message[role], content: it})),
        ),
        None => vec![message],
    };
    *messages = std::mem::take(messages)
        .into_iter()
        .flat_map(split)
        .collect();
}

/// In older revisions only booleans have a default, and titles of choices have another spelling.
fn simplify_form(elicitation: &mut Map<String, Value>) {
    let Some(Value::Object(schema)) =
        elicitation.get_mut(elicit_request_form_params::REQUESTED_SCHEMA.name)
    else {
        return;
    };
    schema.remove("$schema");
    let fields = schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut);
    for field in fields.filter_map(Value::as_object_mut) {
        field.retain(|key, value| key != "default" || value.is_boolean());
        if let Some(Value::Array(choices)) = field.remove("oneOf") {
            for (list, key) in [("enum", "const"), ("enumNames", "title")] {
                field.insert(
                    list.into(),
                    choices.iter().map(|choice| choice[key].clone()).collect(),
                );
            }
        }
    }
}
