//! Probes for load balancers. They come by address, so no `Host` check applies, and they tell nothing else.

use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use crate::call::ServerState;

pub(super) const LIVE: &str = "/healthz";
pub(super) const READY: &str = "/readyz";

/// The backend is not checked: without it a replica still serves plain calls, and all would fail the probe at once.
pub(super) fn probe(server: &ServerState, path: &str) -> Response {
    let (status, text) = match path == LIVE || server.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
    };
    let headers = [(CONTENT_TYPE, "text/plain"), (CACHE_CONTROL, "no-store")];
    (status, headers, text).into_response()
}
