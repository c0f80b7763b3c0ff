//! The builder that authors use, and the ways to start what it has built.

mod backend;
#[cfg(feature = "http")]
mod http;
mod logging;
mod options;
mod start;

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use self::options::ServeOptions;
use crate::backend::Backend;
use crate::call::item::runtime::custom_method;
use crate::call::state::ItemSettings;
use crate::types::{CacheScope, Icon, Implementation};
use crate::wire::{CacheHint, method};
use crate::{Context, Item, Limits, Mount, Next, Output, ServerHandle, ToolError};

/// An MCP server under construction. Start with [`server!`](crate::server) or [`Server::new`].
///
/// ```no_run
/// use mcp_lathe::prelude::*;
///
/// /// Adds two integers.
/// #[mcp_tool(read_only, idempotent)]
/// fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// fn main() -> std::process::ExitCode {
///     Server::new("sums", "1.0.0").tools(tools![add]).instructions("Use add for sums.").run()
/// }
/// ```
#[must_use = "a server does nothing until it is run or served"]
pub struct Server {
    settings: Settings,
    item_settings: ItemSettings,
    items: Vec<Item>,
    handles: Vec<ServerHandle>,
}

/// What holds for the whole server. In a merge, the outer one's count.
pub(crate) struct Settings {
    pub info: Implementation,
    pub instructions: Option<String>,
    pub extensions: Map<String, Value>,
    pub limits: Limits,
    pub modern_only: bool,
    pub client_logging: bool,
    pub state_keys: Option<Vec<String>>,
    pub backend: Option<Box<dyn Backend>>,
    #[cfg(feature = "otel")]
    pub telemetry: Option<crate::Telemetry>,
    #[cfg(feature = "redis")]
    pub redis: Option<backend::RedisUrl>,
    #[cfg(feature = "http")]
    pub http: http::HttpSettings,
}

