//! `tools/call`, `prompts/get` and `resources/read`, up to the start of the author's function.

use std::borrow::Cow;
use std::sync::Arc;

use super::call::Call;
use super::dispatch::{Received, Request};
use super::negotiate::check_parameters;
use super::params::missing;
use super::reply::Fault;
use super::results;
use crate::context::rounds::Rounds;
use crate::item::Entry;
use crate::item::definition::{Kind, TaskUse};
use crate::item::invocation::Invocation;
use crate::protocol::codes;
use crate::sync::{lock, read};
use crate::{Context, Next, tasks};

impl<'a> Request<'a> {
    pub(super) fn invoke(&self, kind: Kind, out: &mut Vec<u8>) -> Result<Received, Fault> {
        let (entry, arguments) = self.find(kind)?;
        self.check_scopes(&entry)?;
        let is_modern = self.client.revision.is_modern();
        if is_modern && self.peer.is_http() {
            check_parameters(self.peer, &entry.description.headers, &arguments)?;
        }
        let is_retry =
            is_modern && (self.params.request_state.is_some() || self.params.has_input_responses());
        let mut call = Call::new(self, entry.keeps_message || is_retry)?;
        call.may_ask = true;
        call.task = (entry.may_be_task && self.client.takes_tasks()).then(Arc::default);
        let starts_as_task = match entry.definition().task {
            Some(TaskUse::Required) => self.require_tasks().map(|()| true)?,
            Some(TaskUse::Optional) => call.task.is_some(),
            None => false,
        };
        call.uri = self
            .params
            .uri
            .as_deref()
            .filter(|_| kind == Kind::Resource)
            .map(Box::from);
        if is_retry {
            let rounds = Rounds::resume(&call, self.method, self.params)?;
            *lock(&call.rounds) = Some(Box::new(rounds));
        }
        tracing::debug!(method = self.method, name = entry.item.name, "call");
        let start = |context: &Context| match context.entry() {
            Some(entry) if entry.hooks.is_empty() => {
                let ahead = self.params.ahead.and_then(|ahead| ahead.value_for(entry));
                // A task's function must not start before the task is stored.
                let is_quick = entry.streak.is_trusted() && !starts_as_task;
                let invocation = Invocation::new(context, entry, &arguments)
                    .with_value(ahead)
                    .handing_over(is_quick.then_some(self.handover));
                (entry.definition().start)(&invocation)
            }
            _ => Ok(Next::outermost(context.clone(), arguments.into_owned()).into_work()),
        };
        self.run(
            Context::new(Arc::new(call), Some(entry)),
            |context| match starts_as_task {
                true => Ok(tasks::as_task(context.clone(), start(context)?)),
                false => start(context),
            },
            results::render,
            out,
        )
    }

    /// The item that is meant, and its argument object as JSON text.
    fn find(&self, kind: Kind) -> Result<(Arc<Entry>, Cow<'a, str>), Fault> {
        let catalog = read(&self.engine.catalog);
        if kind == Kind::Resource {
            let uri = self.params.uri.as_deref().ok_or_else(|| missing("uri"))?;
            let found = check_uri_length(uri).map(|()| catalog.resource(uri))?;
            let (entry, arguments) = found.ok_or_else(|| {
                results::resource_not_found(self.client.revision, uri, "Resource not found")
            })?;
            return Ok((entry, arguments.into()));
        }
        let name = self.params.name.as_deref().ok_or_else(|| missing("name"))?;
        let section = if kind == Kind::Tool {
            &catalog.tools
        } else {
            &catalog.prompts
        };
        let entry = section.get(name).ok_or_else(|| {
            Fault::new(
                codes::INVALID_PARAMS,
                format!("Unknown {}: {name}", kind.noun()),
            )
        })?;
        match self.params.arguments() {
            arguments if arguments.starts_with('{') => Ok((entry.clone(), arguments.into())),
            _ => Err(Fault::invalid_params("params.arguments must be an object")),
        }
    }

    pub(super) fn check_scopes(&self, entry: &Entry) -> Result<(), Fault> {
        self.peer.check_scopes(&entry.item.scopes)
    }

    pub(super) fn too_many_watched(&self) -> String {
        let limit = self.engine.limits.watched_resources;
        format!("a stream watches at most {limit} resources (Limits::watched_resources)")
    }

    /// Whether the caller may hear of changes to a resource.
    pub(super) fn check_watchable(&self, uri: &str) -> Result<(), Fault> {
        check_uri_length(uri)?;
        let found = read(&self.engine.catalog).resource(uri);
        found.map_or(Ok(()), |(entry, _)| self.check_scopes(&entry))
    }
}

/// Every template is tried on a URI, and watched ones are kept.
fn check_uri_length(uri: &str) -> Result<(), Fault> {
    const URI_BYTES: usize = 16 * 1024;
    if uri.len() > URI_BYTES {
        return Err(Fault::invalid_params(format!(
            "a URI has at most {URI_BYTES} bytes"
        )));
    }
    Ok(())
}
