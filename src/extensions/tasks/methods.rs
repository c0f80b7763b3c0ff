//! `tasks/get`, `tasks/update` and `tasks/cancel`.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use mcp_lathe_schema::tasks::{CancelTaskRequest, GetTaskRequest, UpdateTaskRequest};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::record::{Record, TaskEnd};
use super::store::{Writer, unavailable};
use super::{Tasks, require_capability};
use crate::call::Call;
use crate::call::item::runtime::custom_method;
use crate::types::{self, CreateMessageResult, ElicitResult, ListRootsResult};
use crate::wire::RpcError;
use crate::wire::envelope::Envelope;
use crate::wire::json::JsonBuffer;
use crate::wire::object::{elicit_request, update_task_request_params as params};
use crate::{Caller, Context, Item, ToolError};

type Answers = BTreeMap<String, Map<String, Value>>;

/// Another caller's task gets the same error as one that does not exist.
fn not_found() -> RpcError {
    RpcError::invalid_params("no such task; it may have expired")
}

impl Tasks {
    /// The catalogue keeps these, and the extension keeps the catalogue, so they hold it weakly.
    pub fn methods(self: &Arc<Self>) -> [Item; 3] {
        [
            GetTaskRequest::METHOD,
            UpdateTaskRequest::METHOD,
            CancelTaskRequest::METHOD,
        ]
        .map(|method| {
            let tasks = Arc::downgrade(self);
            custom_method(
                method.into(),
                async move |_: IgnoredAny, context: Context| {
                    answer(tasks, method, &context.call)
                        .await
                        .map_err(ToolError::rpc)
                },
            )
        })
    }

    /// The task, if it is the caller's and the caller still has the scopes of its tool.
    pub(super) async fn find(&self, call: &Call, id: &str) -> Result<Option<Record>, RpcError> {
        // What a client makes up never becomes part of a key.
        if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let caller = Caller::identity(call.peer.caller.as_deref());
        let record = self.read_task(id).await.map_err(unavailable)?;
        let record = record.filter(|record| record.owner == caller);
        if let Some(record) = &record {
            call.peer.check_scopes(&record.scopes)?;
        }
        Ok(record)
    }
}

/// The task for `tasks/get`, or else `None` for an empty result.
async fn answer(
    tasks: Weak<Tasks>,
    method: &str,
    call: &Call,
) -> Result<Option<Box<RawValue>>, RpcError> {
    let revision = call.client.revision;
    let tasks = tasks.upgrade().filter(|tasks| tasks.is_offered(revision));
    let tasks = tasks.ok_or_else(|| RpcError::unknown_method(method, revision))?;
    require_capability(call)?;
    let sent = Envelope::parse(&call.message).and_then(|it| it.params);
    let sent = sent.unwrap_or_default();
    let id = sent.get(params::TASK_ID).required_text()?;
    let responses = sent.get(params::INPUT_RESPONSES);
    let mut answers = Answers::new();
    if method == UpdateTaskRequest::METHOD {
        responses.json().ok_or_else(|| responses.missing())?;
        for (key, json) in responses.answers()? {
            let answer = serde_json::from_str(&json).map_err(RpcError::invalid_params)?;
            answers.insert(key, answer);
        }
    }
    let record = tasks.find(call, &id).await?.ok_or_else(not_found)?;
    if method == GetTaskRequest::METHOD {
        let mut details = b"{".to_vec();
        record.write_details(&mut details);
        return Ok(RawValue::from_string(details.as_json().into()).ok());
    }
    answers.retain(|key, _| {
        let question = record.questions.get(key);
        question.is_some_and(|asked| asked.answer.is_none())
    });
    for (key, answer) in &answers {
        let checked = check_answer(&record.questions[key].request, &json!(answer));
        checked.map_err(|cause| responses.error(format!(".{key}: {cause}")))?;
    }
    let change = |record: &mut Record| match method {
        CancelTaskRequest::METHOD => record.end(&TaskEnd::Cancelled, &call.server.limits),
        _ => take_answers(record, &answers),
    };
    let changed = tasks.change_task(&id, Some(record), Writer::Client, change);
    changed.await.map_err(unavailable)?.ok_or_else(not_found)?;
    Ok(None)
}

/// Refusing a malformed answer keeps the question open, where taking it would fail the task.
fn check_answer(request: &Value, answer: &Value) -> serde_json::Result<()> {
    match request[elicit_request::METHOD.name].as_str() {
        Some(types::ElicitRequest::METHOD) => ElicitResult::deserialize(answer).map(drop),
        Some(types::ListRootsRequest::METHOD) => ListRootsResult::deserialize(answer).map(drop),
        _ => CreateMessageResult::deserialize(answer).map(drop),
    }
}

/// A question that is not awaited just now takes its answer too: a run on another replica is about to ask it again.
fn take_answers(record: &mut Record, answers: &Answers) -> bool {
    let mut has_changed = false;
    for (key, answer) in answers {
        if let Some(question) = record.questions.get_mut(key)
            && question.answer.is_none()
        {
            question.answer = Some(json!(answer));
            question.request = Value::Null;
            has_changed = true;
        }
    }
    record.touch();
    has_changed
}
