//! `tasks/get`, `tasks/update` and `tasks/cancel`.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_lathe_schema::tasks::UpdateTaskResult;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::record::{Ending, Record};
use super::store::{Writer, unavailable};
use crate::engine::call::Call;
use crate::engine::capabilities::{Capabilities, Capability};
use crate::engine::dispatch::{Received, Request};
use crate::engine::params::missing;
use crate::engine::reply::Fault;
use crate::engine::results;
use crate::item::definition::Work;
use crate::types::{CreateMessageResult, ElicitResult, ListRootsResult};
use crate::{Caller, Context, ToolError};

type Answers = BTreeMap<String, Map<String, Value>>;

enum Action {
    Get,
    Answer(Answers),
    Cancel,
}

/// The task to show, or `None` for a bare acknowledgement.
type Outcome = Result<Option<Record>, Fault>;

/// Another caller's task is not told apart from one that never was.
fn not_found() -> Fault {
    Fault::invalid_params("no such task; it may have expired")
}

impl Request<'_> {
    pub(crate) fn require_tasks(&self) -> Result<(), Fault> {
        match self.client.takes_tasks() {
            true => Ok(()),
            false => Err(Capabilities(Capability::Tasks as u8).missing(self.client.revision)),
        }
    }

    pub(crate) fn task_method(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        if !self.engine.offers_tasks() {
            return Err(self.unknown_method());
        }
        self.require_tasks()?;
        let id = self
            .params
            .task_id
            .as_deref()
            .ok_or_else(|| missing("taskId"))?
            .to_owned();
        let action = match self.method {
            "tasks/get" => Action::Get,
            "tasks/cancel" => Action::Cancel,
            _ if self.params.has_input_responses() => {
                let parse =
                    |(key, answer): (String, String)| Ok((key, serde_json::from_str(&answer)?));
                let answers = self.params.input_responses()?.into_iter().map(parse);
                let answers: serde_json::Result<_> = answers.collect();
                Action::Answer(answers.map_err(Fault::invalid_params)?)
            }
            _ => return Err(missing("inputResponses")),
        };
        let call = Arc::new(Call::new(self, false)?);
        let context = Context::new(call.clone(), None);
        let work: Work<Outcome> = Box::pin(async move { Ok(act(&call, &id, action).await) });
        self.run(context, |_| Ok(work), render, out)
    }
}

/// The task, if it is the caller's and the caller still has the scopes of its tool.
pub(super) async fn find(call: &Call, id: &str) -> Result<Option<Record>, Fault> {
    // What a client makes up never becomes part of a key.
    if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let caller = Caller::identity(call.peer.caller.as_deref());
    let record = call.engine.read_task(id).await.map_err(unavailable)?;
    let record = record.filter(|record| record.owner == caller);
    record
        .iter()
        .try_for_each(|record| call.peer.check_scopes(&record.scopes))?;
    Ok(record)
}

async fn act(call: &Call, id: &str, action: Action) -> Outcome {
    let engine = &call.engine;
    let record = find(call, id).await?.ok_or_else(not_found)?;
    let changed = match action {
        Action::Get => return Ok(Some(record)),
        Action::Cancel => {
            let cancel = |record: &mut Record| record.end(&Ending::Cancelled, &engine.limits);
            engine
                .change_task(id, Some(record), Writer::Client, cancel)
                .await
        }
        Action::Answer(mut answers) => {
            answers.retain(|key, _| {
                record
                    .questions
                    .get(key)
                    .is_some_and(|asked| asked.answer.is_none())
            });
            for (key, answer) in &answers {
                check_answer(&record.questions[key].request, &json!(answer)).map_err(|cause| {
                    Fault::invalid_params(format!("inputResponses.{key}: {cause}"))
                })?;
            }
            let answer = |record: &mut Record| take_answers(record, &answers);
            engine
                .change_task(id, Some(record), Writer::Client, answer)
                .await
        }
    };
    changed
        .map_err(unavailable)?
        .map(|_| None)
        .ok_or_else(not_found)
}

/// Refusing a malformed answer keeps the question open, where taking it would fail the task.
fn check_answer(request: &Value, answer: &Value) -> serde_json::Result<()> {
    match request["method"].as_str() {
        Some("elicitation/create") => ElicitResult::deserialize(answer).map(drop),
        Some("roots/list") => ListRootsResult::deserialize(answer).map(drop),
        _ => CreateMessageResult::deserialize(answer).map(drop),
    }
}

/// A question that is not awaited just now takes its answer too: a run on another replica is about to ask it again.
fn take_answers(record: &mut Record, answers: &Answers) -> bool {
    let mut has_changed = false;
    for (key, answer) in answers {
        if let Some(question) = record
            .questions
            .get_mut(key)
            .filter(|asked| asked.answer.is_none())
        {
            question.answer = Some(json!(answer));
            question.request = Value::Null;
            has_changed = true;
        }
    }
    record.touch();
    has_changed
}

fn render(
    context: &Context,
    outcome: Result<Outcome, ToolError>,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    let (engine, revision) = (&context.call.engine, context.revision());
    match outcome.map_err(|error| results::fault(context, error))?? {
        Some(record) => record.write_details(engine.open_result(revision, out)),
        None => engine.write_result(json!(UpdateTaskResult::default()), revision, out),
    }
    Ok(())
}
