//! Event streams: the one that answers a request, and an older server's GET stream.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, Response, header};
use sse_core::{SseDecoder, SseEvent};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::endpoint::header_entry;
use super::session::{BEST_EFFORT_TIMEOUT, Session, challenge};
use crate::client::async_util::backoff;
use crate::client::error::{ClientError, Result, too_large};
use crate::client::web;
use crate::wire::Change;

/// How often in a row resuming a stream may bring nothing new.
const MAX_IDLE_RESUMPTIONS: u32 = 5;

/// An event stream, across its reconnections.
pub(super) struct EventStream {
    decoder: SseDecoder,
    retry: Option<Duration>,
}

impl Session {
    pub(super) async fn reply_from_stream(
        self: &Arc<Self>,
        mut response: Response,
        id: u64,
        resumes: bool,
    ) -> Result<String> {
        let mut stream = self.stream();
        let (mut idle, mut last_event) = (0, None);
        loop {
            let broken = match self.read(&mut response, &mut stream, Some(id)).await {
                Ok(Some(reply)) => {
                    // A connection is reused only once its stream has been read to the end.
                    let drain = async move { response.chunk().await };
                    tokio::spawn(timeout(BEST_EFFORT_TIMEOUT, drain));
                    return Ok(reply);
                }
                Ok(None) => {
                    ClientError::Disconnected("the server's stream ended before its answer".into())
                }
                Err(broken @ ClientError::Disconnected(_)) => broken,
                Err(error) => return Err(error),
            };
            let event = stream.decoder.last_event_id().cloned();
            idle = if event == last_event { idle + 1 } else { 0 };
            if !resumes || event.is_none() || idle > MAX_IDLE_RESUMPTIONS {
                return Err(broken);
            }
            last_event = event;
            sleep(stream.retry.unwrap_or_else(|| backoff(idle))).await;
            response = self.get(&mut stream).await.map_err(|_| broken)?;
        }
    }

    pub(super) fn stream(&self) -> EventStream {
        let limit =
            NonZeroUsize::new(self.shared.options.max_message_size).unwrap_or(NonZeroUsize::MIN);
        EventStream {
            decoder: SseDecoder::with_limit(limit),
            retry: None,
        }
    }

    /// Delivers a stream's messages until it ends, or until the reply to `awaited`.
    pub(super) async fn read(
        self: &Arc<Self>,
        response: &mut Response,
        stream: &mut EventStream,
        awaited: Option<u64>,
    ) -> Result<Option<String>> {
        let limit = self.shared.options.max_message_size;
        let broken = |error| web::failure(&self.endpoint.url, error);
        while let Some(mut chunk) = response.chunk().await.map_err(broken)? {
            while let Some(event) = stream.decoder.next(&mut chunk) {
                match event.map_err(|_| ClientError::Protocol(too_large(limit)))? {
                    SseEvent::Retry(wait) => {
                        stream.retry = Some(Duration::from_millis(wait.into()))
                    }
                    SseEvent::Message(event) if event.event == "message" => {
                        let mut reply = None;
                        self.shared.receive(&event.data, self, |id, text| {
                            if awaited.is_some() && (id.is_none() || id == awaited) {
                                reply = Some(text.to_owned());
                            }
                        });
                        if reply.is_some() {
                            return Ok(reply);
                        }
                    }
                    SseEvent::Message(_) => {}
                }
            }
        }
        Ok(None)
    }

    /// Opens the GET stream, or resumes a stream after its last event.
    async fn get(&self, stream: &mut EventStream) -> Result<Response> {
        stream.decoder.reconnect();
        let mut sent = self.headers();
        if let Some(event) = stream.decoder.last_event_id() {
            sent.extend([header_entry("last-event-id", event)?]);
        }
        let response = self.send(Method::GET, sent, None).await?;
        let status = response.status();
        if status.is_success() && is_event_stream(&response) {
            return Ok(response);
        }
        Err(challenge(&response).unwrap_or(ClientError::Http {
            status: status.as_u16(),
            body: String::new(),
        }))
    }

    /// Opens the GET stream on first use. Returns false if the server offers none.
    pub async fn open_get_stream(self: &Arc<Self>) -> bool {
        let open = async || {
            let (opened, answer) = oneshot::channel();
            let session = self.clone();
            tokio::spawn(async move {
                tokio::select! {
                    () = session.wait_closed() => {}
                    () = session.keep_get_stream_open(opened) => {}
                }
            });
            !matches!(timeout(BEST_EFFORT_TIMEOUT, answer).await, Ok(Err(_)))
        };
        *self.events.get_or_init(open).await
    }

    /// Signals `opened` once the stream is first open, or drops it if the server offers no stream.
    async fn keep_get_stream_open(self: &Arc<Self>, opened: oneshot::Sender<()>) {
        let (mut opened, mut stream, mut failures) = (Some(opened), self.stream(), 0);
        loop {
            match self.get(&mut stream).await {
                Ok(mut response) => {
                    match opened.take() {
                        Some(opened) => drop(opened.send(())),
                        None => self.shared.publish(&Change::Missed, None),
                    }
                    let _ = self.read(&mut response, &mut stream, None).await;
                    failures = 0;
                }
                Err(error) if error.is_transient() => failures += 1,
                // The server has yet to notice that the last stream is gone.
                Err(ClientError::Http { status: 409, .. }) if opened.is_none() => failures += 1,
                Err(_) if opened.is_some() => return,
                // The session or its token has expired. A new one brings a new stream.
                Err(_) => return self.end(),
            }
            sleep(stream.retry.unwrap_or_default().max(backoff(failures + 1))).await;
        }
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let expected = b"text/event-stream";
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let start = content_type.and_then(|it| it.as_bytes().get(..expected.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(expected))
}
