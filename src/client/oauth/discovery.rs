//! From a server's challenge to its authorization server (RFC 9728, RFC 8414, OpenID Discovery).

use std::collections::BTreeSet;
use std::time::Duration;

use oauth2::http::{Request, Response};
use reqwest::{Url, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::settings::{OAuth, failed};
use crate::client::error::{ClientError, Result, excerpt};
use crate::client::web;
use crate::util::web::{is_loopback, issuer_metadata_urls, shown};

const MAX_DOCUMENT: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

/// The parameters of a `Bearer` challenge.
#[derive(Debug, Default)]
pub(super) struct Challenge {
    metadata: Option<String>,
    pub scopes: BTreeSet<String>,
    pub insufficient_scope: bool,
}

impl Challenge {
    pub fn parse(header: &str) -> Self {
        let challenges = http_auth::ChallengeParser::new(header).map_while(Result::ok);
        let bearer = challenges.filter(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let mut parsed = Self::default();
        for (name, value) in bearer.flat_map(|challenge| challenge.params) {
            let value = value.to_unescaped();
            match name.to_ascii_lowercase().as_str() {
                "resource_metadata" => parsed.metadata = Some(value),
                "scope" => parsed
                    .scopes
                    .extend(value.split_whitespace().map(str::to_owned)),
                "error" => parsed.insufficient_scope = value == "insufficient_scope",
                _ => {}
            }
        }
        parsed
    }
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct IssuerMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

/// Who issues a server's tokens, and what to ask for.
pub(super) struct Authority {
    pub issuer: IssuerMetadata,
    /// The value of the `resource` parameter.
    pub resource: String,
    /// The scopes that the server says it needs.
    pub scopes: Vec<String>,
    pub web: LoginHttp,
}

/// Makes the requests of a login, at addresses that a server chose.
#[derive(Clone, Copy)]
pub(super) struct LoginHttp {
    /// Whether the server is on a loopback address. Only then may it name other loopback addresses.
    local: bool,
}

impl LoginHttp {
    pub fn url(self, text: &str) -> Result<Url> {
        let url = Url::parse(text)
            .map_err(|error| failed(format!("{:?} is no URL: {error}", excerpt(text))))?;
        match (url.scheme(), is_loopback(&url)) {
            ("https", false) => Ok(url),
            ("http" | "https", true) if self.local => Ok(url),
            (_, true) => Err(failed(format!(
                "a remote server points to this machine, at {}",
                shown(&url)
            ))),
            _ => Err(failed(format!(
                "{} is not HTTPS",
                excerpt(text.split('?').next().unwrap_or(text))
            ))),
        }
    }

    pub async fn send(self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        let url = self.url(&request.uri().to_string())?;
        let (head, body) = request.into_parts();
        let mut request = web::client_for(&url)?
            .request(head.method, url.clone())
            .headers(head.headers)
            .header(header::USER_AGENT, web::USER_AGENT)
            .timeout(TIMEOUT);
        if !body.is_empty() {
            request = request.body(body);
        }
        let answer = request.send().await;
        let answer = answer.map_err(|error| failed(web::failure(&url, error)))?;
        let mut response = Response::new(Vec::new());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        let body = web::body(answer, MAX_DOCUMENT).await.map_err(failed)?;
        *response.body_mut() = body.into_bytes();
        Ok(response)
    }

    /// The first of these addresses that holds such a document.
    async fn first<T: DeserializeOwned>(self, candidates: &[String]) -> Result<Option<T>> {
        for address in candidates {
            let request = Request::get(self.url(address)?.as_str())
                .header(header::ACCEPT, "application/json");
            let response = self.send(request.body(Vec::new()).map_err(failed)?).await?;
            if response.status().is_success()
                && let Ok(document) = serde_json::from_slice(response.body())
            {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}

pub(super) async fn authority(
    server: &Url,
    challenge: &Challenge,
    settings: &OAuth,
) -> Result<Authority> {
    let web = LoginHttp {
        local: is_loopback(server),
    };
    // A token is never fetched for a server that it would reach unencrypted.
    web.url(server.as_str())?;
    let origin = server.origin().ascii_serialization();
    let path = server.path().trim_end_matches('/');
    let mut candidates = match &challenge.metadata {
        Some(address) => vec![address.clone()],
        None => [path, ""]
            .map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}"))
            .into(),
    };
    candidates.dedup();
    let Some(metadata) = web.first::<ResourceMetadata>(&candidates).await? else {
        if challenge.metadata.is_some() {
            return Err(missing("resource metadata", &candidates));
        }
        // Under 2025-03-26 a server had no such metadata, and was its own issuer.
        let issuer = issuer(web, &origin, |named| named.trim_end_matches('/') == origin).await?;
        return Ok(Authority {
            issuer,
            resource: format!("{origin}{path}"),
            scopes: Vec::new(),
            web,
        });
    };
    if !covers(&metadata.resource, server) {
        return Err(failed(format!(
            "the resource metadata of {} describes another resource, {}",
            shown(server),
            excerpt(&metadata.resource)
        )));
    }
    let issuers = &metadata.authorization_servers;
    let registered = settings.registered.as_ref().map(|(issuer, _)| issuer);
    let name = registered
        .filter(|issuer| issuers.contains(issuer))
        .or(issuers.first())
        .ok_or_else(|| failed("the server names no authorization server"))?;
    Ok(Authority {
        issuer: issuer(web, name, |named| named == name).await?,
        resource: metadata.resource,
        scopes: metadata.scopes_supported.unwrap_or_default(),
        web,
    })
}

/// Whether a resource identifier is the server's URL or an ancestor of it.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let below = server
            .path()
            .strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

async fn issuer(
    web: LoginHttp,
    name: &str,
    is_expected: impl Fn(&str) -> bool,
) -> Result<IssuerMetadata> {
    let candidates = issuer_metadata_urls(&web.url(name)?);
    let metadata: Option<IssuerMetadata> = web.first(&candidates).await?;
    let metadata = metadata.ok_or_else(|| missing("authorization server metadata", &candidates))?;
    if !is_expected(&metadata.issuer) {
        let named = excerpt(&metadata.issuer);
        return Err(failed(format!(
            "the metadata of {name} names another issuer, {named}"
        )));
    }
    Ok(metadata)
}

fn missing(what: &str, tried: &[String]) -> ClientError {
    failed(format!(
        "no usable {what} at {}",
        excerpt(&tried.join(" or "))
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_only_its_own_origin_and_paths() {
        let server = Url::parse("https://tools.test/a/mcp").unwrap();
        for resource in [
            "https://tools.test",
            "https://TOOLS.test/a/",
            "https://tools.test/a/mcp",
        ] {
            assert!(covers(resource, &server), "{resource}");
        }
        for resource in [
            "https://other.test/a/mcp",
            "http://tools.test/a/mcp",
            "https://tools.test/a/m",
        ] {
            assert!(!covers(resource, &server), "{resource}");
        }
    }

    #[test]
    fn a_login_goes_only_to_https_or_from_this_machine_to_this_machine() {
        let (remote, local) = (LoginHttp { local: false }, LoginHttp { local: true });
        assert!(remote.url("https://auth.test/x").is_ok() && local.url("http://[::1]:1/x").is_ok());
        assert!(
            remote.url("https://127.0.0.1/x").is_err() && remote.url("http://localhost/x").is_err()
        );
        for url in ["http://auth.test/x", "file:///x", "javascript:x"] {
            assert!(local.url(url).is_err(), "{url}");
        }
    }

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let header = r#"Basic realm="a, b", bearer Error="insufficient_scope", scope="x y""#;
        let challenge = Challenge::parse(header);
        assert!(challenge.insufficient_scope);
        assert_eq!(Vec::from_iter(challenge.scopes), ["x", "y"]);
    }
}
