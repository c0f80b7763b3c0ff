//! Newline-delimited messages on a pair of byte streams.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::sleep;

use crate::buffers::Recycled;
use crate::engine::outlet::{Framing, Outgoing};
use crate::engine::peer::Peer;
use crate::engine::reply::Fault;
use crate::engine::{Engine, Received};
use crate::protocol::lines::{Line, LineReader};
use crate::{Caller, ServeError};

/// Replies go out together up to this size.
const WRITE_BATCH: usize = 64 * 1024;
/// With this much unread by the client, no more requests are read.
const REPLY_BACKLOG: usize = 16 << 20;

pub(crate) async fn serve(
    engine: Arc<Engine>,
    caller: Option<Caller>,
    reader: Pin<Box<dyn AsyncRead + Send + '_>>,
    writer: Pin<Box<dyn AsyncWrite + Send + '_>>,
) -> Result<(), ServeError> {
    let mut peer = Peer::new(Framing::Lines(None));
    peer.caller = caller.map(Arc::new);
    let peer = Arc::new(peer);
    let _closing = CloseOnDrop(&peer);
    let mut inbox = Inbox::new(&engine, &peer, reader);
    let reading = async {
        while inbox.receive().await? {}
        Ok(())
    };
    converse(&engine, &peer, reading, write(&peer, writer)).await
}

/// Ends the connection's calls and streams if its future is dropped.
struct CloseOnDrop<'a>(&'a Peer);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.outlet.close();
    }
}

/// Runs until input ends or the server stops, then finishes accepted work and flushes it.
pub(super) async fn converse(
    engine: &Engine,
    peer: &Peer,
    reading: impl Future<Output = io::Result<()>>,
    writing: impl Future<Output = io::Result<()>>,
) -> Result<(), ServeError> {
    let drained = async {
        let read = tokio::select! {
            read = reading => read,
            _ = engine.stopping.wait() => Ok(()),
            _ = peer.outlet.closed.wait() => Ok(()),
        };
        engine.shut_down().await;
        peer.outlet.end();
        read
    };
    let unread = async {
        engine.stopping.wait().await;
        sleep(engine.limits.shutdown + 2 * crate::engine::LAST_WORDS).await;
    };
    tokio::select! {
        (read, written) = async { tokio::join!(drained, writing) } => {
            read.map_err(ServeError::io("read a message"))?;
            // A client that has left is no failure of ours.
            written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }).map_err(ServeError::io("write a message"))
        }
        () = unread => Err(ServeError::io("write the last replies")(io::Error::other("the client does not read them"))),
    }
}

/// The reading half of a connection.
pub(super) struct Inbox<R> {
    engine: Arc<Engine>,
    peer: Arc<Peer>,
    lines: LineReader<R>,
    replies: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub fn new(engine: &Arc<Engine>, peer: &Arc<Peer>, reader: R) -> Self {
        Self {
            engine: engine.clone(),
            peer: peer.clone(),
            lines: LineReader::new(reader, engine.limits.message_bytes),
            replies: Vec::new(),
        }
    }

    /// Reads once, and takes in the messages that this completes. `false` is the end of input.
    pub async fn receive(&mut self) -> io::Result<bool> {
        let Self {
            engine,
            peer,
            lines,
            replies,
        } = self;
        peer.outlet.backlog_below(REPLY_BACKLOG).await;
        if !lines.fill().await? {
            return Ok(false);
        }
        while let Some(line) = lines.next() {
            let received = match line {
                Line::Message(message) => engine.receive(peer, message, replies),
                Line::TooLong => {
                    let fault = Fault::too_large(engine.limits.message_bytes);
                    Received::Replied(fault.write(None, replies))
                }
            };
            if let Received::Replied(_) = received {
                replies.push(b'\n');
            }
            if replies.len() >= WRITE_BATCH {
                peer.outlet.send_lines(replies);
                peer.outlet.backlog_below(REPLY_BACKLOG).await;
            }
        }
        if !replies.is_empty() {
            peer.outlet.send_lines(replies);
        }
        Ok(true)
    }
}

pub(super) async fn write(peer: &Peer, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
    let _closing = CloseOnDrop(peer);
    while let Outgoing::Bytes(bytes) = peer.outlet.next().await {
        writer.write_all(Recycled(bytes).as_ref()).await?;
        writer.flush().await?;
    }
    Ok(())
}
