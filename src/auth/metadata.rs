//! The document that tells clients where to get a token (RFC 9728).

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::NestedPath;
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN, ALLOW, CONTENT_TYPE,
};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use reqwest::Url;
use serde_json::json;

use super::discovery::secure_url;
use super::issuer::Issuer;
use crate::transport::http::METADATA_PATH;

/// Where clients of 2025-03-26 look, since they take the server for its own issuer.
const ISSUER_METADATA_PATH: &str = "/.well-known/oauth-authorization-server";

/// This server, as clients and issuers name it.
pub(super) struct Resource {
    name: String,
    url: Url,
}

impl Resource {
    pub fn new(name: &str) -> Result<Self, String> {
        let url = secure_url("resource", name)?;
        if url.query().is_some() {
            return Err(format!("the resource {name:?} may have no query"));
        }
        Ok(Self {
            name: name.to_owned(),
            url,
        })
    }

    /// The spellings of its URL that a token's audience may have.
    pub fn audiences(&self) -> [String; 3] {
        let normal = self.url.as_str();
        [&self.name, normal, normal.trim_end_matches('/')].map(str::to_owned)
    }

    pub fn host(&self) -> Option<&str> {
        self.url.host_str()
    }

    fn path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    /// The URL of the document. A nested router cannot serve the root, so it uses its own prefix.
    pub fn metadata_url(&self, request: &Parts) -> String {
        let origin = self.url.origin().ascii_serialization();
        let is_nested = request.extensions.get::<NestedPath>().is_some();
        match self.path().strip_suffix("/mcp") {
            Some(prefix) if is_nested => format!("{origin}{prefix}{METADATA_PATH}"),
            _ => format!("{origin}{METADATA_PATH}{}", self.path()),
        }
    }

    /// Answers a request for a metadata document. `None` if `path` is not that of one.
    pub fn serve_metadata(
        &self,
        issuers: &[Arc<Issuer>],
        scopes: impl FnOnce() -> BTreeSet<String>,
        method: &Method,
        path: &str,
    ) -> Option<Response> {
        let first = issuers.first()?;
        let rest = path.strip_prefix(METADATA_PATH);
        let document = match rest.map(|rest| rest.trim_end_matches('/')) {
            Some(rest) if rest.is_empty() || rest == self.path() => {
                let issuers = Vec::from_iter(issuers.iter().map(|issuer| &issuer.name));
                let mut document = json!({
                    "resource": self.name,
                    "authorization_servers": issuers,
                    "bearer_methods_supported": ["header"],
                });
                let scopes = scopes();
                if !scopes.is_empty() {
                    document["scopes_supported"] = json!(scopes);
                }
                ([(CONTENT_TYPE, "application/json")], document.to_string()).into_response()
            }
            None if path == ISSUER_METADATA_PATH => {
                Redirect::temporary(first.source.metadata.get()?.as_str()).into_response()
            }
            _ => return None,
        };
        let response = match *method {
            Method::GET | Method::HEAD => document,
            Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
            _ => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response(),
        };
        let cors = [ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_ALLOW_HEADERS];
        Some((cors.map(|name| (name, "*")), response).into_response())
    }
}
