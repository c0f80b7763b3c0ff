//! A client for servers of either era.
//!
//! It reaches a [`Server`](crate::Server) in memory or any pair of streams with no feature. Feature
//! `client` adds child processes, HTTP and OAuth.
//!
//! ```
//! use mcp_lathe::client::{Client, ClientError, ToolResultExt, Transport};
//!
//! async fn add(server: Transport) -> Result<String, ClientError> {
//!     let client = Client::connect(server).await?;
//!     let sum = client.call("add", serde_json::json!({"a": 1, "b": 2})).await?;
//!     client.close().await;
//!     Ok(sum.text())
//! }
//! ```

mod async_util;

mod tool_result;

mod error;

mod reply;

mod classify;

mod listener;

mod request;

mod raw_message;

mod channel;

mod input;

mod builder;

mod cache;

mod catalog;

mod shared;

#[cfg(feature = "client")]
mod web;

#[cfg(feature = "client")]
mod oauth;

mod transport;

mod connection;

mod negotiate;

mod handle;

mod exchange;

mod methods;

mod lists;

mod tasks;

mod call;

mod subscription;

mod raw;

pub use self::builder::ClientBuilder;
pub use self::call::{Call, Started};
pub use self::connection::ServerDescription;
pub use self::error::ClientError;
pub use self::handle::Client;
pub use self::input::{Answer, HandlerError};
pub use self::lists::ListKind;
pub use self::methods::Completing;
#[cfg(feature = "client")]
pub use self::oauth::settings::OAuth;
pub use self::raw::RawConnection;
pub use self::raw_message::{RawRequest, RawResponse};
pub use self::subscription::Subscription;
pub use self::tasks::Task;
pub use self::tool_result::ToolResultExt;
pub use self::transport::connector::Transport;
#[cfg(feature = "client")]
pub use self::transport::endpoint::Http;
pub use crate::wire::Change;
