//! Streamable HTTP, with the sessions, GET stream and resumption of older revisions.

mod events;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use serde::de::IgnoredAny;
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;

use self::events::is_event_stream;
use super::endpoint::{Endpoint, header_entry};
use super::{Outgoing, web};
use crate::Revision;
use crate::client::error::{ClientError, Result, excerpt};
use crate::client::hub::Hub;
use crate::client::{RawRequest, RawResponse, reply, wire};
use crate::wire::{codes, headers};

/// The wait for what nothing depends on: the end of a finished stream, a DELETE, a cancellation,
/// and the headers of a GET stream, which some servers hold back until its first event.
const COURTESY: Duration = Duration::from_secs(2);

pub(in crate::client) struct Session {
    pub endpoint: Arc<Endpoint>,
    hub: Arc<Hub>,
    client: reqwest::Client,
    /// What an older server's `initialize` agreed on.
    revision: OnceLock<Revision>,
    id: OnceLock<HeaderValue>,
    /// Whether the GET stream is open, once it has been tried.
    events: OnceCell<bool>,
    closed: watch::Sender<bool>,
}

impl Session {
    pub(super) fn open(endpoint: Arc<Endpoint>, hub: &Arc<Hub>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            client: web::client_for(&endpoint.url)?,
            endpoint,
            hub: hub.clone(),
            revision: OnceLock::new(),
            id: OnceLock::new(),
            events: OnceCell::new(),
            closed: watch::Sender::new(false),
        }))
    }

    pub async fn request(
        self: &Arc<Self>,
        outgoing: Outgoing<'_>,
        cancellable: bool,
    ) -> Result<String> {
        /// Older revisions do not take a disconnect for a cancellation.
        struct InFlight<'a>(&'a Arc<Session>, u64);

        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                let (session, message) = (self.0.clone(), wire::cancellation(self.1));
                self.0
                    .hub
                    .farewells
                    .spawn(async move { drop(timeout(COURTESY, session.tell(message)).await) });
            }
        }

        if !self.is_open() {
            return Err(ClientError::Unreachable("the session has ended".into()));
        }
        let announced = cancellable && !outgoing.revision.is_modern();
        let in_flight = announced.then(|| InFlight(self, outgoing.id));
        let reply = self.exchange(outgoing).await;
        std::mem::forget(in_flight);
        reply
    }

    async fn exchange(self: &Arc<Self>, outgoing: Outgoing<'_>) -> Result<String> {
        let Outgoing {
            id,
            body,
            revision,
            request,
        } = outgoing;
        let mut sent = self.headers();
        if revision.is_modern() {
            sent.insert(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
            let names = [
                (headers::METHOD, Some(request.method)),
                (headers::NAME, request.name),
            ];
            for (name, text) in names {
                if let Some(text) = text {
                    let value = HeaderValue::try_from(&*headers::encode(text));
                    sent.insert(name, value.expect("encoded text is printable ASCII"));
                }
            }
            for (name, value) in &request.mirrored {
                sent.extend([header_entry(name, value)?]);
            }
        }
        let response = self
            .accepted(self.send(Method::POST, sent, Some(body)).await?)
            .await?;
        if request.method == "initialize"
            && let Some(session) = response.headers().get(headers::SESSION_ID)
        {
            let _ = self.id.set(session.clone());
        }
        if !is_event_stream(&response) {
            return web::body(response, self.hub.options.max_message_size).await;
        }
        Box::pin(self.reply_from_stream(response, id, !revision.is_modern())).await
    }

    pub async fn tell(&self, message: Vec<u8>) -> Result<()> {
        let mut refusals = 0;
        loop {
            let context = self.endpoint.context();
            let telling = async {
                let response = self
                    .send(Method::POST, self.headers(), Some(message.clone()))
                    .await?;
                self.accepted(response).await
            };
            match timeout(self.hub.options.timeout, telling).await {
                Ok(Err(refusal @ ClientError::Unauthorized { .. })) => {
                    Box::pin(self.endpoint.authorize(refusal, context, refusals)).await?;
                    refusals += 1;
                }
                Ok(outcome) => return outcome.map(drop),
                Err(_) => {
                    return Err(ClientError::Disconnected(
                        "the server did not accept a notification in time".into(),
                    ));
                }
            }
        }
    }

    pub async fn raw(self: &Arc<Self>, request: &RawRequest) -> Result<RawResponse> {
        let verb = Method::try_from(request.verb.as_str())
            .map_err(|_| ClientError::Usage(format!("{:?} is no HTTP method", request.verb)))?;
        let mut sent = self.endpoint.headers();
        for (name, value) in &request.headers {
            sent.extend([header_entry(name, value)?]);
        }
        let body = request
            .message
            .is_object()
            .then(|| request.message.to_string().into_bytes());
        let mut response = self.send(verb, sent, body).await?;
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        Ok(RawResponse {
            status: Some(response.status().as_u16()),
            headers: response
                .headers()
                .iter()
                .map(|(name, value)| (name.to_string(), text(value)))
                .collect(),
            body: match (is_event_stream(&response), request.message["id"].as_u64()) {
                (false, _) => web::body(response, self.hub.options.max_message_size).await?,
                (true, None) => String::new(),
                (true, id) => self
                    .read(&mut response, &mut self.stream(), id)
                    .await?
                    .unwrap_or_default(),
            },
            ..RawResponse::default()
        })
    }

    fn headers(&self) -> HeaderMap {
        let mut sent = self.endpoint.headers();
        if let Some(revision) = self.revision.get() {
            sent.insert(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
        }
        if let Some(id) = self.id.get() {
            sent.insert(headers::SESSION_ID, id.clone());
        }
        sent
    }

    async fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Response> {
        let url = &self.endpoint.url;
        let mut request = reqwest::Request::new(method, url.clone());
        if let Some(body) = body {
            headers
                .entry(header::CONTENT_TYPE)
                .or_insert(HeaderValue::from_static("application/json"));
            *request.body_mut() = Some(body.into());
        }
        *request.headers_mut() = headers;
        self.client
            .execute(request)
            .await
            .map_err(|error| web::failure(url, error))
    }

    /// Turns a response to a POST that is no success into the error that it stands for.
    async fn accepted(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(refusal) = challenge(&response) {
            return Err(refusal);
        }
        let moved = response
            .headers()
            .get(header::LOCATION)
            .and_then(|to| to.to_str().ok());
        let body = match moved {
            Some(to) => format!("it redirects to {to}"),
            None => Box::pin(web::body(response, self.hub.options.max_message_size)).await?,
        };
        let error = reply::result::<IgnoredAny>(&body)
            .err()
            .filter(|error| error.code().is_some());
        let unknown_method =
            error.as_ref().and_then(ClientError::code) == Some(codes::METHOD_NOT_FOUND);
        Err(match (status, error) {
            (StatusCode::NOT_FOUND, _) if self.id.get().is_some() && !unknown_method => {
                self.closed.send_replace(true);
                ClientError::Unreachable("the server has ended the session".into())
            }
            (_, Some(error)) => error,
            (StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT, _) => {
                ClientError::Disconnected(format!("a gateway lost the server (HTTP {status})"))
            }
            _ => ClientError::Http {
                status: status.as_u16(),
                body: excerpt(&body),
            },
        })
    }

    pub fn settle(&self, revision: Revision) {
        let _ = self.revision.set(revision);
    }

    pub fn is_open(&self) -> bool {
        !*self.closed.borrow()
    }

    pub fn close(self: &Arc<Self>) {
        if !self.closed.send_replace(true) && self.id.get().is_some() {
            let session = self.clone();
            self.hub.errands.spawn(async move {
                session.hub.farewells.finish().await;
                let _ = timeout(
                    COURTESY,
                    session.send(Method::DELETE, session.headers(), None),
                )
                .await;
            });
        }
    }

    pub async fn closed(&self) {
        let _ = self.closed.subscribe().wait_for(|closed| *closed).await;
    }
}

/// A 403 without a challenge is no matter of credentials: the `Host` or `Origin` may be refused.
fn challenge(response: &Response) -> Option<ClientError> {
    let values = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
    let challenge = Vec::from_iter(values.filter_map(|value| value.to_str().ok())).join(", ");
    let status = response.status().as_u16();
    (status == 401 || (status == 403 && !challenge.is_empty()))
        .then_some(ClientError::Unauthorized { status, challenge })
}
