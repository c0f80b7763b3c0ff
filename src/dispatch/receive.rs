//! The one path of every message, up to the point where a request is routed.

use std::sync::Arc;

use super::Dispatcher;
use super::read_ahead::ReadAhead;
use super::route::Request;
use crate::backend::message::{Event, RequestKey};
use crate::call::peer::Peer;
use crate::call::request::Batch;
use crate::call::trace::Trace;
use crate::types::RequestId;
use crate::wire::envelope::{Envelope, diagnose, is_identifier};
use crate::wire::json::nesting;
use crate::wire::object::cancelled_notification_params as cancelled;
use crate::wire::params::{Params, check_value_count};
use crate::wire::reply::{Outcome, Received};
use crate::wire::session::SessionKey;
use crate::wire::{RpcError, method};

/// One message, and where it came from.
#[derive(Clone, Copy)]
pub(super) struct Incoming<'a> {
    pub peer: &'a Arc<Peer>,
    pub batch: Option<&'a Arc<Batch>>,
    pub text: &'a str,
    pub ahead: Option<&'a ReadAhead<'a>>,
    pub trace: Option<&'a Arc<dyn Trace>>,
}

impl Dispatcher {
    /// Takes one message, without its framing. A reply that is ready at once is appended to `out`.
    pub fn receive(&self, peer: &Arc<Peer>, message: &[u8], out: &mut Vec<u8>) -> Received {
        let received = match simdutf8::compat::from_utf8(message) {
            Ok(text) if text.starts_with('[') => self.receive_batch(peer, text, out),
            Ok(text) => Ok(self.receive_one(peer, None, text, out)),
            Err(error) => Err(RpcError::parse_error(format!(
                "the message is not UTF-8: {error}"
            ))),
        };
        received.unwrap_or_else(|error| Received::Replied(error.write(None, out)))
    }

    pub(super) fn receive_one(
        &self,
        peer: &Arc<Peer>,
        batch: Option<&Arc<Batch>>,
        text: &str,
        out: &mut Vec<u8>,
    ) -> Received {
        let ahead = self.read_ahead(peer, text);
        let ahead = ahead.as_ref();
        let Some(mut envelope) = Envelope::parse(ahead.map_or(text, |it| &it.remainder)) else {
            let unreadable = diagnose(text);
            // Only HTTP has a way to refuse a notification.
            return match unreadable.is_notification && (!peer.is_http() || batch.is_some()) {
                true => Received::Accepted,
                false => Received::Replied(unreadable.error.write(unreadable.id, out)),
            };
        };
        if let (Some(params), Some(ahead)) = (&mut envelope.params, ahead) {
            params.restore_arguments(ahead.arguments);
        }
        let tracer = self.server.tracer.as_ref();
        let trace = tracer.and_then(|tracer| tracer.begin(&self.server, peer, &envelope));
        let trace = trace.as_ref();
        let _span = trace.map(|trace| trace.span().enter());

        let incoming = Incoming {
            peer,
            batch,
            text,
            ahead,
            trace,
        };
        let received = self
            .handle(incoming, &envelope, out)
            .unwrap_or_else(|error| {
                tracing::debug!(code = error.code, "refused a message");
                // An error about a response must not look like the answer to a request with that id.
                let is_response =
                    envelope.method.is_none() && envelope.result.or(envelope.error).is_some();
                let id = envelope
                    .id
                    .map(|id| id.get())
                    .filter(|id| is_identifier(id) && !is_response);
                Received::Replied(error.write(id, out))
            });
        match (trace, &received) {
            (Some(trace), Received::Replied(outcome)) => trace.finish(Some(outcome)),
            (Some(trace), Received::Accepted) => trace.finish(Some(&Outcome::Success)),
            _ => {}
        }
        received
    }

    fn handle(
        &self,
        message: Incoming,
        envelope: &Envelope,
        out: &mut Vec<u8>,
    ) -> Result<Received, RpcError> {
        if envelope.jsonrpc.as_deref() != Some("2.0") {
            return Err(RpcError::invalid_request(r#"jsonrpc must be "2.0""#));
        }
        let (text, limit) = (
            message.ahead.map_or(message.text, |it| &it.remainder),
            self.server.limits.nesting,
        );
        if nesting::exceeds(text.as_bytes(), limit) {
            return Err(RpcError::invalid_request(format!(
                "the message nests deeper than {limit} levels (Limits::nesting)"
            )));
        }
        let Some(method) = envelope.method.as_deref() else {
            return self.take_answer(message.peer, envelope);
        };
        let no_params = Params::default();
        let params = envelope.params.as_ref().unwrap_or(&no_params);
        let Some(id) = envelope.id.map(|id| id.get()) else {
            self.take_notification(message.peer, method, params);
            return Ok(Received::Accepted);
        };
        if !is_identifier(id) {
            return Err(RpcError::invalid_request("an id is a string or an integer"));
        }
        self.rate.admit()?;
        let client = self.identify(message.peer, method, params)?;
        if message.batch.is_some() && (client.revision.is_modern() || method == method::INITIALIZE)
        {
            return Err(RpcError::invalid_request(
                "this request cannot be part of a batch",
            ));
        }
        let (server, peer) = (&self.server, message.peer);
        Request {
            dispatcher: self,
            server,
            peer,
            message,
            client,
            id,
            method,
            params,
        }
        .route(out)
    }

    fn take_notification(&self, peer: &Arc<Peer>, method: &str, params: &Params) {
        match method {
            method::NOTIFICATIONS_CANCELLED => {
                let session = match peer.is_http() {
                    true => self
                        .identify_older(peer, method)
                        .ok()
                        .and_then(|client| client.session),
                    false => Some(SessionKey::CONNECTION),
                };
                let id = params.get(cancelled::REQUEST_ID).required::<RequestId>();
                if let (Some(session), Ok(id)) = (session, id) {
                    let reason = params.get(cancelled::REASON).text().unwrap_or_default();
                    tracing::debug!(reason = reason.as_deref(), "the client cancelled a request");
                    let key =
                        RequestKey::new(session, peer.caller.as_deref(), &serde_json::json!(id));
                    self.server.publish(Event::Cancel(key));
                }
            }
            method::NOTIFICATIONS_INITIALIZED if !peer.is_http() => {
                if let Some(Err(error)) = peer
                    .session()
                    .map(|client| self.open_session_stream(peer, client))
                {
                    tracing::warn!("the client will get no notifications: {}", error.message);
                }
            }
            _ => {}
        }
    }

    /// An older client's answer to a question in the middle of a call.
    fn take_answer(&self, peer: &Peer, envelope: &Envelope) -> Result<Received, RpcError> {
        let answer = match (envelope.result, envelope.error) {
            (Some(result), _) => Ok(result.get().to_owned()),
            (None, Some(error)) => Err(error.get().to_owned()),
            (None, None) => return Err(RpcError::invalid_request("method is missing")),
        };
        let (Ok(text) | Err(text)) = &answer;
        let answer = match check_value_count(text) {
            Ok(()) => answer,
            Err(cause) => Err(RpcError::invalid_request(format!("the answer {cause}"))
                .to_json()
                .to_string()),
        };
        let question = envelope
            .id
            .and_then(|id| serde_json::from_str(id.get()).ok())
            .unwrap_or_default();
        if self.server.publish(Event::Answer { question, answer }) || !peer.is_http() {
            return Ok(Received::Accepted);
        }
        Err(RpcError::invalid_request(
            "no call on this replica waits for this answer. It has ended, or runs on another replica: \
             questions to clients before 2026-07-28 need one replica, affinity by Mcp-Session-Id, or --redis",
        ))
    }
}
