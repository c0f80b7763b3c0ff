//! `notifications/tasks` for one `subscriptions/listen` stream.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mcp_lathe_schema::tasks::TaskStatusNotification;
use serde_json::{Map, Value, json};

use super::Tasks;
use super::record::Record;
use super::store::{Writer, retry_until_stored, unavailable};
use crate::call::Call;
use crate::dispatch::Subscription;
use crate::wire::RpcError;
use crate::wire::json::{JsonBuffer, Raw, Written, json_object, write_member};
use crate::wire::object::{notification_params, task_subscription_notifications::TASK_IDS};
use crate::wire::reply::notification;

/// Follows those of the tasks that are the caller's. Each is sent as it stands, and again whenever it changes.
pub(super) async fn open(
    tasks: Arc<Tasks>,
    call: Arc<Call>,
    wanted: Vec<String>,
) -> Result<Subscription, RpcError> {
    // What the client was last told of each task.
    let mut sent = BTreeMap::new();
    for id in BTreeSet::from_iter(wanted) {
        if let Some(record) = tasks.find(&call, &id).await? {
            let marked = tasks.change_task(&id, Some(record), Writer::Client, follow);
            marked.await.map_err(unavailable)?;
            sent.insert(id, Value::Null);
        }
    }
    let mut changed = BTreeSet::from_iter(sent.keys().cloned());
    let acknowledged = Map::from_iter([(TASK_IDS.name.into(), json!(changed))]);
    let watch = tasks.watchers.watch(changed.iter().cloned().collect());
    let sender = async move {
        loop {
            for id in changed {
                call.peer.outgoing.has_room().await;
                // A record that was put back after an outage may have lost `is_followed`.
                let read = || tasks.change_task(&id, None, Writer::Client, follow);
                if let Ok(Some(record)) = retry_until_stored(read).await {
                    send_if_changed(&call, &record, sent.entry(id).or_default());
                }
            }
            changed = watch.changed().await;
        }
    };
    Ok((acknowledged, Box::pin(sender)))
}

fn send_if_changed(call: &Call, record: &Record, last_sent: &mut Value) {
    let keys = Vec::from_iter(record.open_questions().map(|(key, _)| key));
    let task = record.task();
    let summary = json!([task.status, task.status_message, keys]);
    if std::mem::replace(last_sent, summary) == *last_sent {
        return;
    }
    let params = Written(|out: &mut Vec<u8>, revision| {
        let meta = json_object!(notification_meta_object {
            SUBSCRIPTION_ID: Raw(&call.id)
        });
        write_member(out.put("{"), revision, notification_params::META, meta);
        record.write_details(out);
    });
    let message = notification(TaskStatusNotification::METHOD, params, call.client.revision);
    call.send_before_reply(|queue| queue.send(&message));
}

/// Only the writes of a followed task are published, which spares every replica all the others.
fn follow(record: &mut Record) -> bool {
    record.ending.is_none() && !std::mem::replace(&mut record.is_followed, true)
}
