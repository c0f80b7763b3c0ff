//! From a JSON Schema to one Rust module: the passes, then typify, then syn and prettyplease.

mod emit;
mod names;
mod passes;
mod prose;
pub(crate) mod protocol;
mod rust_types;
mod shape;
mod share;
pub(crate) mod support;
mod tools;

use serde_json::Value;

pub use self::tools::Bindings;
use crate::Error;

/// The deepest nesting of a schema, which is also the deepest that serde_json reads.
const MAX_NESTING: usize = 128;

/// Generates a module of Rust types from an MCP schema.
///
/// ```
/// let schema = serde_json::json!({
///     "$defs": { "Note": { "type": "object", "properties": { "text": { "type": "string" } } } }
/// });
/// let source = mcp_codegen::Generator::new().generate(&schema)?;
/// assert!(source.contains("pub struct Note"));
/// # Ok::<(), mcp_codegen::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Generator {
    link: Option<String>,
    base: Option<(String, Value)>,
    support: Option<String>,
}

impl Generator {
    /// A generator whose output stands alone and quotes the schema's descriptions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Documents each type by a link, in which `{name}` stands for its name in lower case.
    pub fn link_docs(mut self, address: impl Into<String>) -> Self {
        self.link = Some(address.into());
        self
    }

    /// Re-exports the types that are the same in a sibling `module`, generated from `schema`.
    pub fn extend(mut self, module: &str, schema: Value) -> Self {
        self.base = Some((names::field(module), schema));
        self
    }

    /// Imports the support code from a sibling `module` instead of carrying a copy.
    pub(crate) fn import_support(mut self, module: &str) -> Self {
        self.support = Some(names::field(module));
        self
    }

    /// Returns the source of the module. The same schema always gives the same bytes.
    pub fn generate(&self, schema: &Value) -> Result<String, Error> {
        let definitions = passes::definitions(&corrected(schema)?)?;
        let mut base = None;
        if let Some((module, schema)) = &self.base {
            let theirs = passes::definitions(&corrected(schema)?)?;
            base = Some((module.as_str(), share::common(&definitions, &theirs)));
        }
        let module = emit::Module {
            types: &rust_types::choose(&definitions)?,
            definitions: &definitions,
            link: self.link.as_deref(),
            base,
            has_messages: true,
        };
        module.print(self.support.as_deref())
    }
}

/// The schema that the generated types follow: the given one, with the known faults corrected.
pub fn corrected(schema: &Value) -> Result<Value, Error> {
    check_nesting(schema, MAX_NESTING)?;
    let mut schema = schema.clone();
    passes::correct::run(&mut schema);
    Ok(schema)
}

fn check_nesting(value: &Value, allowed: usize) -> Result<(), Error> {
    let reason = || format!("the schema nests more than {MAX_NESTING} levels deep");
    let below = allowed
        .checked_sub(1)
        .ok_or_else(|| shape::schema_error("", reason()))?;
    match value {
        Value::Object(members) => members.values().try_for_each(|it| check_nesting(it, below)),
        Value::Array(items) => items.iter().try_for_each(|it| check_nesting(it, below)),
        _ => Ok(()),
    }
}