impl Server {
    /// A server that offers nothing yet.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        let settings = Settings {
            info: Implementation::new(name, version),
            instructions: None,
            extensions: Map::new(),
            limits: Limits::default(),
            modern_only: false,
            client_logging: false,
            state_keys: None,
            backend: None,
            #[cfg(feature = "otel")]
            telemetry: None,
            #[cfg(feature = "redis")]
            redis: None,
            #[cfg(feature = "http")]
            http: Default::default(),
        };
        Self {
            settings,
            item_settings: ItemSettings::default(),
            items: Vec::new(),
            handles: Vec::new(),
        }
    }

    /// Offers tools: a [`tools!`](crate::tools) list, or [`Tool`](crate::Tool)s built at run time.
    pub fn tools(mut self, tools: impl IntoIterator<Item = impl Into<Item>>) -> Self {
        self.items.extend(tools.into_iter().map(Into::into));
        self
    }

    /// Offers a [`prompts!`](crate::prompts) list, or [`Prompt`](crate::Prompt)s built at run time.
    pub fn prompts(self, prompts: impl IntoIterator<Item = impl Into<Item>>) -> Self {
        self.tools(prompts)
    }

    /// Offers a [`resources!`](crate::resources) list, or [`Resource`](crate::Resource)s built at run time.
    pub fn resources(self, resources: impl IntoIterator<Item = impl Into<Item>>) -> Self {
        self.tools(resources)
    }

    /// Serves a method of your own, to clients of every revision. The closure may capture values.
    ///
    /// `P` and `R` are any serde types of JSON objects, such as those that `mcp-codegen generate` wrote.
    /// The method has the limits, authorisation, cancellation and tracing of a call, but hooks do not see it.
    ///
    /// ```
    /// use mcp_lathe::prelude::*;
    ///
    /// #[mcp_type]
    /// struct Text { text: String }
    ///
    /// let suffix = String::from("!");
    /// let server = Server::new("acme", "1.0.0").method("acme/shout", async move |params: Text, _ctx: Context| {
    ///     Ok(Text { text: params.text.to_uppercase() + &suffix })
    /// });
    /// ```
    pub fn method<P, R, F, Fut>(self, name: impl Into<String>, function: F) -> Self
    where
        F: FnOnce(P, Context) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<R, ToolError>> + Send + 'static,
        P: DeserializeOwned,
        R: Serialize,
    {
        let name = name.into();
        // JSON-RPC keeps `rpc.` for itself.
        self.tools([
            match method::find(&name).is_some() || name.is_empty() || name.starts_with("rpc.") {
                true => Item::faulty(format!(
                    "the method {name:?} belongs to the protocol; name yours like `acme/forecast`"
                )),
                false => custom_method(name, function),
            },
        ])
    }

    /// Offers the annotated methods of a value whose `impl` block has `#[mcp_tools]`.
    pub fn mount<T: Mount>(self, value: T) -> Self {
        self.mount_shared(Arc::new(value))
    }

    /// As [`mount`](Self::mount), for a value that the rest of your program uses too.
    pub fn mount_shared<T: Mount>(self, value: Arc<T>) -> Self {
        let with_receiver = |definition| Item::with_receiver(definition, value.clone());
        self.tools(T::DEFINITIONS.iter().map(with_receiver))
    }

    /// Takes over what another server offers. Its items keep their state, hooks and cache defaults.
    ///
    /// Its authorisation then guards the whole, unless this server has its own.
    pub fn merge(mut self, other: Self) -> Self {
        let item_settings = Arc::new(other.item_settings);
        self.items.extend(other.items.into_iter().map(|mut item| {
            item.settings.push(item_settings.clone());
            item
        }));
        self.handles.extend(other.handles);
        #[cfg(feature = "auth")]
        if self.settings.http.auth.is_none() {
            self.settings.http.auth = other.settings.http.auth;
        }
        self.settings.client_logging |= other.settings.client_logging;
        for (id, settings) in other.settings.extensions {
            self.settings.extensions.entry(id).or_insert(settings);
        }
        self
    }

    /// As [`merge`](Self::merge), with `prefix` and an underscore before each name. URIs stay as they are.
    pub fn merge_prefixed(self, prefix: &str, mut other: Self) -> Self {
        other
            .items
            .iter_mut()
            .for_each(|item| item.add_prefix(prefix));
        self.merge(other)
    }

    /// Supplies the value for [`State<T>`](crate::State) parameters. Each call gets a clone.
    pub fn state<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.item_settings
            .states
            .insert(TypeId::of::<T>(), Box::new(value));
        self
    }

    /// Runs a hook around every call of a tool, prompt or resource. The first one added is outermost.
    ///
    /// ```
    /// use mcp_lathe::prelude::*;
    ///
    /// let server = Server::new("timed", "1.0.0").around(async |ctx, next| {
    ///     let start = std::time::Instant::now();
    ///     let output = next.run().await;
    ///     eprintln!("{} took {:?}", ctx.name(), start.elapsed());
    ///     output
    /// });
    /// ```
    pub fn around<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(Context, Next) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        self.item_settings
            .hooks
            .push(Arc::new(move |context, next| Box::pin(hook(context, next))));
        self
    }

    /// As [`around`](Self::around), for an `async move` closure that captures values. Each call gets a clone of them.
    pub fn around_capturing<F, Fut>(self, hook: F) -> Self
    where
        F: FnOnce(Context, Next) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        self.around(move |context, next| hook.clone()(context, next))
    }

    /// Keeps tasks, and reaches other replicas, through a [backend](crate::backend) of your own.
    pub fn backend(mut self, backend: impl Backend) -> Self {
        self.settings.backend = Some(Box::new(backend));
        self
    }

    /// Tells the model how to use the server.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.settings.instructions = Some(instructions.into());
        self
    }

    /// The name that people see.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.settings.info.title = Some(title.into());
        self
    }

    /// The server's icons, as `https:` or `data:` URIs.
    pub fn icons(mut self, sources: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.info.icons = Some(sources.into_iter().map(Icon::new).collect());
        self
    }

    /// Declares an extension, such as `io.modelcontextprotocol/ui`, with its settings object.
    pub fn extension(mut self, id: impl Into<String>, settings: Value) -> Self {
        self.settings.extensions.insert(id.into(), settings);
        self
    }

    /// Drops these top-level keys from arguments instead of refusing them, for hosts that add their own.
    pub fn ignore_arguments(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.item_settings
            .ignored_arguments
            .extend(keys.into_iter().map(Into::into));
        self
    }

    /// The cache hint of discovery, and of listed items that have none. Default: 5 minutes, private.
    pub fn cache_lists(mut self, ttl: Duration, scope: CacheScope) -> Self {
        self.item_settings.list_cache = Some(CacheHint::new(ttl, scope));
        self
    }

    /// The cache hint for reads of resources that have none. Default: 0, private.
    pub fn cache_reads(mut self, ttl: Duration, scope: CacheScope) -> Self {
        self.item_settings.read_cache = Some(CacheHint::new(ttl, scope));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits.within_the_clock();
        self
    }

    /// Refuses clients before 2026-07-28.
    pub fn modern_only(mut self) -> Self {
        self.settings.modern_only = true;
        self
    }

    /// Seals with these secrets in place of `MCP_STATE_KEYS`. The first seals, and all open.
    pub fn state_keys(mut self, secrets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.state_keys = Some(secrets.into_iter().map(Into::into).collect());
        self
    }

    /// Declares the logging capability, which [`Context::log`] needs.
    #[deprecated(
        note = "MCP 2026-07-28 deprecates logging; use `tracing`, which goes to stderr or OpenTelemetry"
    )]
    pub fn client_logging(mut self) -> Self {
        self.settings.client_logging = true;
        self
    }

    /// A handle for when the server runs. Such a server may start empty, and declares tools, prompts and resources alike.
    pub fn handle(&mut self) -> ServerHandle {
        let handle = ServerHandle::waiting();
        self.handles.push(handle.clone());
        handle
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.settings.info.name)
            .field("items", &self.items)
            .finish_non_exhaustive()
    }
}
