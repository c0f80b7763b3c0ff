//! The client itself: connecting, reconnecting and closing.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::builder::ClientBuilder;
use super::connection::{Connection, ServerDescription};
use super::error::{ClientError, Result};
use super::negotiate;
use super::shared::Shared;
use super::transport::connector::Transport;
use crate::util::sync::lock;
use crate::wire::{Change, Revision};

/// A connection to one server. Clones share it, and any number of requests may be in flight.
///
/// Dropping the last clone closes it in the background; [`close`](Self::close) also waits.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub shared: Arc<Shared>,
    pub transport: Transport,
    connection: Mutex<Arc<Connection>>,
    reconnecting: tokio::sync::Mutex<()>,
    /// Lets a burst of first calls share one `tools/list`.
    pub listing: tokio::sync::Mutex<()>,
    closed: AtomicBool,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shared.abort_handlers();
    }
}

impl ClientBuilder {
    /// Reaches the server and finds out which revision it speaks.
    pub async fn connect(self, transport: impl Into<Transport>) -> Result<Client> {
        let (shared, transport) = (Shared::new(self), transport.into());
        let connection = Box::pin(negotiate::connect(&shared, &transport)).await;
        if connection.is_err() {
            shared.channel_tasks.wait().await;
        }
        Ok(Client(Arc::new(Inner {
            shared,
            transport,
            connection: Mutex::new(Arc::new(connection?)),
            reconnecting: tokio::sync::Mutex::default(),
            listing: tokio::sync::Mutex::default(),
            closed: AtomicBool::new(false),
        })))
    }
}

impl Client {
    /// Starts from the default settings.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Connects with the default settings.
    pub async fn connect(transport: impl Into<Transport>) -> Result<Self> {
        Self::builder().connect(transport).await
    }

    /// The revision that client and server speak.
    pub fn revision(&self) -> Revision {
        self.current().revision
    }

    /// What the server said of itself when the client connected.
    pub fn server(&self) -> ServerDescription {
        self.current().server.clone()
    }

    pub(super) fn current(&self) -> Arc<Connection> {
        lock(&self.0.connection).clone()
    }

    /// The open connection: a new one if the process has exited or the session has expired.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>> {
        let current = self.current();
        if current.channel.is_open() {
            return Ok(current);
        }
        Box::pin(self.reconnect()).await
    }

    async fn reconnect(&self) -> Result<Arc<Connection>> {
        let _guard = self.0.reconnecting.lock().await;
        if self.0.closed.load(Ordering::Acquire) {
            return Err(ClientError::Usage("the client is closed".into()));
        }
        let current = self.current();
        if current.channel.is_open() || !self.0.transport.reopens() {
            return Ok(current);
        }
        self.0.shared.abort_handlers();
        let fresh = Arc::new(negotiate::connect(&self.0.shared, &self.0.transport).await?);
        self.0.shared.invalidate(&Change::Missed);
        *lock(&self.0.connection) = fresh.clone();
        Ok(fresh)
    }

    /// Sends this bearer token from now on. What was cached as private under the last one is not reused.
    #[cfg(feature = "client")]
    pub fn set_bearer(&self, token: &str) -> Result<()> {
        self.0.transport.set_bearer(token)
    }

    /// Forgets every cached list and read.
    pub fn clear_cache(&self) {
        self.0.shared.invalidate(&Change::Missed);
    }

    /// Sends outstanding cancellations, ends the session and waits for a child process to exit.
    pub async fn close(&self) {
        self.0.closed.store(true, Ordering::Release);
        let shared = &self.0.shared;
        shared.pending_sends.wait().await;
        shared.abort_handlers();
        let _guard = self.0.reconnecting.lock().await;
        self.current().channel.close();
        shared.channel_tasks.wait().await;
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("revision", &self.revision())
            .finish_non_exhaustive()
    }
}
