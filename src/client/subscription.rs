//! Change notifications, from servers of either era, across reconnections.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::connection::{Connection, Request};
use super::error::{ClientError, Result};
use super::exchange::backoff;
use super::wire::Members;
use super::{Client, reply};
use crate::Change;
use crate::types::SubscriptionFilter;
use crate::util::sync::lock;

/// How many changes wait for a slow reader before it is told that it missed some.
const BACKLOG: usize = 1024;
/// A stream that has lasted this long is no part of a run of failures.
const STEADY: Duration = Duration::from_secs(10);

fn changes_in(filter: &SubscriptionFilter) -> Vec<Change> {
    let lists = [
        (filter.tools_list_changed, Change::Tools),
        (filter.prompts_list_changed, Change::Prompts),
        (filter.resources_list_changed, Change::Resources),
    ];
    let lists = lists
        .into_iter()
        .filter_map(|(asked, change)| asked?.then_some(change));
    let resources = filter.resource_subscriptions.iter().flatten().cloned();
    lists.chain(resources.map(Change::Resource)).collect()
}

fn filter_of(changes: &[Change]) -> SubscriptionFilter {
    let mut filter = SubscriptionFilter::default();
    for change in changes {
        match change {
            Change::Tools => filter.tools_list_changed = Some(true),
            Change::Prompts => filter.prompts_list_changed = Some(true),
            Change::Resources => filter.resources_list_changed = Some(true),
            Change::Resource(uri) => filter
                .resource_subscriptions
                .get_or_insert_default()
                .push(uri.clone()),
            Change::Missed => {}
        }
    }
    filter
}

/// The end of a subscription that the connection writes to.
pub(super) struct Feed {
    wanted: Vec<Change>,
    /// The id of the `subscriptions/listen` request now open.
    id: AtomicU64,
    changes: broadcast::Sender<Change>,
    granted: watch::Sender<Option<Vec<Change>>>,
}

impl Feed {
    pub fn opened_by(&self, id: u64) {
        self.id.store(id, Ordering::Release);
    }

    pub fn is(&self, id: u64) -> bool {
        self.id.load(Ordering::Acquire) == id
    }

    pub fn wants(&self, change: &Change) -> bool {
        *change == Change::Missed || self.wanted.contains(change)
    }

    pub fn push(&self, change: Change) {
        let _ = self.changes.send(change);
    }

    /// Records what the server agreed to. `true` is a stream that takes up after an earlier one.
    pub fn grant(&self, granted: Option<SubscriptionFilter>) -> bool {
        let granted = granted.as_ref().map(changes_in).unwrap_or_default();
        self.granted.send_replace(Some(granted)).is_some()
    }

    fn uris(&self) -> impl Iterator<Item = &str> {
        self.wanted.iter().filter_map(|change| match change {
            Change::Resource(uri) => Some(uri.as_str()),
            _ => None,
        })
    }
}

/// A stream of changes that reconnects by itself, until it is dropped.
pub struct Subscription {
    client: Client,
    feed: Arc<Feed>,
    changes: broadcast::Receiver<Change>,
    keeper: JoinHandle<ClientError>,
    end: Option<ClientError>,
}

impl Client {
    /// Subscribes to these kinds of change, and returns once the server has agreed.
    pub async fn listen(&self, wanted: impl IntoIterator<Item = Change>) -> Result<Subscription> {
        let (sender, changes) = broadcast::channel(BACKLOG);
        let feed = Arc::new(Feed {
            wanted: Vec::from_iter(wanted),
            id: AtomicU64::new(0),
            changes: sender,
            granted: watch::Sender::new(None),
        });
        lock(&self.0.hub.feeds).push(feed.clone());
        let mut granted = feed.granted.subscribe();
        let mut subscription = Subscription {
            client: self.clone(),
            keeper: tokio::spawn(keep_open(self.clone(), feed.clone())),
            feed,
            changes,
            end: None,
        };
        let after = self.0.hub.options.timeout;
        let agreed = timeout(after, async {
            granted.wait_for(Option::is_some).await.is_ok()
        });
        tokio::select! {
            biased;
            agreed = agreed => if agreed.is_err() {
                let (method, output) = ("subscriptions/listen".into(), self.current().link.output());
                return Err(ClientError::TimedOut { method, after, output });
            },
            end = &mut subscription.keeper => return Err(end.unwrap_or_else(stopped)),
        }
        Ok(subscription)
    }
}

