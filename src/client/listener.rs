//! The end of a subscription to which incoming notifications are delivered.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{broadcast, watch};

use crate::types::SubscriptionFilter;
use crate::wire::Change;

/// How many changes wait for a slow reader before it is told that it missed some.
const BACKLOG: usize = 1024;

pub(super) struct Listener {
    pub wanted: Vec<Change>,
    /// The id of the `subscriptions/listen` request now open.
    pub request_id: AtomicU64,
    pub changes: broadcast::Sender<Change>,
    /// What the server agreed to announce, once it has.
    pub granted: watch::Sender<Option<Vec<Change>>>,
}

impl Listener {
    pub fn new(wanted: Vec<Change>) -> Self {
        Self {
            wanted,
            request_id: AtomicU64::new(0),
            changes: broadcast::Sender::new(BACKLOG),
            granted: watch::Sender::new(None),
        }
    }

    pub fn has_id(&self, id: u64) -> bool {
        self.request_id.load(Ordering::Acquire) == id
    }

    pub fn wants(&self, change: &Change) -> bool {
        *change == Change::Missed || self.wanted.contains(change)
    }
}

pub(super) fn changes_in(filter: SubscriptionFilter) -> Vec<Change> {
    let lists = [
        (filter.tools_list_changed, Change::Tools),
        (filter.prompts_list_changed, Change::Prompts),
        (filter.resources_list_changed, Change::Resources),
    ];
    let lists = lists
        .into_iter()
        .filter_map(|(asked, change)| asked?.then_some(change));
    let uris = filter.resource_subscriptions.into_iter().flatten();
    lists.chain(uris.map(Change::Resource)).collect()
}

pub(super) fn filter_of(changes: &[Change]) -> SubscriptionFilter {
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
