//! What a call remembers from one round of input to the next. The client carries it, sealed.

use std::collections::BTreeMap;

use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::call::Call;
use crate::seal::{self, Binding};
use crate::util::random;
use crate::wire::capabilities::Capabilities;
use crate::wire::envelope::Envelope;
use crate::wire::json::{
    self, Document, Entries, JsonBuffer, Numbers, Raw, ToJson, write_canonical,
};
use crate::wire::object::{call_tool_request_params as names, read_resource_request_params};
use crate::wire::params::Params;
use crate::wire::reply::json_result;
use crate::wire::{RpcError, codes};

/// A client's answer, as the JSON text that it came in.
#[derive(Clone, PartialEq)]
struct Response(String);

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json: &RawValue = serde_json::from_str(&self.0).map_err(S::Error::custom)?;
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Response {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|json| Self(json.get().into()))
    }
}

/// The sealed part. The seal carries the format's version.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RequestState {
    call_id: Option<String>,
    /// By the digest of key and question, so that a question that has changed finds none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    answers: BTreeMap<String, Response>,
    /// The digest of the question that each key stood for in the last round.
    asked: BTreeMap<String, String>,
    /// The values of `once`, as JSON text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub steps: BTreeMap<String, String>,
}

#[derive(Default)]
pub(crate) struct Rounds {
    pub state: RequestState,
    /// Without state there is no record of what was asked, and the spec lets a client answer ahead.
    has_state: bool,
    /// This round's `inputResponses`, by key.
    offered: Vec<(String, Response)>,
    /// The digest of each question that this run has asked.
    digests: Vec<String>,
    open: Vec<Unanswered>,
    pub missing: Capabilities,
    /// Why an answer does not follow the protocol.
    pub malformed: Option<String>,
}

struct Unanswered {
    key: String,
    digest: String,
    question: String,
}

/// State is good for one method with one set of arguments, in any key order.
fn binding<'c>(call: &'c Call, method: &str, params: &Params) -> Result<Binding<'c>, RpcError> {
    let arguments = Document::new(params.arguments()).map_err(RpcError::invalid_params)?;
    let mut request = Vec::with_capacity(256);
    request.put("[").put_string(method).put(",");
    for member in [names::NAME, read_resource_request_params::URI] {
        match params.get(member).text()? {
            Some(name) => request.put_string(&name).put(","),
            None => request.put("null,"),
        };
    }
    if arguments.root().document_depth() > json::MAX_DEPTH {
        return Err(RpcError::invalid_params("the arguments nest too deeply"));
    }
    write_canonical(arguments.root(), Numbers::ByType, &mut request);
    request.put("]");
    Ok(Binding {
        purpose: "request state",
        subject: seal::digest(&request),
        caller: call.peer.caller.as_deref(),
    })
}

impl Rounds {
    pub fn resume(call: &Call, method: &str, params: &Params) -> Result<Self, RpcError> {
        let mut rounds = Self::default();
        let offered = params.get(names::INPUT_RESPONSES).answers()?.into_iter();
        rounds.offered = offered
            .map(|(key, answer)| (key, Response(answer)))
            .collect();
        if let Some(sealed) = params.get(names::REQUEST_STATE).text()? {
            let binding = binding(call, method, params)?;
            let opened = call.server.sealer.open(&sealed, &binding);
            rounds.state = opened.map_err(|refusal| {
                RpcError::invalid_params(format!(
                    "the requestState {refusal}; start the call again without it"
                ))
            })?;
            rounds.has_state = true;
        }
        Ok(rounds)
    }

    pub fn call_id(&mut self) -> &str {
        self.state.call_id.get_or_insert_with(random::id)
    }

    pub fn has_open_questions(&self) -> bool {
        !self.open.is_empty()
    }

    /// An id for this occurrence of a question, which is the same in every run of the function. `question` is canonical JSON.
    pub fn identify(&mut self, key: &str, question: &str) -> String {
        let mut text = Vec::with_capacity(6 * key.len() + question.len() + 64);
        text.put("[")
            .put_string(key)
            .put(",")
            .put(question)
            .put("]");
        let digest = seal::digest(&text);
        // A loop that asks until it likes the answer must not get the first one for ever.
        let repeats = 1 + self.digests.iter().filter(|it| **it == digest).count();
        let name = [digest.as_str(), &repeats.to_string()].concat();
        self.digests.push(digest);
        name
    }

    pub fn recall(&self, digest: &str) -> Option<String> {
        Some(self.state.answers.get(digest)?.0.clone())
    }

    /// This round's answer to a question. Without one, the question stays open.
    pub fn answer(&mut self, key: &str, digest: String, question: String) -> Option<String> {
        let was_asked = !self.has_state || self.state.asked.get(key) == Some(&digest);
        let offered = self
            .offered
            .extract_if(.., |(name, _)| was_asked && name == key);
        if let Some((_, answer)) = offered.last() {
            let text = answer.0.clone();
            self.state.answers.insert(digest, answer);
            return Some(text);
        }
        if self.open.iter().all(|other| other.key != key) {
            let key = key.to_owned();
            self.open.push(Unanswered {
                key,
                digest,
                question,
            });
        }
        None
    }

    /// Writes the `input_required` result in place of the function's own, if a question is open.
    pub fn write_input_required(
        mut self,
        call: &Call,
        out: &mut Vec<u8>,
    ) -> Result<bool, RpcError> {
        if let Some(cause) = &self.malformed {
            return Err(RpcError::invalid_params(cause));
        }
        if self.missing != Capabilities::default() {
            return Err(self.missing.missing(call.client.revision));
        }
        if self.open.is_empty() {
            return Ok(false);
        }
        self.call_id();
        self.state.asked = self
            .open
            .iter()
            .map(|it| (it.key.clone(), it.digest.clone()))
            .collect();
        let request = Envelope::parse(&call.message).ok_or_else(|| {
            let message = "only a function with a `Context` can ask";
            RpcError::new(codes::INTERNAL_ERROR, message)
        })?;
        let method = request.method.as_deref().unwrap_or_default();
        let binding = binding(call, method, &request.params.unwrap_or_default())?;
        let server = &call.server;
        let sealed = server
            .sealer
            .seal(&self.state, &binding, server.limits.input)
            .map_err(|error| RpcError::new(codes::INTERNAL_ERROR, error))?;
        json_result!(
            server.results,
            crate::types::InputRequiredResult::RESULT_TYPE,
            input_required_result {
                INPUT_REQUESTS: Entries(self.open.iter().map(|it| (&it.key, Raw(&it.question)))),
                REQUEST_STATE: &*sealed,
            }
        )
        .write(out, call.client.revision);
        Ok(true)
    }
}
