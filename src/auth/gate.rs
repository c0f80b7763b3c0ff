//! Turns a request's bearer token into its caller, or into the challenge that refuses it.

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::time::timeout;

use super::issuer::{DEFAULT_REFRESH, FETCH_INTERVAL, Issuer};
use super::jwt::{Jwt, KeySet, Rules, fingerprint};
use super::metadata::Resource;
use super::scopes::Scopes;
use super::token_error::{EXPIRED, TokenError};
use super::{Auth, Hook};
use crate::Caller;
use crate::call::ServerState;
use crate::transport::http::{Authenticator, Challenge, refusal};
use crate::util::BoxFuture;
use crate::wire::{RpcError, codes};

const TOKEN_BYTES: usize = 16 << 10;
const HOOK_TIMEOUT: Duration = Duration::from_secs(10);

/// The HTTP transport's authenticator, built from an [`Auth`].
pub(crate) struct Gate {
    issuers: Vec<Arc<Issuer>>,
    resource: Option<Resource>,
    scopes: Scopes,
    rules: Rules,
    hook: Option<Hook>,
}

fn bearer(headers: &HeaderMap) -> Result<&str, TokenError> {
    let mut values = headers.get_all(header::AUTHORIZATION).into_iter();
    let (value, None) = (values.next().ok_or(TokenError::NoToken)?, values.next()) else {
        return Err(TokenError::Malformed(
            "the Authorization header is repeated",
        ));
    };
    let text = str::from_utf8(value.as_bytes()).unwrap_or_default();
    let (scheme, token) = text.split_once(' ').unwrap_or((text, ""));
    match token.trim_ascii() {
        _ if !scheme.eq_ignore_ascii_case("bearer") => Err(TokenError::NoToken),
        "" => Err(TokenError::Invalid("the token is empty")),
        token if token.len() > TOKEN_BYTES => Err(TokenError::Invalid("the token is over 16 KiB")),
        token => Ok(token),
    }
}

/// What is wrong with the combination of settings, if anything.
fn settings_problem(auth: &Auth) -> Option<&'static str> {
    Some(match (auth.issuers.len(), &auth.resource) {
        (0, _) if auth.hook.is_none() => {
            "authorisation needs an issuer: --auth-issuer, MCP_AUTH_ISSUER or Auth::issuer"
        }
        (1.., None) => {
            "authorisation needs the URL at which clients reach this server: \
            --auth-resource, MCP_AUTH_RESOURCE or Auth::resource"
        }
        (0 | 2.., _) if auth.jwks.is_some() => "the URL of a key set goes with exactly one issuer",
        _ => return None,
    })
}

impl Gate {
    /// `None` if neither the author nor the environment asks for authorisation.
    pub fn new(auth: Option<Auth>) -> Result<Option<Self>, String> {
        let Some(auth) = Auth::either(auth, Auth::from_env()) else {
            return Ok(None);
        };
        if let Some(problem) = settings_problem(&auth) {
            return Err(problem.into());
        }
        let resource = auth.resource.as_deref().map(Resource::new).transpose()?;
        let audiences = resource.iter().flat_map(Resource::audiences);
        let audiences = audiences.chain(auth.audiences.clone());
        let refresh = auth.refresh.unwrap_or(DEFAULT_REFRESH);
        let issuer = |name: &String| Issuer::new(name, auth.jwks.as_deref(), refresh);
        let gate = Self {
            issuers: auth.issuers.iter().map(issuer).collect::<Result<_, _>>()?,
            rules: Rules::new(audiences.collect(), auth.algorithms.as_deref())?,
            scopes: Scopes::new(&auth)?,
            resource,
            hook: auth.hook,
        };
        // Fetching now logs a wrong setting at start. With a hook, there may be no keys to fetch.
        if gate.hook.is_none() && tokio::runtime::Handle::try_current().is_ok() {
            for issuer in &gate.issuers {
                issuer.start_fetch();
            }
        }
        Ok(Some(gate))
    }

    /// The name under which clients reach the server.
    pub fn host(&self) -> Option<&str> {
        self.resource.as_ref()?.host()
    }

    async fn caller_of(&self, headers: &HeaderMap) -> Result<Arc<Caller>, TokenError> {
        let token = bearer(headers)?;
        let caller = match self.cached_caller(token) {
            Some(caller) => caller,
            // Boxed, to keep the future small for the usual request, whose token is cached.
            None => Box::pin(self.verify(token)).await?,
        };
        if caller.time_left() == Some(Duration::ZERO) {
            return Err(EXPIRED);
        }
        let required = &self.scopes.required;
        if !required.iter().all(|scope| caller.has_scope(scope)) {
            return Err(TokenError::LacksScope(caller));
        }
        Ok(caller)
    }

    fn cached_caller(&self, token: &str) -> Option<Arc<Caller>> {
        let token = fingerprint(token);
        let mut key_sets = self.issuers.iter().filter_map(Issuer::keys);
        key_sets.find_map(|keys| keys.cached_caller(&token))
    }

