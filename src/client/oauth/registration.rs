//! Getting a client id that an issuer accepts.

use oauth2::AuthType;
use oauth2::http::{Request, header};
use reqwest::Url;
use serde_json::json;

use super::discovery::Authority;
use super::settings::{Identity, OAuth, failed};
use crate::client::error::{Result, excerpt};
use crate::util::web::is_loopback;

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const NONE: &str = "none";

impl Identity {
    /// The secret to send, and where in the request it goes.
    pub fn secret(&self, authority: &Authority) -> Option<(&str, AuthType)> {
        let method = self.token_endpoint_auth_method.as_deref();
        let method = method.unwrap_or_else(|| first_supported(authority, [BASIC, POST, NONE]));
        let secret = self.client_secret.as_deref().filter(|_| method != NONE)?;
        match method {
            POST => Some((secret, AuthType::RequestBody)),
            _ => Some((secret, AuthType::BasicAuth)),
        }
    }
}

/// The first of `methods` that the issuer supports. One that names none supports Basic (RFC 8414).
fn first_supported(authority: &Authority, methods: [&'static str; 3]) -> &'static str {
    let supported = &authority.issuer.token_endpoint_auth_methods_supported;
    let is_supported = |method: &&str| supported.iter().flatten().any(|other| other == method);
    methods.into_iter().find(is_supported).unwrap_or(BASIC)
}

pub(super) async fn identify(
    settings: &OAuth,
    authority: &Authority,
    redirect_uri: &str,
) -> Result<Identity> {
    let issuer = &authority.issuer;
    if let Some((expected, identity)) = &settings.registered {
        if *expected != issuer.issuer {
            return Err(failed(format!(
                "the client is registered with {expected}, but the server's issuer is {}",
                excerpt(&issuer.issuer)
            )));
        }
        return Ok(identity.clone());
    }
    if let Some(document) = &settings.metadata_document
        && issuer.client_id_metadata_document_supported == Some(true)
    {
        return Ok(Identity::new(document, None));
    }
    let endpoint = issuer.registration_endpoint.as_deref().ok_or_else(|| {
        let issuer = excerpt(&issuer.issuer);
        failed(format!(
            "{issuer} does not register clients on the fly, so it needs a client id"
        ))
    })?;
    let hosted =
        Url::parse(redirect_uri).is_ok_and(|url| url.scheme() == "https" && !is_loopback(&url));
    // No scopes: some issuers would refuse to grant others later.
    let metadata = json!({
        "client_name": settings.name,
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "application_type": if hosted { "web" } else { "native" },
        "token_endpoint_auth_method": first_supported(authority, [NONE, BASIC, POST]),
    });
    let request = Request::post(authority.web.url(endpoint)?.as_str())
        .header(header::CONTENT_TYPE, "application/json")
        .body(metadata.to_string().into_bytes());
    let response = authority.web.send(request.map_err(failed)?).await?;
    if !response.status().is_success() {
        let status = response.status();
        let body = excerpt(&String::from_utf8_lossy(response.body()));
        return Err(failed(format!(
            "registration was refused with HTTP {status}: {body}"
        )));
    }
    serde_json::from_slice(response.body()).map_err(|_| failed("registration yielded no client id"))
}
