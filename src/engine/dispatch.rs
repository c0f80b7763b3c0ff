//! The one path of every message: check it, find out who sent it, and route it.

use std::cell::Cell;
use std::sync::Arc;

use serde_json::Value;

use super::Engine;
use super::batch::Batch;
use super::envelope::{Envelope, Unreadable, is_identifier};
use super::events::{Event, RequestKey};
use super::lists::List;
use super::params::{Params, Text, check_value_count};
use super::peer::{Client, Peer};
use super::plain::Job;
use super::reply::{Fault, respond, status};
use crate::item::definition::Kind;
use crate::json::nesting;
use crate::protocol::codes;
use crate::types::RequestId;

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Received {
    /// The reply is in the caller's buffer, and has this HTTP status.
    Replied(u16),
    /// It needs no reply.
    Accepted,
    /// The rest goes through the peer's outlet.
    Deferred,
}

/// A request whose sender is known.
pub(crate) struct Request<'a> {
    pub engine: &'a Arc<Engine>,
    pub peer: &'a Arc<Peer>,
    pub batch: Option<&'a Arc<Batch>>,
    pub client: Client,
    /// As JSON text.
    pub id: &'a str,
    pub method: &'a str,
    pub params: &'a Params<'a>,
    /// The whole message.
    pub text: &'a str,
    /// The plain function that starting the call has left to be run.
    pub handover: &'a Cell<Option<Job>>,
}

impl Request<'_> {
    /// Replies at once with a result that was built whole.
    pub fn answer(&self, result: Value, out: &mut Vec<u8>) -> Result<Received, Fault> {
        Ok(Received::Replied(respond(self.id, out, |out| {
            self.engine.write_result(result, self.client.revision, out);
            Ok(())
        })))
    }

    pub fn unknown_method(&self) -> Fault {
        let fault = Fault::new(
            codes::METHOD_NOT_FOUND,
            format!(
                "Method not found in {}: {}",
                self.client.revision, self.method
            ),
        );
        // To an older client, 404 says that its session has ended.
        fault.with_status(if self.client.revision.is_modern() {
            status::NOT_FOUND
        } else {
            status::OK
        })
    }

    fn route(&self, out: &mut Vec<u8>) -> Result<Received, Fault> {
        match (self.method, self.client.revision.is_modern()) {
            ("tools/call", _) => self.invoke(Kind::Tool, out),
            ("prompts/get", _) => self.invoke(Kind::Prompt, out),
            ("resources/read", _) => self.invoke(Kind::Resource, out),
            ("tools/list", _) => self.list(List::Tools, out),
            ("prompts/list", _) => self.list(List::Prompts, out),
            ("resources/list", _) => self.list_resources(out),
            ("resources/templates/list", _) => self.list(List::Templates, out),
            ("completion/complete", _) => self.complete(out),
            ("server/discover", true) => self.discover(out),
            ("subscriptions/listen", true) => self.listen(),
            ("tasks/get" | "tasks/update" | "tasks/cancel", true) => self.task_method(out),
            ("initialize", false) => self.initialize(out),
            ("ping", false) => self.answer(serde_json::json!({}), out),
            ("logging/setLevel", false) if self.engine.client_logging => self.set_log_level(out),
            ("resources/subscribe", false) => self.watch(true, out),
            ("resources/unsubscribe", false) => self.watch(false, out),
            _ => Err(self.unknown_method()),
        }
    }
}

impl Engine {
    /// Takes one message, without its framing. A reply that is ready at once is appended to `out`.
    pub fn receive(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        message: &[u8],
        out: &mut Vec<u8>,
    ) -> Received {
        let received = match simdutf8::compat::from_utf8(message) {
            Ok(text) if text.starts_with('[') => self.receive_batch(peer, text, out),
            Ok(text) => Ok(self.receive_one(peer, None, text, out)),
            Err(error) => Err(Fault::malformed(
                codes::PARSE_ERROR,
                format!("Parse error: the message is not UTF-8: {error}"),
            )),
        };
        received.unwrap_or_else(|fault| Received::Replied(fault.write(None, out)))
    }

    pub(super) fn receive_one(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        batch: Option<&Arc<Batch>>,
        text: &str,
        out: &mut Vec<u8>,
    ) -> Received {
        let ahead = self.read_ahead(peer, text);
        let envelope = match Envelope::parse(text, ahead.as_ref()) {
            Ok(envelope) => envelope,
            // Only HTTP has a way to refuse a notification.
            Err(Unreadable {
                is_notification: true,
                ..
            }) if !peer.is_http() || batch.is_some() => return Received::Accepted,
            Err(Unreadable { id, fault, .. }) => {
                return Received::Replied(fault.write(id.map(|id| id.get()), out));
            }
        };
        // An error about a response must not look like the answer to a request with that id.
        let is_response =
            envelope.method.is_none() && (envelope.result.is_some() || envelope.error.is_some());
        let id = envelope
            .id
            .filter(|id| is_identifier(id) && !is_response)
            .map(|id| id.get());
        #[cfg(feature = "otel")]
        let operation = crate::otel::Operation::begin(self, peer, &envelope);
        let handle = |out: &mut Vec<u8>| {
            self.handle(peer, batch, envelope, text, out)
                .unwrap_or_else(|fault| {
                    tracing::debug!(code = fault.code, "refused a message");
                    Received::Replied(fault.write(id, out))
                })
        };
        #[cfg(feature = "otel")]
        if let Some(operation) = operation {
            return operation.observe(out, handle);
        }
        handle(out)
    }

