//! The state that outlives any one connection, and the handling of messages from the server.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::async_util::TaskTracker;
use super::builder::ClientBuilder;
use super::cache::Cache;
use super::catalog::Catalog;
use super::channel::MessageSink;
use super::classify::{Incoming, classify};
use super::listener::{Listener, changes_in};
use super::reply;
use crate::types::ProgressNotificationParams;
use crate::util::sync::lock;
use crate::wire::json::JsonBuffer;
use crate::wire::object::cancelled_notification_params::REQUEST_ID;
use crate::wire::object::notification_meta_object::SUBSCRIPTION_ID;
use crate::wire::object::progress_notification_params::PROGRESS_TOKEN;
use crate::wire::object::subscriptions_acknowledged_notification_params::{META, NOTIFICATIONS};
use crate::wire::reply::{Outcome, respond};
use crate::wire::{Change, RpcError, codes, method};

/// How many of an older server's requests may await their handlers at once.
const MAX_RUNNING_HANDLERS: usize = 256;

#[derive(Default)]
pub(super) struct Shared {
    pub options: ClientBuilder,
    pub cache: Mutex<Cache>,
    pub catalog: Mutex<Catalog>,
    /// By progress token, which is the request's id.
    pub progress: Mutex<HashMap<u64, mpsc::Sender<ProgressNotificationParams>>>,
    pub listeners: Mutex<Vec<Arc<Listener>>>,
    /// The handlers that are answering an older server's requests, by the JSON text of the id.
    running_handlers: Mutex<HashMap<String, AbortHandle>>,
    last_answer: Mutex<Option<Instant>>,
    next_id: AtomicU64,
    /// Tasks that end after the channel closes, such as the wait for a child process.
    pub channel_tasks: TaskTracker,
    /// Tasks that must end before the channel closes, such as sending a cancellation.
    pub pending_sends: TaskTracker,
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

impl Shared {
    pub fn new(options: ClientBuilder) -> Arc<Self> {
        Arc::new(Self {
            cache: Mutex::new(Cache::new(options.cache_size)),
            options,
            next_id: AtomicU64::new(1),
            ..Self::default()
        })
    }

    pub fn next_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// When a handler was last answering the server. Timeouts count from then.
    pub fn last_handler_activity(&self) -> Option<Instant> {
        let mut running = lock(&self.running_handlers);
        running.retain(|_, handler| !handler.is_finished());
        if running.is_empty() {
            *lock(&self.last_answer)
        } else {
            Some(Instant::now())
        }
    }

    pub fn abort_handlers(&self) {
        for (_, handler) in lock(&self.running_handlers).drain() {
            handler.abort();
        }
    }

