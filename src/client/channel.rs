//! What a transport provides once it is open: one process, pair of streams or HTTP session.

use std::future::ready;
use std::ops::Deref;
use std::time::Duration;

use super::error::{ClientError, Result};
use super::raw_message::{RawRequest, RawResponse};
use super::request::Request;
use crate::util::BoxFuture;
use crate::wire::Revision;

/// A request that is ready to be sent.
pub(super) struct Outgoing<'a> {
    pub id: u64,
    pub body: Vec<u8>,
    #[cfg_attr(
        not(feature = "client"),
        expect(dead_code, reason = "only HTTP needs it")
    )]
    pub revision: Revision,
    pub request: &'a Request<'a>,
}

/// The part of a [`Channel`] that handling a message from the server needs.
pub(super) trait MessageSink: Send + Sync {
    /// Sends a notification or a response.
    fn send_message(&self, message: Vec<u8>) -> BoxFuture<'_, Result<()>>;

    /// Ends the wait for a request that the server has cancelled. On HTTP its stream ends instead.
    fn stop_waiting(&self, _id: u64) {}
}

/// Sends requests and matches their replies.
pub(super) trait Channel: MessageSink {
    /// Returns the text of the reply. Dropping the future cancels the request.
    fn request<'a>(&'a self, outgoing: Outgoing<'a>) -> BoxFuture<'a, Result<String>>;
    fn raw<'a>(&'a self, id: u64, request: &'a RawRequest) -> BoxFuture<'a, Result<RawResponse>>;
    fn is_http(&self) -> bool;
    fn is_open(&self) -> bool;
    fn close(&self);
    fn closed(&self) -> BoxFuture<'_, ()>;

    /// Records the revision that `initialize` agreed on.
    fn set_revision(&self, _revision: Revision) {}

    /// Lets an older server send messages outside of replies. Returns false if it refuses to.
    fn open_events(&self) -> BoxFuture<'_, bool> {
        Box::pin(ready(true))
    }

    /// A number that changes whenever the credentials do.
    fn credentials_id(&self) -> u64 {
        0
    }

    /// Replaces the credentials with which a request was refused, or else returns the error.
    fn authorize(
        &self,
        refusal: ClientError,
        _credentials_id: u64,
        _retries: u32,
    ) -> BoxFuture<'_, Result<()>> {
        Box::pin(ready(Err(refusal)))
    }

    /// The end of what a child process printed besides messages, to append to an error.
    fn output(&self) -> String {
        String::new()
    }

    /// The last lines from the server that were no messages.
    fn junk(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Closes a channel when dropped, though background tasks may still refer to it.
pub(super) struct OpenChannel(pub Box<dyn Channel>);

impl OpenChannel {
    pub fn timed_out(&self, method: &str, after: Duration) -> ClientError {
        ClientError::TimedOut {
            method: method.to_owned(),
            after,
            output: self.output(),
        }
    }
}

impl Deref for OpenChannel {
    type Target = dyn Channel;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Drop for OpenChannel {
    fn drop(&mut self) {
        self.close();
    }
}
