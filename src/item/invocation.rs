//! What an adapter can ask for while it starts a function.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::Entry;
use super::definition::{Need, Work};
use super::named::{Named, Names, Parameters};
use crate::arguments::{Arguments, Source, take};
use crate::engine::plain::Job;
use crate::engine::supervise::guarded;
use crate::error::Failure;
use crate::{Context, ToolError};

pub struct Invocation<'a> {
    context: &'a Context,
    entry: &'a Entry,
    /// The argument object as JSON text.
    arguments: &'a str,
    /// The same as its Rust type, if it was read ahead.
    value: Cell<Option<Arguments>>,
    /// Where to leave a plain function for the caller to run, if it offers to.
    handover: Option<&'a Cell<Option<Job>>>,
}

/// Reads an argument object into the type that an adapter then [takes](Invocation::arguments).
pub type Reader = fn(Source<'_, '_>, Names) -> serde_json::Result<Arguments>;

pub fn read_named<P: Parameters + 'static>(
    source: Source<'_, '_>,
    names: Names,
) -> serde_json::Result<Arguments> {
    source.read(Named::<P>(names, PhantomData))
}

pub fn read_whole<T: DeserializeOwned + 'static>(
    source: Source<'_, '_>,
    _: Names,
) -> serde_json::Result<Arguments> {
    source.read(PhantomData::<T>)
}

impl<'a> Invocation<'a> {
    pub(crate) fn new(context: &'a Context, entry: &'a Entry, arguments: &'a str) -> Self {
        Self {
            context,
            entry,
            arguments,
            value: Cell::new(None),
            handover: None,
        }
    }

    pub(crate) fn with_value(self, value: Option<Arguments>) -> Self {
        Self {
            value: Cell::new(value),
            ..self
        }
    }

    pub(crate) fn handing_over(self, handover: Option<&'a Cell<Option<Job>>>) -> Self {
        Self { handover, ..self }
    }

    pub fn arguments<T: 'static>(&self) -> Result<T, ToolError> {
        match self.read() {
            Ok(arguments) => Ok(take(arguments)),
            Err(error) => Err(error),
        }
    }

    fn read(&self) -> Result<Arguments, ToolError> {
        if let Some(arguments) = self.value.take() {
            return Ok(arguments);
        }
        let (definition, rules) = (self.entry.definition(), self.entry.rules());
        let read = definition.with_reader(|reader| rules.read(self.arguments, reader));
        read.map_err(|error| Failure::Arguments(error.to_string()).into_error())
    }

    pub fn receiver<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, ToolError> {
        let receiver = self
            .entry
            .item
            .receiver
            .clone()
            .and_then(|receiver| receiver.downcast().ok());
        receiver.ok_or_else(|| ToolError::internal("a method has lost its receiver"))
    }

    pub fn context(&self) -> Context {
        self.context.clone()
    }

    /// Runs a plain function off the executor.
    pub fn blocking<T: Send + 'static>(
        &self,
        function: Box<dyn FnOnce() -> Result<T, ToolError> + Send>,
    ) -> Work<T> {
        let (context, span) = (self.context(), tracing::Span::current());
        let (sender, receiver) = oneshot::channel();
        let job: Job = Box::new(move || {
            // It may have waited for a thread.
            let outcome = if context.is_cancelled() {
                Err(ToolError::new("The call was cancelled."))
            } else {
                let run = || guarded(&context, || span.in_scope(function)).flatten();
                let entry = context.entry().expect("a function has its entry");
                entry.streak.time(run)
            };
            let _ = sender.send(outcome);
        });
        let job = match self.handover {
            Some(handover) => handover.replace(Some(job)),
            None => Some(job),
        };
        Box::pin(async {
            if let Some(job) = job {
                tokio::task::spawn_blocking(job);
            }
            let outcome = receiver.await;
            outcome.unwrap_or_else(|_| Err(Failure::Panic.into_error()))
        })
    }
}

/// A parameter that the server fills with a clone of the value given to [`Server::state`](crate::Server::state).
#[derive(Clone, Copy, Debug, Default)]
pub struct State<T>(pub T);

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for State<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "the server cannot supply `{Self}`",
    label = "not mcp-lathe's `Context`, nor its `State` of a type that is `Clone + Send + Sync`",
    note = "wrap state in an `Arc`; mark an argument of your own type of this name with `#[arg]`"
)]
pub trait Injected: Sized {
    const NEED: Need;
    fn inject(call: &Invocation<'_>) -> Result<Self, ToolError>;
}

#[diagnostic::do_not_recommend]
impl Injected for Context {
    const NEED: Need = Need::Context;

    fn inject(call: &Invocation<'_>) -> Result<Self, ToolError> {
        Ok(call.context())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> Injected for State<T> {
    const NEED: Need = Need::state::<T>();

    fn inject(call: &Invocation<'_>) -> Result<Self, ToolError> {
        call.context.state().map(State)
    }
}
