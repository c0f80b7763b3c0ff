//! The call of a tool, prompt, resource or method, up to the start of the author's function.

use std::borrow::Cow;
use std::sync::Arc;

use super::negotiate::check_parameters;
use super::route::Request;
use crate::call::context::rounds::Rounds;
use crate::call::item::Entry;
use crate::call::item::definition::{ItemKind, Work};
use crate::call::item::invocation::Invocation;
use crate::call::supervise;
use crate::util::sync::read;
use crate::wire::object::{call_tool_request_params as params, read_resource_request_params};
use crate::wire::reply::Received;
use crate::wire::{RpcError, codes};
use crate::{Context, Next};

impl<'a> Request<'a> {
    pub(super) fn invoke(&self, kind: ItemKind, out: &mut Vec<u8>) -> Result<Received, RpcError> {
        let uri = self.params.get(read_resource_request_params::URI);
        let uri = (kind == ItemKind::Resource)
            .then(|| uri.required_text())
            .transpose()?;
        let (entry, arguments) = self.find(kind, uri.as_deref())?;
        self.peer.check_scopes(&entry.item.scopes)?;
        let (is_modern, may_ask) = (self.client.revision.is_modern(), kind != ItemKind::Method);
        if is_modern && self.peer.is_http() {
            check_parameters(self.peer, &entry.description.headers, &arguments)?;
        }
        let is_sent = |member| self.params.get(member).json().is_some();
        let is_retry = is_modern
            && may_ask
            && (is_sent(params::REQUEST_STATE) || is_sent(params::INPUT_RESPONSES));
        let mut call = self.call(entry.keeps_message || is_retry)?;
        (call.may_ask, call.uri) = (may_ask, uri.map(Box::from));
        for extension in &self.dispatcher.extensions {
            extension.clone().prepare(&mut call, &entry)?;
        }
        if is_retry {
            call.rounds = Some(Box::new(Rounds::resume(&call, self.method, self.params)?)).into();
        }
        tracing::debug!(method = self.method, name = entry.item.name, "call");

        let start = |context: &Context| {
            let entry = context.called_entry();
            let work = if entry.hooks.is_empty() {
                let value = self.message.ahead.and_then(|ahead| ahead.value_for(entry));
                (entry.definition().start)(&Invocation::new(context, entry, &arguments, value))?
            } else {
                Work::Async(Box::pin(
                    Next::outermost(context.clone(), arguments.into_owned()).run(),
                ))
            };
            Ok(context.after_task_start(work))
        };
        supervise::run(Context::new(Arc::new(call), Some(entry)), start, out)
    }

    /// The item that is meant, and its argument object as JSON text.
    fn find(
        &self,
        kind: ItemKind,
        uri: Option<&str>,
    ) -> Result<(Arc<Entry>, Cow<'a, str>), RpcError> {
        let catalog = read(&self.server.catalog);
        if let Some(uri) = uri {
            check_uri_length(uri)?;
            let not_found =
                || RpcError::resource_not_found(uri, "Resource not found", self.client.revision);
            let (entry, arguments) = catalog.resource(uri).ok_or_else(not_found)?;
            return Ok((entry, arguments.into()));
        }
        let section = match kind {
            ItemKind::Tool => &catalog.tools,
            ItemKind::Prompt => &catalog.prompts,
            _ => {
                let entry = catalog
                    .methods
                    .get(self.method)
                    .ok_or_else(|| self.unknown_method())?;
                return Ok((entry.clone(), "{}".into()));
            }
        };
        let name = self.params.get(params::NAME).required_text()?;
        let unknown = || {
            RpcError::new(
                codes::INVALID_PARAMS,
                format!("Unknown {}: {name}", kind.noun()),
            )
        };
        let entry = section.get(&name).ok_or_else(unknown)?;
        match self.params.arguments() {
            arguments if arguments.starts_with('{') => Ok((entry.clone(), arguments.into())),
            _ => Err(self
                .params
                .get(params::ARGUMENTS)
                .error(" must be an object")),
        }
    }

    pub(super) fn too_many_watched(&self) -> String {
        let limit = self.server.limits.watched_resources;
        format!("a stream watches at most {limit} resources (Limits::watched_resources)")
    }

    /// Whether the caller may hear of changes to a resource.
    pub(super) fn check_watchable(&self, uri: &str) -> Result<(), RpcError> {
        check_uri_length(uri)?;
        let found = read(&self.server.catalog).resource(uri);
        found.map_or(Ok(()), |(entry, _)| {
            self.peer.check_scopes(&entry.item.scopes)
        })
    }
}

/// Every template is tried on a URI, and watched ones are kept.
fn check_uri_length(uri: &str) -> Result<(), RpcError> {
    const URI_BYTES: usize = 16 * 1024;
    if uri.len() > URI_BYTES {
        return Err(RpcError::invalid_params(format!(
            "a URI has at most {URI_BYTES} bytes"
        )));
    }
    Ok(())
}
