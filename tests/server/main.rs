//! The server side of the protocol, in memory and with the clock paused. `tests/process` has real processes and sockets.
#![cfg(feature = "http")]
#![allow(deprecated, reason = "sampling, roots and logging still have to work")]

#[path = "../wire/mod.rs"]
mod wire;

mod cancellation;
mod compliance;
mod extending;
mod fixture;
mod handles;
mod headers;
mod input;
mod large_calls;
mod limits;
mod lists;
mod messages;
mod mid_call;
mod mutation;
mod older;
mod params;
mod progress;
mod revisions;
mod rounds;
mod shutdown;
mod stateless;
mod subscriptions;
mod web;
