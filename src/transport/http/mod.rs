//! Streamable HTTP, on a listener of our own or as an axum router.

mod access;
mod challenge;
mod endpoint;
mod guard;
mod health;
mod listener;
mod response;
mod socket;

pub(crate) use self::access::Authenticator;
pub(crate) use self::endpoint::Endpoint;
pub(crate) use self::guard::Guard;
pub(crate) use self::listener::{Place, serve};
#[cfg(feature = "auth")]
pub(crate) use self::{access::METADATA_PATH, challenge::Challenge, response::refusal};

const PATH: &str = "/mcp";
