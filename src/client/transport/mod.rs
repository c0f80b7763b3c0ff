//! The ways to reach a server. Transports only frame messages and match replies to requests.

mod pipe;

#[cfg(feature = "client")]
mod process;

#[cfg(feature = "client")]
pub(super) mod endpoint;

#[cfg(feature = "client")]
mod session;

#[cfg(feature = "client")]
mod events;

#[cfg(feature = "client")]
mod http;

pub(super) mod connector;

mod memory;
