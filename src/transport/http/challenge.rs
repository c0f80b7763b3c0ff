//! The `WWW-Authenticate` header, which tells a client what token to get (RFC 6750).

use std::collections::BTreeSet;

use axum::http::{HeaderValue, header::WWW_AUTHENTICATE};
use axum::response::Response;

/// No part holds a quote or a backslash: scopes are checked, URLs are escaped, and the rest is fixed.
pub(crate) struct Challenge {
    /// Its code and description. A request with no token gets none.
    pub error: Option<(&'static str, &'static str)>,
    pub scopes: BTreeSet<String>,
    pub metadata: Option<String>,
}

impl Challenge {
    pub fn for_scopes(scopes: Vec<String>) -> Self {
        Self {
            error: Some(("insufficient_scope", "the token lacks a scope")),
            scopes: scopes.into_iter().collect(),
            metadata: None,
        }
    }

    pub fn added_to(self, mut response: Response) -> Response {
        let scope = Vec::from_iter(self.scopes).join(" ");
        let (error, description) = self.error.unzip();
        let parameters = [
            ("error", error),
            ("error_description", description),
            ("scope", Some(&*scope).filter(|scope| !scope.is_empty())),
            ("resource_metadata", self.metadata.as_deref()),
        ];
        let written = parameters.map(|(name, value)| Some(format!("{name}=\"{}\"", value?)));
        let mut written = Vec::from_iter(written.into_iter().flatten()).join(", ");
        if written.is_empty() {
            // The scheme must have a parameter.
            written.push_str("realm=\"mcp\"");
        }
        if let Ok(value) = HeaderValue::try_from(format!("Bearer {written}")) {
            response.headers_mut().insert(WWW_AUTHENTICATE, value);
        }
        response
    }
}
