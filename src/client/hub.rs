//! What outlives any one connection, and where a server's own messages are delivered.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::cache::Cache;
use super::catalog::Catalog;
use super::subscription::Feed;
use super::transport::Link;
use super::wire::{self, Kind};
use super::{ClientBuilder, reply};
use crate::Change;
use crate::types::{ProgressNotificationParams, SubscriptionFilter};
use crate::util::sync::lock;
use crate::wire::{codes, object};

/// How many of an older server's requests may await their handlers at once.
const MAX_QUESTIONS: usize = 256;
/// Longer than a child process is given to exit.
const ERRAND_TIME: Duration = Duration::from_secs(6);

pub(super) struct Hub {
    pub options: ClientBuilder,
    pub cache: Mutex<Cache>,
    pub catalog: Mutex<Catalog>,
    /// By progress token, which is the request's id.
    pub progress: Mutex<HashMap<u64, mpsc::Sender<ProgressNotificationParams>>>,
    pub feeds: Mutex<Vec<Arc<Feed>>>,
    /// The handlers at work for an older server, by the JSON text of its request's id.
    questions: Mutex<HashMap<String, AbortHandle>>,
    last_answer: Mutex<Option<Instant>>,
    next_id: AtomicU64,
    /// Work that ends with the connection, such as a child process.
    pub errands: Errands,
    /// Last words that need the connection, such as a cancellation.
    pub farewells: Errands,
}

/// Background work that closing the client waits for. Each piece holds a receiver.
#[derive(Default)]
pub(super) struct Errands(watch::Sender<()>);

impl Errands {
    /// Destructors call this, with or without a runtime.
    pub fn spawn(&self, errand: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = Handle::try_current() {
            let running = self.0.subscribe();
            runtime.spawn(async move {
                errand.await;
                drop(running);
            });
        }
    }

    pub async fn finish(&self) {
        let _ = tokio::time::timeout(ERRAND_TIME, self.0.closed()).await;
    }
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

impl Hub {
    pub fn new(options: ClientBuilder) -> Arc<Self> {
        Arc::new(Self {
            cache: Mutex::new(Cache::new(options.cache_size)),
            options,
            catalog: Mutex::default(),
            progress: Mutex::default(),
            feeds: Mutex::default(),
            questions: Mutex::default(),
            last_answer: Mutex::default(),
            next_id: AtomicU64::new(1),
            errands: Errands::default(),
            farewells: Errands::default(),
        })
    }

    pub fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// When the server was last waiting for the client, rather than the other way round.
    pub fn last_questioned(&self) -> Option<Instant> {
        let mut questions = lock(&self.questions);
        questions.retain(|_, handler| !handler.is_finished());
        if questions.is_empty() {
            *lock(&self.last_answer)
        } else {
            Some(Instant::now())
        }
    }

    pub fn drop_questions(&self) {
        for (_, handler) in lock(&self.questions).drain() {
            handler.abort();
        }
    }

    /// Delivers a message, or hands it to `reply` if it is one. `false` is text that is no message.
    pub fn receive(
        self: &Arc<Self>,
        text: &str,
        link: &Link,
        reply: &mut dyn FnMut(Option<u64>, &str),
    ) -> bool {
        let mut deliver = |text: &str| match wire::classify(text) {
            Kind::Reply(id) => {
                reply(id, text);
                true
            }
            Kind::Message => serde_json::from_str(text)
                .map(|message| self.dispatch(message, link))
                .is_ok(),
            Kind::Junk => false,
        };
        if !text.starts_with('[') {
            return deliver(text);
        }
        let batch: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
        batch
            .iter()
            .filter(|message| deliver(message.get()))
            .count()
            > 0
    }

    fn dispatch(self: &Arc<Self>, message: Message, link: &Link) {
        match message.id {
            Some(id) => self.answer(id, message.method, message.params, link.clone()),
            None => self.notice(&message.method, &message.params, link),
        }
    }

