//! The settings of a login.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::client::error::ClientError;
use crate::client::input::HandlerError;
use crate::util::BoxFuture;

type Visit = BoxFuture<'static, Result<String, HandlerError>>;

/// A client's credentials, with the field names of RFC 7591.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
}

impl Identity {
    pub fn new(client_id: &str, secret: Option<&str>) -> Self {
        Self {
            client_id: client_id.to_owned(),
            client_secret: secret.map(str::to_owned),
            token_endpoint_auth_method: None,
        }
    }
}

/// How the user gets to the authorization server and back.
#[derive(Clone)]
pub(super) enum UserAgent {
    None,
    Browser(Arc<dyn Fn(&str) + Send + Sync>),
    Custom {
        redirect_uri: String,
        visit: Arc<dyn Fn(String) -> Visit + Send + Sync>,
    },
}

/// How a client logs in, for [`Http::oauth`](crate::client::Http::oauth).
///
/// The client identifies itself by the first of these that applies: credentials given to
/// [`registered`](Self::registered), a [`metadata_document`](Self::metadata_document), and dynamic
/// registration.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    pub(super) agent: UserAgent,
    pub(super) name: String,
    pub(super) port: u16,
    pub(super) metadata_document: Option<String>,
    /// The issuer, and the credentials that it gave out.
    pub(super) registered: Option<(String, Identity)>,
    pub(super) scopes: Vec<String>,
    pub(super) store: Option<PathBuf>,
}

impl OAuth {
    /// Logs in through a browser on this machine. `open` gets the URL to show, and must not block;
    /// the browser comes back to a port on 127.0.0.1.
    pub fn browser(open: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self::with_agent(UserAgent::Browser(Arc::new(open)))
    }

    /// Logs in by your own means, as a web application does. `visit` gets the authorization URL and
    /// returns the whole URL to which the user was sent back.
    pub fn redirect<F>(
        redirect_uri: &str,
        visit: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, HandlerError>> + Send + 'static,
    {
        Self::with_agent(UserAgent::Custom {
            redirect_uri: redirect_uri.to_owned(),
            visit: Arc::new(move |url| Box::pin(visit(url))),
        })
    }

    /// Uses and refreshes the tokens in the [`store`](Self::store), but never starts a login.
    pub fn unattended() -> Self {
        Self::with_agent(UserAgent::None)
    }

    fn with_agent(agent: UserAgent) -> Self {
        Self {
            agent,
            name: env!("CARGO_PKG_NAME").to_owned(),
            port: 0,
            metadata_document: None,
            registered: None,
            scopes: Vec::new(),
            store: None,
        }
    }

    /// The name under which the client registers, which users see when they consent.
    pub fn name(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    /// Has the browser come back to `http://127.0.0.1:PORT/callback` instead of a free port.
    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// The HTTPS URL of the client's Client ID Metadata Document.
    pub fn metadata_document(mut self, url: &str) -> Self {
        self.metadata_document = Some(url.to_owned());
        self
    }

    /// Credentials that `issuer` gave out beforehand. They are never shown to another issuer.
    pub fn registered(mut self, issuer: &str, client_id: &str, secret: Option<&str>) -> Self {
        let identity = Identity::new(client_id, secret);
        self.registered = Some((issuer.to_owned(), identity));
        self
    }

    /// Asks for a scope besides those that the server names.
    pub fn scope(mut self, scope: &str) -> Self {
        self.scopes.push(scope.to_owned());
        self
    }

    /// Keeps tokens between runs in this file, which only its owner can read.
    pub fn store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(path.into());
        self
    }
}

pub(super) fn failed(reason: impl ToString) -> ClientError {
    ClientError::Login(reason.to_string())
}
