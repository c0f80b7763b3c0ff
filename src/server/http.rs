//! The builder's settings for Streamable HTTP, and the ways to serve it.

use axum::Router;

use crate::transport::http::{self, Authenticator, Endpoint, Guard, Place};
use crate::{ServeError, Server};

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
    /// Requires a bearer token of every HTTP request. Standard input and output need none.
    #[cfg(feature = "auth")]
    pub fn auth(mut self, auth: crate::Auth) -> Self {
        self.settings.http.auth = Some(auth);
        self
    }

    /// Accepts this `Host` header beside loopback ones: a name for any port, or `name:port`.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.settings.http.hosts.push(host.into());
        self
    }

    /// Accepts browsers from this origin, such as `https://app.example.com`, and answers them with CORS.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.settings.http.origins.push(origin.into());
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
        Ok(self
            .with_redis_from_environment()?
            .endpoint()?
            .into_router())
    }

    pub(super) async fn serve_http(
        mut self,
        place: Place,
        options: HttpSettings,
    ) -> Result<(), ServeError> {
        let own = &mut self.settings.http;
        own.hosts.extend(options.hosts);
        own.origins.extend(options.origins);
        #[cfg(feature = "auth")]
        {
            own.auth = crate::Auth::either(options.auth, own.auth.take());
        }
        let endpoint = self.endpoint()?;
        super::start::connect(&endpoint.dispatcher).await?;
        http::serve(endpoint, place, options.no_auth, options.drain).await
    }

    fn endpoint(mut self) -> Result<Endpoint, ServeError> {
        let settings = &mut self.settings.http;
        let authenticator = settings.authenticator().map_err(ServeError::Setup)?;
        let guard = Guard::new(&settings.hosts, &settings.origins).map_err(ServeError::Setup)?;
        Ok(Endpoint {
            dispatcher: self.start()?,
            guard,
            authenticator,
        })
    }
}

impl HttpSettings {
    #[cfg(feature = "auth")]
    fn authenticator(&mut self) -> Result<Option<Box<dyn Authenticator>>, String> {
        let gate = crate::auth::Gate::new(self.auth.take())?;
        self.hosts.extend(
            gate.iter()
                .filter_map(|gate| gate.host())
                .map(str::to_owned),
        );
        Ok(gate.map(|gate| Box::new(gate) as _))
    }

    /// Without the feature, a server that was told to check tokens must not serve openly.
    #[cfg(not(feature = "auth"))]
    fn authenticator(&mut self) -> Result<Option<Box<dyn Authenticator>>, String> {
        match std::env::var_os("MCP_AUTH_ISSUER")
            .unwrap_or_default()
            .is_empty()
        {
            true => Ok(None),
            false => Err("MCP_AUTH_ISSUER needs the `auth` feature of mcp-lathe".into()),
        }
    }
}
