//! Turns a request's bearer token into its caller, or into the challenge that refuses it.

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use tokio::time::timeout;

use super::issuer::{DEFAULT_REFRESH, Issuer, PAUSE};
use super::jwt::{EXPIRED, Jwt, KeySet, Rules, fingerprint};
use super::metadata::Resource;
use super::scopes::Scopes;
use super::{Auth, Hook};
use crate::Caller;
use crate::call::ServerState;
use crate::transport::http::{Authenticator, Challenge, refusal};
use crate::util::BoxFuture;
use crate::wire::RpcError;
use crate::wire::codes;

const TOKEN_BYTES: usize = 16 << 10;
const HOOK_TIMEOUT: Duration = Duration::from_secs(10);

/// The reasons are fixed text, so that no part of a token can reach a log or a header.
pub(crate) enum Refusal {
    NoToken,
    Malformed(&'static str),
    Invalid(&'static str),
    LacksScope(Arc<Caller>),
    /// The token may be good.
    CannotTell,
}

pub(crate) struct Gate {
    pub(super) issuers: Vec<Arc<Issuer>>,
    pub(super) resource: Option<Resource>,
    pub(super) scopes: Scopes,
    rules: Rules,
    hook: Option<Hook>,
}

fn bearer(headers: &HeaderMap) -> Result<&str, Refusal> {
    let mut values = headers.get_all(header::AUTHORIZATION).into_iter();
    let (value, None) = (values.next().ok_or(Refusal::NoToken)?, values.next()) else {
        return Err(Refusal::Malformed("the Authorization header is repeated"));
    };
    let text = str::from_utf8(value.as_bytes()).unwrap_or_default();
    let (scheme, token) = text.split_once(' ').unwrap_or((text, ""));
    match token.trim_ascii() {
        _ if !scheme.eq_ignore_ascii_case("bearer") => Err(Refusal::NoToken),
        "" => Err(Refusal::Invalid("the token is empty")),
        token if token.len() > TOKEN_BYTES => Err(Refusal::Invalid("the token is over 16 KiB")),
        token => Ok(token),
    }
}

impl Gate {
    /// `None` if neither the author nor the environment asks for authorisation.
    pub fn new(auth: Option<Auth>) -> Result<Option<Self>, String> {
        let Some(auth) = Auth::either(auth, Auth::from_env()) else {
            return Ok(None);
        };
        match (auth.issuers.len(), &auth.resource) {
            (0, _) if auth.hook.is_none() => {
                return Err(
                    "authorisation needs an issuer: --auth-issuer, MCP_AUTH_ISSUER or Auth::issuer"
                        .into(),
                );
            }
            (1.., None) => {
                return Err(
                    "authorisation needs the URL at which clients reach this server: \
                    --auth-resource, MCP_AUTH_RESOURCE or Auth::resource"
                        .into(),
                );
            }
            (0 | 2.., _) if auth.jwks.is_some() => {
                return Err("the URL of a key set goes with exactly one issuer".into());
            }
            _ => {}
        }
        let resource = auth.resource.as_deref().map(Resource::new).transpose()?;
        let audiences = resource
            .iter()
            .flat_map(Resource::audiences)
            .chain(auth.audiences.clone());
        let refresh = auth.refresh.unwrap_or(DEFAULT_REFRESH);
        let issuers = auth
            .issuers
            .iter()
            .map(|name| Issuer::new(name, auth.jwks.as_deref(), refresh));
        let gate = Self {
            issuers: issuers.collect::<Result<_, _>>()?,
            rules: Rules::new(audiences.collect(), auth.algorithms.as_deref())?,
            scopes: Scopes::new(&auth)?,
            resource,
            hook: auth.hook,
        };
        // This shows a wrong setting in the log at once. With a hook, the issuer may well have no keys.
        if gate.hook.is_none() && tokio::runtime::Handle::try_current().is_ok() {
            gate.issuers
                .iter()
                .for_each(|issuer| drop(issuer.start_fetch()));
        }
        Ok(Some(gate))
    }

    /// The name under which clients reach the server.
    pub fn host(&self) -> Option<&str> {
        self.resource.as_ref()?.host()
    }

    async fn admit(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Refusal> {
        let token = bearer(headers)?;
        let caller = match self.recall(token) {
            Some(caller) => caller,
            // Boxed, so that the usual request does not carry room for it.
            None => Box::pin(self.verify(token)).await?,
        };
        if caller.time_left() == Some(Duration::ZERO) {
            return Err(EXPIRED);
        }
        if !self
            .scopes
            .required
            .iter()
            .all(|scope| caller.has_scope(scope))
        {
            return Err(Refusal::LacksScope(caller));
        }
        Ok(caller)
    }

    fn recall(&self, token: &str) -> Option<Arc<Caller>> {
        let token = fingerprint(token);
        self.issuers
            .iter()
            .find_map(|issuer| issuer.keys()?.recall(&token))
    }

    async fn verify(&self, token: &str) -> Result<Arc<Caller>, Refusal> {
        let jwt = Jwt::parse(token);
        let names =
            |issuer: &&Arc<Issuer>| jwt.as_ref().is_some_and(|jwt| jwt.issuer == issuer.name);
        match (&jwt, self.issuers.iter().find(names), &self.hook) {
            (Some(jwt), Some(issuer), _) => self.verify_jwt(jwt, issuer).await,
            (_, _, Some(hook)) => Ok(Arc::new(self.scopes.widen(ask(hook, token).await?))),
            (Some(_), ..) => Err(Refusal::Invalid(
                "the token's issuer is not one of this server's",
            )),
            (None, ..) => Err(Refusal::Invalid(
                "the token is no JWT signed with an issuer's public key",
            )),
        }
    }

    async fn verify_jwt(
        &self,
        jwt: &Jwt<'_>,
        issuer: &Arc<Issuer>,
    ) -> Result<Arc<Caller>, Refusal> {
        let check = |keys: &KeySet| {
            let caller = keys
                .verify(jwt, &self.rules)?
                .map(|caller| Arc::new(self.scopes.widen(caller)));
            Ok(caller.inspect(|caller| keys.remember(jwt, caller)))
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
            None if has_no_keys || issuer.is_down() => Err(Refusal::CannotTell),
            None => Err(Refusal::Invalid(
                "none of the issuer's keys signed the token",
            )),
        }
    }

    fn metadata_url(&self, request: &Parts) -> Option<String> {
        let resource = self.resource.as_ref().filter(|_| !self.issuers.is_empty());
        Some(resource?.metadata_url(request))
    }

    fn refuse(&self, why: Refusal, server: &ServerState, request: &Parts) -> Response {
        let (status, code, error, reason) = match why {
            Refusal::NoToken => (
                StatusCode::UNAUTHORIZED,
                codes::UNAUTHORIZED,
                None,
                "this server needs a bearer token",
            ),
            Refusal::Invalid(reason) => (
                StatusCode::UNAUTHORIZED,
                codes::UNAUTHORIZED,
                Some("invalid_token"),
                reason,
            ),
            Refusal::Malformed(reason) => (
                StatusCode::BAD_REQUEST,
                codes::INVALID_REQUEST,
                Some("invalid_request"),
                reason,
            ),
            Refusal::LacksScope(caller) => {
                let mut challenge = Challenge::for_scopes(Vec::new());
                self.complete(&mut challenge, server, request, &caller);
                return challenge.added_to(refusal(RpcError::lacks_scopes(&self.scopes.required)));
            }
            Refusal::CannotTell => return unavailable(),
        };
        tracing::debug!(reason, "refused a request's credentials");
        let message = format!(
            "{}: {reason}",
            status.canonical_reason().unwrap_or_default()
        );
        let challenge = Challenge {
            error: error.map(|error| (error, reason)),
            scopes: self.scopes.initial(server),
            metadata: self.metadata_url(request),
        };
        challenge.added_to(refusal(
            RpcError::new(code, message).with_status(status.as_u16()),
        ))
    }
}

impl Authenticator for Gate {
    fn authenticate<'a>(
        &'a self,
        server: &'a ServerState,
        request: &'a Parts,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Response>> {
        Box::pin(async {
            self.admit(&request.headers)
                .await
                .map_err(|why| self.refuse(why, server, request))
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
        self.metadata(server, method, path)
    }
}

/// Not a 401, on which a client would drop a good token and send its user to sign in.
fn unavailable() -> Response {
    let error = RpcError::new(
        codes::BUSY,
        "The token cannot be checked now; try again. The server's log has the cause.",
    );
    let mut response = refusal(error.with_status(StatusCode::SERVICE_UNAVAILABLE.as_u16()));
    response
        .headers_mut()
        .insert(header::RETRY_AFTER, HeaderValue::from(PAUSE.as_secs()));
    response
}

async fn ask(hook: &Hook, token: &str) -> Result<Caller, Refusal> {
    let cause = match timeout(HOOK_TIMEOUT, hook(token.to_owned())).await {
        Ok(Ok(caller)) => return caller.ok_or(Refusal::Invalid("the token is not accepted")),
        // Errors of HTTP and SQL clients tend to quote what was sent.
        Ok(Err(error)) => crate::util::text::error_chain(&*error).replace(token, "[token]"),
        Err(_) => format!("no answer in {HOOK_TIMEOUT:?}"),
    };
    tracing::warn!(cause, "could not check a token");
    Err(Refusal::CannotTell)
}
