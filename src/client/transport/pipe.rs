//! Newline-delimited messages over a pair of streams.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::{Link, Reader, Writer};
use crate::client::error::{ClientError, Result, excerpt};
use crate::client::hub::Hub;
use crate::client::{reply, wire};
use crate::util::lines::{Line, LineReader};
use crate::util::sync::lock;
use crate::wire::codes;

/// A program that prints this many lines in a row and no message is no server.
const MAX_JUNK: usize = 10_000;
/// How many lines of junk, and of stderr, an error quotes.
const QUOTED_LINES: usize = 20;
/// How long to read on after the other end has gone, in case something else holds the stream open.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
/// Notifications and responses are dropped while this much waits for a server that does not read.
const MAX_UNREAD: usize = 64 << 20;

type Waiter = oneshot::Sender<Result<String>>;

pub(in crate::client) struct Pipe {
    outbox: Mutex<Outbox>,
    /// The requests in flight, or else why there will be no more.
    waiting: Mutex<Result<HashMap<u64, Waiter>, String>>,
    closing: AtomicBool,
    on_closing: Notify,
    junk: Mutex<Tail>,
    pub(super) stderr: Mutex<Tail>,
}

/// The last lines of some output.
#[derive(Default)]
pub(super) struct Tail(VecDeque<String>);

impl Tail {
    pub fn push(&mut self, line: &[u8]) {
        if self.0.len() == QUOTED_LINES {
            self.0.pop_front();
        }
        self.0.push_back(excerpt(&String::from_utf8_lossy(line)));
    }

    fn quote(&self, heading: &str) -> String {
        let lines = String::from_iter(self.0.iter().map(|line| format!("\n  {line}")));
        if lines.is_empty() {
            lines
        } else {
            format!("\n{heading}:{lines}")
        }
    }
}

struct Outbox {
    writer: Option<Writer>,
    unwritten: Vec<u8>,
    written: usize,
    /// Wakes the task that writes what a caller could not.
    waker: Waker,
}

impl Outbox {
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let writer = self.writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        while self.written < self.unwritten.len() {
            match ready!(
                writer
                    .as_mut()
                    .poll_write(cx, &self.unwritten[self.written..])
            )? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
            if self.written > self.unwritten.len() / 2 {
                self.unwritten.drain(..std::mem::take(&mut self.written));
            }
        }
        self.unwritten.shrink_to(1 << 20);
        writer.as_mut().poll_flush(cx)
    }
}

