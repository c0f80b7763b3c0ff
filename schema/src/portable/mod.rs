//! Rewrites the schemas that schemars derives into a form that every host accepts.
//!
//! The argument of each function is a root schema from schemars 1 with its default settings. Print
//! the result with [`canonical`](crate::canonical) to get the same bytes in every build.
//!
//! ```
//! use serde_json::json;
//!
//! let derived = json!({
//!     "title": "Arguments",
//!     "type": "object",
//!     "properties": { "limit": { "type": ["integer", "null"], "format": "uint64", "minimum": 0 } },
//! });
//! let published = json!({
//!     "type": "object",
//!     "properties": { "limit": { "type": "integer", "minimum": 0 } },
//!     "additionalProperties": false,
//! });
//! assert_eq!(mcp_lathe_schema::portable::input(derived), Ok(published));
//! ```

mod bounds;
mod compat;
#[doc(hidden)]
pub mod declared;
mod definitions;
mod merge;
mod prose;
mod publish;
mod rewrite;
mod samples;
mod unions;

use std::fmt;

use serde_json::Value;

use crate::keywords::{self, Keywords};
use rewrite::Rewriter;

pub use crate::formats::integer_range;
#[doc(hidden)]
pub use prose::plain_text;
#[doc(hidden)]
pub use publish::{Purpose, publish};

/// The member that holds an output which is not an object.
pub const RESULT_KEY: &str = "result";

/// Why a schema has no portable form.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PortableError {
    /// The arguments are a choice between several objects.
    UnionAtRoot,
    /// The arguments are not an object.
    NotAnObject,
    /// A local `$ref` names none of the schema's definitions.
    DanglingReference(String),
    /// The rewritten schema would be unreasonably large or deep.
    TooLarge,
}

impl fmt::Display for PortableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnionAtRoot => f.write_str(
                "its arguments are an enum, or flatten one, and hosts refuse a union at the root \
                 of a schema; make the enum a named parameter or field",
            ),
            Self::NotAnObject => f.write_str(
                "its arguments are not a JSON object; use a struct with named fields, or a map",
            ),
            Self::DanglingReference(reference) => {
                write!(
                    f,
                    "its schema refers to {reference:?}, which is not in `$defs`"
                )
            }
            Self::TooLarge => f.write_str(
                "its schema is too large or too deeply nested to publish; look for a struct that \
                 flattens many enums, or a type that flattens itself",
            ),
        }
    }
}

impl std::error::Error for PortableError {}

/// A tool's output schema.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// The schema to publish, always that of an object.
    pub schema: Value,
    /// Whether values must be put under [`RESULT_KEY`] to match it.
    pub wrapped: bool,
}

/// The `inputSchema` to publish, from a schema of what deserialises.
pub fn input(raw: Value) -> Result<Value, PortableError> {
    enforced(raw).map(|schema| publish(schema, Purpose::Input))
}

/// The schema that a server enforces, from which [`input`] is derived.
///
/// It differs in that optional properties keep null, and Rust's formats stay.
pub fn enforced(raw: Value) -> Result<Value, PortableError> {
    let (root, definitions) = Rewriter::run(raw, true)?;
    if keywords::branches(&root).is_some() || root.contains_key("allOf") {
        return Err(PortableError::UnionAtRoot);
    }
    if root.get("type").is_none_or(|name| name != "object") {
        return Err(PortableError::NotAnObject);
    }
    Ok(with_definitions(root, definitions))
}

/// The `outputSchema` to publish, from a schema of what serialises.
pub fn output(raw: Value) -> Result<Output, PortableError> {
    let (mut root, definitions) = Rewriter::run(raw, false)?;
    let is_object = |schema: &Value| schema["type"] == "object";
    let wrapped = match keywords::branches(&root) {
        Some(branches) => !branches.iter().all(is_object),
        None => root.get("type").is_none_or(|name| name != "object"),
    };
    if wrapped {
        let result = std::mem::take(&mut root);
        let properties = Keywords::from_iter([(RESULT_KEY.into(), result.into())]);
        root.insert("properties".into(), properties.into());
        root.insert("required".into(), vec![RESULT_KEY].into());
    }
    root.entry("type").or_insert_with(|| "object".into());
    root.entry("properties")
        .or_insert_with(|| Keywords::new().into());
    Ok(Output {
        schema: publish(with_definitions(root, definitions), Purpose::Output),
        wrapped,
    })
}

fn with_definitions(mut root: Keywords, definitions: Keywords) -> Value {
    if !definitions.is_empty() {
        root.insert("$defs".into(), definitions.into());
    }
    root.into()
}
