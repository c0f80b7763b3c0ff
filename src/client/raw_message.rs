//! Messages exactly as written, for testing how a server treats them.

use serde_json::{Value, json};

use crate::types::JsonrpcRequest;
use crate::wire::object::jsonrpc_request::{ID, JSONRPC, METHOD, PARAMS};
use crate::wire::object::request_meta_object::{CLIENT_CAPABILITIES, PROTOCOL_VERSION};
use crate::wire::object::{error::CODE, jsonrpc_error_response::ERROR, request_params::META};
use crate::wire::{Revision, headers};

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
            message: json!({
                JSONRPC.name: JsonrpcRequest::JSONRPC,
                ID.name: null,
                METHOD.name: method,
                PARAMS.name: params,
            }),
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
        request.message[PARAMS.name][META.name][CLIENT_CAPABILITIES.name] = json!({});
        if let Some(name) = name {
            request = request.header(headers::NAME, &name);
        }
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
        self.message[PARAMS.name][META.name][PROTOCOL_VERSION.name] = version.into();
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
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The code of a JSON-RPC error.
    pub fn code(&self) -> Option<i64> {
        self.message[ERROR.name][CODE.name].as_i64()
    }
}
