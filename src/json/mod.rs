//! JSON that stays text. A tree would take up to 250 times the memory of a caller's bytes.

mod canonical;
mod document;
pub(crate) mod nesting;
mod number;

pub(crate) use canonical::{Numbers, write_canonical};
pub(crate) use document::{Children, Document, JsonRef, JsonType, Members};
pub(crate) use number::whole_number;

/// How deep a value may nest for code that follows it by recursion. serde_json stops here too.
pub(crate) const MAX_DEPTH: usize = 128;
