//! Turns what a function returned into the result, or the error, of its request.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::error::Failure;
use super::item::definition::ItemKind;
use super::item::output::{Body, Output};
use crate::types::{ContentBlock, ReadResourceResult, Role, TextContent};
use crate::util::sync::lock;
use crate::util::{buffers, random};
use crate::wire::content::base64;
use crate::wire::json::{Array, Raw, ToJson, Written, json_object};
use crate::wire::reply::{COMPLETE, Outcome, json_result};
use crate::wire::{CacheHint, RpcError, codes, object};
use crate::{Context, Revision, ToolError};

pub(crate) fn write_result(
    context: &Context,
    returned: Result<Output, ToolError>,
    out: &mut Vec<u8>,
) -> Result<Outcome, RpcError> {
    let (call, revision) = (&context.call, context.revision());
    // An open question ends the call, whatever the function made of the error it got.
    let rounds = lock(&call.rounds).take();
    let used_input = rounds.is_some();
    if let Some(rounds) = rounds
        && rounds.write_input_required(call, out)?
    {
        return Ok(Outcome::Success);
    }
    let kind = context.entry().map(|entry| entry.definition().kind);
    let written = returned.and_then(|Output(body)| {
        match (body, kind) {
            (Body::Written(result), _) => out.extend(result),
            (body, Some(ItemKind::Tool)) => return tool_result(context, body, out),
            (body, Some(ItemKind::Prompt)) => prompt_result(context, body, out)?,
            (body, Some(ItemKind::Resource)) => resource_result(context, body, used_input, out)?,
            (Body::Json(json), _) => {
                let written = call.server.results.write_text(&json, revision, out);
                written.map_err(ToolError::internal)?;
            }
            _ => return Err(wrong_kind()),
        }
        Ok(Outcome::Success)
    });
    written.or_else(|error| {
        let message = message_for_caller(context, &error);
        Err(match (*error.0, call.uri.as_deref()) {
            (Failure::Protocol(error), _) => error,
            (Failure::Panic, _) => RpcError::new(codes::INTERNAL_ERROR, message),
            _ if kind == Some(ItemKind::Tool) => {
                write_text_result(context, Some(&message), None, Some(true), out);
                return Ok(Outcome::ToolError);
            }
            // A URI whose variables do not fit names nothing.
            (Failure::NotFound(_) | Failure::Arguments(_), Some(uri)) => {
                RpcError::resource_not_found(uri, &message, revision)
            }
            (Failure::NotFound(_) | Failure::Arguments(_), None) => {
                RpcError::new(codes::INVALID_PARAMS, message)
            }
            _ => RpcError::new(codes::INTERNAL_ERROR, message),
        })
    })
}

/// The message for the caller. An internal cause goes to the log instead.
fn message_for_caller(context: &Context, error: &ToolError) -> String {
    if !error.is_internal() {
        return error.to_string();
    }
    let reference = format!("{:016x}", random::number());
    tracing::error!(
        reference,
        name = context.name(),
        cause = error.to_string(),
        "a call failed"
    );
    format!("Internal error. The server's log has the cause under the reference {reference}.")
}

fn wrong_kind() -> ToolError {
    ToolError::internal("a hook returned the output of another kind of item")
}

fn text_block(text: &str) -> impl ToJson {
    Written(move |out: &mut Vec<u8>, revision| {
        json_object!(text_content {
            TYPE: TextContent::TYPE,
            TEXT: text
        })
        .write(out, revision);
    })
}

fn write_text_result(
    context: &Context,
    text: Option<&str>,
    structured: Option<&str>,
    is_error: Option<bool>,
    out: &mut Vec<u8>,
) {
    json_result!(
        context.call.server.results,
        COMPLETE,
        call_tool_result {
            CONTENT: Array(text.map(text_block)),
            STRUCTURED_CONTENT: structured.map(Raw),
            IS_ERROR: is_error,
        }
    )
    .write(out, context.revision());
}

/// Moves the text or data across, where serialising would copy it.
fn block_to_json(mut block: ContentBlock) -> Value {
    let (member, payload) = match &mut block {
        ContentBlock::TextContent(block) => (object::text_content::TEXT, &mut block.text),
        ContentBlock::ImageContent(block) => (object::image_content::DATA, &mut block.data),
        ContentBlock::AudioContent(block) => (object::audio_content::DATA, &mut block.data),
        _ => return json!(block),
    };
    let payload = std::mem::take(payload);
    let mut block = json!(block);
    block[member.name] = payload.into();
    block
}