impl Pipe {
    /// `peer` ends when the other end has gone, and says why.
    pub(super) fn open<F: Future<Output = String> + Send + 'static>(
        reader: Reader,
        writer: Writer,
        hub: &Arc<Hub>,
        peer: impl FnOnce(Arc<Self>) -> F,
    ) -> Arc<Self> {
        let pipe = Arc::new(Self {
            outbox: Mutex::new(Outbox {
                writer: Some(writer),
                unwritten: Vec::new(),
                written: 0,
                waker: Waker::noop().clone(),
            }),
            waiting: Mutex::new(Ok(HashMap::new())),
            closing: AtomicBool::new(false),
            on_closing: Notify::new(),
            junk: Mutex::default(),
            stderr: Mutex::default(),
        });
        let writing = tokio::spawn(pipe.clone().write());
        let mut reading = tokio::spawn(pipe.clone().read(reader, hub.clone()));
        let (peer, ending) = (peer(pipe.clone()), pipe.clone());
        hub.errands.spawn(async move {
            let reason = peer.await;
            ending.close();
            let _ = timeout(FLUSH_TIMEOUT, &mut reading).await;
            reading.abort();
            writing.abort();
            lock(&ending.outbox).writer = None;
            ending.end(reason);
        });
        pipe
    }

    pub async fn request(&self, id: u64, message: &[u8], cancellable: bool) -> Result<String> {
        struct InFlight<'a>(&'a Pipe, u64, bool);

        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                let Self(pipe, id, cancellable) = *self;
                if pipe.take(id).is_some() && cancellable {
                    pipe.send(&wire::cancellation(id), true);
                }
            }
        }

        let (waiter, reply) = oneshot::channel();
        let alone = match &mut *lock(&self.waiting) {
            Ok(waiting) => waiting.insert(id, waiter).is_none() && waiting.len() == 1,
            Err(reason) => return Err(ClientError::Unreachable(reason.clone())),
        };
        let in_flight = InFlight(self, id, cancellable);
        let sent = self.send(message, alone);
        let reply = reply.await;
        std::mem::forget(in_flight);
        match reply {
            Ok(Err(ClientError::Disconnected(reason))) if !sent => {
                Err(ClientError::Unreachable(reason))
            }
            Ok(reply) => reply,
            Err(_) => Err(ClientError::Disconnected(
                "the server cancelled the request".into(),
            )),
        }
    }

    pub fn tell(&self, message: &[u8]) -> Result<()> {
        if lock(&self.outbox).unwritten.len() > MAX_UNREAD {
            return Err(ClientError::Unreachable(
                "the server does not read its input".into(),
            ));
        }
        self.send(message, true);
        Ok(())
    }

    /// A lone message is written by its sender, which spares a switch of tasks. Among others it is
    /// left to the writing task, which sends all that has gathered in one system call.
    fn send(&self, message: &[u8], alone: bool) -> bool {
        let mut outbox = lock(&self.outbox);
        if !self.is_open() {
            return false;
        }
        let idle = outbox.unwritten.is_empty();
        outbox.unwritten.extend_from_slice(message);
        outbox.unwritten.push(b'\n');
        let mut cx = Context::from_waker(Waker::noop());
        if idle && !(alone && matches!(outbox.poll_drain(&mut cx), Poll::Ready(Ok(())))) {
            outbox.waker.wake_by_ref();
        }
        true
    }

    async fn write(self: Arc<Self>) {
        let _: io::Result<()> = poll_fn(|cx| {
            let mut outbox = lock(&self.outbox);
            outbox.waker.clone_from(cx.waker());
            ready!(outbox.poll_drain(cx))?;
            match &mut outbox.writer {
                Some(writer) if !self.is_open() => writer.as_mut().poll_shutdown(cx),
                _ => Poll::Pending,
            }
        })
        .await;
        lock(&self.outbox).writer = None;
        self.close();
    }

    async fn read(self: Arc<Self>, reader: Reader, hub: Arc<Hub>) {
        struct CloseOnExit(Arc<Pipe>);

        impl Drop for CloseOnExit {
            fn drop(&mut self) {
                self.0.close();
            }
        }

        let _even_if_an_observer_panics = CloseOnExit(self.clone());
        let limit = hub.options.max_message_size;
        let link = Link::Pipe(self.clone());
        let mut lines = LineReader::new(reader, limit);
        let mut junk_in_a_row = 0;
        while junk_in_a_row < MAX_JUNK {
            if !lines.fill().await.unwrap_or(false) {
                return;
            }
            while let Some(line) = lines.next() {
                let Line::Message(line) = line else {
                    self.fail_all(&format!(
                        "the server sent a message of more than {limit} bytes"
                    ));
                    continue;
                };
                let mut settle = |id, text: &str| self.settle(id, text);
                if simdutf8::basic::from_utf8(line)
                    .is_ok_and(|text| hub.receive(text, &link, &mut settle))
                {
                    junk_in_a_row = 0;
                } else {
                    junk_in_a_row += 1;
                    lock(&self.junk).push(line);
                }
            }
        }
        self.close();
        self.fail_all("the program prints no MCP messages");
    }

    fn settle(&self, id: Option<u64>, text: &str) {
        match id.or_else(|| self.sole_unreadable_request(text)) {
            Some(id) => drop(
                self.take(id)
                    .map(|waiter| waiter.send(Ok(crate::util::buffers::copy_of(text)))),
            ),
            None => lock(&self.junk).push(text.as_bytes()),
        }
    }

    /// A server that cannot read a request, say for its size, cannot name it in the error.
    fn sole_unreadable_request(&self, text: &str) -> Option<u64> {
        let code = reply::result::<IgnoredAny>(text).err()?.code()?;
        let waiting = lock(&self.waiting);
        let waiting = waiting.as_ref().ok().filter(|waiting| waiting.len() == 1)?;
        let unreadable = matches!(code, codes::PARSE_ERROR | codes::INVALID_REQUEST);
        waiting.keys().next().copied().filter(|_| unreadable)
    }

    fn take(&self, id: u64) -> Option<Waiter> {
        lock(&self.waiting).as_mut().ok()?.remove(&id)
    }

    pub fn abandon(&self, id: u64) {
        self.take(id);
    }

    fn fail_all(&self, reason: &str) {
        let error = ClientError::Protocol(format!("{reason}{}", self.output()));
        for (_, waiter) in lock(&self.waiting).iter_mut().flat_map(HashMap::drain) {
            let _ = waiter.send(Err(error.clone()));
        }
    }

    fn end(&self, reason: String) {
        let reason = reason + &self.output();
        let waiting = std::mem::replace(&mut *lock(&self.waiting), Err(reason.clone()));
        for (_, waiter) in waiting.into_iter().flatten() {
            let _ = waiter.send(Err(ClientError::Disconnected(reason.clone())));
        }
    }

    pub fn is_open(&self) -> bool {
        !self.closing.load(Ordering::Acquire)
    }

    /// Writes what is waiting, then ends the server's input.
    pub fn close(&self) {
        self.closing.store(true, Ordering::Release);
        self.on_closing.notify_waiters();
        lock(&self.outbox).waker.wake_by_ref();
    }

    pub async fn closed(&self) {
        let notified = pin!(self.on_closing.notified());
        if self.is_open() {
            notified.await;
        }
    }

    pub fn output(&self) -> String {
        let junk = lock(&self.junk).quote("its stdout held lines that are not MCP");
        junk + &lock(&self.stderr).quote("its stderr ended with")
    }

    pub fn junk(&self) -> Vec<String> {
        lock(&self.junk).0.iter().cloned().collect()
    }
}
