//! JSON that stays text. A tree would take up to 250 times the memory of a caller's bytes.

mod canonical;
mod document;
pub(crate) mod nesting;
mod number;
mod objects;
mod writer;

pub(crate) use canonical::{Numbers, write_canonical};
pub(crate) use document::{Children, Document, JsonRef, JsonType, Members};
pub(crate) use number::whole_number;
pub(crate) use objects::{
    Array, Entries, Raw, ToJson, Written, includes, json_object, write_member,
};
pub(crate) use writer::{JsonBuffer, owned_object};

/// How deep a value may nest for code that follows it by recursion. serde_json stops here too.
pub(crate) const MAX_DEPTH: usize = 128;
