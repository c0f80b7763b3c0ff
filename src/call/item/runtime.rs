//! Tools, prompts, resources and methods that are built at run time, from closures.

use std::sync::Arc;

use mcp_lathe_schema::canonical;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::definition::{CallFuture, Definition, ItemKind, Started, Work};
use super::description::Description;
use super::input::OwnSchema;
use super::invocation::{Invocation, read_whole};
use super::output::{IntoOutput, Json, Output, kind};
use super::{Hints, Item};
use crate::call::extract::Need;
use crate::wire::RpcError;
use crate::wire::envelope::Envelope;
use crate::wire::json::{Entries, JsonBuffer, Raw, ToJson, owned_object};
use crate::wire::object::{request_params, tool};
use crate::wire::params::{Params, parse_with_path};
use crate::{Context, Revision, ToolError, types};

type Function = Box<dyn Fn(Value, Context) -> CallFuture<Output> + Send + Sync>;

/// The descriptor that all closures of one kind share. Each is its item's receiver.
const fn closure(kind: ItemKind) -> Definition {
    Definition {
        kind,
        needs: &[Need::Context],
        start: |call| start_closure(call, call.arguments()?),
        reader: read_whole::<Value>,
        ..Definition::BLANK
    }
}

fn start_closure(call: &Invocation<'_>, arguments: Value) -> Started<Output> {
    let function = call.receiver::<Function>()?;
    Ok(Work::Async(function(arguments, call.context())))
}

fn boxed<K, Fut, T>(function: impl Fn(Value, Context) -> Fut + Send + Sync + 'static) -> Function
where
    Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    T: IntoOutput<K>,
{
    Box::new(move |arguments, context| {
        let work = function(arguments, context);
        Box::pin(async move { work.await?.into_output() })
    })
}

fn item(
    definition: &'static Definition,
    name: String,
    description: Result<Description, String>,
    function: Function,
) -> Item {
    let supplied = Some(Box::new(description));
    Item {
        name,
        supplied,
        ..Item::with_receiver(definition, Arc::new(function))
    }
}

/// The description of a prompt or resource, whose arguments have this schema.
fn listed(listing: &impl Serialize, arguments: &Value) -> Description {
    Description {
        listing: canonical::to_string(&json!(listing)).into(),
        own_schema: Some(OwnSchema::Whole(arguments.to_string().into())),
        ..Description::default()
    }
}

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
        let listing = owned_object([
            (tool::DESCRIPTION.name, description.into().into()),
            (tool::INPUT_SCHEMA.name, input_schema),
            (tool::NAME.name, name.as_str().into()),
        ]);
        Self::listed(name, &listing, boxed(function))
    }

    /// As [`new`](Self::new), for an `async move` closure that captures values. Each call gets a clone of them.
    pub fn capturing<F, Fut, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        function: F,
    ) -> Self
    where
        F: FnOnce(Value, Context) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput,
    {
        let function = move |arguments, context| function.clone()(arguments, context);
        Self::new(name, description, input_schema, function)
    }

    /// A tool that is listed exactly as given, with annotations, icons or an output schema.
    pub fn from_listing<F, Fut, T>(listing: types::Tool, function: F) -> Self
    where
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput,
    {
        let (json, given) = (json!(listing), listing.annotations.unwrap_or_default());
        let hints = Hints {
            read_only: given.read_only_hint,
            destructive: given.destructive_hint,
            idempotent: given.idempotent_hint,
            open_world: given.open_world_hint,
        };
        Self(Item {
            hints,
            ..Self::listed(listing.name, &json, boxed(function)).0
        })
    }

    fn listed(name: String, listing: &Value, function: Function) -> Self {
        static TOOL: Definition = closure(ItemKind::Tool);
        let description = Description::of_listing(listing);
        Self(item(&TOOL, name, description, function))
    }
}

/// A prompt made of its listing and a closure, which gets the arguments as an object of strings.
///
/// ```
/// use mcp_lathe::{Prompt, Server, types};
///
/// let city = types::PromptArgument { required: Some(true), ..types::PromptArgument::new("city") };
/// let listing = types::Prompt { arguments: Some(vec![city]), ..types::Prompt::new("trip") };
/// let trip = Prompt::new(listing, async |arguments, _ctx| Ok(format!("Plan a trip to {}.", arguments["city"])));
/// let server = Server::new("demo", "1.0.0").prompts([trip]);
/// ```
#[derive(Debug)]
pub struct Prompt(Item);

impl Prompt {
    /// A prompt whose closure runs once the listed arguments are there. The closure may capture values.
    pub fn new<F, Fut, T>(listing: types::Prompt, function: F) -> Self
    where
        F: FnOnce(Value, Context) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput<kind::Prompt>,
    {
        static PROMPT: Definition = closure(ItemKind::Prompt);
        let arguments = || listing.arguments.iter().flatten();
        let properties =
            Value::from_iter(arguments().map(|it| (&it.name, json!({"type": "string"}))));
        let required = arguments().filter(|it| it.required == Some(true));
        let required = Vec::from_iter(required.map(|it| &it.name));
        let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let prompt_description = listing.description.as_deref().map(Into::into);
        let description = Description {
            prompt_description,
            ..listed(&listing, &schema)
        };
        let function = boxed(move |arguments, context| function.clone()(arguments, context));
        Self(item(&PROMPT, listing.name, Ok(description), function))
    }
}

