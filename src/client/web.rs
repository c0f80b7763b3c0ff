//! Outgoing HTTP with the client's errors, for the transport and OAuth.

use reqwest::{Response, Url};

use super::error::{ClientError, Result, too_large};
use crate::util::text::error_chain;
use crate::util::web::shown;

pub(super) fn client_for(url: &Url) -> Result<reqwest::Client> {
    crate::util::web::client_for(url).map_err(|error| ClientError::Usage(error_chain(&error)))
}

pub(super) const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// `Unreachable` if the request was never sent, and `Disconnected` if it may have arrived.
pub(super) fn failure(url: &Url, error: reqwest::Error) -> ClientError {
    let unsent = error.is_connect() || error.is_builder();
    let (url, reason) = (shown(url), error_chain(&error.without_url()));
    if unsent {
        ClientError::Unreachable(format!("cannot reach {url}: {reason}"))
    } else {
        ClientError::Disconnected(format!("the connection to {url} broke: {reason}"))
    }
}

pub(super) async fn body(mut response: Response, limit: usize) -> Result<String> {
    let body = crate::util::web::body(&mut response, limit).await;
    let body = body
        .map_err(|error| failure(response.url(), error))?
        .ok_or_else(|| ClientError::Protocol(too_large(limit)))?;
    String::from_utf8(body).or_else(|broken| match response.status().is_success() {
        true => Err(ClientError::Protocol(
            "the server's reply is not UTF-8".into(),
        )),
        false => Ok(String::from_utf8_lossy(broken.as_bytes()).into_owned()),
    })
}