    fn handle(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        batch: Option<&Arc<Batch>>,
        envelope: Envelope,
        text: &str,
        out: &mut Vec<u8>,
    ) -> Result<Received, Fault> {
        let limits = &self.limits;
        if envelope.jsonrpc.as_deref() != Some("2.0") {
            return Err(Fault::invalid_request(r#"jsonrpc must be "2.0""#));
        }
        let ahead = envelope.params.as_ref().and_then(|params| params.ahead);
        if nesting::exceeds(
            ahead.map_or(text, |ahead| &ahead.remainder).as_bytes(),
            limits.nesting,
        ) {
            return Err(Fault::invalid_request(format!(
                "the message nests deeper than {} levels (Limits::nesting)",
                limits.nesting
            )));
        }
        let Some(method) = envelope.method.as_deref() else {
            return self.take_answer(peer, &envelope);
        };
        let no_params = Params::default();
        let params = envelope.params.as_deref().unwrap_or(&no_params);
        let Some(id) = envelope.id else {
            return Ok(self.take_notification(peer, method, params));
        };
        if !is_identifier(id) {
            return Err(Fault::invalid_request("an id is a string or an integer"));
        }
        if !self
            .rate
            .admit(limits.requests_per_second, self.started.elapsed())
        {
            return Err(Fault::busy(
                limits.requests_per_second,
                "requests a second",
                "requests_per_second",
            ));
        }
        let client = self.identify(peer, method, params)?;
        if batch.is_some() && (client.revision.is_modern() || method == "initialize") {
            return Err(Fault::invalid_request(
                "this request cannot be part of a batch",
            ));
        }
        Request {
            engine: self,
            peer,
            batch,
            client,
            id: id.get(),
            method,
            params,
            text,
            handover: &Cell::new(None),
        }
        .route(out)
    }

    fn take_notification(
        self: &Arc<Self>,
        peer: &Arc<Peer>,
        method: &str,
        params: &Params,
    ) -> Received {
        match method {
            "notifications/cancelled" => {
                let session = match peer.is_http() {
                    true => self
                        .identify_older(peer, method)
                        .ok()
                        .and_then(|client| client.session),
                    false => Some(super::peer::SessionKey::CONNECTION),
                };
                let id = params.request_id.small("requestId");
                let id = id.and_then(|id| id.required::<RequestId>("requestId"));
                if let (Some(session), Ok(id)) = (session, id) {
                    let reason = params.reason.required::<Text>("reason").ok();
                    tracing::debug!(reason = reason.as_deref(), "the client cancelled a request");
                    self.publish(Event::Cancel(RequestKey::new(
                        session,
                        peer,
                        &serde_json::json!(id),
                    )));
                }
            }
            "notifications/initialized" if !peer.is_http() => {
                if let Some(Err(fault)) = peer
                    .session()
                    .map(|client| self.open_session_stream(peer, client))
                {
                    tracing::warn!("the client will get no notifications: {}", fault.message);
                }
            }
            _ => {}
        }
        Received::Accepted
    }

    /// An older client's answer to a question in the middle of a call.
    fn take_answer(&self, peer: &Peer, envelope: &Envelope) -> Result<Received, Fault> {
        let answer = match (envelope.result, envelope.error) {
            (Some(result), _) => Ok(result.get().to_owned()),
            (None, Some(error)) => Err(error.get().to_owned()),
            (None, None) => return Err(Fault::invalid_request("method is missing")),
        };
        let (Ok(text) | Err(text)) = &answer;
        let answer = match check_value_count(text) {
            Ok(()) => answer,
            Err(cause) => Err(Fault::invalid_request(format!("the answer {cause}"))
                .to_json()
                .to_string()),
        };
        let question = envelope
            .id
            .and_then(|id| serde_json::from_str(id.get()).ok())
            .unwrap_or_default();
        if self.publish(Event::Answer { question, answer }) || !peer.is_http() {
            return Ok(Received::Accepted);
        }
        Err(Fault::invalid_request(
            "no call on this replica waits for this answer. It has ended, or runs on another replica: \
             questions to clients before 2026-07-28 need one replica, affinity by Mcp-Session-Id, or --redis",
        ))
    }
}
