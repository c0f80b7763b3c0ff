//! Tells this replica's runners and streams when a task's record has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::util::sync::lock;

#[derive(Default)]
pub(super) struct Watchers(Mutex<HashMap<String, Vec<Arc<Inbox>>>>);

#[derive(Default)]
struct Inbox {
    changed: Mutex<BTreeSet<String>>,
    filled: Notify,
}

impl Inbox {
    fn put(&self, id: &str) {
        lock(&self.changed).insert(id.to_owned());
        self.filled.notify_one();
    }
}

pub(super) struct Watch {
    watchers: Arc<Watchers>,
    ids: Vec<String>,
    inbox: Arc<Inbox>,
}

impl Watchers {
    pub(super) fn watch(self: &Arc<Self>, ids: Vec<String>) -> Watch {
        let (mut by_id, inbox) = (lock(&self.0), Arc::<Inbox>::default());
        for id in &ids {
            by_id.entry(id.clone()).or_default().push(inbox.clone());
        }
        Watch {
            watchers: self.clone(),
            ids,
            inbox,
        }
    }

    pub fn wake(&self, id: &str) {
        for inbox in lock(&self.0).get(id).into_iter().flatten() {
            inbox.put(id);
        }
    }

    /// For when changes may have been missed.
    pub fn wake_all(&self) {
        for (id, inboxes) in lock(&self.0).iter() {
            inboxes.iter().for_each(|inbox| inbox.put(id));
        }
    }
}

impl Watch {
    /// The tasks that have changed since the last call. Safe to cancel.
    pub async fn changed(&self) -> BTreeSet<String> {
        self.inbox.filled.notified().await;
        std::mem::take(&mut lock(&self.inbox.changed))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut by_id = lock(&self.watchers.0);
        for id in &self.ids {
            if let Some(inboxes) = by_id.get_mut(id) {
                inboxes.retain(|inbox| !Arc::ptr_eq(inbox, &self.inbox));
                if inboxes.is_empty() {
                    by_id.remove(id);
                }
            }
        }
    }
}
