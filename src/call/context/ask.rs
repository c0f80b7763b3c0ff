//! Puts a question to the client: by ending the round on 2026-07-28, in the middle of the call before.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Context;
use super::rounds::Rounds;
use crate::backend::message::Answer;
use crate::call::events::EventBus;
use crate::types::{CancelledNotification, CancelledNotificationParams, ElicitRequestUrlParams};
use crate::util::sync::lock;
use crate::util::{BoxFuture, random};
use crate::wire::json::{JsonBuffer, Raw, ToJson, json_object};
use crate::wire::projection::project;
use crate::wire::reply::{notification, request};
use crate::wire::{method, object};
use crate::{Capability, Revision};

/// Why a question to the client has no answer. `?` passes it on as a message that the model can read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputError {
    /// The question goes out when the function returns, and the function then runs again. Pass this on.
    Pending,
    /// The user said no.
    Declined,
    /// The user dismissed the question.
    Cancelled,
    /// The client cannot be asked this. On 2026-07-28 the call ends with error -32021.
    Unsupported(Capability),
    /// The answer did not fit, did not come, or could not be asked for.
    Failed(String),
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pending => f.write_str("The call is waiting for input."),
            Self::Declined => f.write_str("The user declined."),
            Self::Cancelled => f.write_str("The user dismissed the question."),
            Self::Unsupported(capability) => write!(
                f,
                "The call needs {}, which this client does not offer.",
                capability.description()
            ),
            Self::Failed(cause) => write!(f, "Asking the client failed: {cause}."),
        }
    }
}

impl std::error::Error for InputError {}

pub(super) struct Question {
    pub method: &'static str,
    /// As canonical JSON.
    pub params: String,
    pub needs: Vec<Capability>,
}

/// A question that has been registered, and where its answer comes from.
pub(super) enum Asked {
    /// With the answer as JSON text.
    Answered(String),
    MidCall(Question),
    InTask(BoxFuture<'static, Value>),
}

impl Context {
    pub(crate) fn with_rounds<T>(&self, change: impl FnOnce(&mut Rounds) -> T) -> T {
        change(lock(&self.call.rounds).get_or_insert_default())
    }

    /// Registers the question at once, not at the first poll, so that several go out in one round.
    pub(super) fn ask<T: DeserializeOwned>(
        &self,
        key: &str,
        question: Result<Question, InputError>,
    ) -> impl Future<Output = Result<T, InputError>> + Send + use<T> {
        let asked = question.and_then(|question| self.register(key, question));
        let (context, key) = (self.clone(), key.to_owned());
        async move {
            let answer = match asked? {
                Asked::Answered(answer) => answer,
                Asked::MidCall(question) => context.ask_mid_call(question).await?,
                Asked::InTask(answer) => tokio::select! {
                    biased;
                    answer = answer => answer.to_string(),
                    () = context.cancelled() => return Err(InputError::Failed("the task was cancelled".into())),
                },
            };
            serde_json::from_str(&answer).map_err(|error| {
                let cause = format!("the answer to {key:?} is malformed: {error}");
                if context.revision().is_modern() {
                    context.with_rounds(|rounds| rounds.malformed = Some(cause.clone()));
                }
                InputError::Failed(cause)
            })
        }
    }

