//! The constant descriptor that the macros write for each function.

use std::any::TypeId;
use std::borrow::Cow;
use std::marker::PhantomData;

use mcp_lathe_schema::portable::plain_text;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny};

use super::invocation::{Invocation, Partial, ReadArguments, read_named};
use super::named::absent;
use super::output::Output;
use crate::call::extract::{FromContext, Need};
use crate::util::BoxFuture;
use crate::validate::{self, WriteBack};
use crate::{ToolError, types};

pub type CallFuture<T> = BoxFuture<'static, Result<T, ToolError>>;
pub type PlainFunction<T> = Box<dyn FnOnce() -> Result<T, ToolError> + Send>;

/// A function with its arguments, ready to run.
pub enum Work<T> {
    Async(CallFuture<T>),
    /// It may block, so it must run off the executor.
    Plain(PlainFunction<T>),
}

/// The work of a call, or the reason why it could not start.
pub type Started<T> = Result<Work<T>, ToolError>;

pub type SchemaFn = fn(&mut SchemaGenerator) -> Schema;
pub type Lister = fn(&Invocation<'_>) -> Started<Vec<types::Resource>>;
pub type Completer = fn(&Invocation<'_>, Partial) -> Started<Vec<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Tool,
    Prompt,
    Resource,
    /// A request outside the core protocol.
    Method,
}

impl ItemKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Method => "method",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskUse {
    Optional,
    Required,
}

pub struct Definition {
    pub kind: ItemKind,
    pub name: &'static str,
    /// File and line.
    pub place: (&'static str, u32),
    pub module: &'static str,
    pub group: Option<&'static str>,
    pub title: Option<&'static str>,
    pub description: Option<&'static str>,
    /// The doc comment, if there is no `description`.
    pub docs: Option<&'static str>,
    pub icons: &'static [&'static str],
    pub meta: Option<&'static str>,
    pub aliases: &'static [&'static str],
    pub scopes: &'static [&'static str],
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
    pub task: Option<TaskUse>,
    pub timeout_ms: Option<u64>,
    pub ttl_ms: Option<u64>,
    pub public: Option<bool>,
    pub uri: Option<&'static str>,
    pub mime_type: Option<&'static str>,
    /// The key of each parameter that `reader` reads. It is empty for one that the server supplies.
    pub argument_names: &'static [&'static str],
    pub input: Input,
    pub input_schema: Option<&'static str>,
    pub output: fn() -> Option<SchemaFn>,
    pub output_schema: Option<&'static str>,
    pub needs: &'static [Need],
    pub start: fn(&Invocation<'_>) -> Started<Output>,
    pub reader: ReadArguments,
    pub write_back: Option<WriteBack>,
    pub list: Option<Lister>,
    pub completers: &'static [(&'static str, Completer)],
}

impl Definition {
    pub const BLANK: Self = Self {
        kind: ItemKind::Tool,
        name: "",
        place: ("", 0),
        module: "",
        group: None,
        title: None,
        description: None,
        docs: None,
        icons: &[],
        meta: None,
        aliases: &[],
        scopes: &[],
        read_only: None,
        destructive: None,
        idempotent: None,
        open_world: None,
        task: None,
        timeout_ms: None,
        ttl_ms: None,
        public: None,
        uri: None,
        mime_type: None,
        argument_names: &[],
        input: Input::Named(&[]),
        input_schema: None,
        output: || None,
        output_schema: None,
        needs: &[],
        start: |_| Err(ToolError::internal("the definition has no function")),
        reader: read_named::<()>,
        write_back: None,
        list: None,
        completers: &[],
    };

    /// Calls `with` on the reader that deserialises the function's arguments.
    pub(crate) fn with_reader<T>(&self, with: impl FnOnce(&validate::Reader<'_>) -> T) -> T {
        with(&validate::Reader {
            read: &|source| (self.reader)(source, self.argument_names),
            write_back: self.write_back,
        })
    }

    /// The `description` option, or else the doc comment as plain text.
    pub(crate) fn description(&self) -> Option<Cow<'static, str>> {
        self.description
            .map(Cow::from)
            .or(self.docs.map(plain_text))
    }
}