    /// Handles a message or a batch, and passes each reply in it to `on_reply`. Returns false if
    /// the text holds no message.
    pub fn receive(
        self: &Arc<Self>,
        text: &str,
        sink: &(impl MessageSink + Clone + 'static),
        mut on_reply: impl FnMut(Option<u64>, &str),
    ) -> bool {
        let mut deliver = |text: &str| {
            match classify(text) {
                Incoming::Reply(id) => on_reply(id, text),
                Incoming::Message => match serde_json::from_str::<Message>(text) {
                    Ok(message) if message.id.is_some() => self.answer(message, sink.clone()),
                    Ok(message) => self.on_notification(&message.method, &message.params, sink),
                    Err(_) => return false,
                },
                Incoming::Junk => return false,
            }
            true
        };
        if !text.starts_with('[') {
            return deliver(text);
        }
        let batch: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
        batch.iter().filter(|it| deliver(it.get())).count() > 0
    }

    fn on_notification(&self, method: &str, params: &Value, sink: &dyn MessageSink) {
        if let Some(observer) = &self.options.observer {
            observer(method, params);
        }
        let subscription = params[META.name][SUBSCRIPTION_ID.name].as_u64();
        match method {
            method::NOTIFICATIONS_PROGRESS => {
                let token = params[PROGRESS_TOKEN.name].as_u64();
                if let Some(sender) = token.and_then(|id| lock(&self.progress).get(&id).cloned())
                    && let Ok(progress) = reply::leniently(params.clone())
                {
                    // A caller whose queue is full is far behind, and can do without this report.
                    let _ = sender.try_send(progress);
                }
            }
            method::NOTIFICATIONS_CANCELLED => {
                let id = &params[REQUEST_ID.name];
                if let Some(handler) = lock(&self.running_handlers).remove(&id.to_string()) {
                    handler.abort();
                } else if let Some(id) = id.as_u64()
                    && lock(&self.listeners).iter().any(|it| it.has_id(id))
                {
                    sink.stop_waiting(id);
                }
            }
            method::NOTIFICATIONS_SUBSCRIPTIONS_ACKNOWLEDGED => {
                for listener in lock(&self.listeners).iter() {
                    if subscription.is_some_and(|id| listener.has_id(id)) {
                        let granted = reply::leniently(params[NOTIFICATIONS.name].clone());
                        self.acknowledge(listener, granted.map(changes_in).unwrap_or_default());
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

    /// Records what the server agreed to announce. Changes made while no stream was open were not
    /// announced, so this clears the cache and, on a reconnection, tells the subscriber.
    pub fn acknowledge(&self, listener: &Listener, granted: Vec<Change>) {
        self.invalidate(&Change::Missed);
        if listener.granted.send_replace(Some(granted)).is_some() {
            let _ = listener.changes.send(Change::Missed);
        }
    }

    /// Drops what a change makes stale from the cache, then notifies one subscription, or all
    /// that asked for it.
    pub fn publish(&self, change: &Change, subscription: Option<u64>) {
        self.invalidate(change);
        for listener in lock(&self.listeners).iter() {
            if subscription.map_or_else(|| listener.wants(change), |id| listener.has_id(id)) {
                let _ = listener.changes.send(change.clone());
            }
        }
    }

    pub fn invalidate(&self, change: &Change) {
        lock(&self.cache).invalidate(|key| match change {
            Change::Tools => key.method == method::TOOLS_LIST,
            Change::Prompts => key.method == method::PROMPTS_LIST,
            Change::Resources => matches!(
                &*key.method,
                method::RESOURCES_LIST | method::RESOURCES_TEMPLATES_LIST | method::RESOURCES_READ
            ),
            Change::Resource(uri) => key.selector.as_ref() == Some(uri),
            Change::Missed => true,
        });
        if matches!(change, Change::Tools | Change::Missed) {
            lock(&self.catalog).expire();
        }
    }

    /// Answers a request from an older server.
    fn answer(self: &Arc<Self>, request: Message, sink: impl MessageSink + 'static) {
        let id = json!(request.id).to_string();
        let mut running = lock(&self.running_handlers);
        running.retain(|_, handler| !handler.is_finished());
        if running.len() >= MAX_RUNNING_HANDLERS || running.contains_key(&id) {
            tracing::warn!("the server sends requests faster than they are answered; dropped one");
            return;
        }
        let (shared, key) = (self.clone(), id.clone());
        let handler = tokio::spawn(async move {
            let Message { method, params, .. } = request;
            let result = match shared.options.handlers.answer(&method, &params).await {
                Some(answer) => {
                    *lock(&shared.last_answer) = Some(Instant::now());
                    answer.map_err(|error| {
                        // The cause may be private, so it is logged and not sent.
                        tracing::warn!("{error}");
                        RpcError::new(codes::INTERNAL_ERROR, "The client could not answer")
                    })
                }
                None if method == method::PING => Ok(json!({})),
                None => Err(RpcError::new(codes::METHOD_NOT_FOUND, "Method not found")),
            };
            let mut response = Vec::new();
            respond(&id, &mut response, |out| {
                out.put_value(&result?);
                Ok(Outcome::Success)
            });
            if let Err(error) = sink.send_message(response).await {
                tracing::warn!("cannot answer the server's request: {error}");
            }
        });
        running.insert(key, handler.abort_handle());
    }
}
