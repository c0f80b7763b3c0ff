//! How a tool, prompt or resource fails.

use std::any::{Any, type_name};
use std::error::Error;
use std::fmt;

use crate::util::text::error_chain;
use crate::wire::RpcError;
use crate::{Context, InputError};

type Cause = Box<dyn Error + Send + Sync>;

/// The failure of a tool, prompt or resource.
///
/// What you write reaches the caller: [`ToolError::new`], a string, an `anyhow` message or context,
/// or a returned error type of the function's own crate. Any other error is internal. Its cause is
/// logged and the caller gets a reference to that log line, since such messages hold paths and
/// connection strings.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// /// Reads a note.
/// #[mcp_tool(read_only)]
/// fn read(id: u32) -> Result<String, ToolError> {
///     if id == 0 {
///         return Err(ToolError::new("Note ids start at 1."));
///     }
///     Ok(std::fs::read_to_string(format!("notes/{id}.md"))?)
/// }
/// # assert!(!read(0).unwrap_err().is_internal());
/// # assert!(read(1).unwrap_err().is_internal());
/// ```
#[derive(Debug)]
pub struct ToolError(pub(crate) Box<Failure>);

#[derive(Debug)]
pub(crate) enum Failure {
    Message(String),
    NotFound(String),
    Arguments(String),
    Internal(Cause),
    Panic,
    Protocol(RpcError),
}

impl ToolError {
    /// An error whose message the caller reads.
    pub fn new(message: impl fmt::Display) -> Self {
        Failure::Message(message.to_string()).into_error()
    }

    /// What was asked for does not exist. A resource answers with its revision's code for that.
    pub fn not_found(message: impl fmt::Display) -> Self {
        Failure::NotFound(message.to_string()).into_error()
    }

    /// An error that is logged, and that the caller knows only by a reference.
    pub fn internal(cause: impl Into<Cause>) -> Self {
        Failure::Internal(cause.into()).into_error()
    }

    /// A JSON-RPC error, even from a tool. Hosts seldom show these to the model.
    pub fn protocol(code: i64, message: impl fmt::Display) -> Self {
        Self::rpc(RpcError::new(code, message))
    }

    pub(crate) fn rpc(error: RpcError) -> Self {
        Failure::Protocol(error).into_error()
    }

    /// Whether the cause is kept from the caller.
    pub fn is_internal(&self) -> bool {
        matches!(*self.0, Failure::Internal(_) | Failure::Panic)
    }

    /// Converts the error type that a function declares. The caller reads the messages of the author's own types.
    pub(crate) fn declared<E: fmt::Display + 'static>(error: E) -> Self {
        let mut slot = Some(error);
        take::<Self>(&mut slot)
            .or_else(|| take::<anyhow::Error>(&mut slot).map(Self::from_anyhow))
            .or_else(|| take::<std::io::Error>(&mut slot).map(Self::internal))
            .or_else(|| take::<Cause>(&mut slot).map(Self::from_cause))
            .or_else(|| take::<Box<dyn Error>>(&mut slot).map(Self::from_local_cause))
            .unwrap_or_else(|| {
                let message = slot.map(|error| error.to_string()).unwrap_or_default();
                if is_authors(type_name::<E>()) {
                    Self::new(message)
                } else {
                    Self::internal(message)
                }
            })
    }

    fn from_anyhow(error: anyhow::Error) -> Self {
        // A message or a context is the outermost layer, and the only one that `Display` shows.
        if error.is::<String>() || error.is::<&str>() || error.is::<InputError>() {
            if error.chain().len() > 1 {
                tracing::warn!("{error:#}");
            }
            return Self::new(error);
        }
        Self::internal(error)
    }

    fn from_cause(cause: Cause) -> Self {
        if is_for_caller(&*cause) {
            Self::new(cause)
        } else {
            Self::internal(cause)
        }
    }

    fn from_local_cause(cause: Box<dyn Error>) -> Self {
        if is_for_caller(&*cause) {
            Self::new(cause)
        } else {
            Self::internal(error_chain(&*cause))
        }
    }
}

impl Failure {
    pub fn into_error(self) -> ToolError {
        ToolError(Box::new(self))
    }
}

fn take<T: 'static>(slot: &mut dyn Any) -> Option<T> {
    slot.downcast_mut::<Option<T>>()?.take()
}

/// Whether a type names no crate but the running function's, ours, and those that know no paths or addresses.
fn is_authors(type_name: &str) -> bool {
    // The client's errors quote other servers, and a trait object can be anything.
    if type_name.contains("mcp_lathe::client::") || type_name.contains("dyn ") {
        return false;
    }
    let context = Context::current();
    let item = context.as_ref().and_then(Context::item);
    let module = item.map_or("", |item| item.definition.module);
    let own_crate = module.split("::").next().unwrap_or_default();
    let trusted = ["alloc", "core", "mcp_lathe", own_crate];
    let paths = type_name.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    paths
        .filter_map(|path| path.split_once("::"))
        .all(|(root, _)| root.is_empty() || trusted.contains(&root))
}

/// The type of a boxed string is private to `std`; it alone debugs as its own quoted text.
fn is_for_caller(error: &(dyn Error + 'static)) -> bool {
    error.is::<InputError>() || format!("{error:?}") == format!("{:?}", error.to_string())
}

impl<E: Into<Cause> + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        let mut slot = Some(error);
        match take::<anyhow::Error>(&mut slot) {
            Some(error) => Self::from_anyhow(error),
            None => Self::from_cause(slot.map_or_else(|| "".into(), Into::into)),
        }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Failure::Message(message)
            | Failure::NotFound(message)
            | Failure::Arguments(message)
            | Failure::Protocol(RpcError { message, .. }) => f.write_str(message),
            Failure::Internal(cause) => f.write_str(&error_chain(&**cause)),
            Failure::Panic => f.write_str("the function panicked"),
        }
    }
}
