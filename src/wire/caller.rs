//! Who is calling.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// An authenticated caller. Handles and request state are bound to its issuer and subject.
///
/// Middleware of your own names the caller by inserting one into the HTTP request's extensions.
///
/// ```
/// use mcp_lathe::Caller;
///
/// let caller = Caller::new("https://login.example.com", "user-17").with_scopes(["notes:read"]);
/// assert!(caller.has_scope("notes:read"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Caller {
    /// Who vouches for the subject.
    pub issuer: String,
    /// The user or service, unique within its issuer.
    pub subject: String,
    /// What it may use.
    pub scopes: BTreeSet<String>,
    /// Anything else that is known about it.
    pub claims: Map<String, Value>,
    /// When its credentials run out. Its notification streams end then.
    pub expires_at: Option<SystemTime>,
}

impl Caller {
    /// A caller with no scopes.
    pub fn new(issuer: impl Into<String>, subject: impl Into<String>) -> Self {
        Self {
            issuer: issuer.into(),
            subject: subject.into(),
            scopes: BTreeSet::new(),
            claims: Map::new(),
            expires_at: None,
        }
    }

    /// Grants it scopes.
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Says when its credentials run out.
    pub fn with_expiry(mut self, expires_at: SystemTime) -> Self {
        self.expires_at = Some(expires_at);
        self
    }

    /// Zero once its credentials have run out.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        let left = self.expires_at?.duration_since(SystemTime::now());
        Some(left.unwrap_or_default())
    }

    /// Whether it has the scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.scopes.contains(scope)
    }

    /// Text that is the same for one caller, and differs for any two.
    pub(crate) fn identity(caller: Option<&Self>) -> String {
        caller
            .map(|caller| json!([caller.issuer, caller.subject]).to_string())
            .unwrap_or_default()
    }
}

/// Tokens list scopes between spaces, and challenges put them in quotes (RFC 6749, 3.3).
pub(crate) fn check_scope(scope: &str) -> Result<(), String> {
    let fits = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if scope.is_empty() || !scope.bytes().all(fits) {
        return Err(format!(
            "the scope {scope:?} must be one word of ASCII, with no quote or backslash"
        ));
    }
    Ok(())
}
