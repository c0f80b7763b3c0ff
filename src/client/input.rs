//! Answering a server's questions, whether they come in a result, in a task or as a request.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::error::{ClientError, Result, excerpt};
use super::reply;
use crate::types::{ElicitRequestUrlParams, ElicitResultAction as Action};
use crate::util::BoxFuture;
use crate::wire::method;
use crate::wire::object::elicit_request::{METHOD, PARAMS};
use crate::wire::object::elicit_request_form_params::{MODE, REQUESTED_SCHEMA};
use crate::wire::object::elicit_result::{ACTION, CONTENT};

/// Why a handler has no answer. It ends the request with [`ClientError::Input`].
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// What the user made of an elicitation.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Agreed, with a form's fields as an object, or with null for a URL.
    Accept(Value),
    /// Refused.
    Decline,
    /// Dismissed without a choice.
    Cancel,
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Accept(Value::Null) => json!({ACTION.name: Action::Accept}),
            Self::Accept(content) => json!({ACTION.name: Action::Accept, CONTENT.name: content}),
            Self::Decline => json!({ACTION.name: Action::Decline}),
            Self::Cancel => json!({ACTION.name: Action::Cancel}),
        }
        .serialize(serializer)
    }
}

type Handler = Arc<dyn Fn(&Value) -> BoxFuture<'static, Result<Value, HandlerError>> + Send + Sync>;

pub(super) fn handler<P, R, F>(answer: impl Fn(P) -> F + Send + Sync + 'static) -> Handler
where
    P: DeserializeOwned,
    R: Serialize,
    F: Future<Output = Result<R, HandlerError>> + Send + 'static,
{
    Arc::new(move |params| {
        let answering = reply::leniently(params.clone()).map(&answer);
        Box::pin(async move { Ok(serde_json::to_value(answering?.await?)?) })
    })
}

#[derive(Clone, Default)]
pub(super) struct Handlers {
    pub form: Option<Handler>,
    pub url: Option<Handler>,
    pub sample: Option<Handler>,
    pub roots: Option<Value>,
}

impl Handlers {
    pub fn any(&self) -> bool {
        self.form.is_some() || self.url.is_some() || self.sample.is_some() || self.roots.is_some()
    }

    /// Returns `None` if the client has no handler for the request.
    pub async fn answer(&self, method: &str, params: &Value) -> Option<Result<Value>> {
        let is_url = params[MODE.name] == ElicitRequestUrlParams::MODE;
        let handler = match method {
            method::ELICITATION_CREATE if is_url => self.url.as_ref()?,
            method::ELICITATION_CREATE => self.form.as_ref()?,
            method::SAMPLING_CREATE_MESSAGE => self.sample.as_ref()?,
            method::ROOTS_LIST => return self.roots.clone().map(Ok),
            _ => return None,
        };
        let failed = |error| ClientError::Input(format!("cannot answer {method}: {error}"));
        let answer = handler(params).await.map_err(failed);
        Some(answer.map(|answer| with_defaults(answer, &params[REQUESTED_SCHEMA.name])))
    }

    /// Answers the entries of `inputRequests` one at a time, so that the user sees one question at once.
    pub async fn answer_all<'a, R: Serialize + 'a>(
        &self,
        requests: impl IntoIterator<Item = (&'a String, &'a R)>,
    ) -> Result<Map<String, Value>> {
        let mut answers = Map::new();
        for (key, request) in requests {
            let request = json!(request);
            let method = request[METHOD.name].as_str().unwrap_or_default();
            let Some(answer) = self.answer(method, &request[PARAMS.name]).await else {
                let method = excerpt(method);
                let reason = format!("the server sent {method}, for which there is no handler");
                return Err(ClientError::Input(reason));
            };
            answers.insert(key.clone(), answer?);
        }
        Ok(answers)
    }
}

/// Gives the fields that an accepted form leaves out their defaults from the form's schema.
fn with_defaults(mut answer: Value, form: &Value) -> Value {
    if answer[ACTION.name] == json!(Action::Accept)
        && let Some(fields) = form["properties"].as_object()
    {
        let content = &mut answer[CONTENT.name];
        if content.is_null() {
            *content = json!({});
        }
        for (name, field) in fields {
            if content.is_object() && content.get(name).is_none() && !field["default"].is_null() {
                content[name] = field["default"].clone();
            }
        }
    }
    answer
}
