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
        // `IgnoredAny` has no size, so this counts a batch of any length without allocating.
        let count = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(text)
            .map_err(RpcError::parse_error)?
            .len();
        let client = self.identify_older(peer, "");
        if !client.is_ok_and(|client| client.revision == Revision::V2025_03_26) {
            return Err(RpcError::invalid_request(
                "only revision 2025-03-26 has batches; send one message at a time",
            ));
        }
        let limit = self.server.limits.batch;
        if !(1..=limit).contains(&count) {
            let cause = format!("a batch holds 1 to {limit} messages (Limits::batch)");
            return Err(RpcError::invalid_request(cause));
        }
        // The extra count is ours, so that no call ends the batch while it is being read.
        let batch = Batch::new(count + 1);
        let messages: Vec<&RawValue> = serde_json::from_str(text).map_err(RpcError::parse_error)?;
        for message in messages {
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
