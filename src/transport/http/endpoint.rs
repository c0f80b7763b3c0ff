//! One HTTP request to the MCP endpoint.

use std::sync::Arc;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::{ACCEPT, ACCESS_CONTROL_REQUEST_HEADERS, ALLOW};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt};
use tokio::time::timeout;

use super::access::Authenticator;
use super::guard::{Guard, add_cors};
use super::response::{ResponseStream, refusal};
use crate::Caller;
use crate::call::ServerState;
use crate::call::admission::ByteShare;
use crate::call::peer::Peer;
use crate::dispatch::Dispatcher;
use crate::util::buffers::{self, Recycled};
use crate::util::lines;
use crate::wire::reply::{Received, Reply};
use crate::wire::{RpcError, headers, status};

pub(crate) struct Endpoint {
    pub dispatcher: Dispatcher,
    pub guard: Guard,
    pub authenticator: Option<Box<dyn Authenticator>>,
}

/// Which of JSON and an event stream the client takes. One that names neither gets what there is.
fn accepted(request: &Parts) -> (bool, bool) {
    let lists = request.headers.get_all(ACCEPT);
    // What the spec has every client send.
    const BOTH: &str = "application/json, text/event-stream";
    if lists.iter().any(|list| list == BOTH) {
        return (true, true);
    }
    let names = |kind: &str| {
        let mut texts = lists.iter().filter_map(|list| list.to_str().ok());
        texts.any(|list| list.contains(kind))
    };
    match (names("application/json"), names("text/event-stream")) {
        (json, stream) if json != stream && !names("*") => (json, stream),
        _ => (true, true),
    }
}

/// The rest of a body, after its `first` chunk.
async fn collect(
    first: Bytes,
    mut chunks: BodyDataStream,
    server: &ServerState,
) -> Result<Bytes, RpcError> {
    /// A declared length is believed only this far before the bytes have come.
    const TRUSTED: u64 = 1 << 20;

    let (limit, mut share) = (server.limits.message_bytes, ByteShare::default());
    let expected = HttpBody::size_hint(&chunks).lower().min(TRUSTED) as usize;
    let mut message = Recycled(Vec::new());
    buffers::reserve(&mut message.0, first.len() + expected);
    let mut next = Some(first);
    while let Some(chunk) = next {
        let length = message.0.len() + chunk.len();
        if length > limit {
            return Err(RpcError::too_large(limit));
        }
        server.bytes.admit(&mut share, length)?;
        message.0.extend_from_slice(&chunk);
        // Lets the connection read into the same buffer again.
        drop(chunk);
        next = chunks.next().await.transpose().map_err(unreadable)?;
    }
    Ok(Bytes::from_owner(message))
}

fn unreadable(error: axum::Error) -> RpcError {
    RpcError::invalid_request(format!("the body could not be read: {error}"))
}

impl Endpoint {
    pub(super) fn server(&self) -> &Arc<ServerState> {
        &self.dispatcher.server
    }

    pub async fn answer(&self, request: Request) -> Response {
        let (request, body) = request.into_parts();
        let asked_headers = || request.headers.get(ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let cors = match self.guard.admit(&request) {
            Ok(origin) => origin.map(|origin| (origin, asked_headers())),
            Err(error) => return refusal(error),
        };
        let mut response = 'answer: {
            let caller = match &self.authenticator {
                // A preflight never carries credentials.
                Some(authenticator) if request.method != Method::OPTIONS => {
                    match authenticator.authenticate(self.server(), &request).await {
                        Ok(caller) => Some(caller),
                        Err(refusal) => break 'answer refusal,
                    }
                }
                _ => None,
            };
            let answered = match request.method {
                Method::POST => self.post(request, caller, body).await,
                Method::GET => self.get(request, caller),
                Method::OPTIONS => break 'answer StatusCode::NO_CONTENT.into_response(),
                _ => break 'answer not_allowed(),
            };
            answered.unwrap_or_else(refusal)
        };
        if let Some((origin, asked_headers)) = cors {
            add_cors(response.headers_mut(), origin, asked_headers);
        }
        response
    }

    async fn read(&self, body: Body) -> Result<Bytes, RpcError> {
        let limits = &self.server().limits;
        let (limit, time_limit) = (limits.message_bytes, limits.slow_sender);
        if body.size_hint().lower() > limit as u64 {
            return Err(RpcError::too_large(limit));
        }
        let mut chunks = body.into_data_stream();
        let first = match chunks.next().now_or_never() {
            Some(Some(chunk)) => chunk.map_err(unreadable)?,
            Some(None) => return Ok(Bytes::new()),
            None => Bytes::new(),
        };
        // A small body has come with the head, and needs neither a copy nor a timer.
        if chunks.is_end_stream() && first.len() <= limit {
            return Ok(first);
        }
        let rest = Box::pin(timeout(time_limit, collect(first, chunks, self.server())));
        rest.await.map_err(|_| {
            let cause =
                format!("the body did not arrive within {time_limit:?} (Limits::slow_sender)");
            RpcError::invalid_request(cause).with_status(StatusCode::REQUEST_TIMEOUT.as_u16())
        })?
    }

    async fn post(
        &self,
        request: Parts,
        caller: Option<Arc<Caller>>,
        body: Body,
    ) -> Result<Response, RpcError> {
        let message = self.read(body).await?;
        let (accepts_json, accepts_stream) = accepted(&request);
        let peer = self.peer(request, caller, accepts_stream);
        if !accepts_json {
            peer.outgoing.stream_anyway();
        }
        let mut body = Vec::with_capacity(1024);
        let received = self
            .dispatcher
            .receive(&peer, lines::trim(&message), &mut body);
        drop(message);
        let session = peer.session();
        let whole = |peer: &Peer, reply| self.whole_reply(peer, reply);
        let mut response = match received {
            Received::Accepted => StatusCode::ACCEPTED.into_response(),
            Received::Replied(outcome)
                if outcome.status() != status::OK || !peer.outgoing.has_streamed() =>
            {
                whole(&peer, Reply { outcome, body })
            }
            Received::Replied(_) => {
                peer.outgoing.send(&body);
                peer.outgoing.end();
                ResponseStream(peer).respond(whole).await
            }
            Received::Deferred => ResponseStream(peer).respond(whole).await,
        };
        if let Some(Ok(id)) = session.map(|client| HeaderValue::try_from(client.to_string())) {
            response.headers_mut().insert(headers::SESSION_ID, id);
        }
        Ok(response)
    }

    /// Only an older client with a session has a stream here.
    fn get(&self, request: Parts, caller: Option<Arc<Caller>>) -> Result<Response, RpcError> {
        let peer = self.peer(request, caller, true);
        let client = self.dispatcher.identify_older(&peer, "").ok();
        let Some(client) = client.filter(|client| client.session.is_some()) else {
            return Ok(not_allowed());
        };
        self.dispatcher.open_session_stream(&peer, client)?;
        Ok(ResponseStream(peer).stream_from_now())
    }
}

fn not_allowed() -> Response {
    let error = RpcError::invalid_request("send MCP messages with POST")
        .with_status(StatusCode::METHOD_NOT_ALLOWED.as_u16());
    ([(ALLOW, "POST")], refusal(error)).into_response()
}
