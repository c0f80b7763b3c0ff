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

mod builder;
mod cache;
mod call;
mod catalog;
mod connection;
mod contract;
mod error;
mod exchange;
mod hub;
mod input;
mod lists;
mod negotiate;
#[cfg(feature = "client")]
mod oauth;
mod raw;
mod reply;
mod subscription;
mod tasks;
mod transport;
mod wire;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value, json};

pub use self::builder::ClientBuilder;
pub use self::call::{Call, Started, ToolResultExt};
use self::connection::{Connection, Request};
pub use self::error::ClientError;
use self::error::Result;
use self::hub::Hub;
pub use self::input::{Answer, HandlerError};
pub use self::lists::ListKind;
pub use self::negotiate::ServerDescription;
#[cfg(feature = "client")]
pub use self::oauth::OAuth;
pub use self::raw::{RawConnection, RawRequest, RawResponse};
pub use self::subscription::Subscription;
pub use self::tasks::Task;
#[cfg(feature = "client")]
pub use self::transport::Http;
pub use self::transport::Transport;
use self::wire::Members;
pub use crate::Change;
use crate::Revision;
use crate::types::{CompleteResult, GetPromptResult, ReadResourceResult};
use crate::wire::headers;

/// A connection to one server. Clones share it, and any number of requests may be in flight.
///
/// Dropping the last clone closes it in the background; [`close`](Self::close) also waits.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    hub: Arc<Hub>,
    transport: Transport,
    connection: Mutex<Arc<Connection>>,
    reconnecting: tokio::sync::Mutex<()>,
    /// Lets a burst of first calls share one `tools/list`.
    listing: tokio::sync::Mutex<()>,
    closed: AtomicBool,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.hub.drop_questions();
    }
}

/// What [`Client::complete`] completes an argument of.
#[derive(Clone, Copy, Debug)]
pub enum Completing<'a> {
    /// The prompt with this name.
    Prompt(&'a str),
    /// The resource template with this URI template.
    Resource(&'a str),
}

impl Client {
    /// Starts from the default settings.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Connects with the default settings.
    pub async fn connect(transport: impl Into<Transport>) -> Result<Self> {
        Self::builder().connect(transport).await
    }

    async fn open(options: ClientBuilder, transport: Transport) -> Result<Self> {
        let hub = Hub::new(options);
        let connection = Box::pin(negotiate::connect(&hub, &transport)).await;
        if connection.is_err() {
            hub.errands.finish().await;
        }
        Ok(Self(Arc::new(Inner {
            hub,
            transport,
            connection: Mutex::new(Arc::new(connection?)),
            reconnecting: tokio::sync::Mutex::default(),
            listing: tokio::sync::Mutex::default(),
            closed: AtomicBool::new(false),
        })))
    }

    /// The revision that client and server speak.
    pub fn revision(&self) -> Revision {
        self.current().revision
    }

    /// What the server said of itself when the client connected.
    pub fn server(&self) -> ServerDescription {
        self.current().server.clone()
    }

    /// Gets a prompt. `arguments` serialises to an object of strings, or is `()`.
    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<GetPromptResult> {
        let arguments = call::as_object(serde_json::to_vec(&arguments))?;
        let mut request = Request::about("prompts/get", "name", name);
        request.params = request.params.with_json("arguments", &arguments);
        let reply = self.exchange(&request, reply::read).await?;
        self.converse(&request, reply).await?.complete()
    }

    /// Reads a resource, from the cache while the last read is fresh.
    pub async fn read_resource(&self, uri: &str) -> Result<ReadResourceResult> {
        let method = "resources/read";
        let request = Request::about(method, "uri", uri);
        let key = cache::Key {
            method,
            selector: Some(uri.to_owned()),
        };
        let reply = self.cached(key, &request, reply::read).await?;
        self.converse(&request, reply).await?.complete()
    }

    /// Completes the start of an argument's value, given the arguments already chosen.
    pub async fn complete(
        &self,
        of: Completing<'_>,
        (argument, start): (&str, &str),
        chosen: &[(&str, &str)],
    ) -> Result<CompleteResult> {
        let reference = match of {
            Completing::Prompt(name) => json!({"type": "ref/prompt", "name": name}),
            Completing::Resource(uri) => json!({"type": "ref/resource", "uri": uri}),
        };
        let mut params = json!({"ref": reference, "argument": {"name": argument, "value": start}});
        for (name, value) in chosen {
            params["context"]["arguments"][name] = json!(value);
        }
        let request = Request::repeatable("completion/complete", Members::of(&params)?);
        self.exchange(&request, reply::read).await?.complete()
    }

    /// Sends any request and returns its result as it came, of whatever `resultType`.
    ///
    /// The client adds `_meta`, where members that `params` already has win, and the standard
    /// headers. It caches nothing, and never repeats the request after a broken connection.
    pub async fn request(&self, method: &str, mut params: Value) -> Result<Value> {
        let meta = params
            .as_object_mut()
            .and_then(|params| params.remove("_meta"));
        let request = Request {
            method,
            params: Members::of(&params)?,
            name: headers::name_source(method).and_then(|key| params[key.name].as_str()),
            meta: meta.as_ref().and_then(Value::as_object),
            ..Request::default()
        };
        self.exchange(&request, |text| reply::result(text)).await
    }

    /// Forgets every cached list and read.
    pub fn clear_cache(&self) {
        self.0.hub.forget(&Change::Missed);
    }

    /// Sends outstanding cancellations, ends the session and waits for a child process to exit.
    pub async fn close(&self) {
        self.0.closed.store(true, Ordering::Release);
        let hub = &self.0.hub;
        hub.farewells.finish().await;
        hub.drop_questions();
        let _alone = self.0.reconnecting.lock().await;
        self.current().link.close();
        hub.errands.finish().await;
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("revision", &self.revision())
            .finish_non_exhaustive()
    }
}
