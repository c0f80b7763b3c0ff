//! Replies that their `ttlMs` lets the client reuse, in bounded memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::reply;

/// The bytes that the maps use per entry, which bounds the number of small entries.
const OVERHEAD: usize = 256;
/// Keeps an absurd `ttlMs` from overflowing the clock.
const MAX_LIFETIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A method with the parameter that selects its result: a cursor or a URI.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub method: String,
    pub selector: Option<String>,
}

/// The credentials and the state of the cache at the time when a request was sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Snapshot {
    /// Identifies the credentials in use. Private replies are reused only with the same ones.
    pub credentials_id: u64,
    /// Counts invalidations. If one happens before the reply arrives, the reply may be stale.
    pub epoch: u64,
}

struct Entry {
    reply: Arc<str>,
    /// The expiry, made unique by a serial number.
    slot: (Instant, u64),
    /// The credentials of a private reply. `None` for a public one.
    credentials_id: Option<u64>,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: HashMap<Key, Entry>,
    by_expiry: BTreeMap<(Instant, u64), Key>,
    capacity: usize,
    size: usize,
    serial: u64,
    epoch: u64,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            ..Self::default()
        }
    }

    pub fn snapshot(&self, credentials_id: u64) -> Snapshot {
        Snapshot {
            credentials_id,
            epoch: self.epoch,
        }
    }

    pub fn get(&self, key: &Key, credentials_id: u64) -> Option<Arc<str>> {
        let entry = self.entries.get(key)?;
        let visible = entry
            .credentials_id
            .is_none_or(|owner| owner == credentials_id);
        (visible && Instant::now() < entry.slot.0).then(|| entry.reply.clone())
    }

    /// Keeps a complete reply for as long as its hints allow. Evicts the entries that expire first.
    pub fn put(&mut self, key: Key, reply: &str, snapshot: Snapshot) {
        self.remove(&key);
        let size = size(&key, reply);
        if snapshot.epoch != self.epoch || size > self.capacity {
            return;
        }
        let Some((lifetime, public)) = hints(reply) else {
            return;
        };
        let now = Instant::now();
        while let Some((slot, first)) = self.by_expiry.first_key_value()
            && (slot.0 <= now || self.size + size > self.capacity)
        {
            self.remove(&first.clone());
        }
        self.serial += 1;
        self.size += size;
        let entry = Entry {
            reply: reply.into(),
            slot: (now + lifetime, self.serial),
            credentials_id: (!public).then_some(snapshot.credentials_id),
        };
        self.by_expiry.insert(entry.slot, key.clone());
        self.entries.insert(key, entry);
    }

    pub fn invalidate(&mut self, stale: impl Fn(&Key) -> bool) {
        self.epoch += 1;
        for key in Vec::from_iter(self.entries.keys().filter(|key| stale(key)).cloned()) {
            self.remove(&key);
        }
    }

    fn remove(&mut self, key: &Key) {
        if let Some(entry) = self.entries.remove(key) {
            self.by_expiry.remove(&entry.slot);
            self.size -= size(key, &entry.reply);
        }
    }
}

fn size(key: &Key, reply: &str) -> usize {
    OVERHEAD + 2 * key.selector.as_ref().map_or(0, String::len) + reply.len()
}

/// The lifetime of a reply that has one, and whether it is public.
fn hints(reply: &str) -> Option<(Duration, bool)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Hints {
        ttl_ms: f64,
        #[serde(default)]
        cache_scope: Value,
    }

    let hints: Hints = reply::result(reply).ok()?;
    let lifetime = Duration::from_millis(hints.ttl_ms as u64).min(MAX_LIFETIME);
    (!lifetime.is_zero()).then_some((lifetime, hints.cache_scope == "public"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::method;

    fn key(uri: usize) -> Key {
        Key {
            method: method::RESOURCES_READ.into(),
            selector: Some(uri.to_string()),
        }
    }

    fn reply(ttl: &str, scope: &str) -> String {
        format!(r#"{{"result":{{"ttlMs":{ttl},"cacheScope":"{scope}"}}}}"#)
    }

    #[test]
    fn memory_stays_under_the_capacity() {
        let mut cache = Cache::new(10_000);
        for uri in 0..1000 {
            cache.put(key(uri), &reply("1e30", "public"), cache.snapshot(0));
            assert!(cache.size <= 10_000);
        }
        assert!(cache.get(&key(999), 0).is_some() && cache.get(&key(0), 0).is_none());
        cache.invalidate(|_| true);
        assert_eq!((cache.size, cache.by_expiry.len()), (0, 0));
    }

    #[test]
    fn a_reply_that_crossed_an_invalidation_is_not_kept() {
        let mut cache = Cache::new(10_000);
        let sent = cache.snapshot(0);
        cache.invalidate(|_| true);
        cache.put(key(0), &reply("60000", "public"), sent);
        assert!(cache.get(&key(0), 0).is_none());
    }

    #[test]
    fn unusable_hints_mean_stale_and_private() {
        for ttl in ["0", "-5", "null", "\"soon\""] {
            assert_eq!(hints(&reply(ttl, "public")), None);
        }
        let second = Duration::from_secs(1);
        assert_eq!(hints(&reply("1000", "shared")), Some((second, false)));
    }
}
