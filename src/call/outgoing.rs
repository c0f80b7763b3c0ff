//! The bounded queue of framed messages on their way to one client.

use std::sync::{Mutex, MutexGuard};

use tokio::sync::{Notify, SetOnce};

use crate::util::sync::lock;
use crate::wire::reply::Reply;

/// Past this backlog, progress and log messages are dropped and subscriptions wait.
const NOTIFICATION_BACKLOG: usize = 1 << 20;

/// Writes what it can without waiting, and returns how much that was.
pub(crate) type DirectWrite = Box<dyn Fn(&[u8]) -> usize + Send + Sync>;

/// How the transport wants its messages. The default is for a call that has no transport.
#[derive(Default)]
pub(crate) struct Framing {
    pub before: &'static [u8],
    pub after: &'static [u8],
    /// Whether the queue ends with the first reply, as that of an HTTP request does.
    pub is_for_one_request: bool,
    pub direct_write: Option<DirectWrite>,
}

pub(crate) struct OutgoingQueue {
    framing: Framing,
    queue: Mutex<Queue>,
    readable: Notify,
    writable: Notify,
    /// Set when nobody reads any more.
    pub closed: SetOnce<()>,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    /// The transport took bytes and has not come back for more.
    is_writing: bool,
    is_ended: bool,
    has_streamed: bool,
    /// A reply that nothing came before, so it needs no stream.
    sole_reply: Option<Reply>,
}

pub(crate) enum Outgoing {
    Bytes(Vec<u8>),
    #[cfg_attr(
        not(feature = "http"),
        allow(dead_code, reason = "only HTTP has replies of their own")
    )]
    SoleReply(Reply),
    End,
}

impl OutgoingQueue {
    pub fn new(framing: Framing) -> Self {
        Self {
            framing,
            queue: Mutex::default(),
            readable: Notify::new(),
            writable: Notify::new(),
            closed: SetOnce::new(),
        }
    }

    /// Queues a notification, unless the client is far behind.
    pub fn offer(&self, message: &[u8]) {
        if lock(&self.queue).bytes.len() < NOTIFICATION_BACKLOG {
            self.send(message);
        }
    }

    pub fn send(&self, message: &[u8]) {
        self.frame(&mut lock(&self.queue), message);
        self.readable.notify_one();
    }

    /// Ends one request, with its reply unless it was cancelled.
    pub fn finish(&self, reply: Option<Reply>) {
        let mut queue = lock(&self.queue);
        let is_exclusive = self.framing.is_for_one_request;
        match reply {
            Some(reply) if is_exclusive && !queue.has_streamed => queue.sole_reply = Some(reply),
            Some(reply) => self.frame(&mut queue, &reply.body),
            None => {}
        }
        queue.is_ended |= is_exclusive;
        self.flush(queue);
    }

    /// Queues replies that are framed already, and leaves `lines` empty.
    pub fn send_lines(&self, lines: &mut Vec<u8>) {
        let mut queue = lock(&self.queue);
        if queue.bytes.is_empty() {
            std::mem::swap(&mut queue.bytes, lines);
        } else {
            queue.bytes.append(lines);
        }
        self.flush(queue);
    }

    fn frame(&self, queue: &mut Queue, message: &[u8]) {
        let Framing { before, after, .. } = self.framing;
        if !queue.is_ended && !self.closed.initialized() {
            queue
                .bytes
                .reserve(before.len() + message.len() + after.len());
            for part in [before, message, after] {
                queue.bytes.extend_from_slice(part);
            }
            queue.has_streamed = true;
        }
    }

    /// Writes directly if the transport allows it, which saves waking its writer.
    fn flush(&self, mut queue: MutexGuard<'_, Queue>) {
        if let (Some(write), false) = (&self.framing.direct_write, queue.is_writing) {
            let written = write(&queue.bytes);
            queue.bytes.drain(..written);
            if queue.bytes.is_empty() {
                return;
            }
        }
        drop(queue);
        self.readable.notify_one();
    }

    #[cfg(feature = "http")]
    pub fn has_streamed(&self) -> bool {
        lock(&self.queue).has_streamed
    }

    /// Frames even a sole reply, for a client that takes nothing but a stream.
    #[cfg(feature = "http")]
    pub fn stream_anyway(&self) {
        lock(&self.queue).has_streamed = true;
    }

    /// Nothing more will be queued.
    pub fn end(&self) {
        lock(&self.queue).is_ended = true;
        self.readable.notify_one();
    }

    pub fn close(&self) {
        let _ = self.closed.set(());
        lock(&self.queue).bytes = Vec::new();
        self.writable.notify_waiters();
    }

    /// Waits until a subscription may queue more.
    pub async fn has_room(&self) {
        self.backlog_below(NOTIFICATION_BACKLOG).await;
    }

    pub async fn backlog_below(&self, limit: usize) {
        let is_full = || lock(&self.queue).bytes.len() >= limit && !self.closed.initialized();
        while is_full() {
            let drained = self.writable.notified();
            if is_full() {
                drained.await;
            }
        }
    }

    /// Waits for what to write next. Safe to cancel.
    pub async fn next(&self) -> Outgoing {
        loop {
            {
                let mut queue = lock(&self.queue);
                queue.is_writing = !queue.bytes.is_empty();
                if queue.is_writing {
                    self.writable.notify_waiters();
                    return Outgoing::Bytes(std::mem::take(&mut queue.bytes));
                }
                if queue.is_ended {
                    return queue
                        .sole_reply
                        .take()
                        .map_or(Outgoing::End, Outgoing::SoleReply);
                }
            }
            self.readable.notified().await;
        }
    }
}
