//! A request that may outlive the message it came in.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::SetOnce;

use super::ServerState;
use super::admission::ByteShare;
use super::context::rounds::Rounds;
use super::outgoing::OutgoingQueue;
use super::peer::Peer;
use super::task::Task;
use super::trace::Trace;
use crate::types::LoggingLevel;
use crate::util::sync::lock;
use crate::wire::Definition;
use crate::wire::json::JsonBuffer;
use crate::wire::reply::{Outcome, Reply, respond};
use crate::wire::session::ClientProfile;

pub(crate) struct Call {
    pub server: Arc<ServerState>,
    pub peer: Arc<Peer>,
    pub client: ClientProfile,
    /// As JSON text.
    pub id: Box<str>,
    /// The whole request, or nothing where no one can ask for it.
    pub message: Box<str>,
    /// The resource being read.
    pub uri: Option<Box<str>>,
    /// As JSON text.
    pub progress_token: Option<Box<str>>,
    pub log_level: Option<LoggingLevel>,
    pub cancelled: SetOnce<()>,
    /// Whether the result may depend on who asks.
    pub is_personal: AtomicBool,
    /// `None` until the call asks something, or brings answers.
    pub rounds: Mutex<Option<Box<Rounds>>>,
    /// Whether the protocol lets this request ask for input.
    pub may_ask: bool,
    /// `Some` if it may become a task.
    pub task: Option<Arc<dyn Task>>,
    pub sent: Mutex<Sent>,
    pub trace: Option<Arc<dyn Trace>>,
    pub batch: Option<Arc<Batch>>,
    /// The message counts for as long as its arguments may be alive.
    pub byte_share: ByteShare,
}

/// What the call has sent to the client. Messages go out under its lock, so none follows the reply.
#[derive(Default)]
pub(crate) struct Sent {
    pub has_replied: bool,
    pub progress: Option<f64>,
}

impl Call {
    /// A call with no request behind it.
    pub fn new(server: Arc<ServerState>, peer: Arc<Peer>, client: ClientProfile) -> Self {
        Self {
            server,
            peer,
            client,
            id: Box::default(),
            message: Box::default(),
            uri: None,
            progress_token: None,
            log_level: None,
            cancelled: SetOnce::new(),
            is_personal: AtomicBool::new(false),
            rounds: Mutex::new(None),
            may_ask: false,
            task: None,
            sent: Mutex::default(),
            trace: None,
            batch: None,
            byte_share: ByteShare::default(),
        }
    }

    /// Suppresses the reply, and tells the function.
    pub fn cancel(&self) {
        self.finish(None);
        let _ = self.cancelled.set(());
    }

    /// Sends something, unless the reply has gone out already.
    pub fn send_before_reply(&self, send: impl FnOnce(&OutgoingQueue)) {
        let sent = lock(&self.sent);
        if !sent.has_replied {
            send(&self.peer.outgoing);
        }
    }

    /// Claims the right to send the final reply. Returns false if it was already sent.
    pub fn claim_reply(&self) -> bool {
        !std::mem::replace(&mut lock(&self.sent).has_replied, true)
    }

    /// Writes a result for the client's revision.
    pub(super) fn write_value(&self, result: Value, definition: &Definition, out: &mut Vec<u8>) {
        let revision = self.client.revision;
        self.server.results.write(result, definition, revision, out);
    }

    /// Ends a deferred request with a result.
    pub fn answer(&self, result: Value, definition: &Definition) {
        let mut body = Vec::new();
        let outcome = respond(&self.id, &mut body, |out| {
            self.write_value(result, definition, out);
            Ok(Outcome::Success)
        });
        self.finish(Some(Reply { outcome, body }));
    }

    /// Ends a deferred request. Only the first call counts.
    pub fn finish(&self, reply: Option<Reply>) {
        if !self.claim_reply() {
            return;
        }
        if let Some(trace) = &self.trace {
            trace.finish(reply.as_ref().map(|reply| &reply.outcome));
        }
        let last = match &self.batch {
            Some(batch) => batch.add(reply.as_ref().map(|reply| &reply.body[..])),
            None => Some(reply),
        };
        if let Some(reply) = last {
            self.peer.outgoing.finish(reply);
        }
    }

    /// Resolves when the client no longer wants the reply. Before 2026-07-28, a disconnect does not say that.
    pub(super) async fn abandoned(&self) {
        tokio::select! {
            _ = self.cancelled.wait() => {}
            _ = self.peer.outgoing.closed.wait(), if self.client.revision.is_modern() => self.cancel(),
        }
    }
}

/// Gathers the replies of one batch.
pub(crate) struct Batch(Mutex<Gathered>);

struct Gathered {
    body: Vec<u8>,
    awaited: usize,
}

impl Batch {
    pub fn new(awaited: usize) -> Arc<Self> {
        let body = b"[".to_vec();
        Arc::new(Self(Mutex::new(Gathered { body, awaited })))
    }

    /// Counts one message as done. The last one gets the batch's reply, which is `None` if none had one.
    pub fn add(&self, reply: Option<&[u8]>) -> Option<Option<Reply>> {
        let mut gathered = lock(&self.0);
        if let Some(reply) = reply {
            gathered.body.extend_from_slice(reply);
            gathered.body.push(b',');
        }
        gathered.awaited -= 1;
        (gathered.awaited == 0).then(|| {
            let mut body = std::mem::take(&mut gathered.body);
            (body.close(b']') != b"[]").then_some(Reply {
                outcome: Outcome::Success,
                body,
            })
        })
    }
}
