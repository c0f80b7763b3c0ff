//! Tools that are built at run time.

use std::future::Future;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Item;
use super::definition::{Definition, Work};
use super::description::Description;
use super::output::{IntoOutput, Output};
use crate::engine::reply::object;
use crate::{Context, ToolError, types};

type Function = Box<dyn Fn(Value, Context) -> Work<Output> + Send + Sync>;

static DEFINITION: Definition = Definition {
    needs: &[super::definition::Need::Context],
    start: |call| {
        Ok(call.receiver::<Function>()?(
            call.arguments()?,
            call.context(),
        ))
    },
    reader: super::invocation::read_whole::<Value>,
    ..Definition::BLANK
};

/// A tool made of a schema and a closure. The schema is published unaltered, and enforced.
///
/// ```
/// use mcp_lathe::serde_json::json;
/// use mcp_lathe::{Server, Tool};
///
/// let schema = json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
/// let shout = Tool::new("shout", "Shouts a word.", schema, async |arguments, _ctx| {
///     Ok(arguments["word"].as_str().unwrap_or_default().to_uppercase())
/// });
/// let server = Server::new("demo", "1.0.0").tools([shout]);
/// ```
#[derive(Debug)]
pub struct Tool(Item);

impl Tool {
    /// A tool whose closure gets the arguments once they fit `input_schema`.
    pub fn new<F, Fut, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        function: F,
    ) -> Self
    where
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput,
    {
        let name = name.into();
        if input_schema["type"] != "object" {
            return Self(Item::faulty(format!(
                "the input schema of the tool {name:?} is not that of an object: it needs \"type\": \"object\" at the root"
            )));
        }
        let listing = object([
            ("description", description.into().into()),
            ("inputSchema", input_schema),
            ("name", name.as_str().into()),
        ]);
        Self::listed(name, &listing, boxed(function))
    }

    /// A tool that is listed exactly as given, with annotations, icons or an output schema.
    pub fn from_listing<F, Fut, T>(listing: types::Tool, function: F) -> Self
    where
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput,
    {
        let json = json!(listing);
        Self::listed(listing.name, &json, boxed(function))
    }

    fn listed(name: String, listing: &Value, function: Function) -> Self {
        Self(Item {
            name,
            supplied: Some(Box::new(Description::of_listing(listing))),
            receiver: Some(Arc::new(function)),
            ..Item::new(&DEFINITION)
        })
    }

    /// Requires these OAuth scopes of callers over HTTP.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }
}

fn boxed<F, Fut, T>(function: F) -> Function
where
    F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    T: IntoOutput,
{
    Box::new(move |arguments, context| {
        let work = function(arguments, context);
        Box::pin(async move { work.await?.into_output() })
    })
}

impl From<Tool> for Item {
    fn from(tool: Tool) -> Self {
        tool.0
    }
}
