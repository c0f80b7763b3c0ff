//! Probes for load balancers. They come by address, so no `Host` check applies, and they tell nothing else.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;

use crate::call::ServerState;

pub(super) const LIVE: &str = "/healthz";
pub(super) const READY: &str = "/readyz";

/// The backend is not checked: without it a replica still serves plain calls, and all would fail the probe at once.
pub(super) fn probe(server: &ServerState, path: &str) -> Response {
    let (status, text) = match path == LIVE || server.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
    };
    let mut response = Response::new(Body::from(text));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
