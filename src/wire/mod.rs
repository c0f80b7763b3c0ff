//! The protocol's messages as text, and the plain values that every later layer shares.
//!
//! Method and member names come from generated code. Nothing here does I/O.

mod cache;
pub(crate) mod caller;
pub(crate) mod capabilities;
mod change;
pub mod codes;
pub(crate) mod content;
pub(crate) mod envelope;
mod error;
pub(crate) mod headers;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod params;
pub(crate) mod projection;
pub(crate) mod reply;
mod revision;
pub(crate) mod session;
pub(crate) mod uri;

pub(crate) use mcp_lathe_schema::protocol::{Definition, Member, method, object};

pub(crate) use self::cache::CacheHint;
pub use self::change::Change;
pub(crate) use self::error::{RpcError, status};
pub use self::revision::{Revision, UnknownRevision};
