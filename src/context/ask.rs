//! Puts a question to the client: by ending the round on 2026-07-28, in the middle of the call before.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Context;
use super::rounds::Rounds;
use crate::engine::capabilities::Capability;
use crate::engine::events::{Answer, Switchboard};
use crate::engine::projection::{Shape, project};
use crate::engine::reply::{JsonBuffer, notification};
use crate::sync::lock;
use crate::tasks::Awaited;
use crate::{Revision, seal};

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

/// A question that has been put as far as that needs no waiting.
pub(super) enum Asked {
    /// With the answer as JSON text.
    Settled(Result<String, InputError>),
    MidCall(Question),
    InTask(Awaited),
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
        let asked = question.map_or_else(
            |error| Asked::Settled(Err(error)),
            |question| self.put(key, question),
        );
        let (context, key) = (self.clone(), key.to_owned());
        async move {
            let answer = match asked {
                Asked::Settled(answer) => answer?,
                Asked::MidCall(question) => context.ask_mid_call(question).await?,
                Asked::InTask(question) => question.answer(&context).await?.to_string(),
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

    fn put(&self, key: &str, question: Question) -> Asked {
        if !self.call.may_ask {
            return Asked::Settled(Err(InputError::Failed(
                "only a client's call of a tool, prompt or resource can ask".into(),
            )));
        }
        let is_modern = self.revision().is_modern();
        let missing: Vec<_> = question
            .needs
            .iter()
            .copied()
            .filter(|need| !self.supports(*need))
            .collect();
        // Even an older client's call notes that it asked, since its result then is not to be cached.
        self.with_rounds(|rounds| match missing.first() {
            Some(first) => {
                missing
                    .iter()
                    .filter(|_| is_modern)
                    .for_each(|need| rounds.missing.add(*need));
                Asked::Settled(Err(InputError::Unsupported(*first)))
            }
            None if is_modern => {
                let Question { method, params, .. } = &question;
                let request = [r#"{"method":""#, method, r#"","params":"#, params, "}"].concat();
                let digest = rounds.identify(key, &request);
                match (rounds.recall(&digest), self.running_task()) {
                    (Some(answer), _) => Asked::Settled(Ok(answer)),
                    (None, Some(task)) => match parse(&request) {
                        Ok(request) => Asked::InTask(task.ask(key, digest, request)),
                        Err(error) => Asked::Settled(Err(error)),
                    },
                    (None, None) => Asked::Settled(
                        rounds
                            .answer(key, digest, request)
                            .ok_or(InputError::Pending),
                    ),
                }
            }
            None => Asked::MidCall(question),
        })
    }

    async fn ask_mid_call(&self, question: Question) -> Result<String, InputError> {
        let (call, engine) = (&self.call, &self.call.engine);
        let waiting = Waiting {
            switchboard: &engine.switchboard,
            id: seal::random_id(),
        };
        let answer = engine.switchboard.await_answer(waiting.id.clone());
        let params = older_params(
            question.method,
            parse(&question.params)?,
            &waiting.id,
            self.revision(),
        )?;
        let mut request = Vec::new();
        request.put_value(&json!({"jsonrpc": "2.0", "id": waiting.id, "method": question.method, "params": params}));
        call.unless_over(|outlet| outlet.send(&request));
        let failed = |cause: &str| Err(InputError::Failed(cause.into()));
        tokio::select! {
            biased;
            Ok(answer) = answer => read_answer(answer),
            () = self.cancelled() => failed("the call was cancelled"),
            _ = call.peer.outlet.closed.wait() => failed("the client has gone"),
            // Another replica can still take the answer, and pass it on.
            _ = engine.stopping.wait(), if !engine.backend.is_shared() => failed("the server is stopping"),
            () = tokio::time::sleep(engine.limits.input) => {
                let params = json!({"requestId": waiting.id, "reason": "no answer came in time"});
                call.unless_over(|outlet| outlet.send(&notification("notifications/cancelled", &params)));
                failed("no answer came in time. With several replicas, clients before 2026-07-28 need affinity by Mcp-Session-Id, or --redis")
            }
        }
    }
}

struct Waiting<'a> {
    switchboard: &'a Switchboard,
    id: String,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.switchboard.forget_question(&self.id);
    }
}

fn older_params(
    method: &str,
    mut params: Value,
    id: &str,
    revision: Revision,
) -> Result<Value, InputError> {
    if method == "sampling/createMessage" {
        project(&mut params, Shape::Sampling, revision);
    } else if method == "elicitation/create" {
        let mut fields = params["requestedSchema"]["properties"]
            .as_object()
            .into_iter()
            .flatten();
        if revision < Revision::V2025_11_25 && fields.any(|(_, field)| field["type"] == "array") {
            return Err(InputError::Failed(format!(
                "forms in {revision} have no multiple choice"
            )));
        }
        if params["mode"] == "url" {
            params["elicitationId"] = id.into();
        }
        project(&mut params, Shape::Elicitation, revision);
    }
    Ok(params)
}

fn parse(text: &str) -> Result<Value, InputError> {
    serde_json::from_str(text).map_err(|error| InputError::Failed(error.to_string()))
}

fn read_answer(answer: Answer) -> Result<String, InputError> {
    answer.or_else(|error| {
        let message = &parse(&error)?["message"];
        Err(InputError::Failed(format!(
            "it answered with the error {message}"
        )))
    })
}
