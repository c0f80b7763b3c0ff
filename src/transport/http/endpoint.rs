//! One HTTP request to the MCP endpoint.

use std::sync::Arc;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use tokio::time::timeout;

use super::guard::{Guard, add_cors};
use super::response::{Reader, empty, refusal};
use crate::buffers::{self, Recycled};
use crate::engine::admission::ByteShare;
use crate::engine::peer::Peer;
use crate::engine::reply::{Fault, Reply, status};
use crate::engine::{Engine, Received};
use crate::protocol::{headers, lines};
use crate::{Caller, ServeError, Server};

pub(super) struct Endpoint {
    pub engine: Arc<Engine>,
    guard: Guard,
    #[cfg(feature = "auth")]
    pub gate: Option<crate::auth::Gate>,
}

/// Which of JSON and an event stream the client takes. One that names neither gets what there is.
fn accepted(request: &Parts) -> (bool, bool) {
    let lists = request.headers.get_all(header::ACCEPT);
    // What the spec has every client send.
    if lists
        .iter()
        .any(|list| list == "application/json, text/event-stream")
    {
        return (true, true);
    }
    let names = |kind: &str| {
        lists
            .iter()
            .any(|list| list.to_str().is_ok_and(|list| list.contains(kind)))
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
    engine: &Engine,
) -> Result<Bytes, Fault> {
    /// A declared length is believed only this far before the bytes have come.
    const TRUSTED: u64 = 1 << 20;

    let (limit, mut share) = (engine.limits.message_bytes, ByteShare::default());
    let expected = HttpBody::size_hint(&chunks).lower().min(TRUSTED) as usize;
    let mut message = Recycled(Vec::new());
    buffers::reserve(&mut message.0, first.len() + expected);
    let mut next = Some(first);
    while let Some(chunk) = next {
        if message.0.len() + chunk.len() > limit {
            return Err(Fault::too_large(limit));
        }
        engine
            .bytes
            .admit(&mut share, message.0.len() + chunk.len())?;
        message.0.extend_from_slice(&chunk);
        // Lets the connection read into the same buffer again.
        drop(chunk);
        next = chunks.next().await.transpose().map_err(unreadable)?;
    }
    Ok(Bytes::from_owner(message))
}

fn unreadable(error: axum::Error) -> Fault {
    Fault::invalid_request(format!("the body could not be read: {error}"))
}

impl Endpoint {
    pub fn new(mut server: Server) -> Result<Self, ServeError> {
        let settings = server.http_settings();
        #[cfg(not(feature = "auth"))]
        super::access::refuse_auth_settings().map_err(ServeError::Setup)?;
        #[cfg(feature = "auth")]
        let gate = crate::auth::Gate::new(settings.auth.take()).map_err(ServeError::Setup)?;
        #[cfg(feature = "auth")]
        settings.hosts.extend(
            gate.iter()
                .filter_map(|gate| gate.host())
                .map(str::to_owned),
        );
        let guard = Guard::new(&settings.hosts, &settings.origins).map_err(ServeError::Setup)?;
        Ok(Self {
            engine: server.start()?,
            guard,
            #[cfg(feature = "auth")]
            gate,
        })
    }

    pub async fn answer(&self, request: Request) -> Response {
        let (request, body) = request.into_parts();
        let cors = match self.guard.admit(&request) {
            Ok(origin) => origin.map(|origin| {
                (
                    origin,
                    request
                        .headers
                        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
                        .cloned(),
                )
            }),
            Err(fault) => return refusal(&fault),
        };
        let mut response = 'answer: {
            #[cfg(not(feature = "auth"))]
            let caller = None;
            #[cfg(feature = "auth")]
            let caller = match &self.gate {
                // A preflight never carries credentials.
                Some(gate) if request.method != Method::OPTIONS => {
                    match gate.admit(&request.headers).await {
                        Ok(caller) => Some(caller),
                        Err(why) => break 'answer gate.refuse(why, &self.engine, &request),
                    }
                }
                _ => None,
            };
            let answered = match request.method {
                Method::POST => self.post(request, caller, body).await,
                Method::GET => self.get(request, caller),
                Method::OPTIONS => break 'answer empty(StatusCode::NO_CONTENT),
                _ => break 'answer not_allowed(),
            };
            answered.unwrap_or_else(|fault| refusal(&fault))
        };
        if let Some((origin, asked_headers)) = cors {
            add_cors(response.headers_mut(), origin, asked_headers);
        }
        response
    }

    async fn read(&self, body: Body) -> Result<Bytes, Fault> {
        let (limit, patience) = (
            self.engine.limits.message_bytes,
            self.engine.limits.slow_sender,
        );
        if body.size_hint().lower() > limit as u64 {
            return Err(Fault::too_large(limit));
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
        let rest = Box::pin(timeout(patience, collect(first, chunks, &self.engine)));
        match rest.await {
            Ok(message) => message,
            Err(_) => {
                let fault = Fault::invalid_request(format!(
                    "the body did not arrive within {patience:?} (Limits::slow_sender)"
                ));
                Err(fault.with_status(StatusCode::REQUEST_TIMEOUT.as_u16()))
            }
        }
    }

    async fn post(
        &self,
        request: Parts,
        caller: Option<Arc<Caller>>,
        body: Body,
    ) -> Result<Response, Fault> {
        let message = self.read(body).await?;
        let (accepts_json, accepts_stream) = accepted(&request);
        let peer = self.peer(request, caller, accepts_stream);
        if !accepts_json {
            peer.outlet.stream_anyway();
        }
        let mut body = Vec::with_capacity(1024);
        let received = self.engine.receive(&peer, lines::trim(&message), &mut body);
        drop(message);
        let session = peer.session();
        let whole = |peer: &Peer, reply| self.whole_reply(peer, reply);
        let mut response = match received {
            Received::Accepted => empty(StatusCode::ACCEPTED),
            Received::Replied(status) if status != status::OK || !peer.outlet.has_streamed() => {
                whole(&peer, Reply { status, body })
            }
            Received::Replied(_) => {
                peer.outlet.send(&body);
                peer.outlet.end();
                Reader(peer).respond(whole).await
            }
            Received::Deferred => Reader(peer).respond(whole).await,
        };
        if let Some(Ok(id)) = session.map(|client| HeaderValue::try_from(client.to_string())) {
            response.headers_mut().insert(headers::SESSION_ID, id);
        }
        Ok(response)
    }

    /// Only an older client with a session has a stream here.
    fn get(&self, request: Parts, caller: Option<Arc<Caller>>) -> Result<Response, Fault> {
        let peer = self.peer(request, caller, true);
        let Some(client) = self
            .engine
            .identify_older(&peer, "")
            .ok()
            .filter(|client| client.session.is_some())
        else {
            return Ok(not_allowed());
        };
        self.engine.open_session_stream(&peer, client)?;
        Ok(Reader(peer).stream_from_now())
    }
}

fn not_allowed() -> Response {
    let mut response = refusal(
        &Fault::invalid_request("send MCP messages with POST")
            .with_status(StatusCode::METHOD_NOT_ALLOWED.as_u16()),
    );
    response
        .headers_mut()
        .insert(header::ALLOW, HeaderValue::from_static("POST"));
    response
}
