//! The backend of a server that is one process.

use std::collections::{BTreeSet, HashMap};
use std::future::ready;
use std::sync::{Mutex, MutexGuard, OnceLock};

use tokio::time::Instant;

use super::{Backend, BackendEvent, BoxFuture, EventSink, Part, StoreError, Write};
use crate::util::sync::lock;

/// What the two indexes take for one task.
const OVERHEAD: usize = 256;

/// The default backend, which keeps tasks in this process.
pub struct MemoryBackend {
    records: Mutex<Records>,
    limit: usize,
    events: OnceLock<EventSink>,
}

#[derive(Default)]
struct Records {
    by_id: HashMap<Box<str>, StoredRecord>,
    by_expiry: BTreeSet<(Instant, Box<str>)>,
    bytes: usize,
}

struct StoredRecord {
    stamp: u64,
    record: Box<str>,
    expiry: Instant,
}

impl Records {
    fn remove(&mut self, id: &str) {
        if let Some((id, stored)) = self.by_id.remove_entry(id) {
            self.bytes -= stored.record.len() + OVERHEAD;
            self.by_expiry.remove(&(stored.expiry, id));
        }
    }
}

impl MemoryBackend {
    /// It refuses new tasks while it holds `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            records: Mutex::default(),
            limit,
            events: OnceLock::new(),
        }
    }

    fn unexpired(&self) -> MutexGuard<'_, Records> {
        let (mut records, now) = (lock(&self.records), Instant::now());
        while let Some((expiry, id)) = records.by_expiry.first()
            && *expiry <= now
        {
            let id = id.clone();
            records.remove(&id);
        }
        records
    }

    fn put(&self, write: Write) -> Result<bool, StoreError> {
        let mut records = self.unexpired();
        if records.by_id.get(write.id).map(|stored| stored.stamp) != write.replaces {
            return Ok(false);
        }
        // Only new tasks are refused, so that no work that has been done is lost.
        if write.replaces.is_none() && records.bytes >= self.limit {
            return Err(StoreError::Full(self.limit));
        }
        records.remove(write.id);
        let stored = StoredRecord {
            stamp: write.stamp,
            record: write.record.into(),
            expiry: Instant::now() + write.keep_for,
        };
        records.bytes += stored.record.len() + OVERHEAD;
        records.by_expiry.insert((stored.expiry, write.id.into()));
        records.by_id.insert(write.id.into(), stored);
        if let Some(emit) = self.events.get().filter(|_| write.notifies) {
            emit(BackendEvent::TaskChanged(write.id.into()));
        }
        Ok(true)
    }
}

impl Backend for MemoryBackend {
    fn start(&self, events: EventSink) {
        let _ = self.events.set(events);
    }

    fn read<'a>(
        &'a self,
        id: &'a str,
        part: Part,
    ) -> BoxFuture<'a, Result<Option<String>, StoreError>> {
        let records = self.unexpired();
        let stored = records.by_id.get(id).filter(|_| part == Part::Record);
        Box::pin(ready(Ok(stored.map(|stored| stored.record.to_string()))))
    }

    fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(ready(self.put(write)))
    }
}
