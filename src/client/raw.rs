//! Messages exactly as written, for testing how a server treats them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::error::{ClientError, Result};
use super::hub::Hub;
use super::transport::OpenLink;
use super::{Client, Transport};
use crate::Revision;
use crate::wire::{headers, object};

/// A request to which nothing is added but an id and, on HTTP, the transport's own headers.
#[derive(Clone, Debug)]
#[must_use]
pub struct RawRequest {
    /// The HTTP method.
    pub verb: String,
    /// The HTTP headers. Other transports have none, and ignore these.
    pub headers: Vec<(String, String)>,
    /// The JSON-RPC message, or null for none.
    pub message: Value,
}

impl RawRequest {
    /// A request with neither `_meta` nor MCP headers.
    pub fn new(method: &str, params: Value) -> Self {
        Self {
            message: json!({"jsonrpc": "2.0", "id": null, "method": method, "params": params}),
            ..Self::without_body("POST")
        }
    }

    /// A well-formed request of the latest revision, from a client with no capabilities.
    ///
    /// # Panics
    ///
    /// If `params` is neither an object nor null.
    pub fn modern(method: &str, params: Value) -> Self {
        let name = headers::name_source(method).and_then(|key| params[key.name].as_str());
        let name = name.map(|name| headers::encode(name).into_owned());
        let mut request = Self::new(method, params).header(headers::METHOD, method);
        request.message["params"]["_meta"][object::request_meta_object::CLIENT_CAPABILITIES.name] =
            json!({});
        request
            .headers
            .extend(name.map(|name| (headers::NAME.to_owned(), name)));
        request.version(Revision::LATEST.as_str())
    }

    /// An HTTP request with no message, such as a GET.
    pub fn without_body(verb: &str) -> Self {
        Self {
            verb: verb.to_owned(),
            headers: Vec::new(),
            message: Value::Null,
        }
    }

    /// Names a version both in `_meta` and in its header.
    pub fn version(mut self, version: &str) -> Self {
        self.message["params"]["_meta"][object::request_meta_object::PROTOCOL_VERSION.name] =
            version.into();
        self.header(headers::PROTOCOL_VERSION, version)
    }

    /// Sets a header, in place of any of that name.
    pub fn header(self, name: &str, value: &str) -> Self {
        let mut request = self.without_header(name);
        request.headers.push((name.to_owned(), value.to_owned()));
        request
    }

    /// Removes a header.
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers
            .retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self
    }
}

/// What came back to a [`RawRequest`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RawResponse {
    /// The HTTP status, on HTTP.
    pub status: Option<u16>,
    /// The HTTP headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body or line. Of an event stream, the response in it.
    pub body: String,
    /// `body` as JSON, or null.
    pub message: Value,
}

impl RawResponse {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The code of a JSON-RPC error.
    pub fn code(&self) -> Option<i64> {
        self.message["error"]["code"].as_i64()
    }
}

/// A new connection or process, on which nothing has been said.
pub struct RawConnection {
    hub: Arc<Hub>,
    link: Arc<OpenLink>,
    timeout: Duration,
}

impl RawConnection {
    /// Starts the server or prepares to reach it. Each request may take `timeout`.
    ///
    /// Like all of the client, this needs a Tokio runtime.
    pub fn open(transport: impl Into<Transport>, timeout: Duration) -> Result<Self> {
        let hub = Hub::new(Client::builder());
        let link = transport.into().open(&hub)?;
        Ok(Self { hub, link, timeout })
    }

    /// Sends a request once, and writes the id that it got into its message.
    pub async fn send(&self, request: &mut RawRequest) -> Result<RawResponse> {
        let id = self.hub.next_id();
        if let Some(message) = request.message.as_object_mut() {
            message.insert("id".into(), id.into());
        }
        let response = tokio::time::timeout(self.timeout, self.link.raw(id, request)).await;
        let mut response = response.map_err(|_| ClientError::TimedOut {
            method: request.message["method"]
                .as_str()
                .unwrap_or(&request.verb)
                .to_owned(),
            after: self.timeout,
            output: self.link.output(),
        })??;
        response.message = serde_json::from_str(&response.body).unwrap_or_default();
        Ok(response)
    }

    /// The last lines on a child process's standard output that were no messages.
    pub fn junk(&self) -> Vec<String> {
        self.link.junk()
    }

    /// Closes the connection and waits for a child process to exit.
    pub async fn close(&self) {
        self.link.close();
        self.hub.errands.finish().await;
    }
}
