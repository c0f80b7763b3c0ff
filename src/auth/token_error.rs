//! Why a request's bearer token was not accepted.

use std::sync::Arc;

use crate::Caller;

/// The reasons are fixed text, so that no part of a token can reach a log or a header.
pub(super) enum TokenError {
    NoToken,
    Malformed(&'static str),
    Invalid(&'static str),
    LacksScope(Arc<Caller>),
    /// The token may be valid, but the issuer or the hook could not be reached.
    Unverifiable,
}

pub(super) const EXPIRED: TokenError = TokenError::Invalid("the token has expired");
