//! Batches, which only 2025-03-26 has.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::Dispatcher;
use crate::Revision;
use crate::call::peer::Peer;
use crate::call::request::Batch;
use crate::wire::RpcError;
use crate::wire::reply::Received;

impl Dispatcher {
    pub(super) fn receive_batch(
        &self,
        peer: &Arc<Peer>,
        text: &str,
        out: &mut Vec<u8>,
    ) -> Result<Received, RpcError> {
        // A unit takes no memory, so this counts a batch of any length for free.
        let count = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(text)
            .map_err(RpcError::parse_error)?
            .len();
        if !self
            .identify_older(peer, "")
            .is_ok_and(|client| client.revision == Revision::V2025_03_26)
        {
            return Err(RpcError::invalid_request(
                "only revision 2025-03-26 has batches; send one message at a time",
            ));
        }
        if !(1..=self.server.limits.batch).contains(&count) {
            return Err(RpcError::invalid_request(format!(
                "a batch holds 1 to {} messages (Limits::batch)",
                self.server.limits.batch
            )));
        }
        // The extra count is ours, so that no call ends the batch while it is being read.
        let batch = Batch::new(count + 1);
        for message in
            serde_json::from_str::<Vec<&RawValue>>(text).map_err(RpcError::parse_error)?
        {
            let mut reply = Vec::new();
            match self.receive_one(peer, Some(&batch), message.get(), &mut reply) {
                Received::Replied(_) => batch.add(Some(&reply)),
                Received::Accepted => batch.add(None),
                Received::Deferred => None,
            };
        }
        Ok(match batch.add(None) {
            None => Received::Deferred,
            Some(None) => Received::Accepted,
            Some(Some(reply)) => {
                out.extend(reply.body);
                Received::Replied(reply.outcome)
            }
        })
    }
}
