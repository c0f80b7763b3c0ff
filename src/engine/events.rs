//! What one request does to another: changes, cancellations, answers and older clients' settings.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{broadcast, oneshot};

use super::Engine;
use super::call::Call;
use super::peer::{Peer, SessionKey};
use crate::protocol::uri;
use crate::sync::lock;
use crate::types::LoggingLevel;
use crate::{Caller, Change};

/// A stream that falls further behind is told that everything it watches has changed.
const CHANGE_BACKLOG: usize = 256;

/// The URIs of resources as a client spelt them, by [`uri::key`].
pub(crate) type Watched = BTreeMap<String, String>;

/// A result or an error, as JSON text.
pub(crate) type Answer = Result<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Event {
    Changed(#[serde(with = "ChangeForm")] Change),
    Cancel(RequestKey),
    Answer {
        question: String,
        answer: Answer,
    },
    Prefer {
        session: SessionKey,
        preference: Preference,
    },
}

impl Event {
    /// Whether other replicas need it, given whether it found who waits for it here.
    fn concerns_others(&self, is_awaited_here: bool) -> bool {
        match self {
            Self::Changed(_) => true,
            // Each process has a connection of its own under that one key.
            Self::Cancel(key) => !is_awaited_here && key.0 != SessionKey::CONNECTION,
            Self::Prefer { session, .. } => *session != SessionKey::CONNECTION,
            Self::Answer { .. } => !is_awaited_here,
        }
    }
}

/// Keeps the form between replicas out of the public interface.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Change")]
enum ChangeForm {
    Tools,
    Prompts,
    Resources,
    Resource(String),
    Missed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Preference {
    LogLevel(LoggingLevel),
    Watch { uri: String, is_on: bool },
}

/// Names a running request so that only its own sender can cancel it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RequestKey(SessionKey, String);

impl RequestKey {
    pub fn new(session: SessionKey, peer: &Peer, id: &Value) -> Self {
        let caller = Caller::identity(peer.caller.as_deref());
        Self(session, format!("{id} {caller}"))
    }

    /// The notification stream of an older client, which has no id.
    pub fn of_stream(session: SessionKey, peer: &Peer) -> Self {
        Self::new(session, peer, &Value::Bool(true))
    }
}

pub(crate) struct Switchboard {
    /// `Change::Missed` stands for every change.
    pub changes: broadcast::Sender<Change>,
    running: Mutex<HashMap<RequestKey, Arc<Call>>>,
    questions: Mutex<HashMap<String, oneshot::Sender<Answer>>>,
    preferences: Mutex<Preferences>,
}

impl Default for Switchboard {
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
    by_session: HashMap<SessionKey, Preferred>,
    by_age: BTreeMap<u64, SessionKey>,
    clock: u64,
    bytes: usize,
}

#[derive(Default)]
struct Preferred {
    touched: u64,
    log_level: Option<LoggingLevel>,
    watched: Watched,
}

impl Preferred {
    fn bytes(&self) -> usize {
        self.watched
            .values()
            .map(|uri| 2 * uri.len() + 64)
            .sum::<usize>()
            + 128
    }
}

impl Preferences {
    const MAX_BYTES: usize = 32 << 20;

    fn take(&mut self, session: SessionKey) -> Option<Preferred> {
        let preferred = self.by_session.remove(&session)?;
        self.by_age.remove(&preferred.touched);
        self.bytes -= preferred.bytes();
        Some(preferred)
    }

    fn apply(&mut self, session: SessionKey, preference: Preference) {
        let mut preferred = self.take(session).unwrap_or_default();
        match preference {
            Preference::LogLevel(level) => preferred.log_level = Some(level),
            Preference::Watch { uri, is_on: true } => {
                drop(preferred.watched.insert(uri::key(&uri), uri))
            }
            Preference::Watch { uri, is_on: false } => {
                drop(preferred.watched.remove(&uri::key(&uri)))
            }
        }
        self.clock += 1;
        preferred.touched = self.clock;
        self.bytes += preferred.bytes();
        self.by_age.insert(self.clock, session);
        self.by_session.insert(session, preferred);
        while let (true, Some((_, &oldest))) =
            (self.bytes > Self::MAX_BYTES, self.by_age.first_key_value())
        {
            self.take(oldest);
        }
    }
}

impl Switchboard {
    fn preferred<T: Default>(&self, session: SessionKey, read: impl FnOnce(&Preferred) -> T) -> T {
        lock(&self.preferences)
            .by_session
            .get(&session)
            .map(read)
            .unwrap_or_default()
    }

    pub fn log_level(&self, session: SessionKey) -> Option<LoggingLevel> {
        self.preferred(session, |preferred| preferred.log_level)
    }

    pub fn watched(&self, session: SessionKey) -> Watched {
        self.preferred(session, |preferred| preferred.watched.clone())
    }

    /// How the session spelt a resource's URI, if it watches that.
    pub fn watched_as(&self, session: SessionKey, uri: &str) -> Option<String> {
        self.preferred(session, |preferred| {
            preferred.watched.get(&uri::key(uri)).cloned()
        })
    }

    pub fn watched_count(&self, session: SessionKey) -> usize {
        self.preferred(session, |preferred| preferred.watched.len())
    }

    pub fn await_answer(&self, question: String) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        lock(&self.questions).insert(question, sender);
        receiver
    }

    pub fn forget_question(&self, question: &str) {
        lock(&self.questions).remove(question);
    }

    /// Returns whether it found who waits for it.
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

impl Engine {
    /// Returns whether the event reached anyone, or is on its way to the other replicas.
    pub fn publish(&self, event: Event) -> bool {
        let copy = self.backend.is_shared().then(|| event.clone());
        let is_delivered = self.switchboard.deliver(event);
        let onward = copy.filter(|event| event.concerns_others(is_delivered));
        onward.is_some_and(|event| self.backend.relay(&event)) || is_delivered
    }
}

/// Keeps a call within reach of a cancellation until it is dropped.
pub(super) struct Cancellable {
    key: RequestKey,
    call: Arc<Call>,
}

impl Cancellable {
    pub fn new(key: RequestKey, call: Arc<Call>) -> Self {
        lock(&call.engine.switchboard.running).insert(key.clone(), call.clone());
        Self { key, call }
    }

    /// `None` where only a disconnect can cancel.
    pub fn by_id(call: &Arc<Call>) -> Option<Self> {
        let key = RequestKey::new(
            call.client.session?,
            &call.peer,
            &serde_json::from_str(&call.id).ok()?,
        );
        Some(Self::new(key, call.clone()))
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        let mut running = lock(&self.call.engine.switchboard.running);
        // The client may have used the id again.
        if running
            .get(&self.key)
            .is_some_and(|call| Arc::ptr_eq(call, &self.call))
        {
            running.remove(&self.key);
        }
    }
}