fn tool_result(context: &Context, body: Body, out: &mut Vec<u8>) -> Result<Outcome, ToolError> {
    let entry = context.called_entry();
    let (text, structured) = match entry.with_structured_content(body) {
        Body::Empty => (None, false),
        Body::Text(text) => (Some(text), false),
        Body::Structured(json) => (Some(json), true),
        Body::Tool(mut result) => {
            let is_error = result.is_error == Some(true);
            if !is_error {
                entry.check_output(|| result.structured_content.clone().unwrap_or_default())?;
            }
            let blocks = std::mem::take(&mut result.content);
            let (mut result, definition) = (json!(result), &object::call_tool_result::DEFINITION);
            result[object::call_tool_result::CONTENT.name] =
                blocks.into_iter().map(block_to_json).collect();
            context.call.write_value(result, definition, out);
            return Ok(if is_error {
                Outcome::ToolError
            } else {
                Outcome::Success
            });
        }
        _ => return Err(wrong_kind()),
    };
    let json = text.as_deref().filter(|_| structured);
    entry.check_output(|| json.and_then(|json| json.parse().ok()).unwrap_or_default())?;
    buffers::reserve(out, json.map_or(0, str::len) * 5 / 2);
    write_text_result(context, text.as_deref(), json, None, out);
    Ok(Outcome::Success)
}

fn prompt_result(context: &Context, body: Body, out: &mut Vec<u8>) -> Result<(), ToolError> {
    let (results, revision) = (&context.call.server.results, context.revision());
    let entry = context.called_entry();
    let description = entry.description.prompt_description.as_deref();
    match body {
        Body::Text(text) => json_result!(
            results,
            COMPLETE,
            get_prompt_result {
                MESSAGES: Array([json_object!(prompt_message {
                    ROLE: Role::User.as_str(),
                    CONTENT: text_block(&text)
                })]),
                DESCRIPTION: description,
            }
        )
        .write(out, revision),
        Body::Prompt(mut result) => {
            result.description = result.description.or(description.map(Into::into));
            let definition = &object::get_prompt_result::DEFINITION;
            context.call.write_value(json!(result), definition, out);
        }
        _ => return Err(wrong_kind()),
    }
    Ok(())
}

fn resource_result(
    context: &Context,
    body: Body,
    used_input: bool,
    out: &mut Vec<u8>,
) -> Result<(), ToolError> {
    let (call, entry, revision) = (&context.call, context.called_entry(), context.revision());
    let hint = match used_input {
        true => CacheHint::READS,
        false => entry
            .read_hint()
            .private_if(call.is_personal.load(Ordering::Relaxed)),
    };
    let uri = call.uri.as_deref().unwrap_or_default();
    let mime_type = |usual| entry.description.mime_type.as_deref().unwrap_or(usual);
    let mut write = |contents: &dyn Fn(&mut Vec<u8>, Revision)| {
        json_result!(
            call.server.results,
            COMPLETE,
            read_resource_result {
                CONTENTS: Written(contents),
                TTL_MS: hint.ttl_ms,
                CACHE_SCOPE: hint.scope().as_str(),
            }
        )
        .write(out, revision);
    };
    let (text, usual) = match body {
        Body::Text(text) => (text, "text/plain"),
        Body::Json(json) => (json, "application/json"),
        Body::Bytes(bytes) => {
            let (blob, mime_type) = (base64(&bytes), mime_type("application/octet-stream"));
            write(&|out, revision| {
                Array([json_object!(blob_resource_contents {
                    URI: uri,
                    MIME_TYPE: mime_type,
                    BLOB: &*blob
                })])
                .write(out, revision);
            });
            return Ok(());
        }
        Body::Resource(contents) => {
            let result = json!(ReadResourceResult::new(hint.scope(), contents, hint.ttl_ms));
            call.write_value(result, &object::read_resource_result::DEFINITION, out);
            return Ok(());
        }
        _ => return Err(wrong_kind()),
    };
    write(&|out, revision| {
        Array([json_object!(text_resource_contents {
            URI: uri,
            MIME_TYPE: mime_type(usual),
            TEXT: &*text
        })])
        .write(out, revision);
    });
    Ok(())
}
