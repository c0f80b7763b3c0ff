//! What one request does to another, which may run on another replica.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{StoreError, decode, encode};
use crate::types::LoggingLevel;
use crate::wire::session::SessionKey;
use crate::{Caller, Change};

/// A change, cancellation, answer or setting on its way to the other replicas.
#[derive(Clone, Debug)]
pub struct Message(pub(crate) Event);

impl Message {
    /// Its text, which has a format version.
    pub fn encode(&self) -> String {
        encode(&self.0)
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(text: &str) -> Result<Self, StoreError> {
        decode(text).map(Self)
    }

    /// Whether it is a client's setting, which replicas that start later need too.
    pub fn is_setting(&self) -> bool {
        matches!(self.0, Event::Prefer { .. })
    }

    /// Whether it must be refused during an outage, and not delivered after it.
    pub fn is_urgent(&self) -> bool {
        matches!(self.0, Event::Answer { .. })
    }
}

/// A result or an error, as JSON text.
pub(crate) type Answer = Result<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Whether to pass it to the other replicas, given whether something here was waiting for it.
    pub fn concerns_others(&self, is_awaited_here: bool) -> bool {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Preference {
    LogLevel(LoggingLevel),
    Watch { uri: String, is_on: bool },
}

/// Names a running request so that only its own sender can cancel it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RequestKey(SessionKey, String);

impl RequestKey {
    pub fn new(session: SessionKey, caller: Option<&Caller>, id: &Value) -> Self {
        let caller = Caller::identity(caller);
        Self(session, format!("{id} {caller}"))
    }

    /// The notification stream of an older client, which has no id.
    pub fn of_stream(session: SessionKey, caller: Option<&Caller>) -> Self {
        Self::new(session, caller, &Value::Bool(true))
    }
}
