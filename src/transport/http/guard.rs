//! Checks `Host` and `Origin`, against DNS rebinding and web pages that were not allowed.

use axum::http::header::{self, HeaderName};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri};

use crate::util::host::is_loopback;
use crate::wire::{RpcError, codes, status};

pub(crate) struct Guard {
    hosts: Vec<Authority>,
    /// As browsers write them.
    origins: Vec<String>,
}

/// An authority with no user before its host.
fn authority(text: &[u8]) -> Option<Authority> {
    Authority::try_from(text)
        .ok()
        .filter(|_| !text.contains(&b'@'))
}

fn normal_origin(text: &str) -> Option<String> {
    let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
    let place = match (scheme, authority.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) => authority.host(),
        _ => authority.as_str(),
    };
    (uri.path() == "/" && uri.query().is_none() && !place.contains(['*', '@']))
        .then(|| format!("{scheme}://{place}"))
}

fn forbidden(what: &str, value: &[u8], flag: &str) -> RpcError {
    let (value, method) = (String::from_utf8_lossy(value), flag.replace('-', "_"));
    let message = format!(
        "Forbidden: the {what} {value:?} is not allowed. The server accepts it with --{flag} or Server::{method}."
    );
    RpcError::new(codes::FORBIDDEN, message).with_status(status::FORBIDDEN)
}

impl Guard {
    pub fn new(hosts: &[String], origins: &[String]) -> Result<Self, String> {
        let host = |host: &String| {
            let parsed = authority(host.as_bytes()).filter(|_| !host.contains('*'));
            parsed.ok_or_else(|| format!("{host:?} is no host to allow; write it like mcp.example.com or mcp.example.com:8080"))
        };
        let origin = |origin: &String| {
            normal_origin(origin).ok_or_else(|| {
                format!("{origin:?} is no origin to allow; write it like https://app.example.com")
            })
        };
        Ok(Self {
            hosts: hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: origins.iter().map(origin).collect::<Result<_, _>>()?,
        })
    }

    /// Lets a request in, and returns its origin if that gets CORS.
    pub fn admit(&self, request: &Parts) -> Result<Option<HeaderValue>, RpcError> {
        let in_headers = request.headers.get_all(header::HOST).into_iter();
        let in_uri = request.uri.authority().map(|it| it.as_str().as_bytes());
        let mut hosts = in_headers.map(HeaderValue::as_bytes).chain(in_uri);
        if let Some(host) = hosts.find(|host| !self.allows_host(host)) {
            return Err(forbidden("Host", host, "allow-host"));
        }
        let mut allowed_origin = None;
        for origin in request.headers.get_all(header::ORIGIN) {
            let text = origin.to_str().unwrap_or_default();
            let local = text
                .strip_prefix("http://")
                .or(text.strip_prefix("https://"))
                .and_then(|rest| authority(rest.as_bytes()));
            if self.origins.iter().any(|it| it.eq_ignore_ascii_case(text)) {
                allowed_origin = Some(origin.clone());
            } else if !local.is_some_and(|authority| is_loopback(authority.host())) {
                return Err(forbidden("Origin", origin.as_bytes(), "allow-origin"));
            }
        }
        Ok(allowed_origin)
    }

    fn allows_host(&self, host: &[u8]) -> bool {
        authority(host).is_some_and(|host| {
            let matches = |allowed: &Authority| {
                let port = allowed.port_u16();
                allowed.host().eq_ignore_ascii_case(host.host())
                    && (port.is_none() || port == host.port_u16())
            };
            is_loopback(host.host()) || self.hosts.iter().any(matches)
        })
    }
}

/// What an allowed origin may do. `asked_headers` is from its preflight, as `Mcp-Param-*` has no fixed names.
pub(super) fn add_cors(
    response: &mut HeaderMap,
    origin: HeaderValue,
    asked_headers: Option<HeaderValue>,
) {
    const FIXED: [(HeaderName, &str); 4] = [
        (header::VARY, "origin"),
        (
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            "mcp-session-id, www-authenticate, retry-after",
        ),
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.extend(FIXED.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response.extend(asked_headers.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
}
