//! Streamable HTTP as a channel.

use std::sync::Arc;

use reqwest::Method;
use reqwest::header::HeaderValue;
use tokio::time::timeout;

use super::endpoint::header_entry;
use super::events::is_event_stream;
use super::session::{BEST_EFFORT_TIMEOUT, Session};
use crate::client::async_util::DropGuard;
use crate::client::channel::{Channel, MessageSink, Outgoing};
use crate::client::error::{ClientError, Result};
use crate::client::raw_message::{RawRequest, RawResponse};
use crate::client::request::{Param, Request, cancellation};
use crate::client::web;
use crate::util::BoxFuture;
use crate::wire::object::jsonrpc_request::ID;
use crate::wire::{Revision, headers, method};

/// The value of `Mcp-Name`: the name, URI or id that the request is about.
fn name_of<'a>(request: &Request<'a>) -> Option<&'a str> {
    let member = headers::name_source(request.method)?;
    let (_, value) = request.params.iter().find(|(key, _)| *key == member.name)?;
    match *value {
        Param::Text(name) => Some(name),
        Param::Value(name) => name.as_str(),
        Param::Json(_) => None,
    }
}

impl Session {
    async fn round_trip(self: &Arc<Self>, outgoing: Outgoing<'_>) -> Result<String> {
        let (request, revision) = (outgoing.request, outgoing.revision);
        let mut sent = self.headers();
        if revision.is_modern() {
            for (name, text) in [
                (headers::PROTOCOL_VERSION, Some(revision.as_str())),
                (headers::METHOD, Some(request.method)),
                (headers::NAME, name_of(request)),
            ] {
                if let Some(text) = text {
                    let value = HeaderValue::try_from(&*headers::encode(text));
                    sent.insert(name, value.expect("encoded text is printable ASCII"));
                }
            }
            for (name, value) in &request.param_headers {
                sent.extend([header_entry(name, value)?]);
            }
        }
        let response = self.post(sent, outgoing.body).await?;
        if request.method == method::INITIALIZE
            && let Some(session) = response.headers().get(headers::SESSION_ID)
        {
            let _ = self.id.set(session.clone());
        }
        if !is_event_stream(&response) {
            return web::body(response, self.shared.options.max_message_size).await;
        }
        Box::pin(self.reply_from_stream(response, outgoing.id, !revision.is_modern())).await
    }

    async fn send_raw(self: &Arc<Self>, request: &RawRequest) -> Result<RawResponse> {
        let verb = Method::try_from(request.verb.as_str())
            .map_err(|_| ClientError::Usage(format!("{:?} is no HTTP method", request.verb)))?;
        let mut sent = self.endpoint.headers();
        for (name, value) in &request.headers {
            sent.extend([header_entry(name, value)?]);
        }
        let message = &request.message;
        let body = message.is_object().then(|| message.to_string().into());
        let mut response = self.send(verb, sent, body).await?;
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let headers = response.headers().iter();
        let headers = headers.map(|(name, value)| (name.to_string(), text(value)));
        Ok(RawResponse {
            status: Some(response.status().as_u16()),
            headers: headers.collect(),
            body: match (is_event_stream(&response), message[ID.name].as_u64()) {
                (false, _) => web::body(response, self.shared.options.max_message_size).await?,
                (true, None) => String::new(),
                (true, id) => {
                    let reply = self.read(&mut response, &mut self.stream(), id).await?;
                    reply.unwrap_or_default()
                }
            },
            ..RawResponse::default()
        })
    }
}

impl Channel for Arc<Session> {
    fn request<'a>(&'a self, outgoing: Outgoing<'a>) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            if !self.is_open() {
                return Err(ClientError::Unreachable("the session has ended".into()));
            }
            // Only in a stateless revision does disconnecting cancel a request.
            let notifies = outgoing.request.is_cancellable() && !outgoing.revision.is_modern();
            let id = outgoing.id;
            let mut cancel = DropGuard(notifies.then_some(|| {
                let session = self.clone();
                self.shared.pending_sends.spawn(async move {
                    let sending = session.send_message(cancellation(id));
                    let _ = timeout(BEST_EFFORT_TIMEOUT, sending).await;
                });
            }));
            let reply = self.round_trip(outgoing).await;
            cancel.disarm();
            reply
        })
    }

    fn raw<'a>(&'a self, _id: u64, request: &'a RawRequest) -> BoxFuture<'a, Result<RawResponse>> {
        Box::pin(self.send_raw(request))
    }

    fn is_http(&self) -> bool {
        true
    }

    fn is_open(&self) -> bool {
        !*self.closed.borrow()
    }

    fn close(&self) {
        self.end();
    }

    fn closed(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.wait_closed())
    }

    fn set_revision(&self, revision: Revision) {
        let _ = self.revision.set(revision);
    }

    fn open_events(&self) -> BoxFuture<'_, bool> {
        Box::pin(self.open_get_stream())
    }

    fn credentials_id(&self) -> u64 {
        self.endpoint.credentials_id()
    }

    fn authorize(
        &self,
        refusal: ClientError,
        credentials_id: u64,
        retries: u32,
    ) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.endpoint.authorize(refusal, credentials_id, retries))
    }
}