    async fn verify(&self, token: &str) -> Result<Arc<Caller>, TokenError> {
        let jwt = Jwt::parse(token);
        let is_named =
            |issuer: &&Arc<Issuer>| jwt.as_ref().is_some_and(|jwt| jwt.issuer == issuer.name);
        let reason = match (&jwt, self.issuers.iter().find(is_named), &self.hook) {
            (Some(jwt), Some(issuer), _) => return self.verify_jwt(jwt, issuer).await,
            (_, _, Some(hook)) => {
                return Ok(Arc::new(
                    self.scopes
                        .add_implied(verify_with_hook(hook, token).await?),
                ));
            }
            (Some(_), ..) => "the token's issuer is not one of this server's",
            (None, ..) => "the token is no JWT signed with an issuer's public key",
        };
        Err(TokenError::Invalid(reason))
    }

    async fn verify_jwt(
        &self,
        jwt: &Jwt<'_>,
        issuer: &Arc<Issuer>,
    ) -> Result<Arc<Caller>, TokenError> {
        let check = |keys: &KeySet| {
            let caller = keys.verify(jwt, &self.rules)?;
            let caller = caller.map(|caller| Arc::new(self.scopes.add_implied(caller)));
            Ok(caller.inspect(|caller| keys.cache_caller(jwt, caller)))
        };
        let known = issuer.keys();
        if let Some(caller) = known.as_deref().map_or(Ok(None), check)? {
            return Ok(caller);
        }
        // The issuer may have a new key.
        let is_new = |keys: &Arc<_>| known.as_ref().is_none_or(|known| !Arc::ptr_eq(known, keys));
        let latest = issuer.latest_keys().await.filter(is_new);
        let has_no_keys = known.is_none() && latest.is_none();
        match latest.as_deref().map_or(Ok(None), check)? {
            Some(caller) => Ok(caller),
            None if has_no_keys || issuer.is_down() => Err(TokenError::Unverifiable),
            None => Err(TokenError::Invalid(
                "none of the issuer's keys signed the token",
            )),
        }
    }

    fn metadata_url(&self, request: &Parts) -> Option<String> {
        let resource = self.resource.as_ref().filter(|_| !self.issuers.is_empty());
        Some(resource?.metadata_url(request))
    }

    fn refuse(&self, why: TokenError, server: &ServerState, request: &Parts) -> Response {
        let unauthorized = (StatusCode::UNAUTHORIZED, codes::UNAUTHORIZED);
        let bad_request = (StatusCode::BAD_REQUEST, codes::INVALID_REQUEST);
        let ((status, code), error, reason) = match why {
            TokenError::NoToken => (unauthorized, None, "this server needs a bearer token"),
            TokenError::Invalid(reason) => (unauthorized, Some("invalid_token"), reason),
            TokenError::Malformed(reason) => (bad_request, Some("invalid_request"), reason),
            TokenError::LacksScope(caller) => {
                let mut challenge = Challenge::for_scopes(Vec::new());
                self.complete(&mut challenge, server, request, &caller);
                return challenge.added_to(refusal(RpcError::lacks_scopes(&self.scopes.required)));
            }
            TokenError::Unverifiable => return unavailable(),
        };
        tracing::debug!(reason, "refused a request's credentials");
        let status_text = status.canonical_reason().unwrap_or_default();
        let challenge = Challenge {
            error: error.map(|error| (error, reason)),
            scopes: self.scopes.initial(server),
            metadata: self.metadata_url(request),
        };
        let error = RpcError::new(code, format!("{status_text}: {reason}"));
        challenge.added_to(refusal(error.with_status(status.as_u16())))
    }
}

impl Authenticator for Gate {
    fn authenticate<'a>(
        &'a self,
        server: &'a ServerState,
        request: &'a Parts,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Response>> {
        Box::pin(async {
            let caller = self.caller_of(&request.headers).await;
            caller.map_err(|why| self.refuse(why, server, request))
        })
    }

    fn lists_everything(&self) -> bool {
        self.scopes.steps_up
    }

    fn complete(
        &self,
        challenge: &mut Challenge,
        server: &ServerState,
        request: &Parts,
        caller: &Caller,
    ) {
        challenge.scopes.extend(self.scopes.kept(server, caller));
        challenge.metadata = self.metadata_url(request);
    }

    fn describe(&self, server: &ServerState, method: &Method, path: &str) -> Option<Response> {
        let scopes = || self.scopes.initial(server);
        let resource = self.resource.as_ref()?;
        resource.serve_metadata(&self.issuers, scopes, method, path)
    }
}

/// A 503, since on a 401 a client would drop a good token and send its user to sign in.
fn unavailable() -> Response {
    let message = "The token cannot be checked now; try again. The server's log has the cause.";
    let error = RpcError::new(codes::BUSY, message);
    let response = refusal(error.with_status(StatusCode::SERVICE_UNAVAILABLE.as_u16()));
    ([(header::RETRY_AFTER, FETCH_INTERVAL.as_secs())], response).into_response()
}

async fn verify_with_hook(hook: &Hook, token: &str) -> Result<Caller, TokenError> {
    let cause = match timeout(HOOK_TIMEOUT, hook(token.to_owned())).await {
        Ok(Ok(caller)) => return caller.ok_or(TokenError::Invalid("the token is not accepted")),
        // Errors of HTTP and SQL clients tend to quote what was sent.
        Ok(Err(error)) => crate::util::text::error_chain(&*error).replace(token, "[token]"),
        Err(_) => format!("no answer in {HOOK_TIMEOUT:?}"),
    };
    tracing::warn!(cause, "could not check a token");
    Err(TokenError::Unverifiable)
}