    fn notice(&self, method: &str, params: &Value, link: &Link) {
        if let Some(observer) = &self.options.observer {
            observer(method, params);
        }
        let subscription =
            params["_meta"][object::notification_meta_object::SUBSCRIPTION_ID.name].as_u64();
        match method {
            "notifications/progress" => {
                let token = params["progressToken"].as_u64();
                if let Some(listener) = token.and_then(|id| lock(&self.progress).get(&id).cloned())
                    && let Ok(progress) = reply::leniently(params.clone())
                {
                    // A caller that is thousands of reports behind loses nothing by missing some.
                    let _ = listener.try_send(progress);
                }
            }
            "notifications/cancelled" => {
                let id = &params["requestId"];
                if let Some(handler) = lock(&self.questions).remove(&id.to_string()) {
                    handler.abort();
                } else if let Some(id) = id.as_u64()
                    && lock(&self.feeds).iter().any(|feed| feed.is(id))
                {
                    link.abandon(id);
                }
            }
            "notifications/subscriptions/acknowledged" => {
                for feed in lock(&self.feeds).iter() {
                    if subscription.is_some_and(|id| feed.is(id)) {
                        let granted = reply::leniently(params["notifications"].clone());
                        self.acknowledge(feed, granted.ok());
                    }
                }
            }
            _ => {
                if let Some(change) = Change::announced_by(method, params) {
                    self.publish(&change, subscription);
                }
            }
        }
    }

    /// Nothing announced the changes before a stream opened, so what is cached may be stale.
    pub fn acknowledge(&self, feed: &Feed, granted: Option<SubscriptionFilter>) {
        self.forget(&Change::Missed);
        if feed.grant(granted) {
            feed.push(Change::Missed);
        }
    }

    /// Forgets what a change makes stale, then tells one subscription, or all that asked for it.
    pub fn publish(&self, change: &Change, subscription: Option<u64>) {
        self.forget(change);
        for feed in lock(&self.feeds).iter() {
            if subscription.map_or_else(|| feed.wants(change), |id| feed.is(id)) {
                feed.push(change.clone());
            }
        }
    }

    pub fn forget(&self, change: &Change) {
        lock(&self.cache).invalidate(|key| match change {
            Change::Tools => key.method == "tools/list",
            Change::Prompts => key.method == "prompts/list",
            Change::Resources => key.method.starts_with("resources/"),
            Change::Resource(uri) => key.selector.as_ref() == Some(uri),
            Change::Missed => true,
        });
        if matches!(change, Change::Tools | Change::Missed) {
            lock(&self.catalog).expire();
        }
    }

    /// Answers a request from an older server.
    fn answer(self: &Arc<Self>, id: Value, method: String, params: Value, link: Link) {
        let key = id.to_string();
        let mut questions = lock(&self.questions);
        questions.retain(|_, handler| !handler.is_finished());
        if questions.len() >= MAX_QUESTIONS || questions.contains_key(&key) {
            tracing::warn!("the server sends requests faster than they are answered; dropped one");
            return;
        }
        let hub = self.clone();
        let handler = tokio::spawn(async move {
            let failure = |code, message| ("error", json!({"code": code, "message": message}));
            let (member, value) = match hub.options.handlers.answer(&method, &params).await {
                Some(answer) => {
                    *lock(&hub.last_answer) = Some(Instant::now());
                    match answer {
                        Ok(result) => ("result", result),
                        Err(error) => {
                            // The cause is the client's own business.
                            tracing::warn!("{error}");
                            failure(codes::INTERNAL_ERROR, "The client could not answer")
                        }
                    }
                }
                None if method == "ping" => ("result", json!({})),
                None => failure(codes::METHOD_NOT_FOUND, "Method not found"),
            };
            let response = json!({"jsonrpc": "2.0", "id": id, member: value});
            if let Err(error) = link.tell(response.to_string().into_bytes()).await {
                tracing::warn!("cannot answer the server's request: {error}");
            }
        });
        questions.insert(key, handler.abort_handle());
    }
}
