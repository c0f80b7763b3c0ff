//! Delivers events to the calls and streams of this replica.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use tokio::sync::{broadcast, oneshot};

use super::Call;
use crate::Change;
use crate::backend::message::{Answer, Event, Preference, RequestKey};
use crate::types::LoggingLevel;
use crate::util::sync::lock;
use crate::wire::session::SessionKey;
use crate::wire::uri;

/// A stream that falls further behind is told that everything it watches has changed.
const CHANGE_BACKLOG: usize = 256;

/// The URIs of resources as a client spelt them, by [`uri::key`].
pub(crate) type Watched = BTreeMap<String, String>;

pub(crate) struct EventBus {
    /// `Change::Missed` stands for every change.
    pub changes: broadcast::Sender<Change>,
    running: Mutex<HashMap<RequestKey, Arc<Call>>>,
    questions: Mutex<HashMap<String, oneshot::Sender<Answer>>>,
    preferences: Mutex<Preferences>,
}

impl Default for EventBus {
    fn default() -> Self {
        Self {
            changes: broadcast::Sender::new(CHANGE_BACKLOG),
            running: Mutex::default(),
            questions: Mutex::default(),
            preferences: Mutex::default(),
        }
    }
}

/// Only the sessions that set something are here, and the least recent go first.
#[derive(Default)]
struct Preferences {
    by_session: HashMap<SessionKey, SessionSettings>,
    by_age: BTreeMap<u64, SessionKey>,
    clock: u64,
    bytes: usize,
}

#[derive(Default)]
struct SessionSettings {
    touched: u64,
    log_level: Option<LoggingLevel>,
    watched: Watched,
}

impl SessionSettings {
    fn bytes(&self) -> usize {
        let uris = self.watched.values().map(|uri| 2 * uri.len() + 64);
        uris.sum::<usize>() + 128
    }
}

impl Preferences {
    const MAX_BYTES: usize = 32 << 20;

    fn take(&mut self, session: SessionKey) -> Option<SessionSettings> {
        let settings = self.by_session.remove(&session)?;
        self.by_age.remove(&settings.touched);
        self.bytes -= settings.bytes();
        Some(settings)
    }

    fn apply(&mut self, session: SessionKey, preference: Preference) {
        let mut settings = self.take(session).unwrap_or_default();
        match preference {
            Preference::LogLevel(level) => settings.log_level = Some(level),
            Preference::Watch { uri, is_on: true } => {
                drop(settings.watched.insert(uri::key(&uri), uri))
            }
            Preference::Watch { uri, is_on: false } => {
                drop(settings.watched.remove(&uri::key(&uri)))
            }
        }
        self.clock += 1;
        settings.touched = self.clock;
        self.bytes += settings.bytes();
        self.by_age.insert(self.clock, session);
        self.by_session.insert(session, settings);
        while let (true, Some((_, &oldest))) =
            (self.bytes > Self::MAX_BYTES, self.by_age.first_key_value())
        {
            self.take(oldest);
        }
    }
}

impl EventBus {
    fn settings<T: Default>(
        &self,
        session: SessionKey,
        read: impl FnOnce(&SessionSettings) -> T,
    ) -> T {
        let sessions = &lock(&self.preferences).by_session;
        sessions.get(&session).map(read).unwrap_or_default()
    }

    pub fn log_level(&self, session: SessionKey) -> Option<LoggingLevel> {
        self.settings(session, |settings| settings.log_level)
    }

    pub fn watched(&self, session: SessionKey) -> Watched {
        self.settings(session, |settings| settings.watched.clone())
    }

    /// How the session spelt a resource's URI, if it watches that.
    pub fn watched_as(&self, session: SessionKey, uri: &str) -> Option<String> {
        self.settings(session, |it| it.watched.get(&uri::key(uri)).cloned())
    }

    pub fn watched_count(&self, session: SessionKey) -> usize {
        self.settings(session, |settings| settings.watched.len())
    }

    pub fn await_answer(&self, question: String) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        lock(&self.questions).insert(question, sender);
        receiver
    }

    pub fn forget_question(&self, question: &str) {
        lock(&self.questions).remove(question);
    }

    /// Returns whether anything was waiting for it.
    pub fn deliver(&self, event: Event) -> bool {
        match event {
            Event::Changed(change) => self.changes.send(change).is_ok(),
            Event::Cancel(key) => {
                let call = lock(&self.running).remove(&key);
                call.inspect(|call| call.cancel()).is_some()
            }
            Event::Answer { question, answer } => lock(&self.questions)
                .remove(&question)
                .is_some_and(|waiting| waiting.send(answer).is_ok()),
            Event::Prefer {
                session,
                preference,
            } => {
                lock(&self.preferences).apply(session, preference);
                true
            }
        }
    }
}

/// Registers a call, so that a cancellation can find it, until this is dropped.
pub(crate) struct Cancellable {
    key: RequestKey,
    call: Arc<Call>,
}

impl Cancellable {
    pub fn new(key: RequestKey, call: Arc<Call>) -> Self {
        lock(&call.server.events.running).insert(key.clone(), call.clone());
        Self { key, call }
    }

    /// `None` where only a disconnect can cancel.
    pub fn by_id(call: &Arc<Call>) -> Option<Self> {
        let key = RequestKey::new(
            call.client.session?,
            call.peer.caller.as_deref(),
            &serde_json::from_str(&call.id).ok()?,
        );
        Some(Self::new(key, call.clone()))
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        let mut running = lock(&self.call.server.events.running);
        // The client may have used the id again.
        if running
            .get(&self.key)
            .is_some_and(|call| Arc::ptr_eq(call, &self.call))
        {
            running.remove(&self.key);
        }
    }
}
