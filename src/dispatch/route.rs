//! Sends a request to the code for its method.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Dispatcher;
use super::lists::List;
use super::receive::Incoming;
use crate::call::item::definition::ItemKind;
use crate::call::peer::Peer;
use crate::call::{Call, ServerState};
use crate::wire::envelope::is_identifier;
use crate::wire::object::{mcp_result, request_meta_object as meta};
use crate::wire::params::Params;
use crate::wire::reply::{Outcome, Received, respond};
use crate::wire::session::ClientProfile;
use crate::wire::{Definition, RpcError, method};

/// A request whose sender is known.
pub(super) struct Request<'a> {
    pub dispatcher: &'a Dispatcher,
    pub server: &'a Arc<ServerState>,
    pub peer: &'a Arc<Peer>,
    pub message: Incoming<'a>,
    pub client: ClientProfile,
    /// As JSON text.
    pub id: &'a str,
    pub method: &'a str,
    pub params: &'a Params<'a>,
}

impl Request<'_> {
    pub fn route(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        match self.method {
            _ if self.client.revision.lacks_method(self.method) => Err(self.unknown_method()),
            method::TOOLS_CALL => self.invoke(ItemKind::Tool, out),
            method::PROMPTS_GET => self.invoke(ItemKind::Prompt, out),
            method::RESOURCES_READ => self.invoke(ItemKind::Resource, out),
            method::TOOLS_LIST => self.list(List::Tools, out),
            method::PROMPTS_LIST => self.list(List::Prompts, out),
            method::RESOURCES_LIST => self.list_resources(out),
            method::RESOURCES_TEMPLATES_LIST => self.list(List::Templates, out),
            method::COMPLETION_COMPLETE => self.complete(out),
            method::SERVER_DISCOVER => self.discover(out),
            method::SUBSCRIPTIONS_LISTEN => self.listen(),
            method::INITIALIZE => self.initialize(out),
            method::PING => self.acknowledge(out),
            method::LOGGING_SET_LEVEL if self.server.client_logging => self.set_log_level(out),
            method::RESOURCES_SUBSCRIBE => self.watch(true, out),
            method::RESOURCES_UNSUBSCRIBE => self.watch(false, out),
            _ => self.invoke(ItemKind::Method, out),
        }
    }

    pub fn unknown_method(&self) -> RpcError {
        RpcError::unknown_method(self.method, self.client.revision)
    }

    /// Replies at once.
    pub fn answer(
        &self,
        result: Value,
        definition: &Definition,
        out: &mut Vec<u8>,
    ) -> Result<Received, RpcError> {
        Ok(Received::Replied(respond(self.id, out, |out| {
            self.server
                .results
                .write(result, definition, self.client.revision, out);
            Ok(Outcome::Success)
        })))
    }

    /// Replies with an empty result.
    pub fn acknowledge(&self, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        self.answer(json!({}), &mcp_result::DEFINITION, out)
    }

    /// What must be kept of the request to reply later.
    pub fn call(&self, keeps_message: bool) -> Result<Call, RpcError> {
        let mut call = Call::new(self.server.clone(), self.peer.clone(), self.client);
        self.server
            .bytes
            .admit(&mut call.byte_share, self.message.text.len())?;
        let token = self.params.meta.get(meta::PROGRESS_TOKEN).json();
        call.id = self.id.into();
        call.message = if keeps_message { self.message.text } else { "" }.into();
        call.progress_token = token.filter(|token| is_identifier(token)).map(Box::from);
        call.log_level = self.params.meta.get(meta::LOG_LEVEL).optional()?;
        call.batch = self.message.batch.cloned();
        call.trace = self.message.trace.cloned();
        Ok(call)
    }
}