pub enum Input {
    /// One for each of `argument_names`.
    Named(&'static [Parameter]),
    /// The schema of one type that is the whole argument object.
    Whole(SchemaFn),
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub(super) type_id: TypeId,
    pub(super) description: &'static str,
    pub(super) schema: SchemaFn,
    pub(super) is_optional: fn() -> bool,
}

impl Parameter {
    pub const fn of<T: DeserializeOwned + JsonSchema + 'static>(description: &'static str) -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            description,
            schema: SchemaGenerator::subschema_for::<T>,
            is_optional: || absent::<T, serde_json::Error>("").is_ok(),
        }
    }
}

pub fn schema_of<T: JsonSchema + ?Sized>(generator: &mut SchemaGenerator) -> Schema {
    generator.root_schema_for::<T>()
}

/// Tells whether `T` implements [`FromContext`]: an inherent constant wins over a trait's.
pub struct Supply<T: ?Sized>(PhantomData<T>);

impl<T: FromContext> Supply<T> {
    pub const IS_SUPPLIED: bool = true;
}

pub trait NotSupplied {
    const IS_SUPPLIED: bool = false;
}

impl<T: ?Sized> NotSupplied for Supply<T> {}

/// Takes the place of a supplied parameter among the arguments that are read.
#[derive(JsonSchema)]
#[schemars(inline)]
pub struct Placeholder;

impl<'de> Deserialize<'de> for Placeholder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

/// A type that a client can send, or that the server supplies.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument",
    label = "needs `Deserialize`, `JsonSchema` and `Send`",
    note = "put `#[mcp_type]` on the type, or implement `FromContext` if the server supplies it",
    note = "shared state is taken as `State<T>`, with a `T` that is `Clone + Send + Sync`, such as an `Arc`",
    note = "a plain derive must come from schemars 1, which is `mcp_lathe::schemars`"
)]
pub trait Argument<const IS_SUPPLIED: bool = false> {
    const USABLE: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Argument for T {}

#[diagnostic::do_not_recommend]
impl<T: FromContext> Argument<true> for T {}

/// How a parameter is read. It depends on [`Argument::USABLE`], so an unusable type gets only that error.
pub trait Checked<const USABLE: bool, const IS_SUPPLIED: bool = false> {
    /// What is deserialised for it.
    type Type;
    /// Always `Self`. Naming `Self` would give an unsized type further errors.
    type Value;
    const NEED: Need;

    /// The value that the function is called with.
    fn resolve(read: Self::Type, call: &Invocation<'_>) -> Result<Self::Value, ToolError>;
}

impl<T> Checked<true> for T {
    type Type = T;
    type Value = T;
    const NEED: Need = Need::Nothing;

    fn resolve(read: T, _: &Invocation<'_>) -> Result<T, ToolError> {
        Ok(read)
    }
}

impl<T: FromContext> Checked<true, true> for T {
    type Type = Option<Placeholder>;
    type Value = T;
    const NEED: Need = <T as FromContext>::NEED;

    fn resolve(_: Self::Type, call: &Invocation<'_>) -> Result<T, ToolError> {
        T::from_context(call.context)
    }
}

/// A type that `#[arg(header = "…")]` can mirror: a string, an integer or a boolean in JSON.
///
/// `#[mcp_type]` implements it for unit enums and newtypes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be mirrored in a header",
    label = "the protocol allows strings, integers and booleans",
    note = "if it is one of those in JSON, use `#[mcp_type]` or implement `mcp_lathe::HeaderArgument`"
)]
pub trait HeaderArgument {}

macro_rules! header_arguments {
    ($($ty:ty),*) => { $(#[diagnostic::do_not_recommend] impl HeaderArgument for $ty {})* };
}
header_arguments!(
    String,
    Box<str>,
    char,
    bool,
    std::path::PathBuf,
    i8,
    i16,
    i32,
    i64,
    isize,
    u8,
    u16,
    u32,
    u64,
    usize
);

#[diagnostic::do_not_recommend]
impl<T: HeaderArgument> HeaderArgument for Option<T> {}

pub const fn fits_header<T: HeaderArgument>() {}

/// A value whose annotated methods a server can offer. `#[mcp_tools]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no methods to offer",
    note = "put `#[mcp_tools]` on its `impl` block"
)]
pub trait Mount: Send + Sync + 'static {
    #[doc(hidden)]
    const DEFINITIONS: &'static [Definition];
}
