//! Picks the conversion of a return type by autoref: the receiver with the most `&` wins.

use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::definition::{SchemaFn, Work};
use super::output::{IntoOutput, Json, Output, kind};
use crate::ToolError;

/// Step one: finds out whether `R`, returned by a function of kind `K`, is a `Result`.
pub struct Returns<K, R>(PhantomData<fn() -> (K, R)>);

impl<K, R> Returns<K, R> {
    pub const NEW: Self = Self(PhantomData);
}

/// Step two: finds out how the successful `T` becomes output.
pub struct Split<K, R, T>(fn(R) -> Result<T, ToolError>, PhantomData<K>);

pub struct Conversion<R, T> {
    split: fn(R) -> Result<T, ToolError>,
    convert: fn(T) -> Result<Output, ToolError>,
    pub schema: Option<SchemaFn>,
}

impl<R, T> Conversion<R, T> {
    pub fn apply(self, returned: R) -> Result<Output, ToolError> {
        (self.convert)((self.split)(returned)?)
    }
}

impl<R: 'static, T: 'static> Conversion<R, T> {
    /// Behind `dyn`, tools of one return type share this future's code, which keeps rebuilds short.
    pub fn after(self, call: Pin<Box<dyn Future<Output = R> + Send>>) -> Work<Output> {
        Work::Async(Box::pin(async move { self.apply(call.await) }))
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reported as an error",
    label = "needs `Display`",
    note = "return `Result<_, ToolError>`, or implement `Display`"
)]
pub trait Reportable {
    fn report(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> Reportable for E {
    fn report(self) -> ToolError {
        ToolError::declared(self)
    }
}

pub trait ViaResult<K, T, E> {
    fn __split(&self) -> Split<K, Result<T, E>, T>
    where
        E: Reportable,
    {
        Split(|result| result.map_err(E::report), PhantomData)
    }
}

impl<K, T, E> ViaResult<K, T, E> for &Returns<K, Result<T, E>> {}

pub trait ViaValue<K, R> {
    fn __split(&self) -> Split<K, R, R> {
        Split(Ok, PhantomData)
    }
}

impl<K, R> ViaValue<K, R> for Returns<K, R> {}

/// Types with a `Result` inside, whose `Err` would serialise as if it were a success.
pub trait HoldsResult {}
impl<T, E> HoldsResult for Result<T, E> {}
impl<T: HoldsResult> HoldsResult for Option<T> {}
impl<T: HoldsResult> HoldsResult for Box<T> {}
impl<T: HoldsResult> HoldsResult for Arc<T> {}
impl<T: HoldsResult> HoldsResult for Json<T> {}

#[diagnostic::on_unimplemented(
    message = "the `Err` inside `{Self}` would pass as success",
    label = "return one `Result`, outermost",
    note = "`flatten` and `transpose` move it there"
)]
pub trait Unnested {
    fn refused<R, T>() -> Conversion<R, T>;
}

pub trait ViaNested<R, T> {
    fn __conversion(&self) -> Conversion<R, T>
    where
        T: Unnested,
    {
        T::refused()
    }
}

impl<K, R, T: HoldsResult> ViaNested<R, T> for &&Split<K, R, T> {}

pub trait ViaOutput<R, T> {
    fn __conversion(&self) -> Conversion<R, T>;
}

impl<K, R, T: IntoOutput<K>> ViaOutput<R, T> for &Split<K, R, T> {
    fn __conversion(&self) -> Conversion<R, T> {
        Conversion {
            split: self.0,
            convert: T::into_output,
            schema: T::SCHEMA,
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be returned here",
    label = "no way to send it",
    note = "tools and resources return text, content, or a type with `#[mcp_type]`; prompts return text or messages",
    note = "a plain derive must come from schemars 1, which is `mcp_lathe::schemars`"
)]
pub trait Serialized<K> {
    const SCHEMA: Option<SchemaFn>;
    fn serialized(self) -> Result<Output, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<K, T: Serialize + JsonSchema> Serialized<K> for T
where
    Json<T>: IntoOutput<K>,
{
    const SCHEMA: Option<SchemaFn> = Json::<T>::SCHEMA;

    fn serialized(self) -> Result<Output, ToolError> {
        Json(self).into_output()
    }
}

pub trait ViaSerde<K, R, T> {
    fn __conversion(&self) -> Conversion<R, T>
    where
        T: Serialized<K>;
}

impl<K, R, T> ViaSerde<K, R, T> for Split<K, R, T> {
    fn __conversion(&self) -> Conversion<R, T>
    where
        T: Serialized<K>,
    {
        Conversion {
            split: self.0,
            convert: T::serialized,
            schema: T::SCHEMA,
        }
    }
}

/// A resource that returns `None` does not exist.
pub trait ViaFound<R, T> {
    fn __split(&self) -> Split<kind::Resource, R, T>;
}

fn found<T>(value: Option<T>) -> Result<T, ToolError> {
    value.ok_or_else(|| ToolError::not_found("Resource not found"))
}

impl<T> ViaFound<Option<T>, T> for &&Returns<kind::Resource, Option<T>> {
    fn __split(&self) -> Split<kind::Resource, Option<T>, T> {
        Split(found, PhantomData)
    }
}

impl<T, E: Reportable> ViaFound<Result<Option<T>, E>, T>
    for &&Returns<kind::Resource, Result<Option<T>, E>>
{
    fn __split(&self) -> Split<kind::Resource, Result<Option<T>, E>, T> {
        Split(|result| found(result.map_err(E::report)?), PhantomData)
    }
}

/// An argument that has been read, to be written as JSON if its type implements `Serialize`.
pub struct Written<'a, T>(pub &'a T);

pub trait ViaSerialize {
    fn __json(&self) -> Option<String>;
}

impl<T: Serialize> ViaSerialize for Written<'_, T> {
    fn __json(&self) -> Option<String> {
        serde_json::to_string(self.0).ok()
    }
}

pub trait ViaNothing {
    fn __json(&self) -> Option<String> {
        None
    }
}

impl<T> ViaNothing for &Written<'_, T> {}
