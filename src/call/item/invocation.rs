//! What an adapter can ask for while it starts a function.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Entry;
use super::named::{Flattened, Named, Names, Parameters};
use crate::call::error::Failure;
use crate::validate::{Arguments, Source, take};
use crate::{Context, ToolError};

/// What the user has typed so far, for the function named in `#[arg(complete = …)]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partial {
    /// The start of this argument.
    pub value: String,
    /// The other arguments that the user has already filled in.
    pub arguments: BTreeMap<String, String>,
}

pub struct Invocation<'a> {
    pub context: &'a Context,
    entry: &'a Entry,
    /// The argument object as JSON text.
    arguments: &'a str,
    /// The deserialised arguments, if they were read together with the message.
    value: Cell<Option<Arguments>>,
}

/// Reads an argument object into the type that an adapter then [takes](Invocation::arguments).
pub type ReadArguments = fn(Source<'_, '_>, Names) -> serde_json::Result<Arguments>;

pub fn read_named<P: Parameters + 'static>(
    source: Source<'_, '_>,
    names: Names,
) -> serde_json::Result<Arguments> {
    source.read(Named::<P>(names, PhantomData))
}

pub fn read_flattened<P: Parameters + 'static>(
    source: Source<'_, '_>,
    names: Names,
) -> serde_json::Result<Arguments> {
    source.read(Flattened(Named::<P>(names, PhantomData)))
}

pub fn read_whole<T: DeserializeOwned + 'static>(
    source: Source<'_, '_>,
    _: Names,
) -> serde_json::Result<Arguments> {
    source.read(PhantomData::<T>)
}

impl<'a> Invocation<'a> {
    pub(crate) fn new(
        context: &'a Context,
        entry: &'a Entry,
        arguments: &'a str,
        value: Option<Arguments>,
    ) -> Self {
        let value = Cell::new(value);
        Self {
            context,
            entry,
            arguments,
            value,
        }
    }

    /// Uses `match` because a combinator would be compiled again for each `T`.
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
        let receiver = self.entry.item.receiver.clone();
        let receiver = receiver.and_then(|it| it.downcast().ok());
        receiver.ok_or_else(|| ToolError::internal("a method has lost its receiver"))
    }

    pub fn context(&self) -> Context {
        self.context.clone()
    }
}
