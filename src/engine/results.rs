//! Turns what a function returned into the result, or the error, of its request.

use std::sync::atomic::Ordering;

use mcp_lathe_schema::portable::RESULT_KEY;
use serde_json::{Value, json};

use super::projection::Shape;
use super::reply::{Fault, JsonBuffer};
use crate::buffers;
use crate::content::base64;
use crate::error::Failure;
use crate::item::Entry;
use crate::item::definition::Kind;
use crate::item::output::{Body, Output};
use crate::protocol::codes;
use crate::server::CacheHint;
use crate::sync::lock;
use crate::types::ContentBlock;
use crate::{Context, Revision, ToolError, seal};

pub(crate) fn render(
    context: &Context,
    outcome: Result<Output, ToolError>,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let call = &context.call;
    // An open question ends the call, whatever the function made of the error it got.
    let rounds = lock(&call.rounds).take();
    let used_input = rounds.is_some();
    if let Some(rounds) = rounds
        && rounds.interrupt(call, out)?
    {
        return Ok(());
    }
    let entry = context.entry().expect("a call has its entry");
    let kind = entry.definition().kind;
    let written = outcome.and_then(|Output(body)| match kind {
        Kind::Tool => tool_result(context, entry, body, out),
        Kind::Prompt => prompt_result(context, entry, body, out),
        Kind::Resource => resource_result(context, entry, body, used_input, out),
    });
    let Err(error) = written else { return Ok(()) };
    let is_for_model =
        kind == Kind::Tool && !matches!(*error.0, Failure::Protocol { .. } | Failure::Panic);
    if !is_for_model {
        return Err(fault(context, error));
    }
    let message = explain(context, &error);
    text_content(open(context, out), &message).put(r#""isError":true}"#);
    Ok(())
}

/// The message for the caller. An internal cause goes to the log instead.
fn explain(context: &Context, error: &ToolError) -> String {
    if !error.is_internal() {
        return error.to_string();
    }
    let reference = format!("{:016x}", u64::from_le_bytes(seal::random()));
    tracing::error!(
        reference,
        name = context.name(),
        cause = error.to_string(),
        "a call failed"
    );
    format!("Internal error. The server's log has the cause under the reference {reference}.")
}

pub(crate) fn fault(context: &Context, error: ToolError) -> Fault {
    let message = explain(context, &error);
    match (&*error.0, &context.call.uri) {
        // A URI whose variables do not fit names nothing.
        (Failure::NotFound(_) | Failure::Arguments(_), Some(uri)) => {
            resource_not_found(context.revision(), uri, &message)
        }
        (Failure::NotFound(_) | Failure::Arguments(_), None) => {
            Fault::new(codes::INVALID_PARAMS, message)
        }
        (Failure::Protocol { code, .. }, _) => Fault::new(*code, message),
        _ => Fault::new(codes::INTERNAL_ERROR, message),
    }
}

pub(super) fn resource_not_found(revision: Revision, uri: &str, message: &str) -> Fault {
    let code = if revision.is_modern() {
        codes::INVALID_PARAMS
    } else {
        codes::LEGACY_RESOURCE_NOT_FOUND
    };
    Fault::new(code, message).with_data(json!({"uri": uri}))
}

fn open<'a>(context: &Context, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    context.call.engine.open_result(context.revision(), out)
}

fn whole(context: &Context, result: Value, out: &mut Vec<u8>) {
    context
        .call
        .engine
        .write_result(result, context.revision(), out);
}

fn text_content<'a>(out: &'a mut Vec<u8>, text: &str) -> &'a mut Vec<u8> {
    out.put(r#""content":[{"type":"text","text":"#)
        .put_string(text)
        .put("}],")
}

/// Moves the text or data across, where serialising would copy it.
fn block_to_json(mut block: ContentBlock) -> Value {
    let (member, payload) = match &mut block {
        ContentBlock::TextContent(block) => ("text", &mut block.text),
        ContentBlock::ImageContent(block) => ("data", &mut block.data),
        ContentBlock::AudioContent(block) => ("data", &mut block.data),
        _ => return json!(block),
    };
    let payload = std::mem::take(payload);
    let mut block = json!(block);
    block[member] = payload.into();
    block
}

