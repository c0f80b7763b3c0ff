//! A connection without a handshake, for testing how a server treats exact messages.

use std::sync::Arc;
use std::time::Duration;

use super::builder::ClientBuilder;
use super::channel::OpenChannel;
use super::error::Result;
use super::raw_message::{RawRequest, RawResponse};
use super::shared::Shared;
use super::transport::connector::Transport;
use crate::wire::object::jsonrpc_request::{ID, METHOD};

/// A new connection or process, on which nothing has been sent.
pub struct RawConnection {
    shared: Arc<Shared>,
    channel: Arc<OpenChannel>,
    timeout: Duration,
}

impl RawConnection {
    /// Starts the server or prepares to reach it. Each request may take `timeout`.
    ///
    /// Like all of the client, this needs a Tokio runtime.
    pub fn open(transport: impl Into<Transport>, timeout: Duration) -> Result<Self> {
        let shared = Shared::new(ClientBuilder::default());
        let channel = transport.into().open(&shared)?;
        Ok(Self {
            shared,
            channel,
            timeout,
        })
    }

    /// Sends a request once, and writes the id that it got into its message.
    pub async fn send(&self, request: &mut RawRequest) -> Result<RawResponse> {
        let id = self.shared.next_id();
        if let Some(message) = request.message.as_object_mut() {
            message.insert(ID.name.into(), id.into());
        }
        let response = tokio::time::timeout(self.timeout, self.channel.raw(id, request)).await;
        let method = request.message[METHOD.name].as_str();
        let method = method.unwrap_or(&request.verb);
        let mut response = response.map_err(|_| self.channel.timed_out(method, self.timeout))??;
        response.message = serde_json::from_str(&response.body).unwrap_or_default();
        Ok(response)
    }

    /// The last lines on a child process's standard output that were no messages.
    pub fn junk(&self) -> Vec<String> {
        self.channel.junk()
    }

    /// Closes the connection and waits for a child process to exit.
    pub async fn close(&self) {
        self.channel.close();
        self.shared.channel_tasks.wait().await;
    }
}
