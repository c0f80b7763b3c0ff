//! Model Context Protocol servers from annotated functions, and a client for them.
//!
//! ```no_run
//! use mcp_lathe::prelude::*;
//!
//! /// Adds two integers.
//! #[mcp_tool(read_only, idempotent)]
//! fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     mcp_lathe::server!().run()
//! }
//! ```
//!
//! That serves stdio, or with `--http 8080` Streamable HTTP, to clients of every [`Revision`].
//! [`mcp_tool`] lists the options of a tool, [`Server`] those of a server, and [`Context`] what a call can do.

// Lets macro output name this crate inside it too.
extern crate self as mcp_lathe;

mod arguments;
mod attributes;
#[cfg(feature = "auth")]
mod auth;
mod backend;
mod buffers;
pub mod client;
mod content;
mod context;
mod engine;
mod error;
#[cfg(any(feature = "client", feature = "http"))]
mod host;
mod item;
mod json;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "otel")]
mod otel;
pub mod protocol;
mod seal;
mod server;
mod sync;
mod tasks;
pub mod testing;
mod text;
#[cfg(any(
    feature = "auth",
    feature = "client",
    feature = "otel",
    feature = "redis"
))]
mod tls;
mod transport;
#[cfg(any(feature = "auth", feature = "client"))]
mod web;

pub use attributes::{mcp_prompt, mcp_resource, mcp_tool, mcp_tools, mcp_type};
#[cfg(feature = "auth")]
pub use auth::Auth;
#[cfg(feature = "http")]
pub use axum;
pub use content::Content;
pub use context::{Amount, Answer, Caller, Context, InputError};
pub use engine::Partial;
pub use engine::capabilities::Capability;
pub use error::ToolError;
pub use item::definition::{HeaderArgument, Mount};
pub use item::invocation::State;
pub use item::output::{IntoOutput, Json, Output, kind};
pub use item::{Item, Tool};
pub use mcp_lathe_schema::v2026_07_28 as types;
#[cfg(feature = "otel")]
pub use otel::Telemetry;
pub use protocol::Revision;
pub use seal::Handle;
pub use server::{Change, Limits, Next, ServeError, ServeOptions, Server, ServerHandle};
pub use {schemars, serde, serde_json, tokio, tracing};

/// What most servers use.
pub mod prelude {
    pub use crate::{
        Caller, Change, Content, Context, Handle, InputError, Json, Partial, ServeOptions, Server,
        State, ToolError, mcp_prompt, mcp_resource, mcp_tool, mcp_tools, mcp_type, prompts,
        resources, tools,
    };
}

/// What macro output calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use std::boxed::Box;
    pub use std::option::Option::{None, Some};
    pub use std::result::Result::Ok;

    pub use inventory;

    pub use crate::arguments::take;
    pub use crate::item::declared::{Declare, NoParser, Parser};
    pub use crate::item::definition::{
        Argument, Definition, Given, Input, Kind, Parameter, SchemaFn, Started, TaskUse,
        fits_header, schema_of,
    };
    pub use crate::item::invocation::{Injected, Invocation, read_named, read_whole};
    pub use crate::item::named::Omissible;
    pub use crate::item::pace::Pace;
    pub use crate::item::probes::{Returns, Written};
    pub use crate::item::registry::{Origin, Registration, item_for, items_of, type_id_of};
    pub use crate::item::template::{Extent, Template, Variable};

    pub mod probes {
        pub use crate::item::pace::{ViaAsync, ViaPlain};
        pub use crate::item::probes::{
            ViaFound, ViaNested, ViaNothing, ViaOutput, ViaResult, ViaSerde, ViaSerialize, ViaValue,
        };
    }
}
