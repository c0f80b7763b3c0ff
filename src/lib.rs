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

// The layers, lowest first. Each imports only those before it, which tests/layers.rs checks.
mod util;

mod wire;

mod validate;

mod seal;

pub mod backend;

mod call;

mod dispatch;

mod extensions;

mod transport;

#[cfg(feature = "auth")]
mod auth;

#[cfg(feature = "otel")]
mod otel;

mod server;

pub mod client;

pub mod testing;

mod attributes;

#[cfg(doctest)]
mod manual;

pub use attributes::{mcp_prompt, mcp_resource, mcp_tool, mcp_tools, mcp_type};
#[cfg(feature = "auth")]
pub use auth::Auth;
#[cfg(feature = "http")]
pub use axum;
pub use call::context::{Amount, Answer, Context, InputError};
pub use call::error::ToolError;
pub use call::extract::{FromContext, State};
pub use call::handle::Handle;
pub use call::hook::Next;
pub use call::item::Item;
pub use call::item::definition::{HeaderArgument, Mount};
pub use call::item::invocation::Partial;
pub use call::item::output::{IntoOutput, Json, Output, kind};
pub use call::item::runtime::{Prompt, Resource, Tool};
pub use call::serve_error::ServeError;
pub use call::server_handle::ServerHandle;
pub use mcp_lathe_schema::v2026_07_28 as types;
#[cfg(feature = "otel")]
pub use otel::Telemetry;
pub use server::{ServeOptions, Server};
pub use wire::caller::Caller;
pub use wire::capabilities::Capability;
pub use wire::content::Content;
pub use wire::limits::Limits;
pub use wire::{Change, Revision};
pub use {schemars, serde, serde_json, tokio, tracing};

/// Facts of the protocol that server and client share.
pub mod protocol {
    #[doc(hidden)]
    pub use crate::wire::headers::check_header_annotations;
    pub use crate::wire::{Revision, UnknownRevision, codes};
}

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

    pub use crate::call::item::asyncness::Asyncness;
    pub use crate::call::item::conversion::{Returns, Written};
    pub use crate::call::item::declared::{Declare, NoParser, Parser};
    pub use crate::call::item::definition::{
        Argument, Checked, Definition, Input, ItemKind, Parameter, SchemaFn, Started, Supply,
        TaskUse, Work, fits_header, schema_of,
    };
    pub use crate::call::item::invocation::{Invocation, read_flattened, read_named, read_whole};
    pub use crate::call::item::named::Omissible;
    pub use crate::call::item::registry::{Origin, Registration, item_for, items_of, type_id_of};
    pub use crate::validate::take;

    /// The traits among which the compiler picks one according to a type.
    pub mod autoref {
        pub use crate::call::item::asyncness::{ViaAsync, ViaPlain};
        pub use crate::call::item::conversion::{
            ViaFound, ViaNested, ViaNothing, ViaOutput, ViaResult, ViaSerde, ViaSerialize, ViaValue,
        };
        pub use crate::call::item::definition::NotSupplied;
    }
}
