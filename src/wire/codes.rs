//! JSON-RPC error codes.

/// The message is not JSON.
pub const PARSE_ERROR: i64 = -32700;
/// The message is JSON, but no JSON-RPC request.
pub const INVALID_REQUEST: i64 = -32600;
/// The receiver does not have the method.
pub const METHOD_NOT_FOUND: i64 = -32601;
/// The parameters are malformed or name something unknown.
pub const INVALID_PARAMS: i64 = -32602;
/// The receiver failed.
pub const INTERNAL_ERROR: i64 = -32603;
/// A mirrored HTTP header is missing or differs from the body.
pub const HEADER_MISMATCH: i64 = -32020;
/// The request needs a capability that the client did not declare.
pub const MISSING_CAPABILITY: i64 = -32021;
/// The server does not speak the requested revision.
pub const UNSUPPORTED_VERSION: i64 = -32022;
/// No such resource, before 2026-07-28.
pub const LEGACY_RESOURCE_NOT_FOUND: i64 = -32002;
/// Ours: the request has no acceptable token.
pub const UNAUTHORIZED: i64 = -31401;
/// Ours: the caller lacks a scope. The spec wants new codes outside JSON-RPC's reserved range.
pub const FORBIDDEN: i64 = -31403;
/// Ours: a limit was reached or the server is stopping. Nothing ran, so a retry is safe.
pub const BUSY: i64 = -31429;
