//! Newline-delimited messages on a pair of byte streams.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::sleep;

use crate::call::outgoing::{DirectWrite, Framing, Outgoing};
use crate::call::peer::Peer;
use crate::call::{FLUSH_TIMEOUT, ServerState};
use crate::dispatch::Dispatcher;
use crate::util::buffers::Recycled;
use crate::util::lines::{Line, LineReader};
use crate::wire::RpcError;
use crate::wire::reply::Received;
use crate::{Caller, ServeError};

/// Replies go out together up to this size.
const WRITE_BATCH: usize = 64 * 1024;
/// With this much unread by the client, no more requests are read.
const REPLY_BACKLOG: usize = 16 << 20;

pub(super) fn new_peer(direct_write: Option<DirectWrite>) -> Peer {
    Peer::new(Framing {
        after: b"\n",
        direct_write,
        ..Framing::default()
    })
}

pub(crate) async fn serve(
    dispatcher: Arc<Dispatcher>,
    caller: Option<Caller>,
    reader: Pin<Box<dyn AsyncRead + Send + '_>>,
    writer: Pin<Box<dyn AsyncWrite + Send + '_>>,
) -> Result<(), ServeError> {
    let mut peer = new_peer(None);
    peer.caller = caller.map(Arc::new);
    let peer = Arc::new(peer);
    let _closing = CloseOnDrop(&peer);
    let mut input = Input::new(&dispatcher, &peer, reader);
    let reading = async {
        while input.receive().await? {}
        Ok(())
    };
    run_connection(&dispatcher.server, &peer, reading, write(&peer, writer)).await
}

/// Ends the connection's calls and streams if its future is dropped.
struct CloseOnDrop<'a>(&'a Peer);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.outgoing.close();
    }
}

/// Runs until input ends or the server stops, then finishes accepted work and flushes it.
pub(super) async fn run_connection(
    server: &ServerState,
    peer: &Peer,
    reading: impl Future<Output = io::Result<()>>,
    writing: impl Future<Output = io::Result<()>>,
) -> Result<(), ServeError> {
    let drained = async {
        let read = tokio::select! {
            read = reading => read,
            _ = server.stopping.wait() => Ok(()),
            _ = peer.outgoing.closed.wait() => Ok(()),
        };
        server.shut_down().await;
        peer.outgoing.end();
        read
    };
    let unread = async {
        server.stopping.wait().await;
        sleep(server.limits.shutdown + 2 * FLUSH_TIMEOUT).await;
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
pub(super) struct Input<R> {
    dispatcher: Arc<Dispatcher>,
    peer: Arc<Peer>,
    lines: LineReader<R>,
    replies: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Input<R> {
    pub fn new(dispatcher: &Arc<Dispatcher>, peer: &Arc<Peer>, reader: R) -> Self {
        Self {
            dispatcher: dispatcher.clone(),
            peer: peer.clone(),
            lines: LineReader::new(reader, dispatcher.server.limits.message_bytes),
            replies: Vec::new(),
        }
    }

    /// Reads once, and takes in the messages that this completes. `false` is the end of input.
    pub async fn receive(&mut self) -> io::Result<bool> {
        let Self {
            dispatcher,
            peer,
            lines,
            replies,
        } = self;
        peer.outgoing.backlog_below(REPLY_BACKLOG).await;
        if !lines.fill().await? {
            return Ok(false);
        }
        while let Some(line) = lines.next() {
            let received = match line {
                Line::Message(message) => dispatcher.receive(peer, message, replies),
                Line::TooLong => {
                    let error = RpcError::too_large(dispatcher.server.limits.message_bytes);
                    Received::Replied(error.write(None, replies))
                }
            };
            if let Received::Replied(_) = received {
                replies.push(b'\n');
            }
            if replies.len() >= WRITE_BATCH {
                peer.outgoing.send_lines(replies);
                peer.outgoing.backlog_below(REPLY_BACKLOG).await;
            }
        }
        if !replies.is_empty() {
            peer.outgoing.send_lines(replies);
        }
        Ok(true)
    }
}

pub(super) async fn write(peer: &Peer, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
    let _closing = CloseOnDrop(peer);
    while let Outgoing::Bytes(bytes) = peer.outgoing.next().await {
        writer.write_all(Recycled(bytes).as_ref()).await?;
        writer.flush().await?;
    }
    Ok(())
}
