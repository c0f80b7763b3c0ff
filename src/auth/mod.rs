//! The server as an OAuth resource server.

mod crypto;
mod discovery;
mod gate;
mod issuer;
mod jwt;
mod metadata;
mod scopes;
mod token_error;

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::gate::Gate;
use crate::Caller;
use crate::util::BoxFuture;

type HookResult = Result<Option<Caller>, Box<dyn Error + Send + Sync>>;
type Hook = Arc<dyn Fn(String) -> BoxFuture<'static, HookResult> + Send + Sync>;

/// Which bearer tokens a server accepts over HTTP. Give it to [`Server::auth`](crate::Server::auth).
///
/// ```
/// use mcp_lathe::{Auth, Server};
///
/// let auth = Auth::new()
///     .issuer("https://login.example.com")
///     .resource("https://notes.example.com/mcp")
///     .implies("notes:write", ["notes:read"]);
/// let server = Server::new("notes", "1.0.0").auth(auth);
/// ```
///
/// Some settings list a flag and an environment variable. The flag overrides the code, and the variable
/// applies if neither sets a value.
/// Either turns authorisation on with no code.
#[derive(Clone, Default)]
#[must_use]
pub struct Auth {
    issuers: Vec<String>,
    resource: Option<String>,
    audiences: Vec<String>,
    jwks: Option<String>,
    required: Vec<String>,
    implied: Vec<(String, String)>,
    steps_up: bool,
    algorithms: Option<Vec<String>>,
    refresh: Option<Duration>,
    hook: Option<Hook>,
}

impl Auth {
    /// No settings yet. It needs an [`issuer`](Self::issuer), or [`verify_with`](Self::verify_with).
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts the JWTs of this authorisation server, spelled as their `iss` claim is. Repeatable.
    ///
    /// `--auth-issuer`, `MCP_AUTH_ISSUER`.
    pub fn issuer(mut self, url: impl Into<String>) -> Self {
        self.issuers.push(url.into());
        self
    }

    /// The URL at which clients reach this server. Tokens must have it as an audience, and its `Host` is allowed.
    ///
    /// `--auth-resource`, `MCP_AUTH_RESOURCE`.
    pub fn resource(mut self, url: impl Into<String>) -> Self {
        self.resource = Some(url.into());
        self
    }

    /// Accepts this audience too, for an issuer that has its own name for this server. Repeatable.
    ///
    /// `--auth-audience`, `MCP_AUTH_AUDIENCE`.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.audiences.push(audience.into());
        self
    }

    /// Reads the one issuer's keys here, not where its metadata says.
    ///
    /// `--auth-jwks`, `MCP_AUTH_JWKS`.
    pub fn jwks(mut self, url: impl Into<String>) -> Self {
        self.jwks = Some(url.into());
        self
    }

    /// Refuses every request whose token lacks this scope. Repeatable.
    ///
    /// `--auth-scope`, `MCP_AUTH_SCOPE`.
    pub fn require_scope(mut self, scope: impl Into<String>) -> Self {
        self.required.push(scope.into());
        self
    }

    /// Gives a caller with the `broad` scope the `narrow` ones too, and whatever those imply.
    pub fn implies(
        mut self,
        broad: impl Into<String>,
        narrow: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let broad = broad.into();
        let pairs = narrow.into_iter().map(|one| (broad.clone(), one.into()));
        self.implied.extend(pairs);
        self
    }

    /// Has clients ask for an item's scopes when they first use it. Every caller then sees every item listed.
    ///
    /// Otherwise clients are told all scopes at sign-in, and see only the items that they were granted.
    pub fn step_up(mut self) -> Self {
        self.steps_up = true;
        self
    }

    /// Accepts only these of the default `RS256`, `RS384`, `RS512`, `PS256`, `PS384`, `PS512`, `ES256`, `ES384` and `EdDSA`.
    pub fn algorithms(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.algorithms = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// How long a key stays in use after its issuer has withdrawn it, at most. Default: 5 minutes; least: 10 seconds.
    pub fn refresh_keys(mut self, within: Duration) -> Self {
        self.refresh = Some(within);
        self
    }

    /// Decides on every token that is no JWT signed with an issuer's public key, at each request.
    ///
    /// `Ok(None)` refuses the token with 401. An error says that it could not be checked: that is logged, and
    /// answered with 503. Making sure that the token was meant for this server is the hook's job.
    ///
    /// ```
    /// use mcp_lathe::{Auth, Caller};
    ///
    /// # async fn owner_of(key: &str) -> std::io::Result<Option<String>> { Ok(None) }
    /// let auth = Auth::new().verify_with(async |key| {
    ///     let owner = owner_of(&key).await?;
    ///     Ok(owner.map(|owner| Caller::new("api-keys", owner).with_scopes(["notes:read"])))
    /// });
    /// ```
    pub fn verify_with<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(String) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Option<Caller>, Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        self.hook = Some(Arc::new(move |token| Box::pin(hook(token))));
        self
    }

    /// What `--auth-NAME` and `MCP_AUTH_NAME` set.
    const NAMES: [&str; 5] = ["issuer", "resource", "audience", "jwks", "scope"];

    /// Applies a setting from a flag or a variable. `None` if no setting has that name.
    pub(crate) fn with_setting(self, name: &str, value: &str) -> Option<Self> {
        let each = |add: fn(Self, String) -> Self, auth| {
            let values = value.split([',', ' ']).filter(|one| !one.is_empty());
            values.map(str::to_owned).fold(auth, add)
        };
        Some(match name {
            "issuer" => each(Self::issuer, self),
            "resource" => self.resource(value),
            "audience" => each(Self::audience, self),
            "jwks" => self.jwks(value),
            "scope" => each(Self::require_scope, self),
            _ => return None,
        })
    }

    fn from_env() -> Option<Self> {
        Self::NAMES.into_iter().fold(None, |auth, name| {
            let value = std::env::var_os(format!("MCP_AUTH_{}", name.to_uppercase()));
            match value.unwrap_or_default().to_string_lossy().trim() {
                "" => auth,
                value => auth.unwrap_or_default().with_setting(name, value),
            }
        })
    }

    /// Merges two sets of settings. Where both have a value, that of `first` wins.
    pub(crate) fn either(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        fn list<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
            if first.is_empty() { second } else { first }
        }
        [first, second].into_iter().flatten().reduce(|a, b| Self {
            issuers: list(a.issuers, b.issuers),
            resource: a.resource.or(b.resource),
            audiences: list(a.audiences, b.audiences),
            jwks: a.jwks.or(b.jwks),
            required: list(a.required, b.required),
            implied: list(a.implied, b.implied),
            steps_up: a.steps_up || b.steps_up,
            algorithms: a.algorithms.or(b.algorithms),
            refresh: a.refresh.or(b.refresh),
            hook: a.hook.or(b.hook),
        })
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth")
            .field("issuers", &self.issuers)
            .field("resource", &self.resource)
            .finish_non_exhaustive()
    }
}
