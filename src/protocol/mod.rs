//! Facts of the protocol that server and client share.

pub mod codes;
pub(crate) mod headers;
pub(crate) mod lines;
pub(crate) mod meta_keys;
mod revision;
pub(crate) mod uri;

#[doc(hidden)]
pub use headers::check_header_annotations;
pub use revision::{Revision, UnknownRevision};
