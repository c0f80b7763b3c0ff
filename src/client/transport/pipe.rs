//! Newline-delimited messages over a pair of streams.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use crate::client::async_util::DropGuard;
use crate::client::channel::{Channel, MessageSink, Outgoing};
use crate::client::error::{ClientError, Result, excerpt, too_large};
use crate::client::raw_message::{RawRequest, RawResponse};
use crate::client::reply;
use crate::client::request::cancellation;
use crate::client::shared::Shared;
use crate::util::lines::{Line, LineReader};
use crate::util::sync::lock;
use crate::util::{BoxFuture, buffers};
use crate::wire::codes;

/// After this many lines in a row that are no messages, the program is taken not to be a server.
const MAX_JUNK: usize = 10_000;
/// How many lines of junk, and of stderr, an error quotes.
const QUOTED_LINES: usize = 20;
/// How long to read on after the other end has gone, in case something else holds the stream open.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
/// Notifications and responses are refused while more than this many bytes are queued.
const MAX_UNREAD: usize = 64 << 20;

type Waiter = oneshot::Sender<Result<String>>;

pub(super) struct Pipe {
    queue: Mutex<WriteQueue>,
    /// The requests in flight, or the reason why the pipe has ended.
    waiting: Mutex<Result<HashMap<u64, Waiter>, String>>,
    closing: AtomicBool,
    on_closing: Notify,
    junk: Mutex<Tail>,
    pub stderr: Mutex<Tail>,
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

struct WriteQueue {
    writer: Option<Pin<Box<dyn AsyncWrite + Send>>>,
    unwritten: Vec<u8>,
    written: usize,
    /// Wakes the task that writes whatever `send` did not write at once.
    waker: Waker,
}

impl WriteQueue {
    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let writer = self.writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        while self.written < self.unwritten.len() {
            let rest = &self.unwritten[self.written..];
            match ready!(writer.as_mut().poll_write(cx, rest))? {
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
    /// `peer` makes a future that ends when the server has gone, with the reason.
    pub(super) fn open<F: Future<Output = String> + Send + 'static>(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        shared: &Arc<Shared>,
        peer: impl FnOnce(Arc<Self>) -> F,
    ) -> Arc<Self> {
        let pipe = Arc::new(Self {
            queue: Mutex::new(WriteQueue {
                writer: Some(Box::pin(writer)),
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
        let mut reading = tokio::spawn(pipe.clone().read(Box::pin(reader), shared.clone()));
        let (peer, ending) = (peer(pipe.clone()), pipe.clone());
        shared.channel_tasks.spawn(async move {
            let reason = peer.await;
            ending.close();
            let _ = timeout(FLUSH_TIMEOUT, &mut reading).await;
            reading.abort();
            writing.abort();
            lock(&ending.queue).writer = None;
            ending.end(reason);
        });
        pipe
    }

    async fn round_trip(
        self: &Arc<Self>,
        id: u64,
        message: Vec<u8>,
        cancellable: bool,
    ) -> Result<String> {
        let (waiter, reply) = oneshot::channel();
        let alone = match &mut *lock(&self.waiting) {
            Ok(waiting) => waiting.insert(id, waiter).is_none() && waiting.len() == 1,
            Err(reason) => return Err(ClientError::Unreachable(reason.clone())),
        };
        let mut cancel = DropGuard::new(|| {
            if self.take(id).is_some() && cancellable {
                self.send(&cancellation(id), true);
            }
        });
        let sent = self.send(&message, alone);
        let reply = reply.await;
        cancel.disarm();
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

    /// Returns false if the pipe is closed. A message that is `alone` in flight is written at once,
    /// which saves a task switch. Others are left to the writing task, which batches them.
    fn send(self: &Arc<Self>, message: &[u8], alone: bool) -> bool {
        let mut queue = lock(&self.queue);
        if !self.is_open() {
            return false;
        }
        let idle = queue.unwritten.is_empty();
        queue.unwritten.extend_from_slice(message);
        queue.unwritten.push(b'\n');
        let mut cx = Context::from_waker(Waker::noop());
        if idle && !(alone && matches!(queue.poll_drain(&mut cx), Poll::Ready(Ok(())))) {
            queue.waker.wake_by_ref();
        }
        true
    }

    async fn write(self: Arc<Self>) {
        let _: io::Result<()> = poll_fn(|cx| {
            let mut queue = lock(&self.queue);
            queue.waker.clone_from(cx.waker());
            ready!(queue.poll_drain(cx))?;
            match &mut queue.writer {
                Some(writer) if !self.is_open() => writer.as_mut().poll_shutdown(cx),
                _ => Poll::Pending,
            }
        })
        .await;
        lock(&self.queue).writer = None;
        self.close();
    }

    async fn read(self: Arc<Self>, reader: Pin<Box<dyn AsyncRead + Send>>, shared: Arc<Shared>) {
        // The pipe must close even if a notification handler panics.
        let _close = DropGuard::new(|| self.close());
        let limit = shared.options.max_message_size;
        let mut lines = LineReader::new(reader, limit);
        let mut junk_in_a_row = 0;
        while junk_in_a_row < MAX_JUNK {
            if !lines.fill().await.unwrap_or(false) {
                return;
            }
            while let Some(line) = lines.next() {
                let Line::Message(line) = line else {
                    self.fail_all(&too_large(limit));
                    continue;
                };
                let on_reply = |id, text: &str| self.on_reply(id, text);
                if simdutf8::basic::from_utf8(line)
                    .is_ok_and(|text| shared.receive(text, &self, on_reply))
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

    fn on_reply(&self, id: Option<u64>, text: &str) {
        let Some(id) = id.or_else(|| self.sole_unreadable_request(text)) else {
            return lock(&self.junk).push(text.as_bytes());
        };
        if let Some(waiter) = self.take(id) {
            let _ = waiter.send(Ok(buffers::copy_of(text)));
        }
    }

    /// The error for a request that the server cannot read has no id. If only one request is in
    /// flight, it must be that one.
    fn sole_unreadable_request(&self, text: &str) -> Option<u64> {
        let code = reply::success(text).err()?.code()?;
        let waiting = lock(&self.waiting);
        let waiting = waiting.as_ref().ok().filter(|waiting| waiting.len() == 1)?;
        let unreadable = matches!(code, codes::PARSE_ERROR | codes::INVALID_REQUEST);
        waiting.keys().next().copied().filter(|_| unreadable)
    }

    fn take(&self, id: u64) -> Option<Waiter> {
        lock(&self.waiting).as_mut().ok()?.remove(&id)
    }

    fn fail_all(self: &Arc<Self>, reason: &str) {
        let error = ClientError::Protocol(format!("{reason}{}", self.output()));
        for (_, waiter) in lock(&self.waiting).iter_mut().flat_map(HashMap::drain) {
            let _ = waiter.send(Err(error.clone()));
        }
    }

    fn end(self: &Arc<Self>, reason: String) {
        let reason = reason + &self.output();
        let waiting = std::mem::replace(&mut *lock(&self.waiting), Err(reason.clone()));
        for (_, waiter) in waiting.into_iter().flatten() {
            let _ = waiter.send(Err(ClientError::Disconnected(reason.clone())));
        }
    }
}

impl MessageSink for Arc<Pipe> {
    fn send_message(&self, message: Vec<u8>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if lock(&self.queue).unwritten.len() > MAX_UNREAD {
                let reason = "the server does not read its input";
                return Err(ClientError::Unreachable(reason.into()));
            }
            self.send(&message, true);
            Ok(())
        })
    }

    fn stop_waiting(&self, id: u64) {
        self.take(id);
    }
}

impl Channel for Arc<Pipe> {
    fn request<'a>(&'a self, outgoing: Outgoing<'a>) -> BoxFuture<'a, Result<String>> {
        let cancellable = outgoing.request.is_cancellable();
        Box::pin(self.round_trip(outgoing.id, outgoing.body, cancellable))
    }

    fn raw<'a>(&'a self, id: u64, request: &'a RawRequest) -> BoxFuture<'a, Result<RawResponse>> {
        let message = request.message.to_string().into_bytes();
        Box::pin(async move {
            Ok(RawResponse {
                body: self.round_trip(id, message, false).await?,
                ..RawResponse::default()
            })
        })
    }

    fn is_http(&self) -> bool {
        false
    }

    fn is_open(&self) -> bool {
        !self.closing.load(Ordering::Acquire)
    }

    /// Writes what is queued, then ends the server's input.
    fn close(&self) {
        self.closing.store(true, Ordering::Release);
        self.on_closing.notify_waiters();
        lock(&self.queue).waker.wake_by_ref();
    }

    fn closed(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let notified = self.on_closing.notified();
            if self.is_open() {
                notified.await;
            }
        })
    }

    fn output(&self) -> String {
        let junk = lock(&self.junk).quote("its stdout held lines that are not MCP");
        junk + &lock(&self.stderr).quote("its stderr ended with")
    }

    fn junk(&self) -> Vec<String> {
        lock(&self.junk).0.iter().cloned().collect()
    }
}
