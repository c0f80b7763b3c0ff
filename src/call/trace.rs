//! What a call needs from telemetry.

use std::sync::Arc;

use super::peer::Peer;
use super::state::ServerState;
use crate::util::BoxFuture;
use crate::wire::envelope::Envelope;
use crate::wire::reply::Outcome;

pub(crate) trait Tracer: Send + Sync {
    /// `None` if the message is a response.
    fn begin(
        &self,
        server: &ServerState,
        peer: &Peer,
        message: &Envelope,
    ) -> Option<Arc<dyn Trace>>;

    fn flush(&self) -> BoxFuture<'_, ()>;
}

/// One request or notification, from its arrival to its reply.
pub(crate) trait Trace: Send + Sync {
    fn span(&self) -> &tracing::Span;

    /// `None` is a request that was cancelled. Only the first call counts.
    fn finish(&self, outcome: Option<&Outcome>);
}
