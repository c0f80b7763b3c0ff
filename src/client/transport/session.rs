//! The state of an HTTP session, and single requests in it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;

use super::endpoint::Endpoint;
use crate::client::channel::MessageSink;
use crate::client::error::{ClientError, Result, excerpt};
use crate::client::shared::Shared;
use crate::client::{reply, web};
use crate::util::BoxFuture;
use crate::wire::{Revision, codes, headers};

/// The timeout of steps that no result depends on: draining a finished stream, a DELETE, a
/// cancellation, and the headers of a GET stream, which some servers send only with its first event.
pub(super) const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Session {
    pub endpoint: Arc<Endpoint>,
    pub shared: Arc<Shared>,
    client: reqwest::Client,
    /// What an older server's `initialize` agreed on.
    pub revision: OnceLock<Revision>,
    pub id: OnceLock<HeaderValue>,
    /// Whether the GET stream is open, once it has been tried.
    pub events: OnceCell<bool>,
    pub closed: watch::Sender<bool>,
}

impl Session {
    pub(super) fn open(endpoint: Arc<Endpoint>, shared: &Arc<Shared>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            client: web::client_for(&endpoint.url)?,
            endpoint,
            shared: shared.clone(),
            revision: OnceLock::new(),
            id: OnceLock::new(),
            events: OnceCell::new(),
            closed: watch::Sender::new(false),
        }))
    }

    pub fn headers(&self) -> HeaderMap {
        let mut sent = self.endpoint.headers();
        if let Some(revision) = self.revision.get() {
            let revision = HeaderValue::from_static(revision.as_str());
            sent.insert(headers::PROTOCOL_VERSION, revision);
        }
        if let Some(id) = self.id.get() {
            sent.insert(headers::SESSION_ID, id.clone());
        }
        sent
    }

    pub async fn send(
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

    /// Posts a message. A status other than success becomes the error that it stands for.
    pub async fn post(&self, headers: HeaderMap, body: Vec<u8>) -> Result<Response> {
        let response = self.send(Method::POST, headers, Some(body)).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(refusal) = challenge(&response) {
            return Err(refusal);
        }
        let location = response.headers().get(header::LOCATION);
        let body = match location.and_then(|to| to.to_str().ok()) {
            Some(to) => format!("it redirects to {to}"),
            None => Box::pin(web::body(response, self.shared.options.max_message_size)).await?,
        };
        let error = reply::success(&body).err();
        let code = error.as_ref().and_then(ClientError::code);
        let unknown_method = code == Some(codes::METHOD_NOT_FOUND);
        Err(match (status, error) {
            (StatusCode::NOT_FOUND, _) if self.id.get().is_some() && !unknown_method => {
                self.closed.send_replace(true);
                ClientError::Unreachable("the server has ended the session".into())
            }
            (_, Some(error)) if code.is_some() => error,
            (StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT, _) => {
                ClientError::Disconnected(format!("a gateway lost the server (HTTP {status})"))
            }
            _ => ClientError::Http {
                status: status.as_u16(),
                body: excerpt(&body),
            },
        })
    }

    /// Closes the session, and deletes it on the server once pending messages have been sent.
    pub fn end(self: &Arc<Self>) {
        if !self.closed.send_replace(true) && self.id.get().is_some() {
            let session = self.clone();
            self.shared.channel_tasks.spawn(async move {
                session.shared.pending_sends.wait().await;
                let delete = session.send(Method::DELETE, session.headers(), None);
                let _ = timeout(BEST_EFFORT_TIMEOUT, delete).await;
            });
        }
    }

    pub async fn wait_closed(&self) {
        let _ = self.closed.subscribe().wait_for(|closed| *closed).await;
    }
}

impl MessageSink for Arc<Session> {
    fn send_message(&self, message: Vec<u8>) -> BoxFuture<'_, Result<()>> {
        const TOO_SLOW: &str = "the server did not accept a notification in time";
        Box::pin(async move {
            let mut retries = 0;
            loop {
                let credentials_id = self.endpoint.credentials_id();
                let post = self.post(self.headers(), message.clone());
                match timeout(self.shared.options.timeout, post).await {
                    Ok(Err(refusal @ ClientError::Unauthorized { .. })) => {
                        Box::pin(self.endpoint.authorize(refusal, credentials_id, retries)).await?;
                        retries += 1;
                    }
                    Ok(outcome) => return outcome.map(drop),
                    Err(_) => return Err(ClientError::Disconnected(TOO_SLOW.into())),
                }
            }
        })
    }
}

/// The error for a response that asks for credentials. A 403 without a challenge does not: the
/// server may have refused the `Host` or `Origin`.
pub(super) fn challenge(response: &Response) -> Option<ClientError> {
    let values = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
    let challenge = Vec::from_iter(values.filter_map(|value| value.to_str().ok())).join(", ");
    let status = response.status().as_u16();
    (status == 401 || (status == 403 && !challenge.is_empty()))
        .then_some(ClientError::Unauthorized { status, challenge })
}
