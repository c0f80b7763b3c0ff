//! Parameters that the server supplies.

use std::any::{TypeId, type_name};
use std::ops::{Deref, DerefMut};

use crate::{Context, ToolError};

/// A type of parameter that the server supplies, and that stays out of the schema.
///
/// It needs no attribute, under any name or alias. `#[arg]` makes the parameter an argument instead.
/// A type that mentions `Self` or a generic parameter of an `impl` block is supplied only if it is
/// spelt `State<…>` or `Extension<…>`.
///
/// ```
/// use mcp_lathe::{FromContext, prelude::*};
///
/// struct Tenant(String);
///
/// impl FromContext for Tenant {
///     fn from_context(ctx: &Context) -> Result<Self, ToolError> {
///         Ok(Self(ctx.header("x-tenant").ok_or("Send the header X-Tenant.")?.into()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "the server cannot supply `{Self}`",
    label = "needs `FromContext`",
    note = "`State<T>` needs a `T` that is `Clone + Send + Sync`, such as an `Arc`",
    note = "an argument needs a name of its own or `#[arg(flatten)]`; in a resource, the name of a URI variable"
)]
pub trait FromContext: Sized {
    #[doc(hidden)]
    const NEED: Need = Need::Context;

    /// Makes the value for one call. An error ends the call before the function runs.
    fn from_context(context: &Context) -> Result<Self, ToolError>;
}

/// What a parameter asks of the server, so that missing state is found at the start.
#[allow(missing_docs, reason = "public only for macro output")]
pub enum Need {
    Nothing,
    Context,
    State(fn() -> (TypeId, &'static str)),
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

#[diagnostic::do_not_recommend]
impl FromContext for Context {
    fn from_context(context: &Context) -> Result<Self, ToolError> {
        Ok(context.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> FromContext for State<T> {
    const NEED: Need = Need::State(|| (TypeId::of::<T>(), type_name::<T>()));

    fn from_context(context: &Context) -> Result<Self, ToolError> {
        context.state().map(State)
    }
}

#[cfg(feature = "http")]
#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> FromContext for axum::extract::State<T> {
    const NEED: Need = State::<T>::NEED;

    fn from_context(context: &Context) -> Result<Self, ToolError> {
        context.state().map(Self)
    }
}

#[cfg(feature = "http")]
#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> FromContext for axum::Extension<T> {
    fn from_context(context: &Context) -> Result<Self, ToolError> {
        let found = context.http().and_then(|it| it.extensions.get::<T>());
        found.cloned().map(Self).ok_or_else(|| {
            let name = type_name::<T>();
            ToolError::internal(format!(
                "no middleware put a `{name}` in the request's extensions"
            ))
        })
    }
}
