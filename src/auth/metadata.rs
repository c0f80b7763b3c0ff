//! The document that tells clients where to get a token (RFC 9728).

use axum::extract::NestedPath;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use reqwest::Url;
use serde_json::json;

use super::Gate;
use super::discovery::secure_url;
use crate::call::ServerState;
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

    /// The spellings under which an issuer may have been asked for it.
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

    /// A router that is nested has no say over the root, so its document is under its own prefix.
    pub fn metadata_url(&self, request: &Parts) -> String {
        let origin = self.url.origin().ascii_serialization();
        match (
            request.extensions.get::<NestedPath>(),
            self.path().strip_suffix("/mcp"),
        ) {
            (Some(_), Some(prefix)) => format!("{origin}{prefix}{METADATA_PATH}"),
            _ => format!("{origin}{METADATA_PATH}{}", self.path()),
        }
    }
}

impl Gate {
    pub(super) fn metadata(
        &self,
        server: &ServerState,
        method: &Method,
        path: &str,
    ) -> Option<Response> {
        let (resource, first) = (self.resource.as_ref()?, self.issuers.first()?);
        let document = match path
            .strip_prefix(METADATA_PATH)
            .map(|rest| rest.trim_end_matches('/'))
        {
            Some(rest) if rest.is_empty() || rest == resource.path() => {
                let issuers = Vec::from_iter(self.issuers.iter().map(|issuer| &issuer.name));
                let mut document = json!({
                    "resource": resource.name,
                    "authorization_servers": issuers,
                    "bearer_methods_supported": ["header"],
                });
                let scopes = self.scopes.initial(server);
                if !scopes.is_empty() {
                    document["scopes_supported"] = json!(scopes);
                }
                (
                    [(header::CONTENT_TYPE, "application/json")],
                    document.to_string(),
                )
                    .into_response()
            }
            None if path == ISSUER_METADATA_PATH => {
                Redirect::temporary(first.source.metadata.get()?.as_str()).into_response()
            }
            _ => return None,
        };
        let mut response = match *method {
            Method::GET | Method::HEAD => document,
            Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
            _ => (
                StatusCode::METHOD_NOT_ALLOWED,
                [(header::ALLOW, "GET, HEAD")],
            )
                .into_response(),
        };
        for name in [
            header::ACCESS_CONTROL_ALLOW_ORIGIN,
            header::ACCESS_CONTROL_ALLOW_HEADERS,
        ] {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static("*"));
        }
        Some(response)
    }
}
