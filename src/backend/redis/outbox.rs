//! Messages on their way to the other replicas. They wait here through an outage.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::util::sync::lock;

const MAX_BYTES: usize = 16 << 20;
/// Redis drops a subscriber that is 8 MiB behind for a minute, so one message must stay below that.
const MESSAGE_BYTES: usize = 4 << 20;
const BATCH: usize = 256;

#[derive(Clone)]
pub(super) struct QueuedMessage {
    pub text: Arc<str>,
    /// Whether replicas that start later need it too.
    pub is_setting: bool,
}

#[derive(Default)]
pub(super) struct Outbox {
    queue: Mutex<Queue>,
    pub filled: Notify,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<QueuedMessage>,
    bytes: usize,
    has_overflowed: bool,
}

impl Outbox {
    /// Returns whether there was room.
    pub fn push(&self, text: String, is_setting: bool) -> bool {
        if text.len() > MESSAGE_BYTES {
            tracing::warn!(
                "a message of over {MESSAGE_BYTES} bytes is not passed to other replicas"
            );
            return false;
        }
        let mut queue = lock(&self.queue);
        let has_room = queue.bytes + text.len() <= MAX_BYTES;
        if has_room {
            queue.bytes += text.len();
            let text = text.into();
            queue.messages.push_back(QueuedMessage { text, is_setting });
        }
        queue.has_overflowed |= !has_room;
        self.filled.notify_one();
        has_room
    }

    /// The oldest messages. They stay until they are [`sent`](Self::sent).
    pub fn peek(&self) -> Vec<QueuedMessage> {
        let queue = lock(&self.queue);
        queue.messages.iter().take(BATCH).cloned().collect()
    }

    pub fn sent(&self, count: usize) {
        let queue = &mut *lock(&self.queue);
        for message in queue.messages.drain(..count) {
            queue.bytes -= message.text.len();
        }
    }

    /// Whether anything was turned away since this was last asked.
    pub fn take_overflow(&self) -> bool {
        std::mem::take(&mut lock(&self.queue).has_overflowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_outbox_refuses_messages_and_reports_it_once() {
        let outbox = Outbox::default();
        let push = || outbox.push("x".repeat(MESSAGE_BYTES), false);
        assert_eq!((0..9).filter(|_| push()).count(), MAX_BYTES / MESSAGE_BYTES);
        assert_eq!(
            (outbox.take_overflow(), outbox.take_overflow()),
            (true, false)
        );
        outbox.sent(1);
        assert_eq!((push(), push()), (true, false));
    }
}