fn stopped(error: tokio::task::JoinError) -> ClientError {
    ClientError::Usage(format!("the subscription stopped: {error}"))
}

impl Subscription {
    /// The changes that the server agreed to announce, which may be fewer than were asked for.
    pub fn granted(&self) -> Vec<Change> {
        self.feed.granted.borrow().clone().unwrap_or_default()
    }

    /// Waits for the next change, and is safe to cancel. An error is final.
    pub async fn next(&mut self) -> Result<Change> {
        if let Some(end) = &self.end {
            return Err(end.clone());
        }
        tokio::select! {
            biased;
            change = self.changes.recv() => Ok(change.unwrap_or(Change::Missed)),
            end = &mut self.keeper => Err(self.end.insert(end.unwrap_or_else(stopped)).clone()),
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.keeper.abort();
        let mut feeds = lock(&self.client.0.hub.feeds);
        feeds.retain(|feed| !Arc::ptr_eq(feed, &self.feed));
        let connection = self.client.current();
        if connection.revision.is_modern() || !offers_updates(&connection) {
            return;
        }
        let unwanted = |uri: &&str| {
            feeds
                .iter()
                .all(|feed| feed.uris().all(|other| other != *uri))
        };
        let uris = Vec::from_iter(self.feed.uris().filter(unwanted).map(str::to_owned));
        self.client.0.hub.farewells.spawn(async move {
            for uri in uris {
                let _ = connection
                    .send(&Request::about("resources/unsubscribe", "uri", &uri))
                    .await;
            }
        });
    }
}

/// Opens the stream again whenever it ends, until an error that waiting will not mend.
async fn keep_open(client: Client, feed: Arc<Feed>) -> ClientError {
    let mut failures = 0;
    loop {
        let opened = Instant::now();
        let outcome = async {
            let connection = client.connection().await?;
            if connection.revision.is_modern() {
                listen(&connection, &feed).await
            } else {
                subscribe(&connection, &feed).await
            }
        };
        let outcome = outcome.await;
        let established = feed.granted.borrow().is_some();
        let reopens = client.0.transport.reopens() || client.current().link.is_open();
        match outcome {
            Err(error) if !(established && reopens && error.is_transient()) => return error,
            Ok(()) if !established => {
                return ClientError::Protocol(
                    "the server ended the subscription without acknowledging it".into(),
                );
            }
            Ok(()) if !reopens => {
                return ClientError::Disconnected("the connection has ended".into());
            }
            _ => {}
        }
        failures = if opened.elapsed() < STEADY {
            failures + 1
        } else {
            0
        };
        sleep(backoff(failures)).await;
    }
}

async fn listen(connection: &Connection, feed: &Feed) -> Result<()> {
    let params = Members::default().with("notifications", &filter_of(&feed.wanted));
    let request = Request {
        timeout: Some(Duration::MAX),
        feed: Some(feed),
        ..Request::repeatable("subscriptions/listen", params)
    };
    tokio::select! {
        biased;
        reply = connection.send(&request) => reply::result::<IgnoredAny>(&reply?).map(drop),
        () = connection.link.closed() => Err(ClientError::Disconnected("the connection has ended".into())),
    }
}

fn offers_updates(connection: &Connection) -> bool {
    connection.server.capability("resources")["subscribe"] == true
}

/// An older server announces list changes unasked, and resources once they are subscribed to.
async fn subscribe(connection: &Connection, feed: &Feed) -> Result<()> {
    let streams = connection.link.open_events().await;
    let announces = |kind| connection.server.capability(kind)["listChanged"] == true;
    let mut granted = feed.wanted.clone();
    granted.retain(|change| match change {
        _ if !streams => false,
        Change::Tools => announces("tools"),
        Change::Prompts => announces("prompts"),
        Change::Resources => announces("resources"),
        Change::Resource(_) | Change::Missed => offers_updates(connection),
    });
    for change in &granted {
        if let Change::Resource(uri) = change {
            let request = Request::about("resources/subscribe", "uri", uri);
            reply::result::<IgnoredAny>(&connection.send(&request).await?)?;
        }
    }
    connection.hub.acknowledge(feed, Some(filter_of(&granted)));
    connection.link.closed().await;
    Ok(())
}
