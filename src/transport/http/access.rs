//! Who is calling the endpoint, and what a caller that is refused is told.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::Response;
use axum::routing::any;

use super::PATH;
use super::challenge::Challenge;
use super::endpoint::Endpoint;
use super::response::{EVENTS, json};
use crate::Caller;
use crate::call::ServerState;
use crate::call::peer::Peer;
use crate::util::BoxFuture;
use crate::wire::reply::{Outcome, Reply};

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// What the endpoint needs from authorisation.
pub(crate) trait Authenticator: Send + Sync {
    /// The caller of a request, or the response that refuses it.
    fn authenticate<'a>(
        &'a self,
        server: &'a ServerState,
        request: &'a Parts,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Response>>;

    /// Whether lists show the items that a caller may not use yet.
    fn lists_everything(&self) -> bool;

    /// Adds what it knows to the challenge for a caller that lacks a scope.
    fn complete(
        &self,
        challenge: &mut Challenge,
        server: &ServerState,
        request: &Parts,
        caller: &Caller,
    );

    /// Answers a request for metadata, and no other. That is public, so any host and origin may ask.
    fn describe(&self, server: &ServerState, method: &Method, path: &str) -> Option<Response>;
}

impl Endpoint {
    /// The peer of a request, whose head loses its credentials so that no function can pass them on.
    pub(super) fn peer(
        &self,
        mut request: Parts,
        caller: Option<Arc<Caller>>,
        accepts_stream: bool,
    ) -> Arc<Peer> {
        request.headers.remove(header::AUTHORIZATION);
        let mut peer = Peer::new(EVENTS);
        peer.caller = caller.or_else(|| request.extensions.remove::<Caller>().map(Arc::new));
        let authenticator = self.authenticator.as_ref();
        peer.sees_everything = authenticator.is_some_and(|it| it.lists_everything());
        peer.accepts_stream = accepts_stream;
        peer.http = Some(request);
        Arc::new(peer)
    }

    /// A reply as JSON. A 403 challenges only a known caller, as others have no token to improve on.
    pub(super) fn whole_reply(&self, peer: &Peer, reply: Reply) -> Response {
        if let Outcome::Error(error) = &reply.outcome
            && let (Some(caller), Some(request)) = (&peer.caller, &peer.http)
            && let Some(mut challenge) = error.required_scopes().map(Challenge::for_scopes)
        {
            if let Some(authenticator) = &self.authenticator {
                authenticator.complete(&mut challenge, self.server(), request, caller);
            }
            return challenge.added_to(json(reply));
        }
        json(reply)
    }

    pub(super) fn describe(&self, method: &Method, path: &str) -> Option<Response> {
        let authenticator = self.authenticator.as_ref()?;
        authenticator.describe(self.server(), method, path)
    }

    pub fn into_router(self) -> Router {
        let (endpoint, mut router) = (Arc::new(self), Router::new());
        if endpoint.authenticator.is_some() {
            let endpoint = endpoint.clone();
            let metadata = any(async move |request: Parts| {
                let metadata = endpoint.describe(&request.method, request.uri.path());
                metadata.ok_or(StatusCode::NOT_FOUND)
            });
            router = router.route(METADATA_PATH, metadata.clone());
            router = router.route(&format!("{METADATA_PATH}/{{*resource}}"), metadata);
        }
        let answer = any(async move |request: Request| endpoint.answer(request).await);
        router.route(PATH, answer)
    }
}