/// A resource or resource template made of its listing and a closure.
///
/// ```
/// use mcp_lathe::{Resource, Server, types};
///
/// let listing = types::ResourceTemplate::new("note", "notes://{id}");
/// let note = Resource::template(listing, async |variables, _ctx| Ok(format!("Note {}", variables["id"])));
/// let server = Server::new("demo", "1.0.0").resources([note]);
/// ```
#[derive(Debug)]
pub struct Resource(Item);

impl Resource {
    /// A resource at a fixed URI. The closure may capture values.
    pub fn new<F, Fut, T>(listing: types::Resource, function: F) -> Self
    where
        F: FnOnce(Context) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput<kind::Resource>,
    {
        if listing.uri.contains('{') {
            return Self(Item::faulty(format!(
                "{:?} is a template; use `Resource::template`",
                listing.uri
            )));
        }
        let function = boxed(move |_, context| function.clone()(context));
        Self::listed(
            &json!(listing),
            listing.name,
            listing.uri,
            listing.mime_type,
            function,
        )
    }

    /// A template, whose closure gets its variables as an object: strings, and lists for exploded ones.
    pub fn template<F, Fut, T>(listing: types::ResourceTemplate, function: F) -> Self
    where
        F: FnOnce(Value, Context) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: IntoOutput<kind::Resource>,
    {
        if !listing.uri_template.contains('{') {
            return Self(Item::faulty(format!(
                "{:?} has no variable; use `Resource::new`",
                listing.uri_template
            )));
        }
        let function = boxed(move |variables, context| function.clone()(variables, context));
        Self::listed(
            &json!(listing),
            listing.name,
            listing.uri_template,
            listing.mime_type,
            function,
        )
    }

    fn listed(
        listing: &Value,
        name: String,
        uri: String,
        mime_type: Option<String>,
        function: Function,
    ) -> Self {
        static RESOURCE: Definition = closure(ItemKind::Resource);
        let mime_type = mime_type.map(Into::into);
        let description = Description {
            mime_type,
            ..listed(listing, &json!({"type": "object"}))
        };
        Self(Item {
            uri: Some(uri.into()),
            ..item(&RESOURCE, name, Ok(description), function)
        })
    }
}

macro_rules! items {
    ($($item:ty),*) => {$(
        impl $item {
            /// Requires these OAuth scopes of callers over HTTP.
            pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.0.scopes.extend(scopes.into_iter().map(Into::into));
                self
            }
        }

        impl From<$item> for Item {
            fn from(item: $item) -> Self {
                item.0
            }
        }
    )*};
}

items!(Tool, Prompt, Resource);

/// A request outside the core protocol, whose closure gets `params` as its own type.
pub(crate) fn custom_method<P, R, Fut>(
    name: String,
    function: impl FnOnce(P, Context) -> Fut + Clone + Send + Sync + 'static,
) -> Item
where
    P: DeserializeOwned,
    R: Serialize,
    Fut: Future<Output = Result<R, ToolError>> + Send + 'static,
{
    static METHOD: Definition = Definition {
        start: |call| start_closure(call, Value::Null),
        ..closure(ItemKind::Method)
    };
    let function: Function = Box::new(move |_, context| {
        let params = Envelope::parse(&context.call.message).and_then(|it| it.params);
        let work = read_params(&params.unwrap_or_default())
            .map(|it| function.clone()(it, context.clone()));
        Box::pin(async move { Json(work?.await?).to_output() })
    });
    item(&METHOD, name, Ok(Description::default()), function)
}

/// `_meta` differs between the eras, so only a type that requires it gets it.
fn read_params<P: DeserializeOwned>(params: &Params) -> Result<P, ToolError> {
    let meta = params.meta.to_json().to_bytes(Revision::LATEST);
    let read = |meta: Option<&str>| {
        let members = params
            .iter()
            .chain(meta.map(|json| (request_params::META.name, json)));
        let json = Entries(members.map(|(key, json)| (key, Raw(json)))).to_bytes(Revision::LATEST);
        // `()` stands for no parameters.
        parse_with_path(json.as_json()).or_else(|cause| {
            P::deserialize(Value::Null)
                .ok()
                .filter(|_| json == b"{}")
                .ok_or(cause)
        })
    };
    let read = match read(None) {
        Err(cause) if cause.contains(request_params::META.name) => read(Some(meta.as_json())),
        read => read,
    };
    read.map_err(|cause| ToolError::rpc(RpcError::invalid_params(cause)))
}
