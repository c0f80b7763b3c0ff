//! Where tasks are kept, and how replicas hear of each other: in memory, in Redis, or in a store of your own.
//!
//! Implement [`Backend`], and give it to [`Server::backend`](crate::Server::backend). Records and
//! messages are opaque text with a format version.

mod memory;
pub(crate) mod message;
#[cfg(feature = "redis")]
pub(crate) mod redis;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::memory::MemoryBackend;
pub use self::message::Message;
pub use crate::util::BoxFuture;

/// Opens every record and message. Replicas of two releases meet in a rolling restart.
const FORMAT: &str = "1 ";

pub(crate) fn encode(value: &impl Serialize) -> String {
    FORMAT.to_owned() + &serde_json::to_string(value).expect("our own types are JSON")
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    let json = text.strip_prefix(FORMAT).ok_or(StoreError::Unreadable)?;
    serde_json::from_str(json).map_err(|_| StoreError::Unreadable)
}

/// Why a backend could not read or write. Clients see its message, so log the cause yourself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreError {
    /// Nothing was sent to the store of this name, such as "Redis".
    Unreachable(&'static str),
    /// The store of this name did not answer, so a write may or may not have happened.
    Unconfirmed(&'static str),
    /// The store of this name answered with an error.
    Refused(&'static str),
    /// The store holds its limit of this many bytes.
    Full(usize),
    /// The text has a format that this release does not know.
    Unreadable,
    /// This replica has no sealing key in common with another.
    KeyMismatch,
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (store, failure) = match *self {
            Self::Unreachable(store) => (store, "cannot be reached"),
            Self::Unconfirmed(store) => (store, "did not answer"),
            Self::Refused(store) => (store, "refused; the server's log has the cause"),
            Self::Full(limit) => {
                return write!(
                    f,
                    "the server holds its limit of {limit} bytes of tasks (Limits::task_bytes)"
                );
            }
            Self::KeyMismatch => return f.write_str("the replicas do not share MCP_STATE_KEYS"),
            Self::Unreadable => {
                return f.write_str("the task was stored by another version of this server");
            }
        };
        write!(f, "{store}, which holds the tasks, {failure}")
    }
}

impl std::error::Error for StoreError {}

/// One of the two texts that are stored under a task's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Its state.
    Record,
    /// What it takes to start the task again. It is written once, and may go when the task ends.
    Request,
}

/// Which replica runs a task after a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The same as before.
    Unchanged,
    /// The one that writes.
    Mine,
    /// None, so it is [orphaned](BackendEvent::TaskOrphaned).
    Anyone,
    /// None, since it has ended.
    Ended,
}

/// A compare-and-set of a task's record.
#[derive(Debug)]
#[non_exhaustive]
pub struct Write<'a> {
    /// The task's id.
    pub id: &'a str,
    /// The stamp of the record that this replaces, or `None` for a new task.
    pub replaces: Option<u64>,
    /// The stamp of the new record.
    pub stamp: u64,
    /// The new [`Part::Record`].
    pub record: String,
    /// The [`Part::Request`], if this write brings it.
    pub request: Option<&'a str>,
    /// Who runs the task from now on.
    pub owner: Owner,
    /// How long until the task is deleted.
    pub keep_for: Duration,
    /// Whether every replica, this one included, must get [`BackendEvent::TaskChanged`].
    pub notifies: bool,
}

/// What a backend tells its server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum BackendEvent {
    /// Another replica has published this.
    Message(Message),
    /// The record of the task with this id was written.
    TaskChanged(String),
    /// The task with this id and stamp has no live replica. Repeat this until one takes it.
    TaskOrphaned(String, u64),
    /// Events may have been lost, as during an outage.
    Missed,
}

/// Takes a backend's events. It does not block, and needs a tokio runtime for an orphaned task.
pub type EventSink = Arc<dyn Fn(BackendEvent) + Send + Sync>;

/// A store for tasks, and a channel between replicas. The defaults suit a store that only one process uses.
pub trait Backend: Send + Sync + 'static {
    /// Called once as the server starts, before any other method but `is_shared`.
    fn start(&self, events: EventSink);

    /// One part of a task, unless it is unknown or has expired.
    fn read<'a>(
        &'a self,
        id: &'a str,
        part: Part,
    ) -> BoxFuture<'a, Result<Option<String>, StoreError>>;

    /// Returns false, and changes nothing, if the stored record is not the one to be replaced.
    fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<bool, StoreError>>;

    /// Whether other replicas see what it holds, even after this process has ended.
    fn is_shared(&self) -> bool {
        false
    }

    /// Passes a message to the other replicas without blocking, and returns whether it is on its way.
    fn publish(&self, _message: Message) -> bool {
        false
    }

    /// Resolves after the first try to reach the store. An error stops the server's start.
    fn connected(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }

    /// Sends what is queued, and tells the other replicas that this one has gone.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_format_is_read() {
        assert_eq!(encode(&[7]), "1 [7]");
        assert_eq!(decode("1 [7]"), Ok([7]));
        for other in ["2 [7]", "11 [7]", "[7]", "1 {}", ""] {
            assert_eq!(decode::<[u8; 1]>(other), Err(StoreError::Unreadable));
        }
    }
}
