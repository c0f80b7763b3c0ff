//! HTTP responses: one JSON message, or a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use tokio::time::timeout;

use crate::call::outgoing::{Framing, Outgoing};
use crate::call::peer::Peer;
use crate::util::buffers::Recycled;
use crate::wire::RpcError;
use crate::wire::reply::Reply;

/// Proxies close a stream that has been quiet for a minute or so.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub(super) const EVENTS: Framing = Framing {
    before: b"event: message\ndata: ",
    after: b"\n\n",
    is_for_one_request: true,
    direct_write: None,
};
const COMMENT: &[u8] = b":\n\n";

pub(super) fn json(reply: Reply) -> Response {
    let mut response = Response::new(Body::from(Bytes::from_owner(Recycled(reply.body))));
    let status = StatusCode::from_u16(reply.outcome.status()).unwrap_or_default();
    *response.status_mut() = status;
    let headers = response.headers_mut();
    // hyper reads the next request's headers into this map.
    headers.reserve(12);
    let content_type = const { HeaderValue::from_static("application/json") };
    headers.insert(header::CONTENT_TYPE, content_type);
    if status == StatusCode::TOO_MANY_REQUESTS {
        headers.insert(header::RETRY_AFTER, HeaderValue::from(1));
    }
    response
}

pub(crate) fn refusal(error: RpcError) -> Response {
    json(error.reply(None))
}

/// The reading end of a request's queue. Dropping it is how the call learns of a disconnect.
pub(super) struct ResponseStream(pub Arc<Peer>);

impl Drop for ResponseStream {
    fn drop(&mut self) {
        self.0.outgoing.close();
    }
}

impl ResponseStream {
    /// Waits for the first message, which decides between JSON and a stream.
    pub async fn respond(self, whole: impl FnOnce(&Peer, Reply) -> Response) -> Response {
        match self.0.outgoing.next().await {
            Outgoing::SoleReply(reply) => whole(&self.0, reply),
            Outgoing::Bytes(first) => self.stream(first),
            Outgoing::End => self.stream_from_now(),
        }
    }

    /// Opens the stream with a comment, so that the head is not held back.
    pub fn stream_from_now(self) -> Response {
        self.stream(COMMENT.to_vec())
    }

    fn stream(self, first: Vec<u8>) -> Response {
        let events = futures_util::stream::unfold((self, Some(first)), async |(reader, first)| {
            let bytes = match first {
                Some(first) => Bytes::from(first),
                None => match timeout(KEEP_ALIVE, reader.0.outgoing.next()).await {
                    Ok(Outgoing::Bytes(bytes)) => bytes.into(),
                    Ok(_) => return None,
                    Err(_) => Bytes::from_static(COMMENT),
                },
            };
            Some((Ok::<_, Infallible>(bytes), (reader, None)))
        });
        let mut response = Response::new(Body::from_stream(events));
        let headers = response.headers_mut();
        for (name, value) in [
            ("content-type", "text/event-stream"),
            ("cache-control", "no-cache"),
            ("x-accel-buffering", "no"),
        ] {
            headers.insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
