//! Seeing a request through: reconnecting, repeating what is safe, caching and rounds of input.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::sleep;

use super::cache::{Key, Stamp};
use super::connection::{Connection, Request};
use super::error::{ClientError, Result};
use super::reply::{self, Completed, Reply};
use super::{Change, Client, negotiate};
use crate::util::buffers::Recycled;
use crate::util::sync::lock;
use crate::wire::{codes, object};

/// The requests that 2026-07-28 took out of the protocol.
const REMOVED: [&str; 7] = [
    "initialize",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "tasks/list",
    "tasks/result",
];

/// The pause after so many failures in a row: doubling from about 50 ms to about 25 s, with jitter.
pub(super) fn backoff(failures: u32) -> Duration {
    let jitter = RandomState::new().hash_one(failures) % 40;
    Duration::from_millis((30 + jitter) << failures.min(9))
}

impl Client {
    pub(super) fn current(&self) -> Arc<Connection> {
        lock(&self.0.connection).clone()
    }

    /// The open connection: a new one if the process has exited or the session has expired.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>> {
        let current = self.current();
        if current.link.is_open() {
            return Ok(current);
        }
        Box::pin(self.reconnect()).await
    }

    async fn reconnect(&self) -> Result<Arc<Connection>> {
        let _alone = self.0.reconnecting.lock().await;
        if self.0.closed.load(Ordering::Acquire) {
            return Err(ClientError::Usage("the client is closed".into()));
        }
        let current = self.current();
        if current.link.is_open() || !self.0.transport.reopens() {
            return Ok(current);
        }
        self.0.hub.drop_questions();
        let fresh = Arc::new(negotiate::connect(&self.0.hub, &self.0.transport).await?);
        self.0.hub.forget(&Change::Missed);
        *lock(&self.0.connection) = fresh.clone();
        Ok(fresh)
    }

    /// Sends a request until it is answered, each time with a new id.
    pub(super) async fn exchange<T>(
        &self,
        request: &Request<'_>,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            let outcome = self.send(request).await.and_then(|text| {
                let outcome = read(&text);
                drop(Recycled(text.into_bytes()));
                outcome
            });
            match outcome {
                Ok(result) => return Ok(result),
                Err(error) => Box::pin(self.recover(request, error, failures)).await?,
            }
            failures += 1;
        }
    }

    async fn send(&self, request: &Request<'_>) -> Result<String> {
        let connection = self.connection().await.map_err(|error| match error {
            // The handshake broke, and this request was never sent.
            ClientError::Disconnected(reason) => ClientError::Unreachable(reason),
            error => error,
        })?;
        if connection.revision.is_modern() && REMOVED.contains(&request.method) {
            return Err(ClientError::Usage(format!(
                "{} is not part of {}, which this server speaks",
                request.method, connection.revision
            )));
        }
        connection.send(request).await
    }

    /// Returns once the request may be sent again, or else the error to end it with.
    async fn recover(
        &self,
        request: &Request<'_>,
        error: ClientError,
        failures: u32,
    ) -> Result<()> {
        let current = self.current();
        // The server behind a URL can be replaced by one that speaks other revisions.
        let outdated = error.code() == Some(codes::UNSUPPORTED_VERSION)
            && request.meta.is_none_or(|meta| {
                !meta.contains_key(object::request_meta_object::PROTOCOL_VERSION.name)
            })
            && current.link.is_http();
        let safe = match error {
            ClientError::Disconnected(reason) if !request.repeatable => {
                return Err(ClientError::OutcomeUnknown(reason));
            }
            ClientError::Disconnected(_) | ClientError::Unreachable(_) => {
                self.0.transport.reopens()
            }
            _ => outdated || error.code() == Some(codes::BUSY),
        };
        if !safe || failures >= self.0.hub.options.retries {
            return Err(error);
        }
        if outdated && current.revision.is_modern() {
            current.link.close();
        }
        sleep(backoff(failures)).await;
        Ok(())
    }

    /// Answers `input_required` until the server says something else.
    pub(super) async fn converse<T: Completed>(
        &self,
        request: &Request<'_>,
        mut reply: Reply<T>,
    ) -> Result<Reply<T>> {
        let options = &self.0.hub.options;
        let mut rounds = 0;
        while let Reply::InputRequired(asked) = reply {
            if rounds == options.max_rounds {
                return Err(ClientError::TooManyRounds(rounds));
            }
            let mut retry = request.clone();
            match &asked.input_requests {
                Some(questions) if !questions.is_empty() => {
                    let answers = options.handlers.answer_all(questions.iter()).await?;
                    retry.params = retry.params.with("inputResponses", &answers);
                }
                // With nothing to answer, the server is asking for time.
                _ => sleep(backoff(rounds.min(4))).await,
            }
            if let Some(state) = &asked.request_state {
                retry.params = retry.params.with("requestState", state);
            }
            reply = self.exchange(&retry, reply::read).await?;
            rounds += 1;
        }
        Ok(reply)
    }

    pub(super) fn stamp(&self) -> Stamp {
        lock(&self.0.hub.cache).stamp(self.0.transport.context())
    }

    /// Reads a fresh reply from the cache, or else asks and keeps the reply if it is complete.
    pub(super) async fn cached<T>(
        &self,
        key: Key,
        request: &Request<'_>,
        read: impl Fn(&str) -> Result<Reply<T>>,
    ) -> Result<Reply<T>> {
        let cache = &self.0.hub.cache;
        let stamp = self.stamp();
        let kept = lock(cache).get(&key, stamp.context);
        if let Some(text) = kept {
            return read(&text);
        }
        let keep = |text: &str| {
            let reply = read(text)?;
            if let Reply::Complete(_) = reply {
                lock(cache).put(key.clone(), text, stamp);
            }
            Ok(reply)
        };
        self.exchange(request, keep).await
    }
}
