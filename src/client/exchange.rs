//! What happens around single attempts: retries, caching and rounds of input.

use serde_json::json;
use tokio::time::sleep;

use super::async_util::backoff;
use super::cache::Key;
use super::error::{ClientError, Result};
use super::handle::Client;
use super::reply::{self, Completed, Reply};
use super::request::{Param, Request};
use crate::util::buffers::Recycled;
use crate::util::sync::lock;
use crate::wire::codes;
use crate::wire::object::input_response_request_params::{INPUT_RESPONSES, REQUEST_STATE};
use crate::wire::object::request_meta_object::PROTOCOL_VERSION;

impl Client {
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
                Err(error) => Box::pin(self.wait_to_retry(request, error, failures)).await?,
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
        if connection.revision.is_modern() && connection.revision.lacks_method(request.method) {
            return Err(ClientError::Usage(format!(
                "{} is not part of {}, which this server speaks",
                request.method, connection.revision
            )));
        }
        connection.send(request).await
    }

    /// Waits until the request may be sent again, or returns the error if it may not be.
    async fn wait_to_retry(
        &self,
        request: &Request<'_>,
        error: ClientError,
        failures: u32,
    ) -> Result<()> {
        let current = self.current();
        // The server behind a URL can be replaced by one that speaks other revisions.
        let outdated = error.code() == Some(codes::UNSUPPORTED_VERSION)
            && request
                .meta
                .is_none_or(|meta| !meta.contains_key(PROTOCOL_VERSION.name))
            && current.channel.is_http();
        let safe = match error {
            ClientError::Disconnected(reason) if !request.repeatable => {
                return Err(ClientError::OutcomeUnknown(reason));
            }
            ClientError::Disconnected(_) | ClientError::Unreachable(_) => {
                self.0.transport.reopens()
            }
            _ => outdated || error.code() == Some(codes::BUSY),
        };
        if !safe || failures >= self.0.shared.options.retries {
            return Err(error);
        }
        if outdated && current.revision.is_modern() {
            current.channel.close();
        }
        sleep(backoff(failures)).await;
        Ok(())
    }

    /// Answers `input_required` until the server gives another kind of result.
    pub(super) async fn answer_input_rounds<T: Completed>(
        &self,
        request: &Request<'_>,
        mut reply: Reply<T>,
    ) -> Result<Reply<T>> {
        let options = &self.0.shared.options;
        let mut rounds = 0;
        while let Reply::InputRequired(asked) = reply {
            if rounds == options.max_rounds {
                return Err(ClientError::TooManyRounds(rounds));
            }
            let answers;
            let mut retry = request.clone();
            match &asked.input_requests {
                Some(questions) if !questions.is_empty() => {
                    answers = json!(options.handlers.answer_all(questions.iter()).await?);
                    retry = retry.with(INPUT_RESPONSES, Param::Value(&answers));
                }
                // With nothing to answer, the server is asking for time.
                _ => sleep(backoff(rounds.min(4))).await,
            }
            if let Some(state) = &asked.request_state {
                retry = retry.with_text(REQUEST_STATE, state);
            }
            reply = self.exchange(&retry, reply::read).await?;
            rounds += 1;
        }
        Ok(reply)
    }

    /// Reads a fresh reply from the cache, or else asks and keeps the reply if it is complete.
    pub(super) async fn cached<T>(
        &self,
        request: &Request<'_>,
        selector: Option<&str>,
        read: impl Fn(&str) -> Result<Reply<T>>,
    ) -> Result<Reply<T>> {
        let cache = &self.0.shared.cache;
        let key = Key {
            method: request.method.to_owned(),
            selector: selector.map(str::to_owned),
        };
        let snapshot = lock(cache).snapshot(self.0.transport.credentials_id());
        let kept = lock(cache).get(&key, snapshot.credentials_id);
        if let Some(text) = kept {
            return read(&text);
        }
        let keep = |text: &str| {
            let reply = read(text)?;
            if let Reply::Complete(_) = reply {
                lock(cache).put(key.clone(), text, snapshot);
            }
            Ok(reply)
        };
        self.exchange(request, keep).await
    }
}
