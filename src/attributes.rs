//! The attribute macros, documented here because their examples need this crate.

/// The doc comment is its description, and its parameters are its arguments.
///
/// An `async fn` runs on the executor; a plain `fn` may block, so it runs off it.
///
/// The server supplies each parameter whose type implements [`FromContext`](crate::FromContext), such as
/// [`State`](crate::State) and [`Context`](crate::Context). Clients do not see those.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// /// Greets someone.
/// #[mcp_tool(read_only, ttl = "1h")]
/// async fn greet(
///     /// Who to greet.
///     name: &str,
///     #[arg(default = 1)] #[schemars(range(min = 1, max = 3))] times: usize,
/// ) -> String {
///     format!("Hello, {name}! ").repeat(times)
/// }
/// ```
///
/// | Option | Meaning |
/// |---|---|
/// | `name`, `title`, `description` | Constant strings. The defaults are the function's name and doc comment. |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | Behaviour hints; `= false` denies one. |
/// | `group = "billing"` | A label that hooks read with [`Item::group`](crate::Item::group). Clients do not see it. |
/// | `aliases = ["old"]` | Names that can be called but are not listed. |
/// | `icons = ["https://…"]`, `meta = "{…}"` | Icons, and `_meta` as JSON text. |
/// | `task`, `task = "required"` | Runs as a task for clients that declare the extension; the latter refuses the others. |
/// | `timeout = "30s"` | Ends the call with an error, and cancels it. |
/// | `ttl = "1m"`, `cache_scope = "public"` | How its definition may be cached. |
/// | `scopes = ["notes:write"]` | What a caller over HTTP needs in order to see and use it. |
/// | `input_schema`, `output_schema` | JSON text that is published unaltered, and enforced. |
///
/// | On a parameter | Meaning |
/// |---|---|
/// | `#[arg(default)]`, `#[arg(default = 10)]` | Makes it optional. |
/// | `#[arg(flatten)]` | Its fields are the arguments. |
/// | `#[arg(header = "Region")]` | Clients mirror it in `Mcp-Param-Region`. |
/// | `#[arg]` | An argument, even if its type implements `FromContext`. |
/// | `#[serde(…)]`, `#[schemars(…)]` | As on a struct field. |
pub use mcp_lathe_macros::mcp_tool;

/// It returns text, [`Content`](crate::Content) or messages.
///
/// It takes the options of [`mcp_tool`] other than behaviour hints and schemas. Clients get
/// completions for enum and boolean arguments with no extra code. `#[arg(complete = function)]`
/// completes any other argument, with a plain or async function.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// /// Reviews a branch.
/// #[mcp_prompt]
/// fn review(#[arg(complete = branches)] branch: String) -> String {
///     format!("Review the branch {branch}.")
/// }
///
/// async fn branches(typed: Partial, _ctx: Context) -> Result<Vec<String>, ToolError> {
///     Ok(["main", "next"].into_iter().filter(|name| name.starts_with(&typed.value)).map(Into::into).collect())
/// }
/// ```
pub use mcp_lathe_macros::mcp_prompt;

/// It returns text, bytes or anything that serialises; `None` is "not found".
///
/// `uri` is fixed, or an RFC 6570 template with a parameter for each variable. `mime_type` replaces
/// the default for the returned type, `list` names a plain or async function that lists a template's instances, and
/// `ttl` and `cache_scope` describe its reads. The other options are those of [`mcp_prompt`], without aliases.
///
/// ```
/// use mcp_lathe::{prelude::*, types::Resource};
///
/// /// One note.
/// #[mcp_resource(uri = "notes://{id}", mime_type = "text/markdown", ttl = "30s", list = notes)]
/// fn note(id: u64) -> Option<&'static str> {
///     (id == 1).then_some("# Milk")
/// }
///
/// async fn notes(_ctx: Context) -> Result<Vec<Resource>, ToolError> {
///     Ok(vec![Resource::new("Milk", "notes://1")])
/// }
/// ```
pub use mcp_lathe_macros::mcp_resource;

/// A type has one such block. A `list` or `complete` function that is named through `Self` takes `&self` first.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// use mcp_lathe::prelude::*;
///
/// #[derive(Default)]
/// struct Counter(AtomicU64);
///
/// #[mcp_tools]
/// impl Counter {
///     /// Counts one up.
///     #[mcp_tool]
///     async fn next(&self) -> u64 {
///         self.0.fetch_add(1, Ordering::Relaxed) + 1
///     }
/// }
///
/// let server = Server::new("counter", "1.0.0").mount(Counter::default());
/// ```
pub use mcp_lathe_macros::mcp_tools;

/// `#[serde(…)]` and `#[schemars(…)]` work as usual. So do plain derives, with schemars 1.
///
/// ```
/// #[mcp_lathe::mcp_type]
/// #[serde(rename_all = "lowercase")]
/// enum Size { Small, Large }
/// ```
pub use mcp_lathe_macros::mcp_type;
