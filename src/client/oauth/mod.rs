//! OAuth 2.1 as MCP profiles it: the authorization code flow with PKCE, for one resource.

pub(super) mod settings;

mod discovery;

mod registration;

mod redirect;

mod grant;

mod store;

pub(super) mod account;
