//! Outgoing HTTP, shared by the client and by the download of an issuer's keys.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode, Url};

const MAX_REDIRECTS: usize = 5;

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(crate::util::host::is_loopback)
}

/// A client for one origin. It follows no redirect that leaves it, so credentials cannot either.
pub(crate) fn client_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    crate::util::tls::choose();
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        let keeps_method = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let within = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if keeps_method && within {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(15))
        .redirect(redirects);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's roots takes longer than most sessions with a local server.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

/// A URL for logs and errors: without its user, password, query or fragment.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The body without a byte order mark, or `None` if it is over the limit.
pub(crate) async fn body(
    response: &mut Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let announced = usize::try_from(response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
    if announced > limit {
        return Ok(None);
    }
    let mut body = Vec::new();
    crate::util::buffers::reserve(&mut body, announced);
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    if body.starts_with("\u{feff}".as_bytes()) {
        body.drain(..3);
    }
    Ok(Some(body))
}

/// Where an authorisation server may describe itself, in the order that the spec sets.
pub(crate) fn issuer_metadata_urls(issuer: &Url) -> Vec<String> {
    let origin = issuer.origin().ascii_serialization();
    let path = issuer.path().trim_end_matches('/');
    let mut candidates = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    candidates.dedup();
    candidates
}
