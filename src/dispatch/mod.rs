//! Checks each message, finds out who sent it, and routes it. Bytes go in, and bytes come out with
//! a typed outcome.

mod batch;
mod complete;
mod extension;
mod handshake;
mod invoke;
mod listen;
mod lists;
mod negotiate;
mod read_ahead;
mod receive;
mod route;

use std::sync::Arc;

use serde_json::{Map, Value};

pub(crate) use self::extension::{Extension, Subscription};
use crate::call::ServerState;
use crate::call::admission::Rate;
use crate::types::Implementation;

pub(crate) struct Dispatcher {
    pub server: Arc<ServerState>,
    pub info: Implementation,
    pub instructions: Option<String>,
    /// The settings of the extensions that the author has declared, by id.
    pub declared_extensions: Map<String, Value>,
    pub extensions: Vec<Arc<dyn Extension>>,
    pub modern_only: bool,
    pub rate: Rate,
}
