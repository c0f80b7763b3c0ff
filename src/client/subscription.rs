//! Change notifications, from servers of either era, across reconnections.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::broadcast;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::async_util::backoff;
use super::connection::Connection;
use super::error::{ClientError, Result};
use super::handle::Client;
use super::listener::{Listener, changes_in, filter_of};
use super::reply;
use super::request::{Param, Request};
use crate::util::sync::lock;
use crate::wire::object::server_capabilities::{PROMPTS, RESOURCES, TOOLS};
use crate::wire::object::server_capabilities_resources::{LIST_CHANGED, SUBSCRIBE};
use crate::wire::object::subscribe_request_params::URI;
use crate::wire::object::subscriptions_listen_request_params::NOTIFICATIONS;
use crate::wire::{Change, Member, method};

/// A stream that stays open this long resets the count of failures.
const STABLE_AFTER: Duration = Duration::from_secs(10);

/// A stream of changes that reconnects by itself, until it is dropped.
pub struct Subscription {
    client: Client,
    listener: Arc<Listener>,
    changes: broadcast::Receiver<Change>,
    task: JoinHandle<ClientError>,
    end: Option<ClientError>,
}

impl Client {
    /// Subscribes to these kinds of change, and returns once the server has agreed.
    pub async fn listen(&self, wanted: impl IntoIterator<Item = Change>) -> Result<Subscription> {
        let listener = Arc::new(Listener::new(Vec::from_iter(wanted)));
        let changes = listener.changes.subscribe();
        lock(&self.0.shared.listeners).push(listener.clone());
        let mut granted = listener.granted.subscribe();
        let mut subscription = Subscription {
            client: self.clone(),
            task: tokio::spawn(keep_open(self.clone(), listener.clone())),
            listener,
            changes,
            end: None,
        };
        let after = self.0.shared.options.timeout;
        let agreed = timeout(after, async {
            granted.wait_for(Option::is_some).await.is_ok()
        });
        tokio::select! {
            biased;
            agreed = agreed => if agreed.is_err() {
                return Err(self.current().channel.timed_out(method::SUBSCRIPTIONS_LISTEN, after));
            },
            end = &mut subscription.task => return Err(end.unwrap_or_else(stopped)),
        }
        Ok(subscription)
    }
}

fn disconnected() -> ClientError {
    ClientError::Disconnected("the connection has ended".into())
}

fn stopped(error: tokio::task::JoinError) -> ClientError {
    ClientError::Usage(format!("the subscription stopped: {error}"))
}

impl Subscription {
    /// The changes that the server agreed to announce, which may be fewer than were asked for.
    pub fn granted(&self) -> Vec<Change> {
        self.listener.granted.borrow().clone().unwrap_or_default()
    }

    /// Waits for the next change, and is safe to cancel. An error is final.
    pub async fn next(&mut self) -> Result<Change> {
        if let Some(end) = &self.end {
            return Err(end.clone());
        }
        tokio::select! {
            biased;
            change = self.changes.recv() => Ok(change.unwrap_or(Change::Missed)),
            end = &mut self.task => Err(self.end.insert(end.unwrap_or_else(stopped)).clone()),
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.task.abort();
        let mut listeners = lock(&self.client.0.shared.listeners);
        listeners.retain(|listener| !Arc::ptr_eq(listener, &self.listener));
        let connection = self.client.current();
        if connection.revision.is_modern() || !offers_updates(&connection) {
            return;
        }
        let mut unwanted = self.listener.wanted.clone();
        unwanted.retain(|change| !listeners.iter().any(|other| other.wants(change)));
        self.client.0.shared.pending_sends.spawn(async move {
            for change in unwanted {
                if let Change::Resource(uri) = change {
                    let request = Request::repeatable(method::RESOURCES_UNSUBSCRIBE);
                    let _ = connection.send(&request.with_text(URI, &uri)).await;
                }
            }
        });
    }
}

/// Opens the stream again whenever it ends, until an error that is not transient.
async fn keep_open(client: Client, listener: Arc<Listener>) -> ClientError {
    let mut failures = 0;
    loop {
        let opened = Instant::now();
        let outcome = async {
            let connection = client.connection().await?;
            if connection.revision.is_modern() {
                listen(&connection, &listener).await
            } else {
                subscribe(&connection, &listener).await
            }
        };
        let outcome = outcome.await;
        let established = listener.granted.borrow().is_some();
        let reopens = client.0.transport.reopens() || client.current().channel.is_open();
        match outcome {
            Err(error) if !(established && reopens && error.is_transient()) => return error,
            Ok(()) if !established => {
                return ClientError::Protocol(
                    "the server ended the subscription without acknowledging it".into(),
                );
            }
            Ok(()) if !reopens => return disconnected(),
            _ => {}
        }
        let was_stable = opened.elapsed() >= STABLE_AFTER;
        failures = if was_stable { 0 } else { failures + 1 };
        sleep(backoff(failures)).await;
    }
}

async fn listen(connection: &Connection, listener: &Listener) -> Result<()> {
    let filter = json!(filter_of(&listener.wanted));
    let request = Request {
        timeout: Some(Duration::MAX),
        listener: Some(listener),
        ..Request::repeatable(method::SUBSCRIPTIONS_LISTEN)
            .with(NOTIFICATIONS, Param::Value(&filter))
    };
    tokio::select! {
        biased;
        reply = connection.send(&request) => reply::success(&reply?),
        () = connection.channel.closed() => Err(disconnected()),
    }
}

fn offers_updates(connection: &Connection) -> bool {
    connection.server.capability(RESOURCES.name)[SUBSCRIBE.name] == true
}

/// An older server announces list changes without a request, and resources once they are subscribed to.
async fn subscribe(connection: &Connection, listener: &Listener) -> Result<()> {
    let streams = connection.channel.open_events().await;
    let announces =
        |list: Member| connection.server.capability(list.name)[LIST_CHANGED.name] == true;
    let mut granted = listener.wanted.clone();
    granted.retain(|change| match change {
        _ if !streams => false,
        Change::Tools => announces(TOOLS),
        Change::Prompts => announces(PROMPTS),
        Change::Resources => announces(RESOURCES),
        Change::Resource(_) | Change::Missed => offers_updates(connection),
    });
    for change in &granted {
        if let Change::Resource(uri) = change {
            let request = Request::repeatable(method::RESOURCES_SUBSCRIBE).with_text(URI, uri);
            reply::success(&connection.send(&request).await?)?;
        }
    }
    let granted = changes_in(filter_of(&granted));
    connection.shared.acknowledge(listener, granted);
    connection.channel.closed().await;
    Ok(())
}
