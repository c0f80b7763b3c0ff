//! A request that may outlive the message it came in.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::SetOnce;

use super::Engine;
use super::admission::ByteShare;
use super::batch::Batch;
use super::dispatch::Request;
use super::envelope::is_identifier;
use super::outlet::Outlet;
use super::peer::{Client, Peer};
use super::reply::{Fault, Reply, respond};
use crate::context::rounds::Rounds;
use crate::sync::lock;
use crate::tasks::TaskLink;
use crate::types::LoggingLevel;

pub(crate) struct Call {
    pub engine: Arc<Engine>,
    pub peer: Arc<Peer>,
    pub client: Client,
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
    pub task: Option<Arc<TaskLink>>,
    pub talk: Mutex<Talk>,
    #[cfg(feature = "otel")]
    pub operation: Option<Arc<crate::otel::Operation>>,
    batch: Option<Arc<Batch>>,
    /// The message counts for as long as its arguments may be alive.
    _share: ByteShare,
}

/// What the call has told the client. Messages go out under its lock, so none follows the reply.
#[derive(Default)]
pub(crate) struct Talk {
    pub is_over: bool,
    pub progress: Option<f64>,
}

impl Call {
    /// A call with no request behind it.
    pub fn bare(engine: Arc<Engine>, peer: Arc<Peer>, client: Client) -> Self {
        Self {
            engine,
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
            talk: Mutex::default(),
            #[cfg(feature = "otel")]
            operation: crate::otel::Operation::current(),
            batch: None,
            _share: ByteShare::default(),
        }
    }

    pub fn new(request: &Request, keeps_message: bool) -> Result<Self, Fault> {
        let (meta, mut share) = (request.params.meta.as_ref(), ByteShare::default());
        request.engine.bytes.admit(&mut share, request.text.len())?;
        Ok(Self {
            _share: share,
            id: request.id.into(),
            message: if keeps_message {
                request.text.into()
            } else {
                Box::default()
            },
            progress_token: meta
                .and_then(|meta| meta.progress_token)
                .filter(|token| is_identifier(token))
                .map(|token| token.get().into()),
            log_level: meta.and_then(|meta| meta.log_level),
            batch: request.batch.cloned(),
            ..Self::bare(request.engine.clone(), request.peer.clone(), request.client)
        })
    }

    /// Suppresses the reply, and tells the function.
    pub fn cancel(&self) {
        self.finish(None);
        let _ = self.cancelled.set(());
    }

    /// Sends something that must not follow the reply.
    pub fn unless_over(&self, send: impl FnOnce(&Outlet)) {
        let talk = lock(&self.talk);
        if !talk.is_over {
            send(&self.peer.outlet);
        }
    }

    /// Marks the last word as spoken, and returns whether it had not been.
    pub(super) fn end_talk(&self) -> bool {
        !std::mem::replace(&mut lock(&self.talk).is_over, true)
    }

    /// Ends a deferred request with a result that was built whole.
    pub fn answer(&self, result: serde_json::Value) {
        let mut body = Vec::new();
        let status = respond(&self.id, &mut body, |out| {
            self.engine.write_result(result, self.client.revision, out);
            Ok(())
        });
        self.finish(Some(Reply { status, body }));
    }

    /// Ends a deferred request. Only the first ending counts.
    pub(super) fn finish(&self, reply: Option<Reply>) {
        if !self.end_talk() {
            return;
        }
        #[cfg(feature = "otel")]
        if let Some(operation) = &self.operation {
            operation.finish(reply.as_ref().map(|reply| &reply.body[..]));
        }
        let last = match &self.batch {
            Some(batch) => batch.add(reply.as_ref().map(|reply| &reply.body[..])),
            None => Some(reply),
        };
        if let Some(reply) = last {
            self.peer.outlet.finish(reply);
        }
    }

    /// Resolves when the client no longer wants the reply. Before 2026-07-28, a disconnect does not say that.
    pub(super) async fn abandoned(&self) {
        tokio::select! {
            _ = self.cancelled.wait() => {}
            _ = self.peer.outlet.closed.wait(), if self.client.revision.is_modern() => self.cancel(),
        }
    }
}
