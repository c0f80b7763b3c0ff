//! Reading a reply straight from its text into the result type of its method.

use std::fmt;

use mcp_lathe_schema::tasks::CreateTaskResult;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::error::{ClientError, Result, excerpt};
use crate::types::{self, CacheScope, InputRequiredResult};
use crate::wire::object::{self, cacheable_result, call_tool_result, mcp_result};
use crate::wire::reply::COMPLETE;

/// A result, by its `resultType`.
pub(super) enum Reply<T> {
    Complete(T),
    InputRequired(Box<InputRequiredResult>),
    /// With the task's id.
    Task(String),
}

impl<T> Reply<T> {
    /// The result of a method that always completes at once.
    pub fn complete(self) -> Result<T> {
        match self {
            Self::Complete(result) => Ok(result),
            _ => Err(ClientError::Protocol(
                "the server answered with a resultType that the method does not allow".into(),
            )),
        }
    }
}

/// A result type, which refuses any `resultType` but `complete`.
pub(super) trait Completed: DeserializeOwned {
    /// Writes the required members that servers are known to leave out.
    fn fill(_result: &mut Value) {}
}

impl Completed for types::CallToolResult {
    fn fill(result: &mut Value) {
        let content = &mut result[call_tool_result::CONTENT.name];
        if content.is_null() {
            *content = json!([]);
        }
    }
}

impl Completed for types::ReadResourceResult {
    fn fill(result: &mut Value) {
        let ttl = &mut result[cacheable_result::TTL_MS.name];
        *ttl = ttl.as_u64().unwrap_or(0).into();
        let scope = &mut result[cacheable_result::CACHE_SCOPE.name];
        *scope = json!(CacheScope::deserialize(&*scope).unwrap_or(CacheScope::Private));
    }
}

impl Completed for types::GetPromptResult {}
impl Completed for types::CompleteResult {}

/// The `result` member as it is, or the error that stands in its place.
pub(super) fn result<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    #[derive(Deserialize)]
    struct Response<T> {
        result: Option<T>,
        error: Option<Box<types::Error>>,
    }

    let response: Response<T> =
        serde_json::from_str(text).map_err(|error| malformed(text, &error))?;
    match (response.error, response.result) {
        (Some(error), _) => Err(ClientError::Rpc(error)),
        (None, result) => result.ok_or_else(|| malformed(text, &"it has neither result nor error")),
    }
}

/// Checks that a reply is no error, and ignores its result.
pub(super) fn success(text: &str) -> Result<()> {
    result::<IgnoredAny>(text).map(drop)
}

/// Reads a result of any `resultType`. The usual one, well-formed and complete, is parsed only once.
pub(super) fn read<T: Completed>(text: &str) -> Result<Reply<T>> {
    if let Ok(complete) = result(text) {
        return Ok(Reply::Complete(complete));
    }
    let found: Value = result(text)?;
    let reply = match found[mcp_result::RESULT_TYPE.name].as_str() {
        None | Some(COMPLETE) => completed(found).map(Reply::Complete),
        Some(InputRequiredResult::RESULT_TYPE) => leniently(found).map(Reply::InputRequired),
        Some(CreateTaskResult::RESULT_TYPE) => {
            String::deserialize(&found[object::task::TASK_ID.name]).map(Reply::Task)
        }
        Some(unknown) => {
            let unknown = excerpt(unknown);
            return Err(ClientError::Protocol(format!(
                "the server answered with the unknown resultType {unknown:?}"
            )));
        }
    };
    reply.map_err(|error| malformed(text, &error))
}

pub(super) fn completed<T: Completed>(mut result: Value) -> serde_json::Result<T> {
    if result.is_object() {
        T::fill(&mut result);
    }
    leniently(result)
}

/// Reads a protocol type from a server that writes null for what it leaves unset.
pub(super) fn leniently<T: DeserializeOwned>(mut value: Value) -> serde_json::Result<T> {
    drop_nulls(&mut value);
    serde_json::from_value(value)
}

fn drop_nulls(value: &mut Value) {
    /// These members hold arbitrary JSON, in which a null is meaningful.
    const OPAQUE: [&str; 5] = [
        mcp_result::META.name,
        call_tool_result::STRUCTURED_CONTENT.name,
        object::tool::INPUT_SCHEMA.name,
        object::tool::OUTPUT_SCHEMA.name,
        object::tool_use_content::INPUT.name,
    ];
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => members.retain(|key, member| {
            if !OPAQUE.contains(&key.as_str()) {
                drop_nulls(member);
            }
            !member.is_null()
        }),
        _ => {}
    }
}

fn malformed(text: &str, reason: &dyn fmt::Display) -> ClientError {
    let (reason, text) = (excerpt(&reason.to_string()), excerpt(text));
    ClientError::Protocol(format!(
        "the server's reply is malformed ({reason}): {text}"
    ))
}
