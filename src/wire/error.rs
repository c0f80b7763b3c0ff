//! JSON-RPC errors, each with the HTTP status that it gets.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Revision, codes};
use crate::types;
use crate::util::text::clip;

/// What the spec says HTTP answers with. Other transports ignore it.
pub(crate) mod status {
    pub const OK: u16 = 200;
    pub const BAD_REQUEST: u16 = 400;
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;
    pub const TOO_LARGE: u16 = 413;
    pub const TOO_MANY: u16 = 429;
    pub const UNAVAILABLE: u16 = 503;
}

/// Error messages quote the client's text, which can be of any size.
const MESSAGE_CHARS: usize = 4_000;

/// A JSON-RPC error.
#[derive(Clone, Debug)]
pub(crate) struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Box<Value>>,
    pub status: u16,
}

impl RpcError {
    pub fn new(code: i64, message: impl Display) -> Self {
        Self {
            code,
            message: clip(&message.to_string(), MESSAGE_CHARS).into(),
            data: None,
            status: status::OK,
        }
    }

    /// A request that is refused for its form.
    pub fn malformed(code: i64, message: impl Display) -> Self {
        Self::new(code, message).with_status(status::BAD_REQUEST)
    }

    pub fn invalid_request(cause: impl Display) -> Self {
        Self::malformed(codes::INVALID_REQUEST, format!("Invalid request: {cause}"))
    }

    pub fn invalid_params(cause: impl Display) -> Self {
        Self::new(codes::INVALID_PARAMS, format!("Invalid params: {cause}"))
    }

    pub fn unknown_method(method: &str, revision: Revision) -> Self {
        let message = format!("Method not found in {revision}: {method}");
        // To an older client, 404 says that its session has ended.
        let status = if revision.is_modern() {
            status::NOT_FOUND
        } else {
            status::OK
        };
        Self::new(codes::METHOD_NOT_FOUND, message).with_status(status)
    }

    pub fn resource_not_found(uri: &str, message: &str, revision: Revision) -> Self {
        let code = match revision.is_modern() {
            true => codes::INVALID_PARAMS,
            false => codes::LEGACY_RESOURCE_NOT_FOUND,
        };
        Self::new(code, message).with_data(json!({"uri": uri}))
    }

    pub fn parse_error(cause: impl Display) -> Self {
        Self::malformed(codes::PARSE_ERROR, format!("Parse error: {cause}"))
    }

    pub fn too_large(limit: usize) -> Self {
        Self::invalid_request(format!(
            "the message is over the limit of {limit} bytes (Limits::message_bytes)"
        ))
        .with_status(status::TOO_LARGE)
    }

    pub fn busy(limit: impl Display, what: &str, setting: &str) -> Self {
        let message = format!(
            "Busy: the server is at its limit of {limit} {what} (Limits::{setting}); try again"
        );
        Self::new(codes::BUSY, message).with_status(status::TOO_MANY)
    }

    pub fn lacks_scopes(scopes: &[String]) -> Self {
        let message = format!("Forbidden: this needs the scopes {}", scopes.join(" "));
        Self::new(codes::FORBIDDEN, message)
            .with_status(status::FORBIDDEN)
            .with_data(json!({"requiredScopes": scopes}))
    }

    /// The scopes that an error from [`lacks_scopes`](Self::lacks_scopes) asks for.
    #[cfg(feature = "http")]
    pub fn required_scopes(&self) -> Option<Vec<String>> {
        serde::Deserialize::deserialize(&self.data.as_ref()?["requiredScopes"]).ok()
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self {
            data: Some(Box::new(data)),
            ..self
        }
    }

    pub fn to_json(&self) -> Value {
        json!(types::Error {
            data: self.data.as_deref().cloned(),
            ..types::Error::new(self.code.into(), &self.message)
        })
    }
}
