//! Streamable HTTP, on a listener of our own or as an axum router.

mod access;
mod challenge;
mod endpoint;
mod extractors;
mod guard;
mod health;
mod listener;
mod response;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;

use self::endpoint::Endpoint;
pub(crate) use self::listener::{Place, serve};
#[cfg(feature = "auth")]
pub(crate) use self::{challenge::Challenge, response::refusal};
use crate::{ServeError, Server};

const PATH: &str = "/mcp";

#[derive(Debug, Default)]
pub(crate) struct HttpSettings {
    pub place: Option<Place>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
    pub no_auth: bool,
    #[cfg(feature = "auth")]
    pub auth: Option<crate::Auth>,
    pub drain: std::time::Duration,
}

impl Server {
    /// Accepts this `Host` header beside loopback ones: a name for any port, or `name:port`.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.http_settings().hosts.push(host.into());
        self
    }

    /// Accepts browsers from this origin, such as `https://app.example.com`, and answers them with CORS.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.http_settings().origins.push(origin.into());
        self
    }

    /// An axum router that serves at `/mcp`, with the same `Host` and `Origin` checks as [`run`](Self::run).
    ///
    /// Merge or nest it after your router's `with_state`, or call `.with_state(())` on it to fit one that still
    /// lacks its state. Your layers then cover it. Middleware names the caller by putting a [`Caller`](crate::Caller) in
    /// the request's extensions, and a function takes any other value from there as `Extension<T>`.
    /// axum's `State<T>` works as [ours](crate::State) does.
    ///
    /// ```no_run
    /// use mcp_lathe::axum::{self, Router, routing::get};
    ///
    /// # async fn run(mut server: mcp_lathe::Server) -> std::io::Result<()> {
    /// let handle = server.handle();
    /// let app = Router::new().route("/", get("Hello")).merge(server.into_router());
    /// let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
    /// let stop = async move {
    ///     let _ = tokio::signal::ctrl_c().await;
    ///     handle.shutdown().await;
    /// };
    /// axum::serve(listener, app).with_graceful_shutdown(stop).await
    /// # }
    /// ```
    ///
    /// # Panics
    ///
    /// If the server cannot start, as axum does for a bad route. See [`try_into_router`](Self::try_into_router).
    pub fn into_router(self) -> Router {
        self.try_into_router()
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// As [`into_router`](Self::into_router), with an error in place of the panic.
    pub fn try_into_router(self) -> Result<Router, ServeError> {
        let endpoint = Arc::new(Endpoint::new(self.with_redis_from_environment()?)?);
        let router = Router::new();
        #[cfg(feature = "auth")]
        let router = endpoint.with_metadata(router);
        Ok(router.route(
            PATH,
            axum::routing::any(async move |request: Request| endpoint.answer(request).await),
        ))
    }
}
