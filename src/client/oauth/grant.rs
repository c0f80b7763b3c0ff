//! The requests to the authorization and token endpoints.

use std::collections::BTreeSet;

use oauth2::basic::{BasicClient, BasicRequestTokenError, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::discovery::{Authority, IssuerMetadata, LoginHttp};
use super::redirect::{Redirect, parameter};
use super::settings::{Identity, failed};
use crate::client::error::{ClientError, Result, excerpt};
use crate::util::BoxFuture;

/// What a login yields. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub issuer: String,
    pub identity: Identity,
    /// The scopes that were asked for.
    pub scopes: BTreeSet<String>,
    pub access_token: String,
    refresh_token: Option<String>,
    /// Set while the token comes straight from a login in this process. A later login registers
    /// afresh, since an issuer that has forgotten a client tells only the browser.
    #[serde(skip)]
    pub redirect_uri: Option<String>,
}

type Client = BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

impl AsyncHttpClient<'_> for LoginHttp {
    type Error = ClientError;
    type Future = BoxFuture<'static, Result<HttpResponse>>;

    fn call(&self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

fn client(authority: &Authority, identity: &Identity) -> Result<Client> {
    let Authority { issuer, web, .. } = authority;
    let client = BasicClient::new(ClientId::new(identity.client_id.clone()))
        .set_auth_uri(AuthUrl::from_url(web.url(&issuer.authorization_endpoint)?))
        .set_token_uri(TokenUrl::from_url(web.url(&issuer.token_endpoint)?));
    Ok(match identity.secret(authority) {
        Some((secret, auth_type)) => client
            .set_client_secret(ClientSecret::new(secret.to_owned()))
            .set_auth_type(auth_type),
        None => client,
    })
}

pub(super) async fn authorize(
    authority: &Authority,
    identity: Identity,
    scopes: BTreeSet<String>,
    redirect: Redirect,
) -> Result<Grant> {
    let issuer = &authority.issuer;
    let methods = &issuer.code_challenge_methods_supported;
    if !methods.iter().flatten().any(|method| method == "S256") {
        return Err(failed(format!(
            "{} does not offer PKCE with S256",
            excerpt(&issuer.issuer)
        )));
    }
    let redirect_uri = redirect.uri.clone();
    let client = client(authority, &identity)?
        .set_redirect_uri(RedirectUrl::new(redirect_uri.clone()).map_err(failed)?);
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state) = client
        .authorize_url(CsrfToken::new_random)
        .add_scopes(scopes.iter().cloned().map(Scope::new))
        .add_extra_param("resource", &authority.resource)
        .set_pkce_challenge(challenge)
        .url();
    let response = redirect.follow(url.as_str(), state.secret()).await?;
    let code = code(&response, issuer)?;
    let tokens = client
        .exchange_code(code)
        .set_pkce_verifier(verifier)
        .add_extra_param("resource", &authority.resource)
        .request_async(&authority.web)
        .await
        .map_err(refusal)?;
    Ok(Grant {
        issuer: issuer.issuer.clone(),
        identity,
        scopes,
        access_token: tokens.access_token().secret().clone(),
        refresh_token: refresh_token(&tokens),
        redirect_uri: Some(redirect_uri),
    })
}

/// The code in an authorization response, once it is known to come from this issuer (RFC 9207).
fn code(response: &Url, issuer: &IssuerMetadata) -> Result<AuthorizationCode> {
    match parameter(response, "iss") {
        Some(named) if named != issuer.issuer => {
            return Err(failed(format!(
                "the response comes from another issuer than {}",
                excerpt(&issuer.issuer)
            )));
        }
        None if issuer.authorization_response_iss_parameter_supported == Some(true) => {
            return Err(failed(
                "the response lacks the `iss` that its issuer promises",
            ));
        }
        _ => {}
    }
    if let Some(error) = parameter(response, "error") {
        let description = parameter(response, "error_description").unwrap_or_default();
        return Err(failed(excerpt(&format!(
            "the issuer answered {error} {description}"
        ))));
    }
    let code = parameter(response, "code").ok_or_else(|| failed("the response has no code"))?;
    Ok(AuthorizationCode::new(code))
}

/// Returns `None` if the grant has no refresh token, or the issuer rejects it.
pub(super) async fn refresh(authority: &Authority, held: &Grant) -> Result<Option<Grant>> {
    let Some(token) = held.refresh_token.clone().map(RefreshToken::new) else {
        return Ok(None);
    };
    let client = client(authority, &held.identity)?;
    let request = client
        .exchange_refresh_token(&token)
        .add_extra_param("resource", &authority.resource);
    match request.request_async(&authority.web).await {
        Ok(tokens) => Ok(Some(Grant {
            access_token: tokens.access_token().secret().clone(),
            refresh_token: refresh_token(&tokens).or(Some(token.into_secret())),
            redirect_uri: None,
            ..held.clone()
        })),
        Err(RequestTokenError::ServerResponse(_)) => Ok(None),
        Err(error) => Err(refusal(error)),
    }
}

fn refresh_token(tokens: &BasicTokenResponse) -> Option<String> {
    tokens.refresh_token().map(|token| token.secret().clone())
}

/// Never quotes a body that failed to parse: it may hold tokens.
fn refusal(error: BasicRequestTokenError<ClientError>) -> ClientError {
    let reason = match error {
        RequestTokenError::Request(error) => return error,
        RequestTokenError::ServerResponse(error) => format!("the token endpoint answered {error}"),
        RequestTokenError::Parse(..) => "the token endpoint's answer is malformed".into(),
        RequestTokenError::Other(reason) => format!("the token endpoint failed: {reason}"),
    };
    failed(excerpt(&reason))
}