fn wrong_kind() -> ToolError {
    ToolError::internal("a hook returned the output of another kind of item")
}

fn tool_result(
    context: &Context,
    entry: &Entry,
    body: Body,
    out: &mut Vec<u8>,
) -> Result<(), ToolError> {
    match body {
        Body::Empty => {
            entry.check_output(|| Value::Null)?;
            open(context, out).put(r#""content":[]}"#);
        }
        Body::Text(text) => {
            entry.check_output(|| Value::Null)?;
            text_content(open(context, out), &text).close(b'}');
        }
        Body::Json(json) => {
            let json = if entry.wraps(json.starts_with('{')) {
                format!(r#"{{"{RESULT_KEY}":{json}}}"#)
            } else {
                json
            };
            entry.check_output(|| serde_json::from_str(&json).unwrap_or_default())?;
            buffers::reserve(out, json.len() * 5 / 2);
            text_content(open(context, out), &json);
            if Shape::Result.has("structuredContent", context.revision()) {
                out.put(r#""structuredContent":"#).put(&json);
            }
            out.close(b'}');
        }
        Body::Tool(mut result) => {
            if let Some(structured) = result
                .structured_content
                .as_mut()
                .filter(|structured| entry.wraps(structured.is_object()))
            {
                *structured = json!({RESULT_KEY: structured.take()});
            }
            if result.is_error != Some(true) {
                entry.check_output(|| result.structured_content.clone().unwrap_or_default())?;
            }
            let blocks = std::mem::take(&mut result.content);
            let mut result = json!(result);
            result["content"] = blocks.into_iter().map(block_to_json).collect();
            whole(context, result, out);
        }
        _ => return Err(wrong_kind()),
    }
    Ok(())
}

fn prompt_result(
    context: &Context,
    entry: &Entry,
    body: Body,
    out: &mut Vec<u8>,
) -> Result<(), ToolError> {
    match body {
        Body::Text(text) => {
            open(context, out)
                .put(r#""messages":[{"role":"user","content":{"type":"text","text":"#)
                .put_string(&text)
                .put("}}],");
            if let Some(description) = entry.definition().description() {
                out.put(r#""description":"#).put_string(&description);
            }
            out.close(b'}');
        }
        Body::Prompt(mut result) => {
            result.description = result
                .description
                .or_else(|| entry.definition().description().map(Into::into));
            whole(context, json!(result), out);
        }
        _ => return Err(wrong_kind()),
    }
    Ok(())
}

fn resource_result(
    context: &Context,
    entry: &Entry,
    body: Body,
    used_input: bool,
    out: &mut Vec<u8>,
) -> Result<(), ToolError> {
    let call = &context.call;
    let hint = if used_input {
        CacheHint::READS
    } else {
        entry
            .read_hint()
            .private_if(call.is_personal.load(Ordering::Relaxed))
    };
    let (member, text, mime_type) = match body {
        Body::Text(text) => (r#","text":"#, text, "text/plain"),
        Body::Json(json) => (r#","text":"#, json, "application/json"),
        Body::Bytes(bytes) => (r#","blob":"#, base64(&bytes), "application/octet-stream"),
        Body::Resource(contents) => {
            whole(
                context,
                json!({"contents": contents, "ttlMs": hint.ttl_ms, "cacheScope": hint.scope().as_str()}),
                out,
            );
            return Ok(());
        }
        _ => return Err(wrong_kind()),
    };
    open(context, out)
        .put(r#""contents":[{"uri":"#)
        .put_string(call.uri.as_deref().unwrap_or_default());
    out.put(r#","mimeType":"#)
        .put_string(entry.definition().mime_type.unwrap_or(mime_type));
    out.put(member).put_string(&text).put("}],");
    hint.write(context.revision(), out);
    out.close(b'}');
    Ok(())
}
