//! `notifications/tasks` for one `subscriptions/listen` stream.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::Arc;

use mcp_lathe_schema::tasks::{Task, TaskStatusNotification};
use serde_json::{Value, json};

use super::methods::find;
use super::record::Record;
use super::store::{Writer, persistently, unavailable};
use super::watchers::Watch;
use crate::engine::call::Call;
use crate::engine::dispatch::Request;
use crate::engine::params::Member;
use crate::engine::reply::{Fault, JsonBuffer};
use crate::protocol::meta_keys;

pub(crate) struct Feed {
    call: Arc<Call>,
    watch: Watch,
    /// What the client was last told of each task.
    told: BTreeMap<String, Value>,
}

impl Request<'_> {
    /// The tasks that a `subscriptions/listen` names, if this server has any.
    pub(crate) fn wanted_tasks(&self, ids: Member<'_>) -> Result<Option<BTreeSet<String>>, Fault> {
        if !self.engine.offers_tasks() {
            return Ok(None);
        }
        let limit = self.engine.limits.watched_resources;
        let too_many =
            || format!("a stream follows at most {limit} tasks (Limits::watched_resources)");
        let Some(ids) = ids.strings("notifications.taskIds", limit, too_many)? else {
            return Ok(None);
        };
        self.require_tasks()
            .map(|()| Some(ids.into_iter().collect()))
    }
}

impl Feed {
    /// Follows those of the tasks that are the caller's.
    pub async fn open(call: Arc<Call>, wanted: BTreeSet<String>) -> Result<Self, Fault> {
        let mut told = BTreeMap::new();
        for id in wanted {
            if let Some(record) = find(&call, &id).await? {
                let marked = call
                    .engine
                    .change_task(&id, Some(record), Writer::Client, follow);
                marked.await.map_err(unavailable)?;
                told.insert(id, Value::Null);
            }
        }
        let watch = call
            .engine
            .tasks
            .watchers
            .watch(told.keys().cloned().collect());
        Ok(Self { call, watch, told })
    }

    pub fn ids(&self) -> Vec<String> {
        self.told.keys().cloned().collect()
    }

    /// Sends each task as it stands, and again whenever it changes. It never resolves.
    pub async fn run(mut self) {
        let mut changed: BTreeSet<_> = self.told.keys().cloned().collect();
        while !self.told.is_empty() {
            for id in changed {
                self.call.peer.outlet.has_room().await;
                // A record that was put back after an outage may have lost its mark.
                let read = || {
                    self.call
                        .engine
                        .change_task(&id, None, Writer::Client, follow)
                };
                if let Ok(Some(record)) = persistently(read).await {
                    self.tell(&record);
                }
            }
            changed = self.watch.changed().await;
        }
        pending().await
    }

    fn tell(&mut self, record: &Record) {
        let keys: Vec<_> = record.open_questions().map(|(key, _)| key).collect();
        let Task {
            status,
            status_message,
            ..
        } = record.task();
        let gist = json!([status, status_message, keys]);
        let Some(told) = self.told.get_mut(&record.id).filter(|told| **told != gist) else {
            return;
        };
        *told = gist;
        let mut message = Vec::new();
        message
            .put(r#"{"jsonrpc":"2.0","method":"#)
            .put_string(TaskStatusNotification::METHOD);
        message
            .put(r#","params":{"_meta":{"#)
            .put_string(meta_keys::SUBSCRIPTION_ID);
        record.write_details(message.put(":").put(&self.call.id).put("},"));
        self.call
            .unless_over(|outlet| outlet.send(message.put("}")));
    }
}

/// Only the writes of a followed task are published, which spares every replica all the others.
fn follow(record: &mut Record) -> bool {
    record.ending.is_none() && !std::mem::replace(&mut record.is_followed, true)
}