    fn register(&self, key: &str, question: Question) -> Result<Asked, InputError> {
        if !self.call.may_ask {
            return Err(InputError::Failed(
                "only a client's call of a tool, prompt or resource can ask".into(),
            ));
        }
        let is_modern = self.revision().is_modern();
        let needs = question.needs.iter().copied();
        let missing = Vec::from_iter(needs.filter(|need| !self.supports(*need)));
        // Even an older client's call notes that it asked, since its result then is not to be cached.
        self.with_rounds(|rounds| match missing.first() {
            Some(first) => {
                if is_modern {
                    missing.iter().for_each(|need| rounds.missing.add(*need));
                }
                Err(InputError::Unsupported(*first))
            }
            None if is_modern => {
                let Question { method, params, .. } = &question;
                // Every kind of input request has these two members.
                let request = json_object!(elicit_request {
                    METHOD: *method,
                    PARAMS: Raw(params)
                });
                let request = request.to_bytes(self.revision()).as_json().to_owned();
                let digest = rounds.identify(key, &request);
                Ok(match (rounds.recall(&digest), self.running_task()) {
                    (Some(answer), _) => Asked::Answered(answer),
                    (None, Some(task)) => {
                        Asked::InTask(task.clone().ask(key, digest, parse(&request)?))
                    }
                    (None, None) => {
                        let answer = rounds.answer(key, digest, request);
                        Asked::Answered(answer.ok_or(InputError::Pending)?)
                    }
                })
            }
            None => Ok(Asked::MidCall(question)),
        })
    }

    async fn ask_mid_call(&self, question: Question) -> Result<String, InputError> {
        let (call, server) = (&self.call, &self.call.server);
        let waiting = Waiting {
            events: &server.events,
            id: random::id(),
        };
        let answer = server.events.await_answer(waiting.id.clone());
        let (id, revision) = (json!(waiting.id).to_string(), self.revision());
        let params = older_params(&question, &waiting.id, revision)?;
        let request = request(&id, question.method, params).to_bytes(revision);
        call.send_before_reply(|queue| queue.send(&request));
        let failed = |cause: &str| Err(InputError::Failed(cause.into()));
        tokio::select! {
            biased;
            Ok(answer) = answer => read_answer(answer),
            () = self.cancelled() => failed("the call was cancelled"),
            _ = call.peer.outgoing.closed.wait() => failed("the client has gone"),
            // Another replica can still take the answer, and pass it on.
            _ = server.stopping.wait(), if !server.backend.is_shared() => failed("the server is stopping"),
            () = tokio::time::sleep(server.limits.input) => {
                let params = json!(CancelledNotificationParams { reason: Some("no answer came in time".into()), ..CancelledNotificationParams::new(waiting.id.clone()) });
                call.send_before_reply(|queue| queue.send(&notification(CancelledNotification::METHOD, params, revision)));
                failed("no answer came in time. With several replicas, clients before 2026-07-28 need affinity by Mcp-Session-Id, or --redis")
            }
        }
    }
}

/// Stops waiting for the answer to a question when it is dropped.
struct Waiting<'a> {
    events: &'a EventBus,
    id: String,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.events.forget_question(&self.id);
    }
}

/// The params of a question for a client before 2026-07-28.
fn older_params(question: &Question, id: &str, revision: Revision) -> Result<Value, InputError> {
    use object::elicit_request_form_params as form;
    let (name, mut params) = (question.method, parse(&question.params)?);
    if name == method::SAMPLING_CREATE_MESSAGE {
        let definition = &object::create_message_request_params::DEFINITION;
        project(&mut params, definition, revision);
    } else if params[form::MODE.name] == ElicitRequestUrlParams::MODE {
        // Only 2025-11-25 has this member.
        params["elicitationId"] = id.into();
    } else if name == method::ELICITATION_CREATE {
        let mut fields = params[form::REQUESTED_SCHEMA.name]["properties"]
            .as_object()
            .into_iter()
            .flatten();
        if revision < Revision::V2025_11_25 && fields.any(|(_, field)| field["type"] == "array") {
            return Err(InputError::Failed(format!(
                "forms in {revision} have no multiple choice"
            )));
        }
        project(&mut params, &form::DEFINITION, revision);
    }
    Ok(params)
}

fn parse(text: &str) -> Result<Value, InputError> {
    serde_json::from_str(text).map_err(|error| InputError::Failed(error.to_string()))
}

fn read_answer(answer: Answer) -> Result<String, InputError> {
    answer.or_else(|error| {
        let message = &parse(&error)?[object::error::MESSAGE.name];
        Err(InputError::Failed(format!(
            "it answered with the error {message}"
        )))
    })
}
